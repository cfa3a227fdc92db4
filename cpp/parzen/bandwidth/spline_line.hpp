// A 1-D sample spread by B-splines of order 8 on an endless lattice, of which only the groups of 8
// cells that hold any weight are stored.
#pragma once

#include <array>

#include "parzen/data/sample.hpp"
#include "parzen/support/buffer.hpp"

namespace parzen {

class SplineLine {
 public:
  static constexpr size_t kOrder = 8, kLags = 88;
  using Lags = std::array<double, kLags>;

  SplineLine(const Sample& sample, double step);
  SplineLine(SplineLine&&) = default;  // a copy would point into the original
  SplineLine& operator=(SplineLine&&) = default;

  size_t size() const { return groups_.size() * kOrder; }
  // The same sample on a lattice of twice the step, exactly.
  SplineLine coarsened() const;
  // Adds c[i] c[j] to lags[j - i] for all cells i <= j that are `first` to `end - 1` groups apart.
  void autocorrelate(size_t first, size_t end, Lags& lags) const;

 private:
  struct Group {
    std::int64_t key;  // its first cell over kOrder
    double* cells;
  };

  SplineLine() = default;
  // Keys may not be below the last one appended.
  template <class KeyOf>
  void append(double* cells, size_t groups, const KeyOf& key_of);
  // Adds kOrder cells from each of the ascending `firsts` on; values(i, k) is a vector of them.
  template <class Values>
  void add_stretches(Buffer<std::int64_t> firsts, const Values& values);

  Buffer<Group> groups_;  // ascending
  std::vector<Buffer<double>> storage_;
};

}  // namespace parzen
