// Polynomial bases on [-1, 1].
#pragma once

#include <cmath>

#include "parzen/simd/vec.hpp"

namespace parzen {

// T_0(x) .. T_{order - 1}(x), each times `factor`, to out[0], out[stride], ...
PARZEN_INLINE void chebyshev_basis(Vec x, Vec factor, size_t order, Vec* out, size_t stride = 1) {
  const Vec twice = x + x;
  Vec previous = factor * x, current = factor;  // T_-1 = T_1
  for (size_t k = 0; k < order; ++k) {
    out[k * stride] = current;
    previous = std::exchange(current, xsimd::fms(twice, current, previous));
  }
}

// Interpolation at the roots of T_order. It errs by at most 2^(1 - order) max |f^(order)| / order!.
class ChebyshevNodes {
 public:
  static constexpr size_t kMaxOrder = 24;

  static const ChebyshevNodes& of_order(size_t order) {
    static const auto all = [] {
      std::array<ChebyshevNodes, kMaxOrder + 1> made;
      for (size_t p = 1; p <= kMaxOrder; ++p) made[p] = ChebyshevNodes(p);
      return made;
    }();
    return all[order];
  }

  ChebyshevNodes() = default;
  size_t order() const { return order_; }
  double operator[](size_t k) const { return nodes_[k]; }

  // Each node's Lagrange polynomial at x, times `factor`, to out[0], out[stride], ...
  void lagrange_basis(Vec x, Vec factor, Vec* out, size_t stride) const {
    for (size_t k = 0; k < order_; ++k) {
      out[k * stride] = factor * scales_[k];
      factor *= x - nodes_[k];
    }
    Vec after(1.0);
    for (size_t k = order_; k-- > 0;) {
      out[k * stride] *= after;
      after *= x - nodes_[k];
    }
  }

 private:
  explicit ChebyshevNodes(size_t order) : order_(order) {
    for (size_t k = 0; k < order; ++k)
      nodes_[k] = std::cos(kPi * (double(k) + 0.5) / double(order));
    for (size_t k = 0; k < order; ++k) {
      long double product = 1;
      for (size_t j = 0; j < order; ++j) {
        if (j != k) product *= static_cast<long double>(nodes_[k]) - nodes_[j];
      }
      scales_[k] = static_cast<double>(1 / product);
    }
  }

  size_t order_ = 0;
  std::array<double, kMaxOrder> nodes_{}, scales_{};
};

}  // namespace parzen
