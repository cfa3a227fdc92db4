#include "parzen/support/matrix.hpp"

#include <cmath>

#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// Past this, extended precision is too slow to use.
constexpr size_t kExtendedPrecisionLimit = 64;

template <class Real>
std::optional<Matrix> cholesky_in(const Matrix& symmetric) {
  const size_t d = symmetric.dim;
  std::vector<Real> upper(symmetric.entries.begin(), symmetric.entries.end());
  Matrix lower(d);
  for (size_t i = 0; i < d; ++i) {
    Real* row = &upper[i * d];
    for (size_t k = 0; k < i; ++k) {
      const Real* done = &upper[k * d];
      const Real factor = done[i];
      for (size_t j = i; j < d; ++j) row[j] -= factor * done[j];
    }
    if (!(row[i] > 0)) return std::nullopt;
    const Real pivot = std::sqrt(row[i]);
    for (size_t j = i; j < d; ++j) lower(j, i) = static_cast<double>(row[j] /= pivot);
    if (i > kExtendedPrecisionLimit) checkpoint();
  }
  return lower;
}

Matrix invert_by_rows(const Matrix& lower) {
  Matrix inverse(lower.dim);
  for (size_t i = 0; i < lower.dim; ++i) {
    double* row = &inverse(i, 0);
    row[i] = 1;
    for (size_t k = 0; k < i; ++k) {
      const double *done = &inverse(k, 0), factor = lower(i, k);
      for (size_t j = 0; factor != 0 && j <= k; ++j) row[j] -= factor * done[j];
    }
    for (size_t j = 0; j <= i; ++j) row[j] /= lower(i, i);
    if (i > kExtendedPrecisionLimit) checkpoint();
  }
  return inverse;
}

// Long doubles are slow to load and store, so here sums stay in registers, four rows at a time.
Matrix invert_extended(const Matrix& lower) {
  const size_t d = lower.dim;
  Matrix inverse(d);
  long double column[kExtendedPrecisionLimit];
  for (size_t j = 0; j < d; ++j) {
    for (size_t first = j; first < d; first += 4) {
      const double* rows[4];
      for (size_t r = 0; r < 4; ++r) rows[r] = &lower.entries[std::min(first + r, d - 1) * d];
      long double sums[4] = {first == j ? 1.0L : 0.0L};
      for (size_t k = j; k < first; ++k) {
        for (size_t r = 0; r < 4; ++r) sums[r] -= column[k] * rows[r][k];
      }
      for (size_t r = 0, i = first; r < 4 && i < d; ++r, ++i) {
        for (size_t k = first; k < i; ++k) sums[r] -= column[k] * rows[r][k];
        inverse(i, j) = static_cast<double>(column[i] = sums[r] / rows[r][i]);
      }
    }
  }
  return inverse;
}

}  // namespace

bool Matrix::diagonal() const {
  for (size_t i = 0; i < entries.size(); ++i) {
    if (i % (dim + 1) != 0 && entries[i] != 0) return false;
  }
  return true;
}

std::optional<Matrix> cholesky(const Matrix& symmetric, Precision precision) {
  return precision == Precision::kExtended && symmetric.dim <= kExtendedPrecisionLimit
             ? cholesky_in<long double>(symmetric)
             : cholesky_in<double>(symmetric);
}

Matrix invert_lower(const Matrix& lower, Precision precision) {
  return precision == Precision::kExtended && lower.dim <= kExtendedPrecisionLimit
             ? invert_extended(lower)
             : invert_by_rows(lower);
}

Matrix transposed(const Matrix& matrix) {
  Matrix result(matrix.dim);
  for (size_t i = 0; i < matrix.dim; ++i) {
    for (size_t j = 0; j < matrix.dim; ++j) result(j, i) = matrix(i, j);
  }
  return result;
}

Matrix operator*(const Matrix& left, const Matrix& right) {
  const size_t d = left.dim;
  Matrix product(d);
  for (size_t i = 0; i < d; ++i) {
    for (size_t k = 0; k < d; ++k) {
      const double factor = left(i, k), *from = &right.entries[k * d];
      double* to = &product(i, 0);
      for (size_t j = 0; factor != 0 && j < d; ++j) to[j] += factor * from[j];
    }
    if (i > kExtendedPrecisionLimit) checkpoint();
  }
  return product;
}

}  // namespace parzen
