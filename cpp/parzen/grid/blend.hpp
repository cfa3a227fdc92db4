// The exponential kernel as a blend of Gaussians:
//   exp(-r) = integral over t > 0 of exp(-r^2 / 4t) exp(-t) / sqrt(pi t).
// Those wider than some width add up to a smooth kernel, and the rest to a short cusp.
#pragma once

#include "parzen/simd/vec.hpp"

namespace parzen {

struct Blend {
  double width;  // sqrt(2 t) where the parts meet, in bandwidths

  // The smooth part's spectrum over that of its narrowest Gaussian, where that is exp(-decay).
  Vec spectrum_ratio(Vec decay, size_t dim) const;
  double cusp(double r) const;
  // Beyond this the cusp is under `share` of the kernel.
  double cusp_radius(double share) const;
};

// The cusp as the fourth power of a polynomial within a radius, and 0 outside it. The power spares
// terms, since the error allowed falls steeply with distance.
class Cusp {
 public:
  // Within `share` of the whole kernel at any distance, if it can be.
  Cusp(const Blend& blend, double radius, double share);

  double error() const { return error_; }
  PARZEN_INLINE Vec value(Vec r2) const {
    const Vec offset = xsimd::sqrt(r2) - middle_;
    const Vec root = is_long_ ? sum<kMostTerms>(offset) : sum<kFewTerms>(offset);
    return where(r2 < Vec(squared_radius_), integer_power(root, 4));
  }

 private:
  static constexpr size_t kFewTerms = 10, kMostTerms = 20;

  // The even and the odd terms apart, which halves the wait.
  template <size_t Terms>
  PARZEN_INLINE Vec sum(Vec x) const {
    const Vec square = x * x;
    Vec even(series_[Terms - 2]), odd(series_[Terms - 1]);
    for (size_t k = Terms - 2; k > 0; k -= 2) {
      even = xsimd::fma(even, square, Vec(series_[k - 2]));
      odd = xsimd::fma(odd, square, Vec(series_[k - 1]));
    }
    return xsimd::fma(odd, x, even);
  }
  void fit(const Blend& blend, size_t terms);

  double series_[kMostTerms], middle_, squared_radius_, error_;
  bool is_long_;
};

}  // namespace parzen
