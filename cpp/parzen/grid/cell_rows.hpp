// The rows in a box, sorted by their cell's place in a lattice's array.
#pragma once

#include "parzen/grid/job.hpp"

namespace parzen {

// In cells from the lattice's anchor.
PARZEN_INLINE Vec cells_from_anchor(const Lattice& lattice, size_t axis, Vec x) {
  return (x - lattice.anchor[axis]) * (1 / lattice.step[axis]);
}

struct CellRows {
  struct Cell {
    RowIndex place, first, count;
    double weight;
  };
  std::vector<Cell> cells;  // those occupied, in order
  Buffer<RowIndex> rows;
  size_t inside = 0;  // the box; the others come last

  // Of a range of the sample's rows. Without `sorts` they are only counted, which takes no memory
  // for each.
  CellRows(const Sample& sample, Rows range, const Interval* box, const Lattice& lattice,
           bool sorts);
};

}  // namespace parzen
