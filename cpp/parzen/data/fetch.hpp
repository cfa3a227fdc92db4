// Reads rows of the caller's arrays, whatever their strides, as whole vectors.
#pragma once

#include "parzen/simd/vec.hpp"

namespace parzen {

// Starts loading the cache line at `address`.
PARZEN_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address);
#endif
}

// The same for some rows, if they are listed: the processor foresees consecutive ones.
PARZEN_INLINE void prefetch_listed(const Table& table, Rows rows) {
  for (size_t j = 0; rows.list && j < (table.axis_stride == 1 ? 1 : table.dim); ++j) {
    for (size_t i = 0; i < rows.count; ++i) prefetch(table.address(rows[i], j));
  }
}

// Stores value(i) for each i below `count`, and the last again as padding.
template <class Value>
PARZEN_INLINE void collect(size_t count, double* to, const Value& value) {
  const size_t whole = count / kLanes * kLanes;
  for (size_t i = 0; i < whole; i += kLanes)
    store(to + i, from_lanes([&](size_t k) { return value(i + k); }));
  if (whole < count)
    store(to + whole, from_lanes([&](size_t k) { return value(std::min(whole + k, count - 1)); }));
}

// One axis of some rows, readable in whole vectors: the caller's own memory if it is laid out so,
// else `scratch`, with the last row repeated as padding.
PARZEN_INLINE const double* fetch(const Table& table, size_t axis, Rows rows, double* scratch) {
  const double* column = table.address(0, axis);
  const std::ptrdiff_t stride = table.row_stride;
  if (rows.list) {
    const RowIndex* list = rows.list + rows.first;
    collect(rows.count, scratch,
            [=](size_t i) { return column[std::ptrdiff_t(list[i]) * stride]; });
  } else {
    column += std::ptrdiff_t(rows.first) * stride;
    // Work between blocks, or on other streams, defeats the processor's own prefetching.
    constexpr size_t kAhead = 4 * kBlock, kCached = 1 << 19;
    const bool is_read_first = stride == 1 || axis == 0;
    if (is_read_first && stride > 0 && stride <= 8 && rows.count == kBlock &&
        table.rows > std::max(kCached / size_t(stride), rows.first + kAhead + kBlock)) {
      for (size_t i = 0; i < kBlock * size_t(stride); i += 8)
        prefetch(column + kAhead * size_t(stride) + i);
    }
    if (stride == 1 && rows.count % kLanes == 0) return column;
    if (stride == 2 && rows.count % kLanes == 0) {  // a fixed stride vectorises
      for (size_t i = 0; i < rows.count; ++i) scratch[i] = column[2 * i];
    } else {
      collect(rows.count, scratch, [=](size_t i) { return column[std::ptrdiff_t(i) * stride]; });
    }
  }
  return scratch;
}

// Calls use(axis, values) as fetch() gives them, with `spacing` between the axes' scratch spaces.
// Rows of many columns are turned a square at a time.
template <class Use>
PARZEN_INLINE void for_each_axis(const Table& table, Rows rows, double* scratch, size_t spacing,
                                 const Use& use) {
  size_t axis = 0;
  for (; table.axis_stride == 1 && axis + kLanes <= table.dim; axis += kLanes) {
    for (size_t i = 0; i < rows.count; i += kLanes) {
      Vec square[kLanes];
      for (size_t k = 0; k < kLanes; ++k)
        square[k] = load(table.address(rows[std::min(i + k, rows.count - 1)], axis));
      transpose(square);
      for (size_t k = 0; k < kLanes; ++k) store(scratch + (axis + k) * spacing + i, square[k]);
    }
    for (size_t k = axis; k < axis + kLanes; ++k) use(k, scratch + k * spacing);
  }
  for (; axis < table.dim; ++axis) use(axis, fetch(table, axis, rows, scratch + axis * spacing));
}

// Where a few consecutive rows start, with the last repeated as padding. Vectors can run down so
// many wide rows at once; more would evict each other.
constexpr size_t kRowsTogether = 8;
PARZEN_INLINE std::array<const double*, kRowsTogether> row_starts(const Table& table, Rows rows,
                                                                  size_t first) {
  std::array<const double*, kRowsTogether> starts;
  for (size_t i = 0; i < kRowsTogether; ++i)
    starts[i] = table.address(rows.first + std::min(first + i, rows.count - 1), 0);
  return starts;
}

// The weights of some rows (1 if there are none), padded with zeros.
PARZEN_INLINE void fetch_weights(const double* weights, Rows rows, double* to) {
  if (!weights) {
    std::fill_n(to, rows.count, 1.0);
  } else if (rows.list) {
    for (size_t i = 0; i < rows.count; ++i) to[i] = weights[rows.list[rows.first + i]];
  } else {
    std::copy_n(weights + rows.first, rows.count, to);
  }
  for (size_t i = rows.count; i % kLanes; ++i) to[i] = 0;
}

}  // namespace parzen
