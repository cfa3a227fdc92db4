// Ties that stand out one by one, and are cut down.
#pragma once

#include "parzen/bandwidth/ties/tally.hpp"

namespace parzen {

// Among n observations, so many equal ones weigh on pair sums as much as the whole diagonal.
inline double least_atom(double n) { return std::sqrt(n); }

// Cuts each tie that is that large, and stands well above its neighbours.
void cut_atoms(Ties& ties);
// Among rounded values, the same for ties that stand out less: a cap at an end, or an imputed
// value.
void cut_spikes(Ties& ties);
// Cuts each tie that stands twice as high as most of the values around it down to them, unless all
// such ties hold few of the tied pairs.
void cut_favourites(Ties& ties);
// Cuts to one observation each tie that stands this far from its neighbours.
void cut_isolated(Ties& ties, double gap);

}  // namespace parzen
