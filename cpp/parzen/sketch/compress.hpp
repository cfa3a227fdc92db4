// Brings a list of cells within a capacity.
#pragma once

#include "parzen/sketch/cell.hpp"

namespace parzen {

// Sorts the cells and joins those at one place. If over `capacity` remain, it merges the cheapest
// neighbours too, and returns true.
template <size_t Dim>
bool compress(Cells<Dim>& cells, size_t capacity);

}  // namespace parzen
