// The two ways to spread (query, source) pairs over a pair of vectors. The pairwise sums are
// written once, in steps of two vectors, for both.
#pragma once

#include "parzen/sum/points.hpp"

namespace parzen {

using Pair = std::array<Vec, 2>;

// Steps that a pairwise sum buffers at a time.
constexpr size_t kSteps = 64;

// Each lane has its own query, and a step takes one source.
struct Packet {
  static constexpr size_t kQueries = 2 * kLanes, kSourcesPerStep = 1;
  static PARZEN_INLINE Vec source(const double* column, size_t step, size_t) {
    return Vec(column[step]);
  }
  // Folds that give each lane its query's total or minimum.
  static PARZEN_INLINE Pair total(Pair lanes) { return lanes; }
  static PARZEN_INLINE Pair minimum(Pair lanes) { return lanes; }
};

// Every lane has the same query, and its own source.
struct Single {
  static constexpr size_t kQueries = 1, kSourcesPerStep = 2 * kLanes;
  static PARZEN_INLINE Vec source(const double* column, size_t step, size_t half) {
    return load(column + (2 * step + half) * kLanes);
  }
  static PARZEN_INLINE Pair total(Pair lanes) {
    const Vec all(xsimd::reduce_add(lanes[0] + lanes[1]));
    return {all, all};
  }
  static PARZEN_INLINE Pair minimum(Pair lanes) {
    const Vec all(xsimd::reduce_min(xsimd::min(lanes[0], lanes[1])));
    return {all, all};
  }
};

// Halves of a Pair that hold different queries.
template <class Layout>
constexpr size_t kDistinctHalves = Layout::kQueries > 1 ? 2 : 1;

// Lanes of a step that hold one of the first `count` sources.
template <class Layout>
PARZEN_INLINE Mask real_sources(size_t count, size_t step, size_t half) {
  if constexpr (Layout::kSourcesPerStep == 1) return Mask(true);
  return first_lanes(std::ptrdiff_t(count) - std::ptrdiff_t((2 * step + half) * kLanes));
}

// value(0) .. value(count - 1) across the lanes, the last repeated.
template <class Value>
PARZEN_INLINE Pair spread(size_t count, const Value& value) {
  if (count == 1) return {Vec(value(0)), Vec(value(0))};
  const auto from = [&](size_t first) {
    return from_lanes([&](size_t i) { return value(std::min(first + i, count - 1)); });
  };
  return {from(0), from(kLanes)};
}

PARZEN_INLINE Pair spread_column(const double* column, size_t count) {
  if (count == 2 * kLanes) return {load(column), load(column + kLanes)};
  return spread(count, [&](size_t i) { return column[i]; });
}

PARZEN_INLINE std::array<double, 2 * kLanes> lanes_of(Pair pair) {
  std::array<double, 2 * kLanes> lanes;
  store(lanes.data(), pair[0]);
  store(lanes.data() + kLanes, pair[1]);
  return lanes;
}

// Calls body(block) on consecutive parts of `run` that fit kSteps.
template <class Layout, class Body>
PARZEN_INLINE void for_each_block(Run run, const Body& body) {
  constexpr size_t kSize = kSteps * Layout::kSourcesPerStep;
  for (size_t left = run.count; left > 0; left -= run.count) {
    run.count = std::min(left, kSize);
    body(run);
    for (const double** column :
         {&run.high, &run.low, &run.sharpness, &run.weight, &run.square, &run.row, &run.height}) {
      if (*column) *column += run.count;
    }
  }
}

// Stands in for an absent column of weights.
inline const double* or_ones(const double* column) {
  static const auto ones = [] {
    std::array<double, kSteps * Single::kSourcesPerStep> all;
    all.fill(1.0);
    return all;
  }();
  return column ? column : ones.data();
}

}  // namespace parzen
