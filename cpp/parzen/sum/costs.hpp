// The cost model's constants, in nanoseconds on one thread. They were set with bench/test_routes.py
// on an AMD EPYC (Zen 5) with AVX-512; arithmetic is scaled for narrower vectors.
#pragma once

#include <cmath>

#include "parzen/simd/vec.hpp"
#include "parzen/sum/mixture.hpp"

namespace parzen::costs {

constexpr double kNarrowness = 8.0 / kLanes;

// One (query, source) pair.
inline double pair(const Mixture& mixture) {
  const double p = mixture.kernel.euclidean() ? 2 : mixture.kernel.norm;
  const double per_axis = p == 1 || p == 2 || p == kInfinity ? 0.019 : 0.5;
  const double profile = mixture.kernel.compact() ? 0.12 : 0.27;
  return (profile + per_axis * double(mixture.dim())) * kNarrowness;
}
// A pair's mass in an interval.
constexpr double kMassPair = 1.0 * kNarrowness;
// Up to here, looking for a better route than the direct one costs more than it could save.
constexpr double kNotWorthPlanning = 20e3;
// The same once routes are built: for each query, and in 1-D for the call, which may be the only
// one.
constexpr double kNotWorthPlanningOnceBuilt = 250, kNotWorthPlanningLine = 1600;
// Any call to an expansion.
constexpr double kExpansionCall = 500;
// Passes over an expansion for a gradient, by dimension: one for each axis, and another in the
// cells where a component cancels.
constexpr double kGradientReadings[] = {1, 2.5, 5.5};
// From this many queries, a route's construction is counted. Fewer are taken to come in a loop.
constexpr size_t kManyQueries = 1000;

// Moving one point down one level of a tree: a fixed part, and a part per axis.
constexpr double kSplit = 0.75, kSplitPerAxis = 0.3;
// A pair in a leaf, relative to a direct one: for packets, and for single queries.
constexpr double kLeafOverhead = 1.35, kSingleLeafOverhead = 1.4 + 1.6 / kNarrowness;
// Scattered queries each fetch their own sources, which past this many coordinates are out of
// cache. Narrower vectors wait no longer for them.
constexpr double kScatteredOverhead = 1 + 0.6 / kNarrowness;
constexpr double kUncachedOverhead = 1 + 0.5 / kNarrowness, kCachedCoordinates = 2e6;
// Finding a query's first leaf: in a packet, and alone.
constexpr double kDescent = 25, kSingleDescent = 1200;
// How far a box reaches past the ball that holds as many points, per axis; and as one query meets
// it, with a compact kernel in many dimensions.
constexpr double kOverhang = 0.3, kScreenedOverhang = 0.14;
// With proxies, a query meets about this many points at most, in 1-D and 2-D.
constexpr double kProxyPoints[] = {350, 30e3};

// A multiply-add in an expansion's matrix products.
constexpr double kMultiplyAdd = 0.02 * kNarrowness;
// Finding a point's cell: in 1-D, and where points are sorted by cell.
constexpr double kLinePoint = 1.3, kSortedPoint = 6;
// Sorting the first so many queries is too little work to share among threads, and so counts more.
constexpr double kSerialQueries = 12e3, kSerialQuery = 14;
// Translating between two cells, besides the arithmetic.
constexpr double kCellPair = 2;
// Setting up a cell, per coefficient.
constexpr double kCellCoefficient = 0.3, kCell = 80;
// A 1-D cell that each part of a large sample sets up again, in fresh memory.
constexpr double kUncachedLineCell = 600;
// An expansion's moments may take this many bytes, plus this many per source.
constexpr double kMomentBytes = 256e6, kMomentBytesPerSource = 512;

}  // namespace parzen::costs
