// What is summed, and what can be asked of it.
#pragma once

#include <vector>

#include "parzen/data/sample.hpp"
#include "parzen/kernels/kernel.hpp"
#include "parzen/support/matrix.hpp"

namespace parzen {

// f(x) = factor / total weight * sum_i w_i s_i^d |W| K(s_i W (x - x_i)).
struct Mixture {
  const Sample& sample;
  Kernel kernel;
  Matrix whitening;  // W
  Matrix shape;      // its inverse, without the rounding of an inversion
  long double log_determinant;
  double radius;            // bounds the kernel coordinates of the sample, from its middle
  const double* sharpness;  // s_i <= 1, the inverse local bandwidths; null if all are 1
  double least_sharpness;
  double rtol;
  double factor = 1;

  size_t dim() const { return sample.dim(); }
  // How far the unit ball extends along an axis, in data units: at sharpness 1, and at the least.
  double scale(size_t axis) const;
  double extent(size_t axis) const { return scale(axis) / least_sharpness; }
  // A Gaussian kernel's correlations between some axes.
  Matrix correlations(const std::vector<size_t>& axes) const;
};

enum class Route { kAuto, kDirect, kTree, kExpansion };

struct Routing {
  Route forced = Route::kAuto;  // an expansion is not forced where there can be none
  bool is_used_once = false;    // so that building a route counts for any number of queries
};

enum class Quantity { kDensity, kLogDensity, kGradient };

// The answer for each row in `rows` goes to out[row], or out[row * dim ...] for a gradient.
struct DensityRequest {
  Table points;
  Rows rows;
  Quantity quantity;
  double tolerance;
  double* out;
  // Per row, in the units of `out`: the error may be relative to this, where it exceeds the answer.
  const double* floor = nullptr;
  // Per row, a source to leave out.
  const RowIndex* skip = nullptr;
};

// The mass of 1-D intervals, with low <= high. A null end is infinite.
struct MassRequest {
  const double *low, *high;
  Rows rows;
  double tolerance;
  double* out;
  const double* floor = nullptr;
  // high - low, if the caller knows it better than their difference does.
  const double* width = nullptr;
};

}  // namespace parzen
