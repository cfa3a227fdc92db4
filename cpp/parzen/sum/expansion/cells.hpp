// Which cell each point is in. Only occupied cells are stored, so an outlier costs one cell.
#pragma once

#include <vector>

#include "parzen/data/numbering.hpp"
#include "parzen/simd/exp.hpp"
#include "parzen/sum/expansion/mesh.hpp"
#include "parzen/sum/frame.hpp"

namespace parzen {

// A cell's coordinates, 0 on unused axes.
using CellKey = KeyTriple;

// Cell coordinates are clamped to this; sources must lie well within it.
constexpr std::int64_t kLastCell = std::int64_t{1} << 50;

// The cells of at most kBlock points, and their places in them from -1 to 1.
struct Located {
  alignas(64) std::int64_t cell[kMaxExpansionDim][kBlock];
  alignas(64) double place[kMaxExpansionDim][kBlock];

  // `frame` is wide and in units of cells.
  PARZEN_INLINE Located(const Frame& frame, const Table& table, Rows rows) {
    alignas(64) double low[kMaxExpansionDim][kBlock];
    frame.map(table, rows, place[0], low[0], kBlock);
    const Vec shift(kRoundingShift), limit{double(kLastCell)};
    for (size_t j = 0; j < frame.dim(); ++j) {
      for (size_t i = 0; i < rows.count; i += kLanes) {
        const Vec z = xsimd::clip(load(place[j] + i), -limit, limit);
        const Vec rest = where(xsimd::abs(z) < limit, load(low[j] + i));
        // The low half may carry a point over a cell's edge.
        const Vec nearest = (z + shift) - shift, offset = (z - nearest) + rest;
        const Vec carry = (offset + shift) - shift;
        xsimd::bitwise_cast<std::int64_t>(as_integers(nearest + carry)).store_aligned(cell[j] + i);
        store(place[j] + i, (offset - carry) * 2.0);
      }
    }
  }

  CellKey key(size_t i, size_t dim) const {
    return {cell[0][i], dim > 1 ? cell[1][i] : 0, dim > 2 ? cell[2][i] : 0};
  }
};

// Rows sorted by cell, in their given order within each.
struct CellGroups {
  std::vector<CellKey> keys;  // ascending
  std::vector<size_t> starts;
  Buffer<RowIndex> rows;

  CellGroups(const Frame& frame, const Table& table, Rows chosen);
  Rows rows_of(size_t cell) const {
    return {starts[cell + 1] - starts[cell], rows.data(), starts[cell]};
  }
};

// How many cells the rows occupy, estimated from a sample of them.
double estimate_cells(const Frame& frame, const Table& table, Rows rows);

}  // namespace parzen
