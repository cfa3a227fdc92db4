// The p-norms. Each folds a vector's components into its squared length, and gives the lever
// r dr/dz of one component, which times a profile's slope is the gradient.
#pragma once

#include "parzen/simd/exp.hpp"

namespace parzen {
namespace norms {

PARZEN_INLINE Vec with_sign_of(Vec z, Vec size) {
  return where(z != Vec(0.0), xsimd::copysign(size, z));
}

struct Two {
  using Partial = Vec;
  Partial start(Vec z) const { return z * z; }
  Partial fold(Partial sum, Vec z) const { return xsimd::fma(z, z, sum); }
  Vec squared(Partial sum) const { return sum; }
  Vec lever(Vec z, Vec) const { return z; }
};

struct One {
  using Partial = Vec;
  Partial start(Vec z) const { return xsimd::abs(z); }
  Partial fold(Partial sum, Vec z) const { return sum + xsimd::abs(z); }
  Vec squared(Partial sum) const { return sum * sum; }
  Vec lever(Vec z, Vec r2) const { return with_sign_of(z, xsimd::sqrt(r2)); }
};

struct Max {
  using Partial = Vec;
  Partial start(Vec z) const { return xsimd::abs(z); }
  Partial fold(Partial top, Vec z) const { return xsimd::max(top, xsimd::abs(z)); }
  Vec squared(Partial top) const { return top * top; }
  static Mask is_longest(Vec z, Vec r2) { return z * z >= r2; }
  Vec lever(Vec z, Vec r2) const { return where(is_longest(z, r2), z); }
};

struct General {
  // The sum of (|z| / top)^p, which cannot overflow for any p.
  struct Partial {
    Vec top, sum;
  };
  double p;

  static Vec power(Vec x, double exponent) { return exp2(xsimd::log2(x) * exponent); }
  Vec raise(Vec ratio) const {
    return p <= 64 && p == double(int(p)) ? integer_power(ratio, size_t(p)) : power(ratio, p);
  }
  Partial start(Vec z) const { return {xsimd::clip(xsimd::abs(z), Vec(1e-200), Vec(1e200)), 1.0}; }
  Partial fold(Partial so_far, Vec z) const {
    const Vec size = xsimd::min(xsimd::abs(z), Vec(1e200)), top = xsimd::max(so_far.top, size);
    const Vec smaller = raise(xsimd::min(so_far.top, size) / top);
    return {top, xsimd::select(size > so_far.top, xsimd::fma(so_far.sum, smaller, Vec(1.0)),
                               so_far.sum + smaller)};
  }
  Vec squared(Partial all) const { return all.top * all.top * power(all.sum, 2 / p); }
  Vec lever(Vec z, Vec r2) const {
    const Vec r = xsimd::sqrt(r2);
    return with_sign_of(z, r * power(xsimd::abs(z) / r, p - 1));
  }
};

}  // namespace norms

// Calls `action` with the struct for the p-norm.
template <class Action>
PARZEN_INLINE decltype(auto) with_norm(double p, Action&& action) {
  if (p == 2) return action(norms::Two{});
  if (p == 1) return action(norms::One{});
  if (p == kInfinity) return action(norms::Max{});
  return action(norms::General{p});
}

// The squared norm of the vector with components component(0) .. component(dim - 1).
template <class Component>
PARZEN_INLINE Vec squared_norm(double p, size_t dim, const Component& component) {
  return with_norm(p, [&](auto norm) {
    auto partial = norm.start(component(0));
    for (size_t axis = 1; axis < dim; ++axis) partial = norm.fold(partial, component(axis));
    return norm.squared(partial);
  });
}

}  // namespace parzen
