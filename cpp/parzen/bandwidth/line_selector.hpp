// The classical selectors for a 1-D sample, each with its fall-back.
#pragma once

#include "parzen/bandwidth/observations.hpp"
#include "parzen/bandwidth/ties.hpp"

namespace parzen {

enum class Selector {
  kScott,
  kSilverman,
  kSheatherJones,
  kDirectPlugIn,
  kImproved,
  kLeastSquares,
  kLeastSquaresGrid,
  kLikelihood
};

// How ties must be undone for a selector, if at all.
std::optional<Detail> detail_of(Selector selector);

struct Selection {
  double bandwidth;
  // Without a root or an optimum, Sheather-Jones gives way to Silverman's rule, and the others to
  // Sheather-Jones.
  Selector used;
};

// The sample must have some spread, and its ties must be undone.
Selection select_bandwidth(Selector selector, const Observations& data);
// The same for a small sample as it was given.
Selection select_bandwidth(Selector selector, const Sample& sample, const double* counts,
                           double size);

}  // namespace parzen
