// The grid plan's constants, in nanoseconds on one thread, set with bench/test_grids.py on the
// machine that sum/costs.hpp names.
#pragma once

#include "parzen/sum/costs.hpp"

namespace parzen::costs {

// Binning one point.
inline double binning(size_t dim, size_t order) {
  const double rows = std::pow(double(order), double(dim - 1));
  return rows * (order == 2   ? 0.45
                 : order == 4 ? 0.6
                              : 0.8) +
         0.055 * double(dim * order * order) * kNarrowness / 2;
}
// And more in 1-D, where nothing else hides the wait for a lattice that has outgrown the cache.
inline double line_miss(double cells) { return cells > 1 << 19 ? 4 : cells > 1 << 16 ? 1 : 0; }
// Clearing one cell of a lattice; and more, once the lattice outgrows the cache.
inline double lattice_cell(double cells) { return cells > 1 << 19 ? 0.8 : 0.15; }
// One real transform, per cell. A single line fills no vectors.
inline double transform_cell(size_t dim, double cells) {
  return (cells > 1 << 20 ? 9 : 4) * (dim > 1 ? 0.6 : 1);
}
// A multiply-add in a readout or a direct convolution, and the rest of one node's readout.
constexpr double kTap = 0.035 * kNarrowness, kReadNode = 1.2;
// Working out one weight of a readout or one sample of a kernel.
constexpr double kWeight = 0.6 * kNarrowness;
// What any convolution costs, however small.
constexpr double kConvolution = 3000;
// Over ties and tight clusters, a kernel with a corner often needs a second, finer lattice.
constexpr double kRiskOfTies = 1.8;

// Stamping: each point, and each row of nodes that it reaches.
constexpr double kStampPoint = 6, kStampRow = 0.3;
// A node, relative to a pair in a sum: in 1-D, where stamps wait for those they overlap, and
// beyond.
constexpr double kStampNode[] = {1.5, 0.6};
// And more for the exponential kernel or its cusp, which wait for a square root, and for any
// exponential function in a large array.
inline double stamp_node(const Mixture& mixture, double pairs) {
  const bool waits = mixture.kernel.profile == Profile::kExponential ||
                     (!mixture.kernel.compact() && mixture.dim() > 1);
  return pair(mixture) * pairs * (waits ? 1.8 : 1);
}
// Up to here, a blend's two parts are quicker on a thread each, if they are of like cost.
constexpr double kShortBlend = 2e7;

// Stamping in groups: sorting a point, per column; listing a node of the grid; a point and a node,
// relative to a pair in a sum; and a group's own cost, and that of each node which it keeps.
constexpr double kGroupPoint = 6, kGroupGridNode = 4, kGroupPair = 0.55;
constexpr double kGroupHalving = 150, kGroupNode = 1.5;
// About how many points the last groups have, and their greatest half width in reaches.
constexpr double kGroupSize = 60, kWidestGroup = 1.5;

// Stamping by cells: any call; a point, in each of the sort's two passes and then per axis; fitting
// one node's series, in 2-D and 3-D; a cell; and one term of a vector of series.
constexpr double kCellSetup = 2e4, kCellSort = 1.2, kCellPoint = 0.6 * kNarrowness;
constexpr double kCellFit[] = {80 * kNarrowness, 800 * kNarrowness}, kCellVisit = 30,
                 kCellTerm = 0.2;
// Adding such a vector to its nodes and their opposites, in terms; and widening a node's sum.
constexpr double kCellAdding = 8, kCellWiden = 0.1 * kNarrowness;
// A guess at it all for a cusp, before the points are sorted: a point, and a node of a cell's
// stamp.
constexpr double kCuspByCellsPoint = 6 * kNarrowness, kCuspByCellsNode = 0.25 * kNarrowness;
// It must win by this much, since the other methods' planning is done.
constexpr double kDoubtOfGuess = 1.5;
// These bound the memory of the sort and of the fit.
constexpr double kMostSortedCells = 1 << 24, kMostStencilNodes = 1 << 16;

// Sweeping: each point, each term that it adds, and each node.
constexpr double kSweepPoint = 0.2 * kNarrowness, kSweepTerm = 0.3, kSweepNode = 10;
// And more for a point that has several terms, and for each term of a stretch.
constexpr double kSweepBasis = 0.4 * kNarrowness, kSweepStretchTerm = 1;

// Sums at each node: per point, per node, and the most that a node's pairs can cost in 1-D and 2-D.
constexpr double kSumsPoint = 30, kSumsNode = 60, kSumsNodeAtMost[] = {250, 4000}, kSumsCall = 4e4;
// A forced method is refused beyond this.
constexpr double kLongestGrid = 1e11;

}  // namespace parzen::costs
