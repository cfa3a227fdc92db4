// Polynomial coefficients on a sparse set of cells, and their translation one axis at a time.
#pragma once

#include "parzen/sum/expansion/cells.hpp"
#include "parzen/sum/expansion/translation.hpp"

namespace parzen {

// Sums over the sources behind a cell's coefficients, of their weights times Translation::Bounds.
struct CellBounds {
  double weight = 0, upper = 0, lower = 0, error = 0;

  void add(const CellBounds& from, const Translation::Bounds& along) {
    weight += from.weight;
    upper += from.upper * along.upper;
    lower += from.lower * along.lower;
    error += from.error * (along.upper + along.error) + from.upper * along.error;
  }
};

// Each cell has coefficients [channel][axis][axis]... Translating along an axis takes the first
// index and appends the new one, so after the last axis they are in order again.
struct CellLayer {
  size_t cell_size = 0;
  std::vector<CellKey> keys;  // ascending
  std::vector<CellBounds> bounds;
  Buffer<double> coefficients;

  double* of(size_t cell) { return &coefficients[cell * cell_size]; }
  const double* of(size_t cell) const { return &coefficients[cell * cell_size]; }
};

// Moves a layer's cells along one axis. Earlier axes must be done, so their coordinates are 0.
struct Translator {
  const Mesh& mesh;
  const Translation& table;
  size_t dim, axis;
  std::ptrdiff_t reach;

  // The cells of `from` within reach of `target` on the axis.
  std::pair<size_t, size_t> window(const CellLayer& from, std::int64_t target) const;

  // For any axis but the last. Only cells that the `wanted` keys will need are made.
  void to_layer(const CellLayer& from, std::int64_t target, const CellKey* wanted,
                size_t wanted_count, CellLayer& to) const;

  // For the last axis: the polynomial on one cell, with the channels summed.
  CellBounds to_polynomial(const CellLayer& from, std::int64_t target, double* polynomial) const;
};

}  // namespace parzen
