#include "parzen/grid/fft.hpp"

#include <cstring>
#include <functional>
#include <numeric>
#include <optional>

#define POCKETFFT_NO_MULTITHREADING  // OpenMP's threads take the lines instead
#include <pocketfft.hpp>

#include "parzen/support/parallel.hpp"

// pocketfft aligns its scratch space only for compilers whose vectors it knows.
namespace pocketfft::detail {
template <>
class arr<parzen::Vec> : public parzen::Buffer<parzen::Vec> {
 public:
  explicit arr(size_t size) : parzen::Buffer<parzen::Vec>(size) {}
};
template <>
class arr<cmplx<parzen::Vec>> : public parzen::Buffer<cmplx<parzen::Vec>> {
 public:
  explicit arr(size_t size) : parzen::Buffer<cmplx<parzen::Vec>>(size) {}
};
}  // namespace pocketfft::detail

namespace parzen {
namespace {

// A real plan packs its result as r0, r1, i1, r2, i2, ..., without the imaginary parts that are 0.
using RealPlan = pocketfft::detail::rfftp<double>;
using ComplexPlan = pocketfft::detail::cfftp<double>;
using Complex = pocketfft::detail::cmplx<Vec>;

constexpr double kNanosecondsPerCell = 1.5;

// A short line's plan costs a quarter of its transform, so each thread keeps its last.
void transform_one_line(double* packed, size_t length, bool forward) {
  const double scale = forward ? 1 : 1 / double(length);
  if (length > 1 << 16) return RealPlan(length).exec(packed, scale, forward);
  thread_local std::optional<std::pair<size_t, RealPlan>> kept;
  if (!kept || kept->first != length) kept.emplace(length, length);
  kept->second.exec(packed, scale, forward);
}

// Whether every bit is 0, as in much of a lattice's padding.
template <class T>
bool is_empty(const T* values, size_t count) {
  const std::uint64_t zero = 0;
  const auto* bytes = reinterpret_cast<const char*>(values);
  return !std::memcmp(bytes, &zero, 8) && !std::memcmp(bytes, bytes + 8, count * sizeof(T) - 8);
}

// Calls use(item, scratch) for each item below `count`, with `room` vectors of scratch space.
template <class T, class Use>
void for_each_with_scratch(size_t count, size_t room, const Use& use) {
  const size_t doubles = room * sizeof(T) / sizeof(double), per_task = ceil_div(1 << 13, doubles);
  parallel_workers(ceil_div(count, per_task), kNanosecondsPerCell * double(count * doubles),
                   [&](TaskQueue& tasks) {
                     Buffer<T> scratch(room);
                     for (size_t task; tasks.next(task);) {
                       for (size_t i = task * per_task; i < std::min(count, (task + 1) * per_task);
                            ++i)
                         use(i, scratch.data());
                     }
                   });
}

// Calls use(first line, lines, scratch) on groups that fill a vector's lanes.
template <class Use>
void for_line_groups(const Spectrum& spectrum, const Use& use) {
  for_each_with_scratch<Vec>(ceil_div(spectrum.lines, kLanes), (2 * spectrum.per_line + 1) * kLanes,
                             [&](size_t group, Vec* scratch) {
                               use(group * kLanes,
                                   std::min(kLanes, spectrum.lines - group * kLanes), scratch);
                             });
}

void transform_lines(const double* values, Spectrum& spectrum) {
  const size_t length = spectrum.shape.back(), padded = 2 * spectrum.per_line * kLanes;
  const RealPlan plan(length);
  for_line_groups(spectrum, [&](size_t first, size_t count, Vec* parts) {
    const double* from = values + first * length;
    if (is_empty(from, count * length))
      return void(std::fill_n(spectrum.line(first), count * spectrum.per_line, Waves{0.0, 0.0}));
    for (size_t i = 0; i < length; i += kLanes) {
      Vec square[kLanes];
      for (size_t k = 0; k < kLanes; ++k)
        square[k] = load_some(from + std::min(k, count - 1) * length + i, length - i, 0);
      transpose(square);
      for (size_t k = 0; k < kLanes; ++k) parts[1 + i + k] = square[k];
    }
    plan.exec(parts + 1, 1.0, pocketfft::FORWARD);
    parts[0] = std::exchange(parts[1], Vec(0.0));
    std::fill(parts + 1 + length, parts + padded, Vec(0.0));
    for (size_t w = 0; w < spectrum.per_line; ++w, parts += 2 * kLanes) {
      Vec real[kLanes], imaginary[kLanes];
      for (size_t k = 0; k < kLanes; ++k) real[k] = parts[2 * k], imaginary[k] = parts[2 * k + 1];
      transpose(real), transpose(imaginary);
      for (size_t k = 0; k < kLanes; ++k) {
        if (k < count) spectrum.line(first + k)[w] = {real[k], imaginary[k]};
      }
    }
  });
}

void restore_lines(Spectrum& spectrum, double* values) {
  const size_t length = spectrum.shape.back();
  const double scale = 1 / double(spectrum.lines * length);
  const RealPlan plan(length);
  for_line_groups(spectrum, [&](size_t first, size_t count, Vec* parts) {
    for (size_t w = 0; w < spectrum.per_line; ++w) {
      Vec real[kLanes], imaginary[kLanes], *to = parts + 2 * w * kLanes;
      for (size_t k = 0; k < kLanes; ++k) {
        const Waves& waves = spectrum.line(first + std::min(k, count - 1))[w];
        real[k] = waves.real, imaginary[k] = waves.imaginary;
      }
      transpose(real), transpose(imaginary);
      for (size_t k = 0; k < kLanes; ++k) to[2 * k] = real[k], to[2 * k + 1] = imaginary[k];
    }
    parts[1] = parts[0];
    plan.exec(parts + 1, 1.0, pocketfft::BACKWARD);
    for (size_t i = 0; i < length; i += kLanes) {
      Vec square[kLanes];
      for (size_t k = 0; k < kLanes; ++k)
        square[k] = parts[1 + std::min(i + k, length - 1)] * scale;
      transpose(square);
      for (size_t k = 0; k < kLanes; ++k) {
        if (k < count) store_some(values + (first + k) * length + i, length - i, square[k]);
      }
    }
  });
}

void transform_leading_axes(Spectrum& spectrum, bool forward) {
  size_t stride = spectrum.per_line;
  for (size_t axis = spectrum.shape.size() - 1; axis-- > 0; stride *= spectrum.shape[axis]) {
    const size_t length = spectrum.shape[axis];
    const ComplexPlan plan(length);
    for_each_with_scratch<Complex>(
        spectrum.waves.size() / length, length, [&](size_t item, Complex* column) {
          Waves* at = &spectrum.waves[item / stride * length * stride + item % stride];
          for (size_t i = 0; i < length; ++i)
            column[i].Set(at[i * stride].real, at[i * stride].imaginary);
          if (is_empty(column, length)) return;
          plan.exec(column, 1.0, forward);
          for (size_t i = 0; i < length; ++i) at[i * stride] = {column[i].r, column[i].i};
        });
  }
}

// Between the order of Waves and that of complex numbers, in place.
void reorder(Buffer<Waves>& all, bool to_waves) {
  for (Waves& waves : all) {
    double given[2 * kLanes], moved[2 * kLanes];
    store(given, waves.real), store(given + kLanes, waves.imaginary);
    for (size_t k = 0; to_waves && k < 2 * kLanes; ++k)
      moved[k] = given[k % kLanes * 2 + k / kLanes];
    for (size_t k = 0; !to_waves && k < 2 * kLanes; ++k) moved[k] = given[k % 2 * kLanes + k / 2];
    waves = {load(moved), load(moved + kLanes)};
  }
}

}  // namespace

size_t fast_fft_size(size_t size) { return pocketfft::detail::util::good_size_real(size); }

Spectrum::Spectrum(const double* values, std::vector<size_t> lattice_shape)
    : shape(std::move(lattice_shape)),
      lines(std::accumulate(shape.begin(), shape.end() - 1, size_t{1}, std::multiplies<>())),
      per_line(ceil_div(shape.back() / 2 + 1, kLanes)),
      waves(lines * per_line) {
  if (lines > 1) {
    transform_lines(values, *this);
    transform_leading_axes(*this, pocketfft::FORWARD);
    return;
  }
  double* parts = reinterpret_cast<double*>(waves.data());
  waves.back() = {0.0, 0.0};
  std::copy_n(values, shape.back(), parts + 1);
  transform_one_line(parts + 1, shape.back(), pocketfft::FORWARD);
  parts[0] = std::exchange(parts[1], 0);
  reorder(waves, true);
}

void Spectrum::invert_into(double* values) {
  if (lines > 1) {
    transform_leading_axes(*this, pocketfft::BACKWARD);
    return restore_lines(*this, values);
  }
  reorder(waves, false);
  const double* parts = reinterpret_cast<const double*>(waves.data());
  values[0] = parts[0];
  std::copy_n(parts + 2, shape.back() - 1, values + 1);
  transform_one_line(values, shape.back(), pocketfft::BACKWARD);
}

}  // namespace parzen
