// Small dense square matrices.
#pragma once

#include <optional>
#include <vector>

#include "parzen/support/table.hpp"

namespace parzen {

struct Matrix {
  size_t dim = 0;
  std::vector<double> entries;  // row by row

  explicit Matrix(size_t size = 0) : dim(size), entries(size * size) {}
  Matrix(size_t size, double on_diagonal) : Matrix(size) {
    for (size_t j = 0; j < dim; ++j) (*this)(j, j) = on_diagonal;
  }
  double& operator()(size_t row, size_t column) { return entries[row * dim + column]; }
  double operator()(size_t row, size_t column) const { return entries[row * dim + column]; }
  bool diagonal() const;
};

// Extended precision keeps strongly correlated bandwidths accurate, and is several times slower.
enum class Precision { kDouble, kExtended };

// The lower-triangular L with L L^T = `symmetric`, if that is positive definite.
std::optional<Matrix> cholesky(const Matrix& symmetric, Precision precision = Precision::kExtended);
// The inverse of the lower triangle.
Matrix invert_lower(const Matrix& lower, Precision precision = Precision::kExtended);
// L L^T, for a lower-triangular L.
Matrix times_transpose(const Matrix& lower);
Matrix transposed(const Matrix& matrix);
Matrix operator*(const Matrix& left, const Matrix& right);

}  // namespace parzen
