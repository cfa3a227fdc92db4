// Copies of rounded values, as in a bootstrap sample of measurements. They cannot be told from
// other ties one by one, but they make the counts vary more than Poisson's do.
#pragma once

#include "parzen/bandwidth/ties/tally.hpp"

namespace parzen {

// How many times over the whole sample was repeated: the counts' common factor, if values are many.
double whole_repeats(const Ties& ties);
// These give the tied pairs per observation that are of copies; 0 if that may be chance, or detail
// in the density. The first gives nothing unless most ties are tall. In the second, `duplicates`
// serves where the values are not whole steps apart.
std::optional<double> copies_among_crowds(const Ties& ties);
double copies_among_gaps(const Ties& ties, double step, double duplicates);
// Each tie is taken as bundles of this many copies, or as one if it has fewer.
double bundle_size(const Ties& ties, double copies);
// Makes each bundle one observation.
void join_bundles(Ties& ties, double size);

}  // namespace parzen
