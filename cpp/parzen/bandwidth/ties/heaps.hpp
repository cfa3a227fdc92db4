// Heaps are ties on a coarser lattice than the rest, such as ages given to five years.
#pragma once

#include "parzen/bandwidth/ties/tally.hpp"

namespace parzen {

// If a lattice holds most of the observations, the rest are rounded to it too. Otherwise its heaps
// are cut down to the values beside them, which sample the same density. Returns whether there
// were such heaps.
bool level_heaps(Ties& ties);

}  // namespace parzen
