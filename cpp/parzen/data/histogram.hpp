// The quickest pass over a large unweighted 1-D sample: one integer addition for each point.
#pragma once

#include "parzen/data/sample.hpp"
#include "parzen/support/buffer.hpp"

namespace parzen {

// `size` cells of one width, from `low` up.
struct Bins {
  double low, width;
  size_t size;
};

// Sums of 1, u and u^2 over each cell, where u is a point's place in its cell, from
// 0 to 1. The sums are exact, and so the same in any order, once each term is rounded as below.
struct Histogram {
  static constexpr int kFirstBits = 14, kSecondBits = 8;
  // All cells are checked for overflow every few thousand rows, so more would be slow.
  static constexpr size_t kMostCells = 1 << 15;

  Buffer<double> counts, firsts, seconds;
  Buffer<RowIndex> outside;

  Histogram(const Sample& sample, const Bins& bins, bool lists_outside);
};

}  // namespace parzen
