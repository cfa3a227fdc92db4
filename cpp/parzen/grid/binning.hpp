// Spreads the sources onto a lattice with B-splines. Order 2 is linear binning.
#pragma once

#include "parzen/grid/job.hpp"

namespace parzen {

// Only the points in `sources`, one interval per axis, are taken. The lattice needs a margin of
// order / 2 cells around them. Order is 2, 4, 6 or 8.
Buffer<double> bin(const Mixture& mixture, const Interval* sources, const Lattice& lattice,
                   size_t order, Level level);

}  // namespace parzen
