// One-variable searches over a bandwidth, on a logarithmic scale.
#pragma once

#include <functional>
#include <optional>

#include "parzen/support/interval.hpp"

namespace parzen {

using Curve = std::function<double(double)>;

// The first h = map(h) that iterating an increasing map reaches from `start`, within `limits`. From
// above every root that is the largest, and from below the smallest.
std::optional<double> fixed_point(const Curve& map, double start, Interval limits);

// Goes down from `start`, but not below `least`, until an increasing map exceeds its argument.
// Returns the map's value there, which passes no root.
std::optional<double> under_a_root(const Curve& map, double start, double least);

// The candidates are 60 factors from 0.2 to 5, evenly spaced in their logarithm.
struct CandidateSearch {
  double floor;  // may be 0; it is the answer if the criterion falls all the way to it
  // Go on past either end while the criterion falls, and refine the best candidate.
  bool refine;
  // Look at every so many candidates first, for a criterion that is expensive.
  int stride = 1;
  // Past the ends, strides grow to this many candidates.
  int longest_stride = 12;
  // Go downhill from here, and do not look for lower minima elsewhere.
  std::optional<double> start = std::nullopt;
  // With `refine`, a criterion that is still falling here has no minimum.
  double least = 0;
};
std::optional<double> minimise(const Curve& criterion, const CandidateSearch& search);

}  // namespace parzen
