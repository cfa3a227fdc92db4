// The outer few of a 1-D sample's points. Queries among a heavy tail's outliers need a tree of
// these alone, which spares copying and splitting all the others.
#pragma once

#include "parzen/sum/tree.hpp"
#include "parzen/support/lazy.hpp"

namespace parzen {

class Fringe {
 public:
  // For a Gaussian kernel.
  static bool applies(const Mixture& mixture, Quantity quantity);
  explicit Fringe(const Space& space);

  // Returns the rows at which the other points may matter.
  std::vector<RowIndex> evaluate(const DensityRequest& request) const;

 private:
  double bandwidths_from_bulk(double x) const;

  const Space& space_;
  Interval bulk_;  // holds the other points
  Lazy<Tree> tree_;
};

}  // namespace parzen
