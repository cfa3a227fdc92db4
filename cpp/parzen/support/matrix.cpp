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

template <class Real>
Matrix invert_lower_in(const Matrix& lower) {
  const size_t d = lower.dim;
  std::vector<Real> inverse(d * d);
  Matrix rounded(d);
  for (size_t i = 0; i < d; ++i) {
    Real* row = &inverse[i * d];
    row[i] = 1;
    for (size_t k = 0; k < i; ++k) {
      const Real* done = &inverse[k * d];
      const Real factor = lower(i, k);
      if (factor == 0) continue;
      for (size_t j = 0; j <= k; ++j) row[j] -= factor * done[j];
    }
    for (size_t j = 0; j <= i; ++j) rounded(i, j) = static_cast<double>(row[j] /= lower(i, i));
    if (i > kExtendedPrecisionLimit) checkpoint();
  }
  return rounded;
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
             ? invert_lower_in<long double>(lower)
             : invert_lower_in<double>(lower);
}

Matrix operator*(const Matrix& left, const Matrix& right) {
  Matrix product(left.dim);
  for (size_t i = 0; i < left.dim; ++i) {
    for (size_t k = 0; k < left.dim; ++k) {
      for (size_t j = 0; j < left.dim; ++j) product(i, j) += left(i, k) * right(k, j);
    }
  }
  return product;
}

}  // namespace parzen
