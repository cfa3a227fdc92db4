// A Gaussian's derivatives of even order, up to 14.
#pragma once

#include "parzen/simd/exp.hpp"

namespace parzen {

class GaussianDerivative {
 public:
  explicit GaussianDerivative(size_t order) : degree_(order / 2) {
    series_[degree_] = 1;
    for (size_t k = degree_; k > 0; --k)
      series_[k - 1] = -series_[k] * double(2 * k * (2 * k - 1)) / double(order - 2 * k + 2);
  }

  // He_order(u) exp(-u^2 / 2) at u = i * step, for i from `first` on.
  PARZEN_INLINE Vec at(size_t first, double step) const {
    const Vec u2 = integer_power((lane_numbers() + double(first)) * step, 2);
    Vec hermite(1.0);
    for (size_t k = degree_; k-- > 0;) hermite = xsimd::fma(hermite, u2, Vec(series_[k]));
    return hermite * exp2(u2 * (-kLog2E / 2));
  }

  // What turns its sum over pairs into the squared norm of the derivative of half the order.
  double to_roughness(double width) const {
    return (degree_ % 2 ? -1 : 1) / (kSqrt2Pi * std::pow(width, double(2 * degree_ + 1)));
  }

 private:
  size_t degree_;
  double series_[8];  // in u^2
};

}  // namespace parzen
