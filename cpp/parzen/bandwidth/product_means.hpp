// The pass over the data behind a covariance.
#pragma once

#include "parzen/data/sample.hpp"
#include "parzen/support/matrix.hpp"

namespace parzen {

// y = (x - centre) * unit, where each unit is a power of two or 0.
struct Standardising {
  const std::vector<double>&centre, &unit;
};

// With y_d = 1, the weighted means of y_j y_k at [j][k], for j <= k and j < d.
Matrix product_means(const Sample& sample, const Standardising& by);

}  // namespace parzen
