// What random draws are made of, from uniforms in [0, 1).
#pragma once

#include "parzen/support/table.hpp"

namespace parzen {

// For each uniform, the number of `cumulative` shares at or below it; the last share
// is 1.
void choose_rows(const double* cumulative, size_t rows, const double* uniforms, size_t count,
                 std::int64_t* out);

// Turns 2 * `pairs` uniforms into standard normals, in place.
void make_normal(double* values, size_t pairs);

}  // namespace parzen
