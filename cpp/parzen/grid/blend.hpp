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

// The cusp as a polynomial within a radius, and 0 outside it.
class Cusp {
 public:
  // Within `share` of the whole kernel at any distance, if it can be.
  Cusp(const Blend& blend, double radius, double share);

  double error() const { return error_; }
  PARZEN_INLINE Vec value(Vec r2) const {
    const Vec offset = xsimd::sqrt(r2) - radius_ / 2;
    Vec sum(series_[kFewTerms - 1]);
    if (is_long_) {
      sum = series_[kMostTerms - 1];
      for (size_t k = kMostTerms - 1; k-- > kFewTerms - 1;)
        sum = xsimd::fma(sum, offset, Vec(series_[k]));
    }
    for (size_t k = kFewTerms - 1; k-- > 0;) sum = xsimd::fma(sum, offset, Vec(series_[k]));
    return where(r2 < Vec(radius_ * radius_), sum);
  }

 private:
  static constexpr size_t kFewTerms = 12, kMostTerms = 22;

  void fit(const Blend& blend, size_t terms);

  double series_[kMostTerms], radius_, error_;
  bool is_long_;
};

}  // namespace parzen
