// Copies of continuous values, as in a bootstrap sample or a Metropolis chain.
#pragma once

#include "parzen/bandwidth/ties/tally.hpp"

namespace parzen {

// Duplicates beyond this many per observation mislead even a plug-in selector.
constexpr double kManyDuplicates = 3;

inline bool is_sensitive(Detail detail, double tied) {
  return detail != Detail::kSmooth || tied > kManyDuplicates;
}

// Tied pairs per observation beyond those that rounding to this gap explains.
double duplicates_per_observation(const Ties& ties, double gap);
// Whether ties that rounding does not explain are copies, rather than heaps.
bool are_copies(const Ties& ties);
// Whether a large sample's ties are so plainly copies that no other kind need be looked for.
bool are_plainly_copies(const Ties& ties);
// The same for a large unweighted sample as it was given, with about so many tied pairs per
// observation. Gives the exact number.
std::optional<double> plain_copies_per_observation(const Sample& sample, double tied);

}  // namespace parzen
