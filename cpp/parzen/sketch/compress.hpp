// Brings cells within a capacity.
#pragma once

#include "parzen/sketch/cell.hpp"

namespace parzen {

template <size_t Dim>
struct Compressed {
  Cells<Dim> cells;
  bool lost_detail;
};

// Sorts the held and the fresh cells together, and joins those at one place. If over `capacity`
// remain, it merges the cheapest neighbours too, and detail is lost.
template <size_t Dim>
Compressed<Dim> compress(const Cell<Dim>* held, size_t count, Cells<Dim> fresh, size_t capacity);

}  // namespace parzen
