// Plug-in selectors on a large unweighted 1-D sample, from two weighted points for each narrow cell
// that have the cell's mean and variance.
#pragma once

#include <functional>
#include <optional>

#include "parzen/bandwidth/observations.hpp"

namespace parzen {

// Gets the stand-ins, and the width of their cells.
using PlugIn = std::function<std::optional<double>(const Observations&, double cell)>;

// The selector's bandwidth, if cells that are narrow beside it hold most of the sample. Its pilots
// are wider still, and err by the cube of a cell over their width.
std::optional<double> solve_condensed(const Observations& data, const PlugIn& selector);

}  // namespace parzen
