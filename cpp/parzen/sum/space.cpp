#include "parzen/sum/space.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/sum/screen.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

Difference choose_difference(const Mixture& mixture, double narrow_radius) {
  if (mixture.dim() == 1) {
    return mixture.kernel.profile == Profile::kBox ? Difference::kQuotient : Difference::kLine;
  }
  return mixture.radius < narrow_radius ? Difference::kNarrow : Difference::kWide;
}

PARZEN_INLINE Vec finite(Vec x) {
  return xsimd::select(x < Vec(kLargest), xsimd::max(x, Vec(-kLargest)), Vec(kLargest));
}

}  // namespace

// Rounded coordinates move a distance r by about radius ulp, and a Gaussian term's logarithm by r
// times that. This must be within rtol up to r = 40, and farther out within the logarithm's own
// rounding, r^2 ulp. At a compact kernel's edge a term changes without limit.
double Space::narrow_radius_for_values(const Mixture& mixture) {
  const double ulps = mixture.rtol / kEpsilon;
  return mixture.dim() == 1 || mixture.kernel.compact() ? 0 : std::min(ulps / 320, std::sqrt(ulps));
}

Space::Space(const Mixture& of, const Scales& with, double rounded_within)
    : mixture(of),
      scales(with),
      difference(choose_difference(of, rounded_within)),
      unit(of.dim() == 1 ? of.whitening(0, 0) : 1),
      log2_total_weight(std::log2(of.sample.total_weight)),
      narrow_radius(rounded_within),
      largest_square(of.rtol / kEpsilon / 128) {
  // In few dimensions, a wide frame has too little to gain by rounding.
  if (of.dim() > 1) {
    frame_.emplace(of.whitening, of.sample, difference == Difference::kWide,
                   of.dim() >= 4 ? narrow_radius : 0);
  }
}

Points Space::place(const Table& table, Rows rows, Columns columns) const {
  const size_t d = mixture.dim();
  columns.low = difference == Difference::kWide;
  // From 4 dimensions, |q - z|^2 = |q|^2 + |z|^2 - 2 q.z saves work.
  columns.square = (mixture.kernel.is_normal() && d >= 4) || is_screened(mixture);
  Points points(rows.count, d, columns);
  parallel_ranges(rows.count, double(d) * (0.4 + 0.02 * double(d)), [&](size_t begin, size_t end) {
    for (size_t at = begin; at < end; at += kBlock) {
      const Rows block = rows.slice(at, kBlock);
      double* high = points.column(0) + at;
      if (frame_) {
        frame_->map(table, block, high, columns.low ? points.low() + at : nullptr, points.stride());
      } else {
        const double* x = fetch(table, 0, block, high);
        for (size_t i = 0; i < block.count; i += kLanes) store(high + i, finite(load(x + i)));
      }
      if (columns.weight) fetch_weights(mixture.sample.weights, block, points.weight() + at);
      if (columns.sharpness) fetch_weights(mixture.sharpness, block, points.sharpness() + at);
      points.set_heights(at, at + block.count);
      for (size_t i = 0; columns.row && i < block.count; ++i) {
        points.row()[at + i] = double(block[i]);
      }
      for (size_t i = 0; columns.square && i < block.count; i += kLanes) {
        Vec square(0.0);
        for (size_t j = 0; j < d; ++j) {
          const Vec z = load(points.column(j) + at + i);
          square = xsimd::fma(z, z, square);
        }
        store(points.square() + at + i,
              mixture.kernel.compact() ? screened_square(square) : square);
      }
    }
  });
  return points;
}

Points Space::place_sources(Rows rows, bool with_rows) const {
  Columns columns;
  columns.sharpness = mixture.sharpness;
  columns.weight = mixture.sample.weights;
  columns.row = with_rows;
  return place(mixture.sample.points, rows, columns);
}

Points Space::place_queries(const DensityRequest& request) const {
  Columns columns;
  columns.row = true;
  return place(request.points, request.rows, columns);
}

Points Space::place_queries(const MassRequest& request) const {
  Columns columns;
  columns.row = true;
  Points ends(request.rows.count, 2, columns);
  for (size_t i = 0; i < ends.size(); ++i) {
    const size_t row = request.rows[i];
    ends.column(0)[i] = request.low ? request.low[row] : -kInfinity;
    ends.column(1)[i] = request.high ? request.high[row] : kInfinity;
    ends.row()[i] = double(row);
  }
  for (size_t i = 0; i < 2 * ends.stride(); i += kLanes) {
    store(ends.column(0) + i, finite(load(ends.column(0) + i)));
  }
  return ends;
}

}  // namespace parzen
