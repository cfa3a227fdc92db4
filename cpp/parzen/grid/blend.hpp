// The exponential kernel as a blend of Gaussians:
//   exp(-r) = integral over t > 0 of exp(-r^2 / 4t) exp(-t) / sqrt(pi t).
// Those wider than some width add up to a smooth kernel, and the rest to a short cusp.
#pragma once

#include "parzen/simd/floats.hpp"

namespace parzen {

struct Blend {
  double width;  // sqrt(2 t) where the parts meet, in bandwidths
  double height = width / kSqrt2Pi * std::exp(-width * width / 2);  // sqrt(t / pi) exp(-t)

  // The smooth part's spectrum over that of its narrowest Gaussian, where that is exp(-decay).
  Vec spectrum_ratio(Vec decay, size_t dim) const;
  double cusp(double r) const;
  // Beyond this the cusp is under `share` of the kernel, or under `level`.
  double cusp_radius(double share, double level) const;
};

// The cusp as the fourth power of a polynomial within a radius, and 0 outside it. The power spares
// terms, since the error allowed falls steeply with distance.
class Cusp {
 public:
  static constexpr bool kCompact = false, kEven = false;  // like the kernel that it is part of

  // Within `share` of the whole kernel at any distance up to the radius, if it can be.
  Cusp(const Blend& blend, double radius, double share);

  double error() const { return error_; }
  // Replaces each squared distance by the value there.
  template <size_t N>
  PARZEN_INLINE void value_each(Vec (&r2)[N]) const {
    if constexpr (N % 2 == 0) {
      if (suits_floats_) {
        Floats pairs[N / 2];
        for (size_t i = 0; i < N / 2; ++i) pairs[i] = narrowed(r2[2 * i], r2[2 * i + 1]);
        evaluate(pairs);
        for (size_t i = 0; i < N; ++i) r2[i] = xsimd::widen(pairs[i / 2])[i % 2];
        return;
      }
    }
    evaluate(r2);
  }

 private:
  static constexpr size_t kFewestTerms = 8, kMostTerms = 20;

  template <class Batch, size_t N>
  PARZEN_INLINE void evaluate(Batch (&r2)[N]) const {
    using T = typename Batch::value_type;
    const auto& series = std::get<std::array<T, kMostTerms>>(series_);
    Batch offsets[N], roots[N];
    for (size_t i = 0; i < N; ++i)
      offsets[i] = xsimd::sqrt(r2[i]) - T(middle_), roots[i] = series[terms_ - 1];
    for (size_t k = terms_ - 1; k-- > 0;) {
      for (size_t i = 0; i < N; ++i) roots[i] = xsimd::fma(roots[i], offsets[i], Batch(series[k]));
    }
    for (size_t i = 0; i < N; ++i) {
      const Batch square = roots[i] * roots[i];
      r2[i] = xsimd::select(r2[i] < Batch(T(squared_radius_)), square * square, Batch(T(0)));
    }
  }
  void fit(const Blend& blend, size_t terms, double share);

  std::tuple<std::array<double, kMostTerms>, std::array<float, kMostTerms>> series_;
  double middle_, squared_radius_, error_;
  size_t terms_;
  bool suits_floats_;
};

}  // namespace parzen
