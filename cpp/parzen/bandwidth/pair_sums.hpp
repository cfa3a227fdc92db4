// Sums over all pairs of a 1-D sample, of a Gaussian's derivatives at any width. After one pass
// over the data, each costs about a microsecond whatever the sample's size.
#pragma once

#include <deque>

#include "parzen/data/sample.hpp"
#include "parzen/support/buffer.hpp"

namespace parzen {

// A small sample lists its pairs' distances. A large one is reduced to 8 Chebyshev nodes in each
// occupied cell; the pairs of nodes up to 36 cells apart then stand in for the pairs of points, for
// widths of 2 to 4 cells. Each doubling of the width merges cells in twos. Sums build these as they
// need them, so one thread uses an instance.
class PairSums {
 public:
  static constexpr size_t kMostListed = 150;

  // Widths are in multiples of `unit`. One below `finest` costs another pass over the data.
  // `calls` is about how many sums will be asked for.
  PairSums(const Sample& sample, double unit, double finest, size_t calls);

  // sum_ij w_i w_j He_order(u) exp(-u^2 / 2) / (sum_i w_i)^2, for u = (x_i - x_j) / width, i = j
  // included. `order` is even and at most 14. An absurd width gives NaN.
  double operator()(size_t order, double width);

  // The squared norm of the sample's derivative of order `order / 2`, smoothed by `width`.
  double roughness(size_t order, double width);

 private:
  struct Distances {
    Buffer<double> squares, weights;  // padded with zero weights
  };
  struct Level {
    std::vector<std::int64_t> cells;
    Buffer<double> node_weights;
    Buffer<double> pair_weights;  // at each distance between nodes; empty until first used
  };

  void list_pairs();
  void scan(double finest);
  Level coarsen(const Level& fine) const;
  static Buffer<double> pair_nodes(const Level& level);

  const Sample& sample_;
  const double unit_;
  Distances listed_;
  double cell_ = 0;  // the first level's
  std::deque<Level> levels_;
};

}  // namespace parzen
