// Cardinal B-splines. A point that is a fraction f into cell c has a share in `Order` cells, of
// which the kth is c + 1 - Order / 2 + k.
#pragma once

#include "parzen/simd/vec.hpp"

namespace parzen {

constexpr size_t kMostSplineOrder = 8;

// The shares as polynomials in f: [power][k], and 0 for k >= Order. By de Boor's recurrence.
template <size_t Order>
constexpr auto kSplineSeries = [] {
  std::array<std::array<double, kMostSplineOrder>, Order> series{};
  series[0][0] = 1;
  double factorial = 1;
  for (size_t degree = 1; degree < Order; factorial *= double(degree++)) {
    for (size_t p = degree + 1; p-- > 0;) {
      for (size_t k = degree + 1; k-- > 0;) {
        // (f + degree - k) B[k - 1] + (k + 1 - f) B[k]
        series[p][k] = double(k + 1) * series[p][k] - (p ? series[p - 1][k] : 0);
        if (k)
          series[p][k] += double(degree - k) * series[p][k - 1] + (p ? series[p - 1][k - 1] : 0);
      }
    }
  }
  for (auto& row : series) {
    for (double& coefficient : row) coefficient /= factorial;
  }
  return series;
}();

// The kth share of each of several points.
template <size_t Order>
PARZEN_INLINE Vec spline_share(Vec fractions, size_t k) {
  Vec share(kSplineSeries<Order>[Order - 1][k]);
  for (size_t p = Order - 1; p-- > 0;)
    share = xsimd::fma(share, fractions, Vec(kSplineSeries<Order>[p][k]));
  return share;
}

// One point's shares, from the `first`, as many as a `Batch` holds.
template <size_t Order, class Batch = Vec>
PARZEN_INLINE Batch spline_shares(double fraction, size_t first) {
  const auto terms = [&](size_t p) {
    return Batch::load_unaligned(&kSplineSeries<Order>[p][first]);
  };
  Batch shares = terms(Order - 1);
  for (size_t p = Order - 1; p-- > 0;) shares = xsimd::fma(shares, Batch(fraction), terms(p));
  return shares;
}

}  // namespace parzen
