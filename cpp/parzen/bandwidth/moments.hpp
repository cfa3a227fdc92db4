// A sample's mean and covariance, at any offset and scale.
#pragma once

#include "parzen/data/sample.hpp"
#include "parzen/support/matrix.hpp"

namespace parzen {

// The covariance is held as deviations and correlations, which cannot overflow.
struct Moments {
  std::vector<double> mean;
  std::vector<double> deviation;  // with the total weight as divisor; 0 on a constant axis
  Matrix correlation;
};

Moments moments(const Sample& sample);

// A correlation matrix counts as singular if the others explain all but this share of some axis's
// variance.
constexpr double kSingularShare = 1e-12;

// The covariance's Cholesky factor, unless an axis is constant or the correlation is singular.
std::optional<Matrix> covariance_root(const Moments& moments);

}  // namespace parzen
