// The nine radial profiles k(r), with k(0) = 1. Each gives:
//   value(r2)            k(r), from r^2; if continuous and compact, in either precision
//   slope(r2, value)     -k'(r) / r, and 0 at a cusp
//   tail(u)              the 1-D kernel's mass beyond u >= 0, accurate relative to its own size
//   log_moment(m, j)     log of the integral of r^(m - 1) k(r)^j over r > 0, for j = 1, 2
//   rate(r)              a bound c with |p-th derivative| <= c^p k within r, for p <= 16
//   kEven                whether k is smooth at 0
//   kDegree              its degree as a polynomial, or kNotPolynomial
//   kArea                the integral of k(|u|)
// Those without an edge also give decay(r2) = -log2 k(r) and its inverse. Those that are not even:
//   kPower               the A in k(r) = 1 - c r^A + ...; |k'(r)| / r^(A - 1) never rises
//   log2_steepest(near, far, radius)   bounds |k'| at complex points within `radius` of [near, far]
#pragma once

#include <cmath>

#include "parzen/kernels/kernel.hpp"
#include "parzen/simd/normal.hpp"

namespace parzen {

constexpr int kNotPolynomial = -1;

namespace profiles {

struct Gaussian {
  static constexpr bool kCompact = false, kEven = true;
  static constexpr int kDegree = kNotPolynomial;
  static constexpr double kArea = kSqrt2Pi;
  static Vec decay(Vec r2) { return r2 * (kLog2E / 2); }
  static Vec squared_radius(Vec decay) { return decay * (2 * kLn2); }
  static Vec value(Vec r2) { return exp2(-decay(r2)); }
  static Vec slope(Vec, Vec value) { return value; }
  static Vec tail(Vec u) { return normal_tail(u); }
  static Vec rate(Vec r) { return xsimd::sqrt(r * r + 16.0); }  // |He_p(r)| <= (r^2 + p)^(p/2)
  static long double log_moment(long double m, int j) {
    return std::lgamma(m / 2) + m / 2 * std::log(2.0L / j) - std::log(2.0L);
  }
};

struct Exponential {
  static constexpr bool kCompact = false, kEven = false;
  static constexpr int kPower = 1, kDegree = kNotPolynomial;
  static constexpr double kArea = 2;
  static Vec decay(Vec r2) { return xsimd::sqrt(r2) * kLog2E; }
  static Vec squared_radius(Vec decay) { return decay * decay * (kLn2 * kLn2); }
  static Vec value(Vec r2) { return exp2(-decay(r2)); }
  static Vec slope(Vec r2, Vec value) { return where(r2 > Vec(0.0), value / xsimd::sqrt(r2)); }
  static Vec tail(Vec u) { return exp2<64>(u * -kLog2E) * 0x1p-65; }
  static Vec rate(Vec) { return Vec(1.0); }
  static Vec log2_steepest(Vec near, Vec, Vec radius) { return (radius - near) * kLog2E; }
  static long double log_moment(long double m, int j) {
    return std::lgamma(m) - m * std::log(static_cast<long double>(j));
  }
};

// How far u is inside the support.
template <class Batch>
PARZEN_INLINE Batch depth(Batch u) {
  return xsimd::max(Batch(1) - u, Batch(0));
}

// (1 - r^A)^B within the unit ball.
template <int A, int B>
struct Polynomial {
  static constexpr bool kCompact = true, kEven = A == 2;
  static constexpr int kPower = A, kDegree = A * B;
  template <class Batch>
  static Batch base(Batch r2) {
    return depth(A == 2 ? r2 : A == 1 ? xsimd::sqrt(r2) : r2 * xsimd::sqrt(r2));
  }
  template <class Batch>
  static Batch value(Batch r2) {
    return integer_power(base(r2), B);
  }
  static Vec slope(Vec r2, Vec) {
    const Vec outer = where(r2 < Vec(1.0), integer_power(base(r2), B - 1) * double(A * B));
    if constexpr (A == 1) return where(r2 > Vec(0.0), outer / xsimd::sqrt(r2));
    return A == 2 ? outer : outer * xsimd::sqrt(xsimd::min(r2, Vec(1.0)));
  }
  static Vec rate(Vec) { return Vec(1.0 + kDegree); }
  static Vec log2_steepest(Vec, Vec far, Vec radius) {
    const Vec r = far + radius, outer = integer_power(1.0 + integer_power(r, A), B - 1);
    return log2_above(outer * integer_power(r, A - 1) * double(A * B));
  }
  static long double log_moment(long double m, int j) {
    long double beta = 1 / m;
    for (int i = 1; i <= B * j; ++i) beta *= A * i / (m + A * i);
    return std::log(beta);
  }
  // The tail as v^(B + 1) times a polynomial in v = 1 - u.
  template <size_t N>
  static Vec tail_from(Vec u, const double (&series)[N], double scale) {
    return integer_power(depth(u), B + 1) * polynomial(depth(u), series) * scale;
  }
};

struct Box : Polynomial<2, 0> {
  static constexpr double kArea = 2;
  static Vec value(Vec r2) { return where(r2 <= Vec(1.0), Vec(1.0)); }
  static Vec slope(Vec, Vec) { return Vec(0.0); }
  static Vec tail(Vec u) { return tail_from(u, {1.0}, 1.0 / 2); }
};

struct Triangle : Polynomial<1, 1> {
  static constexpr double kArea = 1;
  static Vec tail(Vec u) { return tail_from(u, {1.0}, 1.0 / 2); }
};

struct Epanechnikov : Polynomial<2, 1> {
  static constexpr double kArea = 4.0 / 3;
  static Vec tail(Vec u) { return tail_from(u, {3.0, -1.0}, 1.0 / 4); }
};

struct Biweight : Polynomial<2, 2> {
  static constexpr double kArea = 16.0 / 15;
  static Vec tail(Vec u) { return tail_from(u, {20.0, -15.0, 3.0}, 1.0 / 16); }
};

struct Triweight : Polynomial<2, 3> {
  static constexpr double kArea = 32.0 / 35;
  static Vec tail(Vec u) { return tail_from(u, {70.0, -84.0, 35.0, -5.0}, 1.0 / 32); }
};

struct Tricube : Polynomial<3, 3> {
  static constexpr double kArea = 81.0 / 70;
  static Vec tail(Vec u) {
    return tail_from(u, {945.0, -2268.0, 2520.0, -1620.0, 630.0, -140.0, 14.0}, 1.0 / 162);
  }
};

struct Cosine {
  static constexpr bool kCompact = true, kEven = true;
  static constexpr int kDegree = kNotPolynomial;
  static constexpr double kArea = 4 / kPi;
  // sin(pi v / 2) / v from v^2 in [0, 1]: a Chebyshev interpolant.
  static Vec sine_ratio(Vec v2) {
    return polynomial(v2, {1.5707963267948966, -0.6459640975062462, 0.07969262624616565,
                           -0.004681754135304255, 0.0001604411847130916, -3.5988430204672576e-06,
                           5.6921364280986254e-08, -6.684416831856085e-10, 5.87297574479995e-12});
  }
  static Vec sine(Vec v) { return v * sine_ratio(v * v); }
  // Another interpolant, in 1 - r^2, which spares the root.
  template <class Batch>
  static Batch value(Batch r2) {
    return depth(r2) * polynomial(depth(r2), {0.7853981633974483, 0.19634954084936407,
                                              0.017429258236358502, 0.0008000973745489444,
                                              2.2506023772162215e-05, 4.28178758519601e-07,
                                              5.876687801306853e-09, 6.30616956165683e-11});
  }
  static Vec slope(Vec r2, Vec) { return where(r2 < Vec(1.0), sine_ratio(r2) * (kPi / 2)); }
  static Vec tail(Vec u) { return integer_power(sine(depth(u) * 0.5), 2); }
  static Vec rate(Vec) { return Vec(kPi / 2); }
  // With v = 1 - r, integrates the series of sin(pi v / 2), or of (1 - cos(pi v)) / 2, term by
  // term.
  static long double log_moment(long double m, int j) {
    const long double angle = kLongPi * j / 2;
    long double term = j == 1 ? angle / (m * (m + 1)) : angle * angle / (2 * m * (m + 1) * (m + 2));
    long double sum = 0;
    for (int k = j; k < 60; k += 2) {
      sum += term;
      term *= -angle * angle / ((m + k + 1) * (m + k + 2));
    }
    return std::log(sum);
  }
};

}  // namespace profiles

// Calls `action` with the struct for `profile`.
template <class Action>
PARZEN_INLINE decltype(auto) with_profile(Profile profile, Action&& action) {
  switch (profile) {
    case Profile::kGaussian:
      return action(profiles::Gaussian{});
    case Profile::kExponential:
      return action(profiles::Exponential{});
    case Profile::kBox:
      return action(profiles::Box{});
    case Profile::kTriangle:
      return action(profiles::Triangle{});
    case Profile::kEpanechnikov:
      return action(profiles::Epanechnikov{});
    case Profile::kBiweight:
      return action(profiles::Biweight{});
    case Profile::kTriweight:
      return action(profiles::Triweight{});
    case Profile::kTricube:
      return action(profiles::Tricube{});
    default:
      return action(profiles::Cosine{});
  }
}

// The 1-D kernel's mass between a and b, accurate relative to its own size. `width` is b - a, which
// the caller knows better than their difference does.
template <class K>
Vec interval_mass(Vec a, Vec b, Vec width) {
  const Mask flip = -a > b;
  const Vec near = xsimd::select(flip, -b, a), far = xsimd::select(flip, -a, b);
  const Mask straddles = near < Vec(0.0);
  const Vec near_tail = K::tail(xsimd::abs(near));
  const Vec far_tail = xsimd::all(far == Vec(kInfinity)) ? Vec(0.0) : K::tail(far);
  const Vec mass = xsimd::select(straddles, 1.0 - near_tail, near_tail) - far_tail;
  const Mask cancels = mass * 16.0 < near_tail;
  if (xsimd::none(cancels)) return mass;

  // So narrow an interval is integrated to rounding by five Gauss-Legendre nodes on each side of 0.
  const auto quadrature = [](Vec start, Vec length) {
    constexpr double kNodes[] = {0.046910077030668004, 0.23076534494715845, 0.5, 0.7692346550528415,
                                 0.953089922969332};
    constexpr double kWeights[] = {0.11846344252809454, 0.23931433524968324, 0.28444444444444444,
                                   0.23931433524968324, 0.11846344252809454};
    Vec sum(0.0);
    for (size_t k = 0; k < 5; ++k) {
      const Vec u = start + length * kNodes[k];
      sum += K::value(u * u) * kWeights[k];
    }
    return sum * length * (1 / K::kArea);
  };
  Vec narrow = quadrature(where(!straddles, near), xsimd::select(straddles, far, width));
  if (xsimd::any(straddles & cancels)) narrow += where(straddles, quadrature(Vec(0.0), -near));
  return xsimd::select(cancels, narrow, mass);
}

}  // namespace parzen
