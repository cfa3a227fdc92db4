// Kernel coordinates: z = W (x - centre).
#pragma once

#include <vector>

#include "parzen/data/sample.hpp"
#include "parzen/simd/vec.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/matrix.hpp"

namespace parzen {

// Coordinates are clamped to this. NaN and infinite points land there too, out of every kernel's
// reach, and the sample must stay well within it.
constexpr double kFarthest = 1e300;

// A rounded z errs by |z| ulp, which is too much once the data spans thousands of bandwidths. A
// wide frame therefore gives z as an unevaluated sum of two doubles, high + low, so that nearby
// points' differences are accurate wherever they lie.
class Frame {
 public:
  // A wide frame rounds the blocks of rows that lie within `narrow_radius`, which is far quicker.
  Frame(const Matrix& whitening, const Sample& sample, bool wide, double narrow_radius = 0);

  // A bound on the size of the sample's coordinates in a frame that is not wide.
  static double radius(const Matrix& whitening, const Sample& sample);

  size_t dim() const { return whitening_.dim; }
  bool wide() const { return wide_; }

  // Writes axis j of at most kBlock rows to high + j * stride (and low), padded to whole vectors.
  void map(const Table& table, Rows rows, double* high, double* low, size_t stride) const;

 private:
  struct Span {
    size_t first, last;  // of a row's non-zero entries
  };
  bool is_central(const double* const* columns, size_t count) const;
  void map_narrow(const double* const* columns, size_t count, double* high, size_t stride) const;
  void map_wide(const double* const* columns, size_t count, double* high, double* low,
                size_t stride) const;

  Matrix whitening_;
  std::vector<Span> spans_;
  std::vector<double> centre_;
  bool wide_;
  std::vector<double> steepest_;  // each column of W at its largest, over the narrow radius
};

// a * b - product, exactly.
PARZEN_INLINE Vec product_error(Vec a, Vec b, Vec product) {
#if XSIMD_WITH_FMA3_AVX2 || XSIMD_WITH_AVX512F || XSIMD_WITH_NEON64
  return xsimd::fms(a, b, product);
#else
  const Bits upper_half(~std::uint64_t{0} << 27);
  const Vec a1 = from_bits(bits_of(a) & upper_half), a2 = a - a1;
  const Vec b1 = from_bits(bits_of(b) & upper_half), b2 = b - b1;
  return ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2;
#endif
}

// a + b - sum, exactly.
PARZEN_INLINE Vec sum_error(Vec a, Vec b, Vec sum) {
  const Vec b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

}  // namespace parzen
