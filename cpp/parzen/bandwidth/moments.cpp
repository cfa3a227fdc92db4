#include "parzen/bandwidth/moments.hpp"

#include <cmath>

#include "parzen/bandwidth/product_means.hpp"
#include "parzen/bandwidth/quartiles.hpp"
#include "parzen/support/numbers.hpp"

namespace parzen {

Moments moments(const Sample& sample) {
  const size_t d = sample.dim();
  Moments result{std::vector<double>(d), std::vector<double>(d), Matrix(d)};
  std::vector<double> unit(d);
  for (size_t j = 0; j < d; ++j) {
    const double half_range = std::max(sample.high[j] / 2 - sample.low[j] / 2, kSmallestNormal);
    unit[j] = sample.low[j] == sample.high[j] ? 0 : std::ldexp(1.0, -std::ilogb(half_range));
    result.mean[j] = typical_value(sample, j);
  }
  // A typical point is near enough to the mean to avoid cancellation. If not, the mean itself is.
  Matrix means;
  for (int pass = 0; pass < 3; ++pass) {
    means = product_means(sample, {result.mean, unit});
    bool centred = true;
    for (size_t j = 0; j < d; ++j) {
      centred &= means(j, d) * means(j, d) <= 0.95 * means(j, j);
      if (unit[j] > 0) result.mean[j] += means(j, d) / unit[j];
    }
    if (centred) break;
  }
  const auto covariance = [&](size_t j, size_t k) {
    return means(j, k) - means(j, d) * means(k, d);
  };
  std::vector<double> per_spread(d);
  for (size_t k = 0; k < d; ++k) {
    const double spread = std::sqrt(std::max(covariance(k, k), 0.0));
    result.deviation[k] = unit[k] > 0 ? spread / unit[k] : 0;
    per_spread[k] = spread > 0 ? 1 / spread : 0;
    result.correlation(k, k) = 1;
    for (size_t j = 0; j < k; ++j) {
      const double correlation = covariance(j, k) * per_spread[j] * per_spread[k];
      result.correlation(j, k) = result.correlation(k, j) = correlation;
    }
  }
  return result;
}

std::optional<Matrix> covariance_root(const Moments& moments) {
  // The correlations are rounded already.
  std::optional<Matrix> root = cholesky(moments.correlation, Precision::kDouble);
  if (!root) return root;
  // No eigenvalue is under the determinant over e, since the others' sum is at most the dimension.
  double determinant = 1;
  for (size_t j = 0; j < root->dim; ++j) determinant *= (*root)(j, j) * (*root)(j, j);
  const Matrix inverse =
      determinant > 3 * kSingularShare ? Matrix() : invert_lower(*root, Precision::kDouble);
  for (size_t j = 0; j < root->dim; ++j) {
    double inflation = 0;  // 1 / the unexplained share
    for (size_t k = j; k < inverse.dim; ++k) inflation += inverse(k, j) * inverse(k, j);
    if (moments.deviation[j] == 0 || !(inflation * kSingularShare < 1)) return std::nullopt;
    for (size_t k = 0; k <= j; ++k) (*root)(j, k) *= moments.deviation[j];
  }
  return root;
}

}  // namespace parzen
