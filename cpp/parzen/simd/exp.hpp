// Powers and logarithms of two, trimmed to what sums of kernels need.
#pragma once

#include "parzen/simd/vec.hpp"

namespace parzen {

// Adding this to a number below 2^51 rounds it to an integer, which lands in the low bits.
constexpr double kRoundingShift = 0x1.8p52;

// Whole numbers under 2^51 in size, in two's complement.
PARZEN_INLINE Bits as_integers(Vec whole) {
  return bits_of(whole + kRoundingShift) - bits_of(Vec(kRoundingShift));
}

// Replaces each x by 2^(x + Bias), within 3 ulp, for x + Bias < 1023; by 0 where that is not a
// normal number, or x is NaN. Several at once hide the latency of the polynomial.
template <int Bias, size_t N>
PARZEN_INLINE void exp2_each(Vec (&x)[N]) {
  // Chebyshev interpolant of 2^f on [-1/2, 1/2] that is exact at 0.
  static constexpr double kSeries[] = {1.0,
                                       0.6931471805599462,
                                       0.24022650695910075,
                                       0.05550410866465167,
                                       0.009618129107618665,
                                       0.0013333558200794592,
                                       0.00015403530424776529,
                                       1.5252672924850737e-05,
                                       1.3215451633221434e-06,
                                       1.0205905413765595e-07,
                                       7.070977866508138e-09};
  const Vec shift(kRoundingShift + Bias);
  Vec fraction[N], power[N];
  for (size_t i = 0; i < N; ++i) {
    fraction[i] = x[i] - ((x[i] + shift) - shift);
    power[i] = Vec(kSeries[10]);
  }
  for (size_t k = 10; k-- > 0;) {
    for (size_t i = 0; i < N; ++i) power[i] = xsimd::fma(power[i], fraction[i], Vec(kSeries[k]));
  }
  for (size_t i = 0; i < N; ++i) {
    const Bits exponent = bits_of(x[i] + shift) << 52;
    x[i] = where(x[i] > Vec(-1021.5 - Bias), from_bits(bits_of(power[i]) + exponent));
  }
}

template <int Bias = 0>
PARZEN_INLINE Vec exp2(Vec x) {
  Vec one[] = {x};
  exp2_each<Bias>(one);
  return one[0];
}

// 2^k for an integer k in -1022 .. 1023.
PARZEN_INLINE Vec power_of_two(Vec k) {
  return from_bits(bits_of(k + Vec(kRoundingShift + 1023)) << 52);
}

// x 2^k for any integer k, with gradual underflow, when 2^-900 < |x| < 2^900.
PARZEN_INLINE Vec scale_by_power_of_two(Vec x, Vec k) {
  k = xsimd::clip(k, Vec(-2044.0), Vec(2046.0));
  const Vec half = xsimd::floor(k * 0.5);
  return x * power_of_two(half) * power_of_two(k - half);
}

// floor(log2 x) for normal x > 0, and -1023 for smaller x.
PARZEN_INLINE Vec binary_exponent(Vec x) {
  return from_bits((bits_of(x) >> 52) | bits_of(Vec(0x1p52))) - Vec(0x1p52 + 1023);
}

// The natural logarithm, for subnormal numbers too, where xsimd's is wrong.
PARZEN_INLINE Vec gradual_log(Vec x) {
  const Mask is_tiny = x < Vec(kSmallestNormal);
  return xsimd::log(xsimd::select(is_tiny, x * 0x1p64, x)) - where(is_tiny, Vec(64 * kLn2));
}

// At most log2 x, and within 0.09 of it, for x >= 0: the chord between powers of two.
PARZEN_INLINE Vec rough_log2(Vec x) {
  const Vec chord = from_bits((bits_of(x) >> 20) | bits_of(Vec(0x1p32 * 0x1p20))) - Vec(0x1p52);
  return xsimd::select(x >= Vec(kSmallestNormal), xsimd::fma(chord, Vec(0x1p-32), Vec(-1023.0)),
                       Vec(-kInfinity));
}
PARZEN_INLINE Vec log2_above(Vec x) { return rough_log2(x) + 0.09; }

}  // namespace parzen
