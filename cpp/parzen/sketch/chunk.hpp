// A chunk's rows as cells.
#pragma once

#include <optional>

#include "parzen/data/sample.hpp"
#include "parzen/simd/vec.hpp"
#include "parzen/sketch/cell.hpp"

namespace parzen {

struct Chunk {
  const Sample& sample;
  const double* counts;  // 1 if null
  double scale;          // of the sample's weights

  bool is_plain() const { return !counts && !sample.weights; }
  double count(size_t row) const { return counts ? counts[row] : 1; }
  double position(size_t row, size_t axis) const {
    return sample.points(row, axis) + 0.0;  // -0 is 0
  }

  template <size_t Dim>
  PARZEN_INLINE void put(size_t row, Cell<Dim>& cell) const {
    cell = {count(row), sample.weight(row) * scale, {}, {}, {}};
    for (size_t j = 0; j < Dim; ++j) cell.mean[j] = position(row, j);
  }
};

// Whether none of some rows spread over the chunk repeats another.
template <size_t Dim>
bool seems_distinct(const Chunk& chunk);
// A cell for each distinct point, perhaps with repeats; or nothing if there are over `most`.
template <size_t Dim>
std::optional<Cells<Dim>> distinct_points(const Chunk& chunk, size_t most);

// Even meshes, each over the densest part of the rows that the ones before it left.
template <size_t Dim>
class Windows {
 public:
  Windows(const Chunk& chunk, size_t capacity)
      : chunk_(chunk),
        side_bits_(std::max(4, std::ilogb(double(capacity) / (Dim == 1 ? 4 : 1)) / int(Dim))) {
    std::fill_n(widest_span_, Dim, kInfinity);
  }

  // Fewer are cheaper to take one by one.
  size_t fewest_rows() const { return cells_each() / 2; }
  // Appends the occupied cells of the next few windows, and returns the rows outside them.
  Buffer<RowIndex> bin(Rows rows, Cells<Dim>& cells);
  // The first half of bin(), which can be done ahead: places the windows, and sums the rows in
  // them.
  // The next bin() must be of the same rows.
  void fill(Rows rows);

 private:
  struct Window {
    double low[Dim], width[Dim], per_width[Dim];
  };
  struct Places {
    alignas(64) std::uint64_t cells[kBlock];
    double offsets[Dim][kBlock];  // from the cells' centres, in widths
  };
  struct Totals {
    Buffer<PowerSums<Dim>> sums;
    Buffer<double> counts;  // empty for plain rows, whose counts are their weights
    Buffer<RowIndex> outside;
  };

  size_t cells_each() const { return size_t{1} << side_bits_ * int(Dim); }
  Window place(std::vector<size_t> probed);
  void plan(Rows rows);
  std::uint64_t locate(Rows block, Places& found) const;
  Totals add_up(Rows rows) const;

  const Chunk& chunk_;
  const int side_bits_;
  double widest_span_[Dim];
  std::vector<Window> windows_;
  Totals totals_;  // empty unless filled
};

}  // namespace parzen
