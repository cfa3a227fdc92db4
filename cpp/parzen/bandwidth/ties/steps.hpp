// The step that values were rounded to.
#pragma once

#include "parzen/bandwidth/ties/tally.hpp"

namespace parzen {

// The median distance to the next value, over the observations with at least so many copies.
double typical_gap(const Ties& ties, double least_count);
// Whether most observations have another value within this gap.
bool are_mostly_nearer(const Ties& ties, double gap);
// Where the step varies, as it does with significant digits, one from `typical` up that covers as
// much of the coarser rounding as is worth the bias.
double covering_step(const Ties& ties, double typical);
// Moves each tie to the middle of the interval that was rounded to it. That differs where the step
// changes, and for values that were rounded again in another unit.
void centre_in_cells(Ties& ties, double step);
// Spreads each tie evenly over the interval that was rounded to it.
Untied spread_out(Ties ties, double step);

}  // namespace parzen
