#include "parzen/estimate/transform.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/simd/normal.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// Calls body(value, row, rows left) on each vector of a column.
template <class Body>
void for_each_vector(const Table& column, const Body& body) {
  parallel_ranges(column.rows, 2, [&](size_t begin, size_t end) {
    for (size_t at = begin; at < end; at += kBlock) {
      const Rows block = Rows{end}.slice(at, kBlock);
      double scratch[kBlock];
      const double* values = fetch(column, 0, block, scratch);
      for (size_t i = 0; i < block.count; i += kLanes) body(load(values + i), at + i, end - at - i);
    }
  });
}

}  // namespace

void to_line(const Table& x, Interval bounds, bool log_slope, double* y, double* slope) {
  const double length = bounds.high - bounds.low, log_length = std::log(length / kSqrt2Pi);
  for_each_vector(x, [&](Vec value, size_t row, size_t left) {
    const Vec above = value - bounds.low, below = bounds.high - value;
    const Mask inside = (above > Vec(0.0)) & (below > Vec(0.0));
    const Vec margin =
        xsimd::select(inside, xsimd::min(above, below), Vec(std::min(length, 1.0) / 2));
    Vec mapped, steepness;
    if (std::isfinite(length)) {
      const Vec u = normal_tail_inverse(xsimd::max(margin / length, Vec(5e-324)));
      mapped = xsimd::select(above < below, -u, u);
      steepness = log_slope ? u * u * 0.5 - log_length
                            : exp2<-100>(u * u * (kLog2E / 2)) * (kSqrt2Pi / length) * 0x1p100;
    } else {
      const Vec log_margin = xsimd::log(margin);
      mapped = std::isfinite(bounds.low) ? log_margin : -log_margin;
      steepness = log_slope ? -log_margin : 1.0 / margin;
    }
    const Vec outside =
        xsimd::select(value <= Vec(bounds.low), Vec(-kInfinity),
                      xsimd::select(value >= Vec(bounds.high), Vec(kInfinity), value));
    store_some(y + row, left, xsimd::select(inside, mapped, outside));
    if (slope)
      store_some(slope + row, left, xsimd::select(inside, steepness, Vec(log_slope ? 0 : 1)));
  });
}

void from_line(const Table& y, Interval bounds, double* x) {
  const double length = bounds.high - bounds.low;
  for_each_vector(y, [&](Vec value, size_t row, size_t left) {
    Vec mapped;
    if (std::isfinite(length)) {
      const Vec margin = normal_tail(xsimd::abs(value)) * length;
      mapped = xsimd::select(value < Vec(0.0), bounds.low + margin, bounds.high - margin);
    } else {
      mapped = std::isfinite(bounds.low) ? bounds.low + xsimd::exp(value)
                                         : bounds.high - xsimd::exp(-value);
    }
    store_some(x + row, left, xsimd::select(value == value, mapped, value));
  });
}

}  // namespace parzen
