// sum_i w_i (1 - |z - p_i|^2)^Power as a polynomial in z. The base is (1 - |z|^2) + 2 z.p - |p|^2,
// so its power needs only the sums of monomials in p and |p|^2.
#pragma once

#include "parzen/simd/unrolled.hpp"

namespace parzen {

template <size_t Dim, size_t Power>
class PowerSum {
 public:
  using Vector = std::array<Vec, Dim>;

  // offsets(i) gives p for a vector of the points, from the ith on.
  template <class Offsets>
  PowerSum(const double* weights, size_t count, const Offsets& offsets) {
    std::array<Vec, kSize> sums;
    sums.fill(Vec(0.0));
    for (size_t i = 0; i < count; i += kLanes) {
      const Mask is_real = first_lanes(std::ptrdiff_t(count - i));
      Vector p = offsets(i);
      for (Vec& component : p) component = where(is_real, component);
      for_each_monomial(p, squared(p), where(is_real, load(weights + i)),
                        [&](auto k, Vec monomial) { sums[k] += monomial; });
    }
    for (size_t k = 0; k < kSize; ++k)
      coefficients_[k] = xsimd::reduce_add(sums[k]) * kTerms[k].factor;
  }

  PARZEN_INLINE Vec at(const Vector& z) const {
    std::array<Vec, Power + 1> by_degree;
    by_degree.fill(Vec(0.0));
    for_each_monomial(z, Vec(1.0), Vec(1.0), [&](auto k, Vec monomial) {
      Vec& sum = by_degree[kTerms[k].degree];
      sum = xsimd::fma(monomial, Vec(coefficients_[k]), sum);
    });
    const Vec base = 1.0 - squared(z);
    for (size_t k = 1; k <= Power; ++k) by_degree[0] = xsimd::fma(by_degree[0], base, by_degree[k]);
    return by_degree[0];
  }

 private:
  static constexpr size_t kSize = [] {
    size_t size = 1;
    for (size_t k = 1; k <= Power; ++k) size = size * (Dim + 1 + k) / k;
    return size;
  }();

  // An earlier monomial times a variable, which it then has `repeats` times.
  struct Term {
    size_t parent, variable, degree, repeats;
    double factor;
  };
  static constexpr auto kTerms = [] {
    std::array<Term, kSize> terms{{{0, 0, 0, 0, 1}}};
    for (size_t parent = 0, size = 1; size < kSize; ++parent) {
      const Term from = terms[parent];
      for (size_t v = from.variable; v <= Dim; ++v) {
        const size_t repeats = v == from.variable ? from.repeats + 1 : 1;
        const double ways = double(Power - from.degree) / double(repeats);
        terms[size++] = {parent, v, from.degree + 1, repeats,
                         from.factor * ways * (v < Dim ? 2 : -1)};
      }
    }
    return terms;
  }();

  static PARZEN_INLINE Vec squared(const Vector& v) {
    Vec sum = v[0] * v[0];
    for (size_t j = 1; j < Dim; ++j) sum = xsimd::fma(v[j], v[j], sum);
    return sum;
  }

  // Calls use(k, the kth monomial in v and `last`, times `scale`), unrolled.
  template <class Use>
  static PARZEN_INLINE void for_each_monomial(const Vector& v, Vec last, Vec scale,
                                              const Use& use) {
    Vec monomials[kSize];
    unrolled<kSize>([&](auto k) {
      constexpr Term kTerm = kTerms[k];
      const Vec variable = kTerm.variable < Dim ? v[kTerm.variable % Dim] : last;
      use(k, monomials[k] = k == 0 ? scale : monomials[kTerm.parent] * variable);
    });
  }

  double coefficients_[kSize];
};

}  // namespace parzen
