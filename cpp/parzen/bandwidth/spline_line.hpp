// A 1-D sample spread by B-splines of order 8 on an endless lattice, of which only the stretches
// that hold any weight are stored.
#pragma once

#include <array>

#include "parzen/data/sample.hpp"
#include "parzen/support/buffer.hpp"

namespace parzen {

class SplineLine {
 public:
  static constexpr size_t kOrder = 8, kLongestLag = 80;
  using Lags = std::array<double, kLongestLag + 1>;

  SplineLine(const Sample& sample, double step);

  size_t size() const { return cells_.size(); }
  // The same sample on a lattice of twice the step, exactly.
  SplineLine coarsened() const;
  // For each lag, the sum over the cells of c[i] c[i + lag].
  Lags autocorrelation() const;

 private:
  // Cells whose gaps are all within kLongestLag.
  struct Run {
    std::int64_t first;
    size_t at, size;  // in `cells_`, where kOrder zeros or more lie on either side
  };

  SplineLine() = default;
  void add_strays(const Sample& sample, Buffer<RowIndex>& rows, double step);
  // Where to add `count` cells from `first` on, which no earlier call may have started after.
  double* room_for(std::int64_t first, size_t count);

  std::vector<Run> runs_;
  Buffer<double> cells_;
};

}  // namespace parzen
