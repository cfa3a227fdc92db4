#include "parzen/estimate/box_mass.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/estimate/box_rules.hpp"
#include "parzen/kernels/profiles.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// The axes that the region bounds.
std::vector<size_t> bounded_axes(const Region& region) {
  std::vector<size_t> axes;
  for (size_t j = 0; j < region.size(); ++j) {
    if (region[j][0].low > -kInfinity || region[j][0].high < kInfinity) axes.push_back(j);
  }
  return axes;
}

// Calls visit(block, sharpness, out) on blocks of rows, where `out` starts as their weights.
template <class Visit>
void scale_weights(const Mixture& mixture, double nanoseconds_each, Buffer<double>& masses,
                   const Visit& visit) {
  parallel_ranges(masses.size(), nanoseconds_each, [&](size_t begin, size_t end) {
    for (size_t at = begin; at < end; at += kBlock) {
      const Rows block = Rows{end}.slice(at, kBlock);
      double sharpness[kBlock], out[kBlock];
      fetch_weights(mixture.sharpness, block, sharpness);
      fetch_weights(mixture.sample.weights, block, out);
      visit(block, sharpness, out);
      std::copy_n(out, block.count, &masses[at]);
    }
  });
}

void separable_masses(const Mixture& mixture, const Region& region, const std::vector<size_t>& axes,
                      Buffer<double>& masses) {
  std::vector<double> units;
  for (const size_t j : axes) units.push_back(1 / mixture.scale(j));
  scale_weights(
      mixture, 2.0 * double(axes.size()), masses, [&](Rows block, auto* sharpness, auto* out) {
        for (size_t a = 0; a < axes.size(); ++a) {
          double scratch[kBlock];
          const double* x = fetch(mixture.sample.points, axes[a], block, scratch);
          with_profile(mixture.kernel.profile, [&](auto k) {
            for (size_t i = 0; i < block.count; i += kLanes) {
              const Vec unit =
                  xsimd::max(load(sharpness + i), Vec(mixture.least_sharpness)) * units[a];
              Vec share(0.0);
              for (const auto [low, high] : region[axes[a]]) {
                share += interval_mass<decltype(k)>(
                    (low - load(x + i)) * unit, (high - load(x + i)) * unit, (high - low) * unit);
              }
              store(out + i, load(out + i) * share);
            }
          });
        }
      });
}

void bivariate_masses(const Mixture& mixture, const Region& region, const std::vector<size_t>& axes,
                      double correlation, Buffer<double>& masses) {
  const BivariateNormal normal(correlation);
  const double units[] = {1 / mixture.scale(axes[0]), 1 / mixture.scale(axes[1])};
  scale_weights(mixture, 40, masses, [&](Rows block, auto* sharpness, auto* out) {
    double scratch[2][kBlock];
    const double* x[] = {fetch(mixture.sample.points, axes[0], block, scratch[0]),
                         fetch(mixture.sample.points, axes[1], block, scratch[1])};
    for (size_t i = 0; i < block.count; i += kLanes) {
      const Vec s = xsimd::max(load(sharpness + i), Vec(mixture.least_sharpness));
      const auto ends = [&](size_t a, Interval interval) {
        return BivariateNormal::Ends{(interval.low - load(x[a] + i)) * units[a] * s,
                                     (interval.high - load(x[a] + i)) * units[a] * s};
      };
      Vec share(0.0);
      for (const Interval first : region[axes[0]]) {
        for (const Interval second : region[axes[1]])
          share += normal(ends(0, first), ends(1, second));
      }
      store(out + i, load(out + i) * share);
    }
  });
}

// Rows whose kernel the region's edge cuts share a fixed number of lattice points by weight. Each
// takes another stretch of the lattice, so that their errors cancel.
void lattice_masses(const Mixture& mixture, const Region& region, const std::vector<size_t>& axes,
                    const BoxRule& rule, Buffer<double>& masses) {
  const Sample& sample = mixture.sample;
  std::vector<double> units;
  for (const size_t j : axes) units.push_back(1 / mixture.scale(j));
  const auto relative = [&](size_t row, size_t a, Interval interval) {
    const double x = sample.points(row, axes[a]);
    const double unit = units[a] * (mixture.sharpness ? mixture.sharpness[row] : 1);
    return Interval{(interval.low - x) * unit, (interval.high - x) * unit};
  };
  const double reach = rule.reach();
  std::vector<RowIndex> cut;
  double cut_weight = 0;
  for (size_t row = 0; row < sample.size(); ++row) {
    bool inside = true;
    for (size_t a = 0; inside && a < axes.size(); ++a) {
      inside = std::any_of(region[axes[a]].begin(), region[axes[a]].end(), [&](Interval interval) {
        return relative(row, a, interval).low < -reach && relative(row, a, interval).high > reach;
      });
    }
    masses[row] = sample.weight(row);
    if (!inside) cut.push_back(RowIndex(row)), cut_weight += masses[row];
  }
  // Shuffled, or rows in a repeating pattern would each meet the same few stretches.
  std::vector<RowIndex> stretches(cut.size());
  for (size_t i = 0; i < cut.size(); ++i) {
    RowIndex& other = stretches[probe_row(i, i + 1)];
    stretches[i] = other, other = RowIndex(i);
  }

  const size_t per_task = std::max<size_t>(1, cut.size() / 1024);
  parallel_for(ceil_div(cut.size(), per_task), 1e7, [&](size_t task) {
    std::vector<Interval> box(axes.size());
    for (size_t i = task * per_task; i < std::min(cut.size(), (task + 1) * per_task); ++i) {
      const size_t row = cut[i], points = rule.points_for(masses[row] / cut_weight);
      const auto sum_boxes = [&](const auto& self, size_t a) -> double {
        if (a == axes.size())
          return rule.mass(box.data(), stretches[i] * points % BoxRule::kPoints, points);
        double share = 0;
        for (const Interval interval : region[axes[a]]) {
          box[a] = relative(row, a, interval);
          if (box[a].low < rule.last_radius() && box[a].high > -rule.last_radius()) {
            share += self(self, a + 1);
          }
        }
        return share;
      };
      masses[row] *= sum_boxes(sum_boxes, 0);
      if (i % 64 == 0) checkpoint();
    }
  });
}

}  // namespace

Buffer<double> weighted_masses(const Mixture& mixture, const Region& region) {
  Buffer<double> masses(mixture.sample.size());
  const Kernel& kernel = mixture.kernel;
  const std::vector<size_t> axes = bounded_axes(region);
  const bool is_cube =
      kernel.profile == Profile::kBox && kernel.norm == kInfinity && mixture.shape.diagonal();
  if (axes.empty() || kernel.dim == 1 || is_cube) {
    separable_masses(mixture, region, axes, masses);
  } else if (kernel.is_normal()) {
    const Matrix correlation = mixture.correlations(axes);
    if (correlation.diagonal()) {
      separable_masses(mixture, region, axes, masses);
    } else if (axes.size() == 2) {
      bivariate_masses(mixture, region, axes, correlation(0, 1), masses);
    } else {
      lattice_masses(mixture, region, axes, NormalRule(correlation), masses);
    }
  } else {
    Matrix shape(kernel.dim);
    for (size_t a = 0; a < axes.size(); ++a) {
      const double scale = mixture.scale(axes[a]);
      for (size_t k = 0; k < kernel.dim; ++k) shape(a, k) = mixture.shape(axes[a], k) / scale;
    }
    lattice_masses(mixture, region, axes, RayRule(kernel, shape, axes.size()), masses);
  }
  return masses;
}

}  // namespace parzen
