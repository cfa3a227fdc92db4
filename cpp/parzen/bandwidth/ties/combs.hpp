// A comb is a set of evenly spaced points, on which some of a sample's ties may stand.
#pragma once

#include "parzen/bandwidth/ties/tally.hpp"

namespace parzen {

// Through two ties, which were picked for standing out and so are no evidence for it.
struct Comb {
  // In periods. No round number, so that units cannot tip a value over it.
  static constexpr double kNear = 3.517e-4;

  size_t first, second;
  double origin, period;

  double place(const Tie& tie) const {
    return std::clamp((tie.value - origin) / period, -0x1p62, 0x1p62);
  }
};

struct Findings {
  std::optional<Comb> common, heaped;  // the coarsest that holds most, and the most prominent
};

Findings survey(const Ties& ties);
// The tie on each of the comb's points that has one.
std::vector<size_t> sites_of(const Ties& ties, const Comb& comb);

}  // namespace parzen
