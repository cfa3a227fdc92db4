#include "parzen/support/matrix.hpp"

#include <algorithm>
#include <cmath>

#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// Past this, extended precision is too slow to use.
constexpr size_t kExtendedPrecisionLimit = 64;

// Adds factor(k) times row k of a square matrix to `to`, for each k below `last`, where
// span(k) are the columns that matter in rows k to k + 3. Four rows share each load and store.
template <class Real, class Factor, class Span>
void add_rows(Real* __restrict to, const Real* matrix, size_t dim, size_t last,
              const Factor& factor, const Span& span) {
  size_t k = 0;
  for (; k + 4 <= last; k += 4) {
    const Real f[] = {factor(k), factor(k + 1), factor(k + 2), factor(k + 3)};
    if (f[0] == 0 && f[1] == 0 && f[2] == 0 && f[3] == 0) continue;
    const Real* row = matrix + k * dim;
    for (auto [j, end] = span(k); j < end; ++j)
      to[j] +=
          f[0] * row[j] + f[1] * row[j + dim] + (f[2] * row[j + 2 * dim] + f[3] * row[j + 3 * dim]);
  }
  for (; k < last; ++k) {
    const Real f = factor(k), *row = matrix + k * dim;
    for (auto [j, end] = span(k); f != 0 && j < end; ++j) to[j] += f * row[j];
  }
}

template <class Real>
std::optional<Matrix> cholesky_in(const Matrix& symmetric) {
  const size_t d = symmetric.dim;
  std::vector<Real> upper(symmetric.entries.begin(), symmetric.entries.end());
  Matrix lower(d);
  for (size_t i = 0; i < d; ++i) {
    Real* row = &upper[i * d];
    add_rows(
        row, upper.data(), d, i, [&](size_t k) { return -upper[k * d + i]; },
        [&](size_t) { return std::pair(i, d); });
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
    add_rows(
        row, inverse.entries.data(), lower.dim, i, [&](size_t k) { return -lower(i, k); },
        [&](size_t k) { return std::pair(size_t{0}, std::min(k + 4, i)); });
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
  for (size_t i = 1; i < dim; ++i) {  // the entries between two on the diagonal
    const double* end = &entries[i * (dim + 1)];
    if (std::any_of(end - dim, end, [](double entry) { return entry != 0; })) return false;
  }
  return true;
}

std::optional<Matrix> cholesky(const Matrix& symmetric, Precision precision) {
  return precision == Precision::kExtended && symmetric.dim <= kExtendedPrecisionLimit
             ? cholesky_in<long double>(symmetric)
             : cholesky_in<double>(symmetric);
}

Matrix invert_lower(const Matrix& lower, Precision precision) {
  if (lower.diagonal()) {
    Matrix inverse(lower.dim);
    for (size_t j = 0; j < lower.dim; ++j) inverse(j, j) = 1 / lower(j, j);
    return inverse;
  }
  return precision == Precision::kExtended && lower.dim <= kExtendedPrecisionLimit
             ? invert_extended(lower)
             : invert_by_rows(lower);
}

Matrix times_transpose(const Matrix& lower) {
  const size_t d = lower.dim;
  const Matrix upper = transposed(lower);
  Matrix product(d);
  for (size_t i = 0; i < d; ++i) {
    add_rows(
        &product(i, 0), upper.entries.data(), d, i + 1, [&](size_t k) { return lower(i, k); },
        [&](size_t k) { return std::pair(k, i + 1); });
    for (size_t j = 0; j < i; ++j) product(j, i) = product(i, j);
    if (i > kExtendedPrecisionLimit) checkpoint();
  }
  return product;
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
    add_rows(
        &product(i, 0), right.entries.data(), d, d, [&](size_t k) { return left(i, k); },
        [&](size_t) { return std::pair(size_t{0}, d); });
    if (i > kExtendedPrecisionLimit) checkpoint();
  }
  return product;
}

}  // namespace parzen
