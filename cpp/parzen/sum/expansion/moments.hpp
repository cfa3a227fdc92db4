// One pass over the sources: each occupied cell's Chebyshev moments, sum_i w_i T_j(u_i) T_k(v_i)...
#pragma once

#include "parzen/sum/expansion/layer.hpp"
#include "parzen/sum/mixture.hpp"

namespace parzen {

// With channels, `band_scale` times a row's squared sharpness must lie in (1/2, 1].
CellLayer cell_moments(const Mixture& mixture, Rows rows, const Frame& frame, const Mesh& mesh,
                       double band_scale, double likely_cells);

}  // namespace parzen
