// From a lattice to the grid's nodes, one axis at a time. This is the direct convolution for a
// separable kernel and an interpolation otherwise, and it folds images onto their nodes.
#pragma once

#include <functional>

#include "parzen/grid/job.hpp"

namespace parzen {

// A node takes scale * sum_k weights[k] * cells[start + k].
struct Tap {
  std::uint32_t node, start, length, weights;  // the last is an offset into AxisReadout::weights
  double scale;                                // the same for all of a node's taps
};

struct AxisReadout {
  size_t nodes = 0;
  Buffer<Tap> taps;  // sorted by node
  Buffer<double> weights;

  // Writes the weights of `count` cells, padded to whole vectors, of which the first lies `offset`
  // cells from the node.
  using Filter = std::function<void(double offset, size_t count, double* weights)>;

  AxisReadout() = default;
  // The filter spans `radius` cells each way. With `every` above 1, only every so many nodes and
  // the last are read.
  AxisReadout(const GridJob& job, const Lattice& lattice, size_t axis, double radius, size_t every,
              const Filter& filter);
  void sort_taps();
};

// Adds to `out`. `cells` has the given shape, and is padded for reading whole vectors.
void read_out(const std::vector<AxisReadout>& axes, const std::array<size_t, kMaxGridDim>& shape,
              const double* cells, double* out);

}  // namespace parzen
