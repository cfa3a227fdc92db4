#include "parzen/batch/batch.hpp"

#include <stdexcept>

#include "parzen/bandwidth/unroll.hpp"
#include "parzen/grid/grid.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {

Sample Groups::sample(size_t group) const {
  const std::int64_t first = starts[group];
  return {Table::packed(values + first, size_t(starts[group + 1] - first)),
          weights ? weights + first : nullptr};
}

void Groups::for_each(double nanoseconds, const std::function<void(size_t)>& body) const {
  const double total = double(count) * nanoseconds + 10 * double(starts[count]);
  const size_t per_task = 1 + size_t(5e4 * double(count) / (total + 1));
  parallel_for(ceil_div(count, per_task), total, [&](size_t task) {
    for (size_t g = task * per_task; g < std::min(count, (task + 1) * per_task); ++g) {
      if (starts[g + 1] > starts[g]) body(g);
    }
  });
}

void select_each(const Groups& groups, const double* sizes,
                 const std::function<void(size_t, const Sample&, const double*, double)>& choose) {
  groups.for_each(3000, [&](size_t g) {
    if (std::isnan(sizes[g])) return;
    Sample sample = groups.sample(g);
    std::vector<double> unrolled;
    if (groups.axis.boundary == Boundary::kPeriodic) {
      unrolled.resize(sample.size());
      unroll(sample.points, {groups.axis.low, groups.axis.high}, unrolled.data());
      sample = Sample(Table::packed(unrolled.data(), unrolled.size()), sample.weights);
    }
    if (sample.low[0] == sample.high[0]) return;
    try {
      choose(g, sample, groups.counts ? groups.counts + groups.starts[g] : nullptr, sizes[g]);
    } catch (const std::invalid_argument&) {  // the group is skipped, and the rest go on
    }
  });
}

void Batch::for_each(size_t queries,
                     const std::function<void(size_t, const Estimate&)>& use) const {
  groups.for_each(2000 + 15 * double(queries), [&](size_t g) {
    const Sample sample = groups.sample(g);
    Settings settings{profile,
                      2,
                      Matrix(1),
                      {},
                      local_factors ? local_factors + groups.starts[g] : nullptr,
                      {groups.axis},
                      rtol,
                      {Route::kAuto, true}};
    settings.root(0, 0) = bandwidths[g];
    std::optional<Estimate> estimate;
    try {
      estimate.emplace(sample, std::move(settings));
    } catch (const std::invalid_argument&) {
      return;
    }
    use(g, *estimate);
  });
}

void evaluate(const Batch& batch, BatchQuery query, const Table& queries, double* out) {
  const size_t m = queries.dim;
  batch.for_each(m, [&](size_t g, const Estimate& estimate) {
    const double* x = queries.address(g, 0);
    double* row = out + g * m;
    if (query == BatchQuery::kQuantile) return quantiles(estimate, x, m, row);
    if (query == BatchQuery::kBelow) return estimate.mass(nullptr, x, m, row);
    if (query == BatchQuery::kAbove) return estimate.mass(x, nullptr, m, row);
    estimate.density(Table::packed(x, m),
                     query == BatchQuery::kDensity ? Quantity::kDensity : Quantity::kLogDensity,
                     row);
  });
}

void evaluate_at_rows(const Batch& batch, double* out) {
  batch.for_each(0, [&](size_t g, const Estimate& estimate) {
    estimate.density(estimate.mixture().sample.points, Quantity::kLogDensity,
                     out + batch.groups.starts[g]);
  });
}

void evaluate_grids(const Batch& batch, const double* nodes, const double* slopes, size_t size,
                    double tolerance, double* out) {
  batch.for_each(size, [&](size_t g, const Estimate& estimate) {
    double* row = out + g * size;
    if (density_on_grid(estimate, {{nodes, slopes, size}}, tolerance, GridMethod::kAuto, row))
      return;
    estimate.density(Table::packed(nodes, size), Quantity::kDensity,
                     std::min(tolerance, batch.rtol), row);
    for (size_t i = 0; slopes && i < size; ++i) row[i] *= slopes[i];
  });
}

}  // namespace parzen
