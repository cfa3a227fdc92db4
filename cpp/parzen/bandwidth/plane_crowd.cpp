#include "parzen/bandwidth/plane_crowd.hpp"

#include <optional>

#include "parzen/data/boxes.hpp"
#include "parzen/data/probes.hpp"
#include "parzen/grid/binning.hpp"

namespace parzen {
namespace {

using Window = std::array<Interval, 2>;

// Its low corner is on the lattice.
std::optional<Window> fullest_window(const Sample& sample, const double* origin,
                                     const double* steps) {
  constexpr size_t kFewestRows = 1 << 15, kProbes = 256;
  const size_t n = sample.size();
  if (n < kFewestRows) return std::nullopt;
  const double side = std::min(std::sqrt(double(n)), 500.0);
  Window window;
  for (size_t j = 0; j < 2; ++j) {
    const double length = side * steps[j];
    if (!std::isnormal(length) || !std::isnormal(steps[j])) return std::nullopt;
    const double centre = Probes(sample.points, j, Rows{n}, kProbes).fullest(length).first.centre();
    const double start = std::max(centre - length / 2, sample.low[j]);
    // Farther out, rounding would move the window off the lattice.
    if (!(std::abs(start) + std::abs(origin[j]) < 0x1p32 * steps[j])) return std::nullopt;
    window[j] = {origin[j] + std::floor((start - origin[j]) / steps[j]) * steps[j],
                 std::min(start + length, sample.high[j])};
    if (!std::isfinite(window[j].high - window[j].low)) return std::nullopt;
  }
  return probed_share(sample.points, window.data(), kProbes) > 0.3 ? std::optional(window)
                                                                   : std::nullopt;
}

}  // namespace

// A spline is a binomial sum of five that are half as wide.
Patch Patch::coarsened(size_t axis) const {
  constexpr double kShares[] = {1.0 / 8, 4.0 / 8, 6.0 / 8, 4.0 / 8, 1.0 / 8};
  Patch coarse{first, size, {}};
  coarse.first[axis] = (first[axis] - 1) >> 1, coarse.size[axis] = size[axis] / 2 + 3;
  coarse.cells.assign(coarse.size[0] * coarse.size[1], 0.0);
  const size_t across = 1 - axis, from[] = {size[1], 1}, to[] = {coarse.size[1], 1};
  for (size_t i = 0; i < coarse.size[axis]; ++i) {
    for (size_t k = 0; k < std::size(kShares); ++k) {
      const size_t fine = 2 * i + k + size_t(2 * coarse.first[axis] - 2 - first[axis]);
      for (size_t c = 0; fine < size[axis] && c < size[across]; ++c)
        coarse.cells[i * to[axis] + c * to[across]] +=
            kShares[k] * cells[fine * from[axis] + c * from[across]];
    }
  }
  return coarse;
}

PlaneCrowd::PlaneCrowd(const Sample& sample, const double* origin, const double* steps)
    : size_(sample.size()) {
  const std::optional<Window> window = fullest_window(sample, origin, steps);
  if (!window) return;
  Lattice lattice;
  for (size_t j = 0; j < 2; ++j) {
    lattice.add_axis((*window)[j], steps[j], Patch::kOrder / 2, false);
    patch_.first[j] = -std::llrint(lattice.coordinate(j, origin[j]));
    patch_.size[j] = lattice.size[j];
  }
  patch_.cells = bin(sample, window->data(), lattice, Patch::kOrder, {});
  strays_ = rows_outside(sample.points, window->data());
}

Patch PlaneCrowd::patch(std::array<int, 2> doublings) const {
  Patch patch = patch_;
  for (size_t j = 0; j < 2 && !patch.cells.empty(); ++j) {
    for (int k = 0; k < doublings[j]; ++k) patch = patch.coarsened(j);
  }
  return patch;
}

}  // namespace parzen
