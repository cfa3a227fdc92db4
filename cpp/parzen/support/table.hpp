// Non-owning views of the caller's arrays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace parzen {

using std::size_t;
using RowIndex = std::uint32_t;
// A size that a generic lambda can take as a constant.
template <size_t N>
using Fixed = std::integral_constant<size_t, N>;

// `rows` points in `dim` dimensions; strides count doubles.
struct Table {
  const double* data = nullptr;
  size_t rows = 0, dim = 1;
  std::ptrdiff_t row_stride = 1, axis_stride = 1;

  static Table packed(const double* data, size_t rows, size_t dim = 1) {
    return {data, rows, dim, static_cast<std::ptrdiff_t>(dim), 1};
  }
  const double* address(size_t row, size_t axis) const {
    return data + static_cast<std::ptrdiff_t>(row) * row_stride +
           static_cast<std::ptrdiff_t>(axis) * axis_stride;
  }
  double operator()(size_t row, size_t axis) const { return *address(row, axis); }
  Table column(size_t axis) const { return {address(0, axis), rows, 1, row_stride, 1}; }
};

// A choice of rows: those listed, or without a list a consecutive range.
struct Rows {
  size_t count = 0;
  const RowIndex* list = nullptr;
  size_t first = 0;

  template <class List>
  static Rows of(const List& rows) {
    return {rows.size(), rows.data()};
  }
  size_t operator[](size_t i) const { return list ? list[first + i] : first + i; }
  // At most `size` rows, starting at the `begin`th.
  Rows slice(size_t begin, size_t size) const {
    return {size < count - begin ? size : count - begin, list, first + begin};
  }
};

constexpr size_t ceil_div(size_t a, size_t b) { return (a + b - 1) / b; }
constexpr size_t round_up(size_t a, size_t b) { return ceil_div(a, b) * b; }

// The `k`th of a sequence of rows below `count` that no order or period in the data resonates with.
constexpr size_t probe_row(size_t k, size_t count) {
  std::uint64_t bits = (k + 1) * 0x9E3779B97F4A7C15u;
  bits = (bits ^ (bits >> 31)) * 0xD6E8FEB86659FD93u;
  return static_cast<size_t>(((bits >> 32) * count) >> 32);
}

}  // namespace parzen
