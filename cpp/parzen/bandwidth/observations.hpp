// What a data-driven selector sees.
#pragma once

#include "parzen/data/sample.hpp"

namespace parzen {

struct Observations {
  const Sample& sample;
  const double* counts;  // copies of each row, or null
  double size;           // effective
  // Per axis, the step that the values were rounded to, or 0. No bandwidth is below half of it.
  std::vector<double> steps;
  // The variance that spreading tied rows over their step adds to a pair's difference, in steps^2.
  double spread = 0;
  // How many times as many observations there were before heaps were cut down.
  double thinning = 1;
  // Whether some rounded values are favourites, as whole prices are. The finest solution would then
  // resolve the heaps, so selectors take the one nearest to Sheather and Jones's.
  bool heaped = false;
  // A solution under this share of that one has found only the heaps, and counts as none.
  static constexpr double kLeastHeapedShare = 0.2;

  // The share of all pairs' weight that pairs an observation with itself.
  double self_share() const { return 1 / size; }
};

// Scott's bandwidth, in standard deviations.
double scott_factor(double size, size_t dim);
// With NumPy's `aweights` divisor.
double standard_deviation(const Observations& data, size_t axis);
// 1-D: min(sd, IQR / divisor), or sd if the IQR is 0.
double robust_scale(const Observations& data, size_t axis, double divisor);
// Silverman's rule of thumb for one axis.
double rule_of_thumb(const Observations& data);

}  // namespace parzen
