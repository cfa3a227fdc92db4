// Weighted choice of rows.
#pragma once

#include "parzen/support/table.hpp"

namespace parzen {

// For each uniform in [0, 1), the number of `cumulative` shares at or below it; the last share
// is 1.
void choose_rows(const double* cumulative, size_t rows, const double* uniforms, size_t count,
                 std::int64_t* out);

}  // namespace parzen
