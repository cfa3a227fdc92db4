// One try at a grid. Every method returns a bound on its own error, which is then checked against
// the largest value found; so a method's choices affect speed, and never correctness.
#pragma once

#include <array>

#include "parzen/grid/dispersion.hpp"
#include "parzen/grid/grid.hpp"
#include "parzen/simd/vec.hpp"

namespace parzen {

// A place on an unbounded axis whose density folds onto a node.
struct Image {
  double position;
  size_t node;
};

struct AxisImages {
  std::vector<Image> images;  // those within reach of the sample, copy by copy
  Interval hull{kInfinity, -kInfinity};
  Interval sources;  // where the points are that reach them
  size_t copies = 0;
  bool folds = false;
};

struct GridJob {
  const Mixture& mixture;
  const std::vector<GridAxis>& axes;
  const Dispersion& dispersion;
  double accuracy;  // the binning error to aim for, relative to the density
  double reach;     // kernels are cut off here, in bandwidths
  std::vector<AxisImages> images;

  GridJob(const Estimate& estimate, const std::vector<GridAxis>& grid, const Dispersion& probed,
          double binning_accuracy, double cutoff);

  size_t dim() const { return axes.size(); }
  size_t nodes() const;
  std::array<Interval, kMaxGridDim> sources() const;
  bool out_of_reach() const;
  // NaN unless the nodes are evenly spaced.
  double node_spacing(size_t axis) const;
  // A whole ratio between a lattice's step and that spacing lets nodes share their weights. This is
  // the widest such step up to `step`, unless it is under `least` times that.
  double fitted_step(size_t axis, double step, double least) const;
  // Nodes this near to a whole number of steps apart count as such.
  double negligible_shift(double step) const;
  // How many nodes then have weights of their own.
  double weight_rows(size_t axis, double step) const;
  // Column k is the step between nodes along axis k, in kernel units.
  Matrix node_steps() const;
  // Bounds what an error of this size in the unbounded raw sum does to a node.
  double at_any_node(double error) const;
};

// The nodes within one point's reach, on average, and how many points reach any.
struct Footprint {
  double points, rows, length, depth;  // `depth` is along the first axis, `length` along the last
};
Footprint footprint(const GridJob& job);

// A regular mesh, stored in row-major order.
struct Lattice {
  // More cells than this are refused: 512 MiB, and four times that during a transform.
  static constexpr double kMostCells = 1 << 26;

  size_t dim = 0;
  bool is_periodic = false;
  std::array<double, kMaxGridDim> anchor{}, step{};
  std::array<size_t, kMaxGridDim> before{}, size{};  // `before` cells precede the anchor

  // Adds an axis that covers `span` with `margin` more cells on each side, and room for a
  // spline padded to whole vectors.
  void add_axis(Interval span, double spacing, double margin, bool for_fft);
  // For transforms whose results are read with wrapping: an axis at least `period` long.
  void add_periodic_axis(Interval span, double spacing, double margin, double period);
  double cells() const;
  size_t stride(size_t axis) const {
    return axis + 1 < dim ? size[axis + 1] * stride(axis + 1) : 1;
  }
  // In cells from the first.
  double coordinate(size_t axis, double x) const {
    return (x - anchor[axis]) / step[axis] + double(before[axis]);
  }
};

// The sources that one convolution takes. Local bandwidths are interpolated, linearly in their
// logarithm, between levels of fixed bandwidth.
struct Level {
  double width = 1;                   // relative to the mixture's base bandwidth
  double spacing = 0;                 // between levels' logarithms; 0 without local bandwidths
  const double* sharpness = nullptr;  // the mixture's
  double number = 0;                  // log(width) / spacing

  // Rows' places among the levels' numbers. Every level rounds them alike, so shares sum to 1.
  static Vec places(Vec sharpness, double spacing) { return -xsimd::log(sharpness) / spacing; }
};
// The levels that have any sources.
std::vector<Level> levels_of(const Mixture& mixture, double spacing);

}  // namespace parzen
