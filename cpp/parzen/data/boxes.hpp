// Which rows lie in a box, which has one closed interval per axis.
#pragma once

#include "parzen/data/fetch.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/interval.hpp"

namespace parzen {

// Of at most kBlock rows and one axis, as bits.
PARZEN_INLINE std::uint64_t rows_within(const Table& points, size_t axis, Rows block,
                                        Interval span) {
  double scratch[kBlock];
  const double* x = fetch(points, axis, block, scratch);
  const Vec low(span.low), high(span.high);
  std::uint64_t within = 0;
  for (size_t i = 0; i < block.count; i += kLanes)
    within |= std::uint64_t(((load(x + i) >= low) & (load(x + i) <= high)).mask()) << i;
  return within;
}

// Ascending.
Buffer<RowIndex> rows_outside(const Table& points, const Interval* box);
// About what share of the rows are inside, judged from `count` of them.
double probed_share(const Table& points, const Interval* box, size_t count);

}  // namespace parzen
