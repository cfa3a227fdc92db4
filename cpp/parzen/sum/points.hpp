// Points in kernel coordinates, stored column by column for the pairwise sums.
#pragma once

#include "parzen/simd/vec.hpp"
#include "parzen/support/buffer.hpp"

namespace parzen {

// The columns that a set of points has besides its coordinates.
struct Columns {
  bool sharpness = false;  // inverse local bandwidth
  bool low = false;        // low halves of wide coordinates
  bool weight = false;
  bool square = false;  // |z|^2
  bool row = false;     // where each point came from
};

// Consecutive points of a set. Absent columns are null. Reading a little past the end is safe.
struct Run {
  const double *high, *low, *sharpness, *weight, *square, *row;
  const double* height;  // weight * sharpness^dim
  size_t stride, count;
};

class Points {
 public:
  // How far past a run's end the sums may read.
  static constexpr size_t kPadding = 8 * kLanes;

  Points() = default;
  Points(size_t count, size_t dim, Columns columns);

  size_t size() const { return count_; }
  size_t dim() const { return dim_; }
  size_t stride() const { return stride_; }
  Columns columns() const { return columns_; }
  size_t column_count() const { return column_count_; }
  // The leading columns that place a point: its coordinates, then its sharpness.
  size_t axes() const { return dim_ + columns_.sharpness; }

  double* column(size_t index) { return storage_.data() + index * stride_; }
  const double* column(size_t index) const { return storage_.data() + index * stride_; }
  double* sharpness() { return optional(columns_.sharpness ? int(dim_) : -1); }
  double* low() { return optional(low_); }
  double* weight() { return optional(weight_); }
  double* square() { return optional(square_); }
  double* row() { return optional(row_); }

  // Fills in the heights of points begin .. end, from their weights and sharpness.
  void set_heights(size_t begin, size_t end);
  Run run(size_t begin, size_t end) const;
  Run all() const { return run(0, count_); }

 private:
  double* optional(int index) { return index < 0 ? nullptr : column(size_t(index)); }

  size_t count_ = 0, dim_ = 0, stride_ = 0, column_count_ = 0;
  Columns columns_;
  int low_ = -1, weight_ = -1, height_ = -1, square_ = -1, row_ = -1;
  Buffer<double> storage_;
};

}  // namespace parzen
