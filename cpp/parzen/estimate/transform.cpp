#include "parzen/estimate/transform.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/simd/normal.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// Calls body(values, rows) on each block of a column.
template <class Body>
void for_each_block(const Table& column, const Body& body) {
  parallel_ranges(column.rows, 2, [&](size_t begin, size_t end) {
    for (size_t at = begin; at < end; at += kBlock) {
      const Rows block = Rows{end}.slice(at, kBlock);
      double scratch[kBlock];
      body(fetch(column, 0, block, scratch), block);
    }
  });
}

}  // namespace

void to_line(const Table& x, Interval bounds, bool log_slope, double* y, double* slope) {
  const double length = bounds.high - bounds.low, log_length = std::log(length / kSqrt2Pi);
  const bool is_probit = std::isfinite(length);
  for_each_block(x, [=](const double* values, Rows block) {
    const auto is_inside = [&](Vec value) {
      return (value > Vec(bounds.low)) & (value < Vec(bounds.high));
    };
    const size_t vectors = ceil_div(block.count, kLanes);
    Vec depths[kBlock / kLanes];  // from the nearer bound; then for a probit, from the middle
    for (size_t k = 0; k < vectors; ++k) {
      const Vec value = load(values + k * kLanes);
      depths[k] =
          xsimd::select(is_inside(value), xsimd::min(value - bounds.low, bounds.high - value),
                        Vec(std::min(length, 1.0) / 2));
      if (is_probit) depths[k] = xsimd::max(depths[k] / length, Vec(5e-324));
    }
    if (is_probit) normal_tail_inverse_each(depths, vectors);
    for (size_t i = 0; i < block.count; i += kLanes) {
      const Vec value = load(values + i), u = depths[i / kLanes];
      Vec mapped, steepness(0.0);
      if (is_probit) {
        mapped = xsimd::select(value - bounds.low < bounds.high - value, -u, u);
        if (slope) {
          steepness = log_slope ? u * u * 0.5 - log_length
                                : exp2<-100>(u * u * (kLog2E / 2)) * (kSqrt2Pi / length) * 0x1p100;
        }
      } else {
        const Vec log_depth = gradual_log(u);
        mapped = std::isfinite(bounds.low) ? log_depth : -log_depth;
        if (slope) steepness = log_slope ? -log_depth : 1.0 / u;
      }
      const Mask inside = is_inside(value);
      const Vec outside =
          xsimd::select(value <= Vec(bounds.low), Vec(-kInfinity),
                        xsimd::select(value >= Vec(bounds.high), Vec(kInfinity), value));
      const size_t left = block.count - i;
      store_some(y + block[i], left, xsimd::select(inside, mapped, outside));
      if (slope)
        store_some(slope + block[i], left,
                   xsimd::select(inside, steepness, Vec(log_slope ? 0 : 1)));
    }
  });
}

void from_line(const Table& y, Interval bounds, double* x) {
  const double length = bounds.high - bounds.low;
  for_each_block(y, [=](const double* values, Rows block) {
    for (size_t i = 0; i < block.count; i += kLanes) {
      const Vec value = load(values + i);
      Vec mapped;
      if (std::isfinite(length)) {
        const Vec margin = normal_tail(xsimd::abs(value)) * length;
        mapped = xsimd::select(value < Vec(0.0), bounds.low + margin, bounds.high - margin);
      } else {
        mapped = std::isfinite(bounds.low) ? bounds.low + xsimd::exp(value)
                                           : bounds.high - xsimd::exp(-value);
      }
      store_some(x + block[i], block.count - i, xsimd::select(value == value, mapped, value));
    }
  });
}

}  // namespace parzen
