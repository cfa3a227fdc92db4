// The vector type. The core is compiled once for each instruction set, and Vec is the widest vector
// of doubles that the compiler's flags allow.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <utility>

// GCC 12 warns about its own AVX-512 header (GCC bug 105593).
#if defined(__GNUC__) && !defined(__clang__) && defined(__AVX512F__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif
#include <xsimd/xsimd.hpp>

#include "parzen/support/numbers.hpp"
#include "parzen/support/table.hpp"

#if defined(_MSC_VER)
#define PARZEN_INLINE __forceinline
#else
#define PARZEN_INLINE inline __attribute__((always_inline))
#endif

namespace parzen {

using Vec = xsimd::batch<double>;
using Mask = xsimd::batch_bool<double>;
using Bits = xsimd::batch<std::uint64_t>;
constexpr size_t kLanes = Vec::size;
// Rows that a pass over the caller's data holds in cache at a time.
constexpr size_t kBlock = 64;

PARZEN_INLINE Vec load(const double* from) { return Vec::load_unaligned(from); }
PARZEN_INLINE void store(double* to, Vec value) { value.store_unaligned(to); }
PARZEN_INLINE Bits bits_of(Vec value) { return xsimd::bitwise_cast<std::uint64_t>(value); }
PARZEN_INLINE Vec from_bits(Bits bits) { return xsimd::bitwise_cast<double>(bits); }
PARZEN_INLINE Vec where(Mask mask, Vec value) { return xsimd::select(mask, value, Vec(0.0)); }

PARZEN_INLINE Vec lane_numbers() {
  static constexpr double kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
  return load(kNumbers);
}
// True in the first `count` lanes.
PARZEN_INLINE Mask first_lanes(std::ptrdiff_t count) { return lane_numbers() < Vec(double(count)); }

namespace detail {
template <class Value, size_t... Lane>
PARZEN_INLINE Vec from_lanes(const Value& value, std::index_sequence<Lane...>) {
  return Vec(value(Lane)...);
}
}  // namespace detail

// value(0), value(1), ... in registers: a vector stored lane by lane would be slow to load.
template <class Value>
PARZEN_INLINE Vec from_lanes(const Value& value) {
  return detail::from_lanes(value, std::make_index_sequence<kLanes>{});
}

// Reads up to `count` values, and puts `filler` in the remaining lanes.
PARZEN_INLINE Vec load_some(const double* from, size_t count, double filler) {
  if (count >= kLanes) return load(from);
  return from_lanes([&](size_t i) { return i < count ? from[i] : filler; });
}

PARZEN_INLINE std::array<double, kLanes> lanes_of(Vec value) {
  std::array<double, kLanes> lanes;
  store(lanes.data(), value);
  return lanes;
}

// Writes up to `count` values.
PARZEN_INLINE void store_some(double* to, size_t count, Vec value) {
  if (count >= kLanes) return store(to, value);
  std::copy_n(lanes_of(value).begin(), count, to);
}

inline double sum_of(const double* values, size_t count) {
  CompensatedSum<Vec> sum;
  for (size_t i = 0; i < count; i += kBlock) {
    Vec block(0.0);
    for (size_t j = i; j < std::min(count, i + kBlock); j += kLanes) {
      block += load_some(values + j, count - j, 0);
    }
    sum.add(block);
  }
  return xsimd::reduce_add(sum.total);
}

// Of values that are not negative.
inline double largest_of(const double* values, size_t count) {
  Vec largest(0.0);
  for (size_t i = 0; i < count; i += kLanes)
    largest = xsimd::max(largest, load_some(values + i, count - i, 0));
  return xsimd::reduce_max(largest);
}

PARZEN_INLINE size_t lowest_set_bit(std::uint64_t bits) {
#if defined(_MSC_VER)
  unsigned long position;
  _BitScanForward64(&position, bits);
  return position;
#else
  return size_t(__builtin_ctzll(bits));
#endif
}

// Calls use(i) for each i < count whose bit is set.
template <class Use>
PARZEN_INLINE void for_each_set_bit(std::uint64_t bits, size_t count, const Use& use) {
  if (count < 64) bits &= (std::uint64_t{1} << count) - 1;
  for (; bits; bits &= bits - 1) use(lowest_set_bit(bits));
}

namespace detail {
// For each mask of four lanes, the 32-bit halves of those that are set.
inline constexpr auto kChosenHalves = [] {
  std::array<std::array<std::uint32_t, 8>, 16> halves{};
  for (size_t mask = 0; mask < halves.size(); ++mask) {
    for (std::uint32_t half = 0, count = 0; half < 8; ++half) {
      if (mask >> half / 2 & 1) halves[mask][count++] = half;
    }
  }
  return halves;
}();
}  // namespace detail

// Writes the chosen lanes side by side, and perhaps kLanes values in all. Returns how many.
PARZEN_INLINE size_t store_chosen(double* to, Vec value, Mask chosen) {
  const auto bits = chosen.mask();
#if XSIMD_WITH_AVX512F
  store(to, xsimd::compress(value, chosen));
#elif XSIMD_WITH_AVX2  // xsimd's own takes a lane at a time
  const __m256i order =
      xsimd::batch<std::uint32_t>::load_unaligned(detail::kChosenHalves[bits].data());
  store(to, _mm256_castps_pd(_mm256_permutevar8x32_ps(_mm256_castpd_ps(value), order)));
#else
  const auto lanes = lanes_of(value);
  for (size_t k = 0; k < kLanes; to += bits >> k++ & 1) *to = lanes[k];
#endif
  // Two lanes may come without an instruction that counts bits.
  return kLanes == 2 ? bits - bits / 2 : std::bitset<kLanes>(bits).count();
}

// c[0] + c[1] x + c[2] x^2 + ...
template <class Batch, size_t N>
PARZEN_INLINE Batch polynomial(Batch x, const double (&c)[N]) {
  using T = typename Batch::value_type;
  Batch value(static_cast<T>(c[N - 1]));
  for (size_t k = N - 1; k-- > 0;) value = xsimd::fma(value, x, Batch(T(c[k])));
  return value;
}

template <class Batch>
PARZEN_INLINE Batch integer_power(Batch x, size_t exponent) {
  Batch value(1);
  for (; exponent; exponent /= 2, x *= x) {
    if (exponent % 2) value *= x;
  }
  return value;
}

namespace detail {
template <size_t Offset>
struct Interleave {
  static constexpr std::uint64_t get(size_t i, size_t n) { return Offset + i / 2 + i % 2 * n; }
};
}  // namespace detail

// Lanes of a and b in turn: from their first halves, and from their second.
PARZEN_INLINE std::pair<Vec, Vec> interleaved(Vec a, Vec b) {
  using detail::Interleave;
  return {
      xsimd::shuffle(a, b, xsimd::make_batch_constant<std::uint64_t, Interleave<0>>()),
      xsimd::shuffle(a, b, xsimd::make_batch_constant<std::uint64_t, Interleave<kLanes / 2>>())};
}

// Transposes a square of kLanes vectors in place.
PARZEN_INLINE void transpose(Vec* rows) {
  if constexpr (kLanes < 8) {
    xsimd::transpose(rows, rows + kLanes);
  } else {  // xsimd's own goes through memory at this width
    for (size_t round = 1; round < kLanes; round *= 2) {
      Vec mixed[kLanes];
      for (size_t i = 0; i < kLanes / 2; ++i)
        std::tie(mixed[2 * i], mixed[2 * i + 1]) = interleaved(rows[i], rows[i + kLanes / 2]);
      for (size_t i = 0; i < kLanes; ++i) rows[i] = mixed[i];
    }
  }
}

// Lane i of the result is the sum of vectors[i]. Uses up the vectors.
PARZEN_INLINE Vec sums_across(Vec* vectors) {
  if constexpr (kLanes < 8) transpose(vectors);
  for (size_t half = kLanes / 2; half > 0; half /= 2) {
    for (size_t i = 0; i < half; ++i) {
      std::pair halves{vectors[i], vectors[i + half]};
      if constexpr (kLanes == 8) halves = interleaved(halves.first, halves.second);
      vectors[i] = halves.first + halves.second;
    }
  }
  return vectors[0];
}

}  // namespace parzen
