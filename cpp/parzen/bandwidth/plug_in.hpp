// The plug-in selectors.
#pragma once

#include "parzen/bandwidth/observations.hpp"
#include "parzen/bandwidth/search.hpp"
#include "parzen/support/numbers.hpp"

namespace parzen {

// Each of these is empty if its equation has no root.
std::optional<double> sheather_jones(const Observations& data, bool direct_plug_in);
std::optional<double> improved_sheather_jones(const Observations& data);
std::optional<std::vector<double>> improved_sheather_jones_2d(const Observations& data);

// A pilot narrower than this, for a derivative of this order, would see the lattice of rounded
// values and not the density.
inline double least_pilot(size_t order, double step) { return (0.9 + 0.05 * double(order)) * step; }

// |phi^(2 s)(0)| = (2 s - 1)!! / sqrt(2 pi)
inline double peak_derivative(size_t s) {
  return s ? double(2 * s - 1) * peak_derivative(s - 1) : 1 / kSqrt2Pi;
}

}  // namespace parzen
