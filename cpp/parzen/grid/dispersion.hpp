// How thinly a sample is spread, judged from a few of its rows.
#pragma once

#include "parzen/sum/mixture.hpp"

namespace parzen {

struct Dispersion {
  explicit Dispersion(const Mixture& mixture);

  // A guess, on the low side, at the largest raw sum per unit weight: that of evenly spread data.
  double peak = 1;
  // At some rows, the radius in kernel units of a ball that would hold the whole sample at the
  // density there. Empty in 1-D, for few rows and with local bandwidths.
  std::vector<double> gaps;
};

}  // namespace parzen
