// A 2-D sample on an endless lattice. Its fullest window is spread by B-splines once, for this step
// and any doubling of it; the rows outside the window are only listed.
#pragma once

#include <array>

#include "parzen/data/sample.hpp"
#include "parzen/support/buffer.hpp"

namespace parzen {

// Cells of the lattice, row by row.
struct Patch {
  static constexpr size_t kOrder = 4;  // of the splines

  std::array<std::int64_t, 2> first{};  // in steps from the origin
  std::array<size_t, 2> size{};
  Buffer<double> cells;

  // The same points on a lattice whose step along this axis is twice as long, exactly.
  Patch coarsened(size_t axis) const;
};

class PlaneCrowd {
 public:
  // Has no window unless that would hold many points for each cell's cost.
  PlaneCrowd(const Sample& sample, const double* origin, const double* steps);

  // With each axis's step doubled this often.
  Patch patch(std::array<int, 2> doublings) const;
  Rows strays() const { return patch_.cells.empty() ? Rows{size_} : Rows::of(strays_); }

 private:
  size_t size_;
  Patch patch_;
  Buffer<RowIndex> strays_;
};

}  // namespace parzen
