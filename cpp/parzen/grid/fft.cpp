#include "parzen/grid/fft.hpp"

#include <cstring>
#include <functional>
#include <numeric>
#include <optional>

#define POCKETFFT_NO_MULTITHREADING  // OpenMP's threads take the lines instead
#define POCKETFFT_CACHE_SIZE 0
#include <pocketfft.hpp>

#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

using Complex = std::complex<double>;
using Shape = std::vector<size_t>;

size_t product(const Shape& shape, size_t first, size_t last) {
  return std::accumulate(&shape[0] + first, &shape[0] + last, size_t{1}, std::multiplies<>());
}

template <class T>
pocketfft::stride_t strides(size_t first, size_t second) {
  return {std::ptrdiff_t(first * sizeof(T)), std::ptrdiff_t(second * sizeof(T))};
}

// Calls transform(group, first line, lines) on batches of each group's lines.
template <class Transform>
void for_lines(size_t groups, size_t lines, size_t length, const Transform& transform) {
  const size_t batch = round_up(ceil_div(1 << 14, length), 16), batches = ceil_div(lines, batch);
  parallel_for(groups * batches, 3.0 * double(groups * lines * length), [&](size_t task) {
    const size_t first = task % batches * batch;
    transform(task / batches, first, std::min(batch, lines - first));
  });
}

// As much of a lattice's padding is.
template <class T>
bool is_empty(const T* values, size_t count) {
  const std::uint64_t zero = 0;
  const auto* bytes = reinterpret_cast<const char*>(values);
  return !std::memcmp(bytes, &zero, 8) && !std::memcmp(bytes, bytes + 8, count * sizeof(T) - 8);
}

// A short line's plan costs a quarter of its transform, so each thread keeps its last.
constexpr size_t kLongestKept = 1 << 16;
pocketfft::detail::pocketfft_r<double>& plan_for(size_t length) {
  thread_local std::optional<pocketfft::detail::pocketfft_r<double>> plan;
  if (!plan || plan->length() != length) plan.emplace(length);
  return *plan;
}

void transform_leading_axes(Spectrum& spectrum, const Shape& shape, bool forward) {
  for (size_t axis = shape.size() - 1; axis-- > 0;) {
    const size_t groups = product(shape, 0, axis), length = shape[axis];
    const size_t lines = spectrum.size() / groups / length;
    for_lines(groups, lines, length, [&](size_t group, size_t first, size_t count) {
      Complex* at = &spectrum[group * length * lines + first];
      if (count == lines && is_empty(at, length * lines)) return;
      pocketfft::c2c({length, count}, strides<Complex>(lines, 1), strides<Complex>(lines, 1), {0},
                     forward, at, at, 1.0);
    });
  }
}

}  // namespace

size_t fast_fft_size(size_t size) { return pocketfft::detail::util::good_size_real(size); }

Spectrum forward_fft(const double* values, const Shape& shape) {
  const size_t lines = product(shape, 0, shape.size() - 1), length = shape.back(),
               half = length / 2 + 1;
  Spectrum spectrum(lines * half);
  if (lines == 1 && length <= kLongestKept) {
    // A plan packs its result without the imaginary parts that are 0.
    double* parts = reinterpret_cast<double*>(spectrum.data());
    parts[2 * half - 1] = 0;
    std::copy_n(values, length, parts + 1);
    plan_for(length).exec(parts + 1, 1.0, pocketfft::FORWARD);
    parts[0] = std::exchange(parts[1], 0);
    return spectrum;
  }
  for_lines(1, lines, length, [&](size_t, size_t first, size_t count) {
    if (is_empty(values + first * length, count * length))
      return void(std::fill_n(&spectrum[first * half], count * half, 0));
    pocketfft::r2c({count, length}, strides<double>(length, 1), strides<Complex>(half, 1), 1,
                   pocketfft::FORWARD, values + first * length, &spectrum[first * half], 1.0);
  });
  transform_leading_axes(spectrum, shape, pocketfft::FORWARD);
  return spectrum;
}

void inverse_fft(Spectrum& spectrum, const Shape& shape, double* values) {
  const size_t lines = product(shape, 0, shape.size() - 1), length = shape.back(),
               half = length / 2 + 1;
  if (lines == 1 && length <= kLongestKept) {
    values[0] = spectrum[0].real();
    std::copy_n(reinterpret_cast<const double*>(spectrum.data() + 1), length - 1, values + 1);
    return plan_for(length).exec(values, 1 / double(length), pocketfft::BACKWARD);
  }
  transform_leading_axes(spectrum, shape, pocketfft::BACKWARD);
  for_lines(1, lines, length, [&](size_t, size_t first, size_t count) {
    pocketfft::c2r({count, length}, strides<Complex>(half, 1), strides<double>(length, 1), 1,
                   pocketfft::BACKWARD, &spectrum[first * half], values + first * length,
                   1 / double(lines * length));
  });
}

}  // namespace parzen
