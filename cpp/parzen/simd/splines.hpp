// Cardinal B-splines. A point that is a fraction f into cell c has a share in `Order` cells, of
// which the kth is c + 1 - Order / 2 + k.
#pragma once

#include "parzen/simd/reversed.hpp"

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

// The same polynomials in t = f - 1/2, by Taylor's shift.
template <size_t Order>
constexpr auto kCentredSplineSeries = [] {
  auto series = kSplineSeries<Order>;
  for (size_t done = 0; done + 1 < Order; ++done) {
    for (size_t p = Order - 1; p-- > done;) {
      for (size_t k = 0; k < Order; ++k) series[p][k] += series[p + 1][k] / 2;
    }
  }
  return series;
}();

// Adds one point's shares of the highest order to its cells, each vector through `weigh`. The kth
// share from the end is the kth at -t, so the two have the same even and odd parts.
template <class Weigh>
PARZEN_INLINE void add_spline(double fraction, double* cells, const Weigh& weigh) {
  constexpr size_t kOrder = kMostSplineOrder;
  const Vec t(fraction - 0.5), square = t * t;
  for (size_t k = 0; k < kOrder / 2; k += kLanes) {
    const auto terms = [&](size_t p) { return load(&kCentredSplineSeries<kOrder>[p][k]); };
    Vec even = terms(kOrder - 2), odd = terms(kOrder - 1);
    for (size_t p = kOrder - 2; p > 0; p -= 2)
      even = xsimd::fma(even, square, terms(p - 2)), odd = xsimd::fma(odd, square, terms(p - 1));
    const auto add = [&](double* to, Vec shares) { store(to, load(to) + weigh(shares)); };
    add(cells + k, xsimd::fma(odd, t, even));
    if (kLanes < kOrder) add(cells + kOrder - kLanes - k, reversed(xsimd::fnma(odd, t, even)));
  }
}

}  // namespace parzen
