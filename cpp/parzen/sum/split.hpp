// Splitting a range of points in two, in place: the step that builds trees.
#pragma once

#include <vector>

#include "parzen/sum/points.hpp"
#include "parzen/support/interval.hpp"

namespace parzen {

// The extent of values[0 .. count), which must be padded as a column of Points is.
Interval extent_of(const double* values, size_t count);

// Moves the points of begin .. end that lie low on `axis` to the front, and returns where the rest
// start. `extent` is theirs on that axis and is not empty; then neither part is.
size_t split(Points& points, size_t begin, size_t end, size_t axis, Interval extent);

// Reorders the points so that neighbours are adjacent, and returns the boundaries of groups of at
// most `group_size`, from 0 to the number of points.
std::vector<size_t> group_neighbours(Points& points, size_t group_size);

}  // namespace parzen
