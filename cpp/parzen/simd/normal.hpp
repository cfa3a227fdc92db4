// The standard normal distribution's tail and its inverse.
#pragma once

#include "parzen/simd/exp.hpp"

namespace parzen {

// P(Z > u) exp(u^2 / 2) for 0 <= u <= 40.
PARZEN_INLINE Vec scaled_normal_tail(Vec u) {
  // Chebyshev interpolant of (u + 4) times this function, in t = (u - 4) / (u + 4).
  static constexpr double kSeries[] = {
      0.7552851304157515,      -0.6078966419718909,    0.3871374007422045,
      -0.1865218579597869,     0.0603965748913666,     -0.007540188962745412,
      -0.003479692374093425,   0.0016308184012054894,  0.00013334435888957092,
      -0.00023109449502025509, -1.908383391891129e-06, 3.514262282776373e-05,
      7.164693602343691e-07,   -5.914153207769086e-06, -6.273715787514704e-07,
      1.0106593524647588e-06,  2.648837433367094e-07,  -1.4340795532318193e-07,
      -7.503821538179396e-08,  7.351899004014276e-09,  1.1627945885955583e-08,
      2.137304001281681e-09};
  const Vec inverse = Vec(1.0) / (u + 4.0);
  // The even and the odd terms apart, which halves the wait.
  const Vec t = (u - 4.0) * inverse, square = t * t;
  Vec even(kSeries[20]), odd(kSeries[21]);
  for (size_t k = 20; k > 0; k -= 2) {
    even = xsimd::fma(even, square, Vec(kSeries[k - 2]));
    odd = xsimd::fma(odd, square, Vec(kSeries[k - 1]));
  }
  return xsimd::fma(odd, t, even) * inverse;
}

// P(Z > u) for u >= 0, accurate relative to its own size.
PARZEN_INLINE Vec normal_tail(Vec u) {
  u = xsimd::min(u, Vec(40.0));
  return scaled_normal_tail(u) * exp2<64>(u * u * (-kLog2E / 2)) * 0x1p-64;
}

// P(Z < u).
PARZEN_INLINE Vec normal_cdf(Vec u) {
  const Vec tail = normal_tail(xsimd::abs(u));
  return xsimd::select(u < Vec(0.0), tail, 1.0 - tail);
}

// Within 4.5e-4 of `normal_tail_inverse`: Abramowitz and Stegun 26.2.23.
PARZEN_INLINE Vec rough_tail_inverse(Vec log_p) {
  static constexpr double kTop[] = {2.515517, 0.802853, 0.010328};
  static constexpr double kBottom[] = {1.0, 1.432788, 0.189269, 0.001308};
  const Vec t = xsimd::sqrt(-2.0 * log_p);
  return xsimd::max(t - polynomial(t, kTop) / polynomial(t, kBottom), Vec(0.0));
}

// `normal_tail_inverse`, from the rough one and its `scaled_normal_tail`.
PARZEN_INLINE Vec refined_tail_inverse(Vec p, Vec u, Vec scaled_tail) {
  // The inverse's Taylor series in e = (P(Z > u) - p) / density(u); u e is below 0.02.
  const Vec s = u * u;
  const Vec e = (scaled_tail - p * 0x1p200 * exp2<-200>(s * (kLog2E / 2))) * kSqrt2Pi;
  const Vec terms[] = {Vec(1.0),
                       u * (1.0 / 2),
                       polynomial(s, {1.0 / 6, 2.0 / 6}),
                       u * polynomial(s, {7.0 / 24, 6.0 / 24}),
                       polynomial(s, {7.0 / 120, 46.0 / 120, 24.0 / 120}),
                       u * polynomial(s, {127.0 / 720, 326.0 / 720, 120.0 / 720})};
  Vec step(0.0);
  for (size_t k = 6; k-- > 0;) step = (step + terms[k]) * e;
  return u + step;
}

// Replaces each 0 < p <= 1/2 by the u >= 0 with P(Z > u) = p. Each step is a long chain, so the
// vectors take it together.
template <size_t N>
PARZEN_INLINE void normal_tail_inverse_each(Vec (&p)[N], size_t count) {
  Vec u[N], tail[N];
  for (size_t i = 0; i < count; ++i) u[i] = gradual_log(p[i]);
  for (size_t i = 0; i < count; ++i) u[i] = rough_tail_inverse(u[i]);
  for (size_t i = 0; i < count; ++i) tail[i] = scaled_normal_tail(u[i]);
  for (size_t i = 0; i < count; ++i) p[i] = refined_tail_inverse(p[i], u[i], tail[i]);
}

PARZEN_INLINE Vec normal_tail_inverse(Vec p) {
  Vec one[] = {p};
  normal_tail_inverse_each(one, 1);
  return one[0];
}

}  // namespace parzen
