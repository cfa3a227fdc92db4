// The matrices that turn a cell's moments into a polynomial on a cell `offset` cells away:
//   g((offset + (v - u) / 2) width) = sum_kj T_k(u) matrix[k][j] T_j(v) + error,   |u|, |v| <= 1.
#pragma once

#include <vector>

#include "parzen/sum/expansion/mesh.hpp"
#include "parzen/support/buffer.hpp"

namespace parzen {

// The function g along one axis: exp(-t^2 / 2); its slope; a smooth function that is never above
// the slope's size; or the normal mass below or above t.
enum class Shape { kValue, kSlope, kUnderSlope, kBelow, kAbove };
constexpr size_t kShapeCount = 5;

// Whether it is read once for each axis, in units of a slope.
constexpr bool is_sloped(Shape shape) {
  return shape == Shape::kSlope || shape == Shape::kUnderSlope;
}

class Translation {
 public:
  // Tables reach this many bandwidths.
  static constexpr double kRadius = 13;

  // Over a pair of cells: upper >= |g| >= lower, and error >= the truncation's error.
  struct Bounds {
    double upper = 0, lower = 0, error = 0;
  };

  // Made on first use, and shared by all estimators.
  static const Translation& of(const Mesh& mesh, Shape shape);
  // Cells within which lies everything nearer than `radius`, for the widest channel.
  static std::ptrdiff_t reach(const Mesh& mesh, double radius);

  Translation(const Mesh& mesh, Shape shape);

  const double* matrix(size_t channel, std::ptrdiff_t offset) const {
    return &matrices_[(channel * bounds_.size() + size_t(offset + reach_)) * matrix_size_];
  }
  const Bounds& bounds(std::ptrdiff_t offset) const { return bounds_[size_t(offset + reach_)]; }

 private:
  std::ptrdiff_t reach_;
  size_t matrix_size_;
  Buffer<double> matrices_;
  std::vector<Bounds> bounds_;
};

}  // namespace parzen
