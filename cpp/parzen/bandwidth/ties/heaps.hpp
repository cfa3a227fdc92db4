// Heaps are ties on a comb that is coarser than the rest, such as ages given to five years.
#pragma once

#include "parzen/bandwidth/ties/tally.hpp"

namespace parzen {

// If a comb holds most of the observations, the rest are rounded to it too. Otherwise its heaps
// are cut down to the values beside them, which sample the same density. Returns whether the
// sample had heaps that were not rounded away.
bool level_heaps(Ties& ties);

}  // namespace parzen
