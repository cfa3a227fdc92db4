// Each source's share of its kernel's mass in a box.
#pragma once

#include "parzen/sum/mixture.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/interval.hpp"

namespace parzen {

// Per axis, disjoint intervals; the region is their product.
using Region = std::vector<std::vector<Interval>>;

// Each row's weight times that share. It is accurate relative to its own size where the kernel
// separates along the region's bounded axes, to rounding for a Gaussian with two such axes, and
// otherwise comes from a lattice rule.
Buffer<double> weighted_masses(const Mixture& mixture, const Region& region);

}  // namespace parzen
