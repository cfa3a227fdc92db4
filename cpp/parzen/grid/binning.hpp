// Spreads the sources onto a lattice with B-splines. Order 2 is linear binning.
#pragma once

#include "parzen/grid/job.hpp"
#include "parzen/simd/vec.hpp"

namespace parzen {

// Linear binning in 1-D may move a point by this share of a cell.
constexpr double kPlaceError = 0x1p-15;

// Bounds what linear binning onto the middle of three samples of a kernel costs. Interpolation errs
// by at most half their second difference, at a corner as well as where the kernel is smooth.
inline Vec interpolation_error(Vec before, Vec here, Vec after) {
  return xsimd::abs(before - 2.0 * here + after) * 0.5 +
         xsimd::max(xsimd::abs(after - here), xsimd::abs(here - before)) * (2 * kPlaceError);
}
// Over smooth data a continuous kernel's second differences sum to about this, times the spacing
// squared, times the density.
double total_bend(const Kernel& kernel);

// Only the points in `sources`, one interval per axis, are taken. The lattice needs a margin of
// order / 2 cells around them. Order is 2, 4, 6 or 8.
Buffer<double> bin(const Sample& sample, const Interval* sources, const Lattice& lattice,
                   size_t order, Level level);

}  // namespace parzen
