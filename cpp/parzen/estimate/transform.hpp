// The map from a bounded axis onto the whole line: log for one bound, probit for two.
#pragma once

#include "parzen/support/interval.hpp"
#include "parzen/support/table.hpp"

namespace parzen {

// Writes y(x), and the slope dy/dx or its logarithm. At and past the bounds y is infinite, and the
// slope is given as 1.
void to_line(const Table& x, Interval bounds, bool log_slope, double* y, double* slope);

void from_line(const Table& y, Interval bounds, double* x);

}  // namespace parzen
