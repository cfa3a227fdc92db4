#include "parzen/bandwidth/amortized/log_score.hpp"

#include "parzen/simd/normal.hpp"
#include "parzen/support/buffer.hpp"

namespace parzen {
namespace {

// log sum_i m_i (Phi(b_i) - Phi(a_i)); writes its derivative by each log bandwidth.
double log_retained_mass(const ScoredEstimate& estimate, double* slopes) {
  Vec total(0.0);
  for (size_t i = 0; i < estimate.size; i += kLanes) {
    const size_t count = estimate.size - i;
    const Vec x = load_some(estimate.values + i, count, estimate.values[0]);
    const Vec h = load_some(estimate.bandwidths + i, count, 1);
    const Vec mass = load_some(estimate.masses + i, count, 0);
    Vec kept(1.0), slope(0.0);
    for (const Vec distance : {x - estimate.bounds.low, estimate.bounds.high - x}) {
      const Vec u = xsimd::min(distance / h, Vec(20.0));
      kept -= normal_tail(u);
      slope -= u * exp2(u * u * (-kLog2E / 2)) / kSqrt2Pi;
    }
    total += mass * kept;
    store_some(slopes + i, count, mass * slope);
  }
  const double retained = xsimd::reduce_add(total);
  for (size_t i = 0; i < estimate.size; ++i) slopes[i] /= retained;
  return std::log(retained);
}

}  // namespace

double log_score(const ScoredEstimate& estimate, double* slopes) {
  const size_t n = estimate.size, padded = round_up(n, 4);
  const double log_normaliser = log_retained_mass(estimate, slopes) + std::log(kSqrt2Pi);
  // A kernel's term is 2^(height - v^2), where v^2 = u^2 log2(e) / 2.
  std::vector<double> heights(n), sharpness(n);
  for (size_t i = 0; i < n; ++i) {
    heights[i] = std::log2(estimate.masses[i] / estimate.bandwidths[i]);
    sharpness[i] = std::sqrt(kLog2E / 2) / estimate.bandwidths[i];
  }
  Buffer<Vec> terms(padded, Vec(-kInfinity)), squares(n), pulls(n, Vec(0.0));
  Vec score(0.0);
  for (size_t j = 0; j < estimate.draw_count; j += kLanes) {
    const size_t count = estimate.draw_count - j;
    const Vec draw = load_some(estimate.draws + j, count, estimate.draws[0]);
    const Vec share = load_some(estimate.draw_shares + j, count, 0);
    Vec largest(-kInfinity), sum(0.0);
    for (size_t i = 0; i < n; ++i) {
      const Vec v = (draw - estimate.values[i]) * sharpness[i];
      squares[i] = v * v;
      largest = xsimd::max(largest, heights[i] - squares[i]);
    }
    for (size_t i = 0; i < padded; i += 4) {
      Vec four[4];
      // Terms this far down change nothing, and would make subnormal products, which are slow.
      for (size_t k = 0; k < 4; ++k) {
        four[k] = Vec(-200.0);
        if (i + k < n) four[k] = xsimd::max(four[k], heights[i + k] - squares[i + k] - largest);
      }
      exp2_each<0>(four);
      std::copy_n(four, 4, &terms[i]);
      sum += (four[0] + four[1]) + (four[2] + four[3]);
    }
    score -= share * (largest + xsimd::log2(sum));
    const Vec scale = share / sum;
    for (size_t i = 0; i < n; ++i) {  // d log term / d log h = u^2 - 1
      const Vec pull = xsimd::fma(squares[i], Vec(2 * kLn2), Vec(-1.0));
      pulls[i] = xsimd::fma(terms[i] * scale, pull, pulls[i]);
    }
  }
  for (size_t i = 0; i < n; ++i) slopes[i] = (slopes[i] - xsimd::reduce_add(pulls[i])) * kLog2E;
  return xsimd::reduce_add(score) + log_normaliser * kLog2E;
}

}  // namespace parzen
