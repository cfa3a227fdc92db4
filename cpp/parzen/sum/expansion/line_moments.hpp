// In 1-D all cells' moments fit in cache, so the points need no sorting.
#pragma once

#include "parzen/sum/expansion/layer.hpp"

namespace parzen {

// Fills in the keys and coefficients of a layer whose `cell_size` is the mesh's order.
void line_moments(const Sample& sample, Rows rows, const Frame& frame, size_t likely_cells,
                  CellLayer& layer);

}  // namespace parzen
