// Sums over all pairs of a 1-D sample, of a Gaussian's derivatives at any width. After one pass
// over the data, each costs a tenth of a microsecond whatever the sample's size.
#pragma once

#include <optional>

#include "parzen/bandwidth/spline_line.hpp"

namespace parzen {

// Weights at whole distances on a lattice stand in for the pairs of points, for widths from a least
// number of cells to twice that. Each doubling of the width takes a lattice of twice the step. Sums
// build these as they need them, so one thread uses an instance.
class PairSums {
 public:
  // Widths are in multiples of `unit`. One below `finest` costs another pass over the data.
  // `least_cells` is 2 to 4. At 4, aliasing errs by under 1e-6 at the highest order and 1e-9 at
  // order 0; at 2, by 1e-6 at order 0. Time grows about as its square.
  PairSums(const Sample& sample, double unit, double finest, double least_cells = 4);
  // A guess at `finest` for a selector that follows sharp peaks: `usual`, or less if there are any.
  // For a peak at an end of the data it is `end_margin` times finer still.
  static double finest_detail(const Sample& sample, double unit, double usual, double least_cells,
                              double end_margin = 1);

  // sum_ij w_i w_j He_order(u) exp(-u^2 / 2) / (sum_i w_i)^2, for u = (x_i - x_j) / width, i = j
  // included. `order` is even and at most 14. An absurd width gives NaN. A `slack` of up to 2
  // divides the least number of cells, for a sum that need not be accurate.
  double operator()(size_t order, double width, double slack = 1);

  // The squared norm of the sample's derivative of order `order / 2`, smoothed by `width`.
  double roughness(size_t order, double width, double slack = 1);

 private:
  struct Level {
    std::optional<SplineLine> line;
    size_t groups = 0;  // of lags
    SplineLine::Lags lags = {}, weights;
  };

  double finest_step() const { return finest_ * unit_ / least_cells_; }
  SplineLine scan() const;
  void reach_down_to(double width);
  const SplineLine& line(size_t index);

  const Sample& sample_;
  const double unit_, least_cells_;
  double finest_;  // the first level's least width
  std::vector<Level> levels_;
};

}  // namespace parzen
