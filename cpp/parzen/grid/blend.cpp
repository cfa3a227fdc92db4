#include "parzen/grid/blend.hpp"

#include "parzen/simd/chebyshev.hpp"
#include "parzen/simd/normal.hpp"

namespace parzen {

// With y = decay + t, it is height I((dim - 1) / 2), for I(a) the integral over v > 0
// of (1 + v)^a exp(-v y). By parts, I(a) = (1 + a I(a - 1)) / y.
Vec Blend::spectrum_ratio(Vec decay, size_t dim) const {
  const double t = width * width / 2;
  const Vec y = decay + t, inverse = 1.0 / y;
  Vec integral = inverse;
  if (dim % 2 == 0) {
    const Vec u = xsimd::min(xsimd::sqrt(y + y), Vec(40.0));  // past which the factor is 0
    integral = scaled_normal_tail(u) * u * inverse * kSqrt2Pi;
  }
  for (size_t twice = 1 + dim % 2; twice < dim; twice += 2)
    integral = xsimd::fma(integral, Vec(double(twice) / 2), Vec(1.0)) * inverse;
  return integral * height;
}

double Blend::cusp(double r) const {
  const double root = width / std::sqrt(2.0), u = r / (2 * root);
  return (std::exp(-r) * std::erfc(u - root) - std::exp(r) * std::erfc(u + root)) / 2;
}

// The share falls as r grows.
double Blend::cusp_radius(double share, double level) const {
  double high = width * (width + 9);
  for (double low = 0; high - low > 0.02 * high;) {
    const double middle = (low + high) / 2;
    (cusp(middle) > std::max(share * std::exp(-middle), level) ? low : high) = middle;
  }
  return high;
}

Cusp::Cusp(const Blend& blend, double radius, double share)
    : middle_(radius / 2), squared_radius_(radius * radius) {
  fit(blend, kFewestTerms, share);
  while (error_ > share && terms_ < kMostTerms) fit(blend, terms_ + 2, share);
}

// Newton's form of the Chebyshev interpolant, multiplied out.
void Cusp::fit(const Blend& blend, size_t terms, double share) {
  auto& [series, floats] = series_;
  terms_ = terms;
  double nodes[kMostTerms];
  for (size_t k = 0; k < terms; ++k) {
    nodes[k] = middle_ * ChebyshevNodes::of_order(terms)[k];
    series[k] = std::pow(std::max(blend.cusp(middle_ + nodes[k]), 0.0), 0.25);
  }
  for (size_t gap = 1; gap < terms; ++gap) {
    for (size_t k = terms; k-- > gap;)
      series[k] = (series[k] - series[k - 1]) / (nodes[k] - nodes[k - gap]);
  }
  for (size_t first = terms - 1; first-- > 0;) {
    for (size_t k = first; k + 1 < terms; ++k) series[k] -= nodes[first] * series[k + 1];
  }
  // Its error peaks midway between the nodes' angles, and at the ends.
  error_ = 0;
  double rounding = 0;  // in floats, where the term of degree k passes through 2 k + 4 steps
  for (size_t k = 0; k <= terms; ++k) {
    const double r = middle_ * (1 - 0.999999 * std::cos(kPi * double(k) / double(terms)));
    Vec value[] = {Vec(r * r)};
    value_each(value);
    const double off = std::abs(value[0].get(0) - blend.cusp(r));
    error_ = std::max(error_, 1.5 * off * std::exp(r));
    double steps = 0;
    for (size_t degree = terms; degree-- > 0;)
      steps = steps * std::abs(r - middle_) + std::abs(series[degree]) * double(2 * degree + 4);
    // The distance's own rounding acts on the root's slope, which is under 1 / width.
    steps += (2 * r + middle_) / blend.width;
    rounding =
        std::max(rounding, 4 * std::pow(value[0].get(0), 0.75) * steps * 0x1p-24 * std::exp(r));
  }
  suits_floats_ = error_ + rounding <= share;
  if (suits_floats_) error_ += rounding, std::copy_n(series.begin(), terms, floats.begin());
}

}  // namespace parzen
