// An estimate on a tensor grid, within a tolerance relative to the grid's largest value.
#pragma once

#include "parzen/estimate/estimate.hpp"

namespace parzen {

constexpr size_t kMaxGridDim = 4;

struct GridAxis {
  const double* nodes;   // in the estimate's coordinates, in any order
  const double* slopes;  // what each node's density is multiplied by, or null
  size_t size;
};

enum class GridMethod { kAuto, kFft, kDirect };

// Fills `out`, in row-major order, and returns true. Under kAuto it returns false where sums at
// each node would be cheaper, or are the only way; a forced method throws std::invalid_argument
// there.
bool density_on_grid(const Estimate& estimate, const std::vector<GridAxis>& axes, double tolerance,
                     GridMethod method, double* out);

}  // namespace parzen
