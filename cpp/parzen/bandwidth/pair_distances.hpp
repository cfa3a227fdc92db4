// The squared distances between a sample's observations, gathered once into bins of under 0.4% in
// width. Each bin stands at its pairs' mean, which moves a selector's optimum by about 2e-7 d.
#pragma once

#include "parzen/bandwidth/observations.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/matrix.hpp"

namespace parzen {

class PairDistances {
 public:
  // Distances are in the units in which `reference` is the identity.
  PairDistances(const Observations& data, const Matrix& reference);

  // Under this width, the distances' rounding would show. It is infinite if the pairs were not
  // gathered, since they are too many to pay.
  double least_width() const { return least_width_; }
  // log of the sum of exp(-r^2 / 2 width^2) over pairs of different observations, by their share of
  // all pairs' weight.
  double log_sum(double width) const;

 private:
  double least_width_;
  Buffer<double> squares_, shares_;  // ascending, and padded to whole vectors
};

}  // namespace parzen
