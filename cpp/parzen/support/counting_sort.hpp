// The last pass of a counting sort, whose parts have each counted their own rows.
#pragma once

#include "parzen/support/parallel.hpp"

namespace parzen {

// Puts rows[i] at next_of(part)[bins[i]]++ in `sorted`. There are `used` bins with any rows.
template <class NextOf>
void deal_rows(const Partition& cut, Rows rows, const RowIndex* bins, size_t used,
               const NextOf& next_of, RowIndex* sorted) {
  // Threads would fight over the cache lines of short runs.
  const bool are_runs_long = rows.count > 32 * used * cut.parts() || rows.count > 1 << 18;
  parallel_for(cut.parts(), are_runs_long ? 2.0 * double(rows.count) : 0, [&](size_t part) {
    RowIndex* next = next_of(part);
    for (size_t i = cut.begin(part), end = cut.end(part); i < end; ++i)
      sorted[next[bins[i]]++] = RowIndex(rows[i]);
  });
}

}  // namespace parzen
