#include "parzen/estimate/draw.hpp"

#include "parzen/simd/vec.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {

void choose_rows(const double* cumulative, size_t rows, const double* uniforms, size_t count,
                 std::int64_t* out) {
  // A guide to where each of some equal slices of [0, 1) starts leaves a search of about one step.
  // Their number is a power of two, so a uniform's slice is exact.
  size_t slices = 1;
  while (slices < rows && count * 32 > rows) slices *= 2;
  Buffer<RowIndex> guide(slices + 1, 0);
  if (slices == 1) guide[1] = RowIndex(rows - 1);
  for (size_t row = 0; slices > 1 && row + 1 < rows; ++row) {
    guide[std::min(slices, size_t(cumulative[row] * double(slices)) + 1)] = RowIndex(row + 1);
  }
  for (size_t k = 1; k <= slices; ++k) guide[k] = std::max(guide[k], guide[k - 1]);
  parallel_ranges(count, 8, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) out[i] = std::int64_t(uniforms[i] * double(slices));
    for (size_t i = begin; i < end; ++i) {
      const double *first = cumulative + guide[out[i]], *last = cumulative + guide[out[i] + 1];
      while (last - first > 2) {
        const double* middle = first + (last - first) / 2;
        *middle <= uniforms[i] ? first = middle : last = middle;
      }
      for (int step = 0; step < 2; ++step) first += (first < last) & (*first <= uniforms[i]);
      out[i] = first - cumulative;
    }
  });
}

// By Box and Muller.
void make_normal(double* values, size_t pairs) {
  parallel_ranges(pairs, 2, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; i += kLanes) {
      double *first = values + i, *second = first + pairs;
      const Vec radius = xsimd::sqrt(-2.0 * xsimd::log(1.0 - load_some(first, end - i, 0)));
      const auto [sine, cosine] = xsimd::sincos((load_some(second, end - i, 0) - 0.5) * (2 * kPi));
      store_some(first, end - i, radius * sine);
      store_some(second, end - i, radius * cosine);
    }
  });
}

}  // namespace parzen
