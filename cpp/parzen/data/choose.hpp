// Picks rows by a test whose outcome cannot be foreseen, and so takes no branch on it.
#pragma once

#include "parzen/data/fetch.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {

// Calls use(row) for each row below `count` for which is_chosen(row) holds, in order.
template <class IsChosen, class Use>
PARZEN_INLINE void for_each_where(size_t count, const IsChosen& is_chosen, const Use& use) {
  for (size_t at = 0; at < count; at += 64) {
    std::uint64_t chosen = 0;
    for (size_t row = std::min(count, at + 64); row-- > at;) chosen = 2 * chosen + is_chosen(row);
    for_each_set_bit(chosen, 64, [&](size_t i) { use(at + i); });
  }
}

// The values for which is_chosen(vector) holds, in their order.
template <class IsChosen>
Buffer<double> values_where(const Table& column, const IsChosen& is_chosen) {
  // Only the pages that are written cost anything. Each part starts with room for all its rows.
  Buffer<double> chosen(column.rows + kLanes);
  const Partition cut(column.rows, 1 << 17, 2);
  double* ends[2] = {chosen.data(), chosen.data()};
  parallel_for(cut.parts(), 0.5 * double(column.rows), [&](size_t part) {
    double *to = chosen.data() + cut.begin(part), scratch[kBlock];
    for (size_t at = cut.begin(part); at < cut.end(part); at += kBlock) {
      const Rows block = Rows{column.rows}.slice(at, kBlock);
      const double* x = fetch(column, 0, block, scratch);
      for (size_t i = 0; i < block.count; i += kLanes) {
        Mask mask = is_chosen(load(x + i));
        if (block.count < kBlock) mask = mask & first_lanes(std::ptrdiff_t(block.count - i));
        to += store_chosen(to, load(x + i), mask);
      }
    }
    ends[part] = to;
  });
  if (cut.parts() > 1) {
    const double* second = chosen.data() + cut.begin(1);
    std::memmove(ends[0], second, size_t(ends[1] - second) * sizeof(double));
    ends[0] += ends[1] - second;
  }
  chosen.resize(size_t(ends[0] - chosen.data()));
  return chosen;
}

}  // namespace parzen
