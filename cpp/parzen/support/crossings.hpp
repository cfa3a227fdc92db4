// Many bracketed roots at once, by Chandrupatla's method.
#pragma once

#include <functional>
#include <vector>

#include "parzen/support/table.hpp"

namespace parzen {

// Writes each function's value at its point: those of these `rows` alone.
using Functions = std::function<void(const std::vector<double>& points,
                                     const std::vector<RowIndex>& rows, double* values)>;

// Each row of `ends` is a bracket, whose function is negative at the first end and not at the
// second, as `values` has it. Finds where each has just reached 0, to 1e-10 of its size at either
// end, or else to the last digit. A function may jump, or be infinite.
std::vector<double> crossings(const Functions& functions, const Table& ends, const Table& values);

}  // namespace parzen
