// Turns raw sums of kernel profiles into densities, without overflow on the way.
#pragma once

#include <cmath>

#include "parzen/simd/exp.hpp"
#include "parzen/sum/mixture.hpp"
#include "parzen/support/lazy.hpp"

namespace parzen {

// A sum's nearest term is near 2^kHeadroom, so that even the least weight leaves it a normal
// number.
constexpr int kHeadroom = 500;

// A positive factor of any size: mantissa * 2^exponent.
class Scale {
 public:
  explicit Scale(long double log_factor) {
    const long double log2_factor = log_factor * 1.442695040888963407359924681001892137L;
    exponent_ = std::round(static_cast<double>(log2_factor));
    mantissa_ = std::exp2(static_cast<double>(log2_factor - exponent_));
    plain_ = std::abs(exponent_) < 1000 ? std::ldexp(mantissa_, int(exponent_)) : 0;
  }

  PARZEN_INLINE Vec times(Vec sum) const { return plain_ ? sum * plain_ : times(sum, Vec(0.0)); }
  // factor * sum * 2^exponent
  PARZEN_INLINE Vec times(Vec sum, Vec exponent) const {
    return scale_by_power_of_two(sum * mantissa_, exponent + exponent_);
  }
  // The natural logarithm of the same.
  PARZEN_INLINE Vec log_times(Vec sum, Vec exponent = Vec(0.0)) const {
    const Vec size = binary_exponent(sum);
    return xsimd::fma(size + exponent + exponent_, Vec(kLn2),
                      xsimd::log(sum * power_of_two(-size) * mantissa_));
  }
  // A lower bound on log2 of the raw sum that gives the result `value`. Plain results need no
  // accuracy once they underflow.
  Vec raw_level(Vec value, bool is_log) const {
    const Vec level = is_log ? value * kLog2E : rough_log2(xsimd::max(value, Vec(kSmallestNormal)));
    return level - (exponent_ + 0.5);
  }

 private:
  double mantissa_, exponent_;
  double plain_;  // the factor itself, or 0 if a double cannot hold it
};

// The scales of one mixture's results.
struct Scales {
  Scale density;
  double mass;

  explicit Scales(const Mixture& mixture)
      : density(mixture.log_determinant - mixture.kernel.log_volume() +
                std::log(mixture.factor / mixture.sample.total_weight)),
        mass(mixture.factor / mixture.sample.total_weight),
        whitening_(mixture.whitening) {}

  // One component of the gradient in data units, from raw sums in kernel coordinates.
  template <class RawSums>
  Vec gradient(size_t axis, const RawSums& raw, Vec exponent = Vec(0.0)) const {
    const GradientMap& w = gradient_map();
    Vec sum(0.0);
    for (size_t k = 0; k < w.map.dim; ++k) sum += raw(k) * w.map(k, axis);
    return density.times(sum, exponent + w.exponents[axis]);
  }

  // As Scale::raw_level, for any quantity.
  Vec raw_level(Vec value, Quantity quantity) const {
    const Vec level = density.raw_level(value, quantity == Quantity::kLogDensity);
    return quantity == Quantity::kGradient ? level - gradient_map().gain : level;
  }
  // A gradient's floor whose raw level is at most log2(raw).
  double gradient_floor(double raw) const {
    return std::min(density.times(Vec(raw), Vec(gradient_map().gain)).first(), kLargest);
  }

 private:
  // W with each column j divided by 2^exponents[j].
  struct GradientMap {
    Matrix map;
    std::vector<double> exponents;
    double gain = -kInfinity;  // log2 of the most that W multiplies a raw sum by

    explicit GradientMap(const Matrix& whitening) : map(whitening), exponents(map.dim) {
      for (size_t j = 0; j < map.dim; ++j) {
        double top = 0;
        for (size_t k = 0; k < map.dim; ++k) top = std::max(top, std::abs(map(k, j)));
        exponents[j] = std::ilogb(top);
        gain = std::max(gain, exponents[j] + 2);
        const double shrink = std::ldexp(1.0, -std::ilogb(top));
        for (size_t k = 0; k < map.dim; ++k) map(k, j) *= shrink;
      }
    }
  };
  const GradientMap& gradient_map() const {
    return gradient_map_.get([&] { return GradientMap(whitening_); });
  }

  const Matrix& whitening_;
  Lazy<GradientMap> gradient_map_;
};

}  // namespace parzen
