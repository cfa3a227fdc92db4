// Rounding to many digits ties rows, but leaves a selector's plain equations right.
#pragma once

#include "parzen/bandwidth/ties/tally.hpp"

namespace parzen {

// Fewer observations say too little, and are quick to untie.
constexpr size_t kLeastFinelyRounded = 2048;

// A step of a tenth of the bandwidth leaves no value a larger share of n observations than this.
inline double largest_fine_share(double n) { return 0.04 * scott_factor(n, 1); }
// Tied pairs per observation that rounding need not explain. The least atom has 1.
inline double allowed_duplicates(Detail detail) { return detail == Detail::kSmooth ? 0.9 : 0.3; }

// Rounding ties half as many pairs as it leaves one step apart. These are the tied pairs beyond
// that.
double unexplained_pairs(const Ties& ties);
// `ties` are of some or all of n observations, and must keep within this share of both limits.
bool is_finely_rounded(const Ties& ties, double n, Detail detail, double share = 1);

}  // namespace parzen
