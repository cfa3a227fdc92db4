// In many dimensions few pairs are within a compact kernel, and its edge needs exact differences.
// A dot product, at a fifth of their cost, rules out most of the others first.
#pragma once

#include "parzen/sum/layout.hpp"
#include "parzen/sum/mixture.hpp"

namespace parzen {

// Steps whose distances are worked out together, which keeps the arithmetic units busy while each
// waits for its last axis.
constexpr size_t kStepsTogether = 4;
// A bit for each such group of a block.
using StepGroups = std::uint32_t;
constexpr StepGroups kAllGroups = ~StepGroups{0};

// Beyond this many axes, exact differences give up sooner than a dot product ends.
inline bool is_screened(const Mixture& mixture) {
  return mixture.kernel.compact() && mixture.dim() >= 4 && mixture.dim() <= 128;
}

// Shrinks |z|^2 so that |q|^2 + |z|^2 - 2 q.z is a lower bound, however it rounds or overflows.
PARZEN_INLINE Vec screened_square(Vec square) {
  return xsimd::select(square < Vec(1e300), square * (1 - 0x1p-40), Vec(-kInfinity));
}

template <class Layout>
class Screen {
 public:
  // |z|_2^2 <= d^(1 - 2 / p) |z|_p^2 for p > 2, and |z|_p^2 otherwise.
  explicit Screen(const Mixture& mixture)
      : limit_(1.01 / mixture.least_sharpness / mixture.least_sharpness) {
    if (mixture.kernel.norm > 2)
      limit_ *= std::pow(double(mixture.dim()), 1 - 2 / mixture.kernel.norm);
  }

  // The groups that may have a pair within the kernel. Each axis has -2 q as `doubled`.
  template <class Axes>
  StepGroups operator()(const Axes& axes, const Pair& square, const Run& run, size_t steps) {
    if (resting_ > 0) return --resting_, kAllGroups;
    StepGroups passed = 0;
    size_t count = 0;
    for (size_t step = 0; step < steps; step += kStepsTogether) {
      Vec r2[2 * kStepsTogether];
      for (size_t v = 0; v < 2 * kStepsTogether; ++v)
        r2[v] = square[v % 2] + Layout::source(run.square, step + v / 2, v % 2);
      const double* column = run.high;
      for (const auto& axis : axes) {
        for (size_t v = 0; v < 2 * kStepsTogether; ++v)
          r2[v] =
              xsimd::fma(axis.doubled[v % 2], Layout::source(column, step + v / 2, v % 2), r2[v]);
        column += run.stride;
      }
      Mask is_outside(true);  // not for NaN, from an overflow
      for (const Vec& bound : r2) is_outside = is_outside & (bound > Vec(limit_));
      const bool passes = !xsimd::all(is_outside);
      passed |= StepGroups{passes} << step / kStepsTogether, count += passes;
    }
    if (count * kStepsTogether > steps * 3 / 4) resting_ = 7;  // blocks, since it does not pay
    return passed;
  }

 private:
  double limit_;
  size_t resting_ = 0;
};

}  // namespace parzen
