// Cutting a periodic axis open at the sample's widest gap, in linear time.
#pragma once

#include "parzen/support/interval.hpp"
#include "parzen/support/table.hpp"

namespace parzen {

// Writes each value, plus one period if it lies before the gap.
void unroll(const Table& values, Interval period, double* out);

}  // namespace parzen
