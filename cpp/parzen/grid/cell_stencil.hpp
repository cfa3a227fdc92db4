// On evenly spaced nodes, what a point adds to a node depends only on their cells' offset and on
// the point's place in its cell. For each offset that is a Chebyshev series in the place, so a
// cell's points act together through their moments. Where the kernel has a corner or an edge
// across the cell, they are summed one by one.
#pragma once

#include "parzen/grid/job.hpp"
#include "parzen/grid/kernel_values.hpp"

namespace parzen {

template <size_t Dim>
struct CellStencil {
  static constexpr size_t kOrders = 8;  // a series of order k has total degrees below k

  static constexpr size_t terms(size_t order) {
    return order * (order + 1) * (Dim == 3 ? order + 2 : 3) / 6;
  }
  // Each term's degree along each axis, lowest total first.
  static constexpr auto kDegrees = [] {
    std::array<std::array<size_t, 3>, terms(kOrders)> degrees{};
    for (size_t total = 0, size = 0; total < kOrders; ++total) {
      for (size_t c = 0; c <= (Dim == 3 ? total : 0); ++c) {
        for (size_t b = 0; b + c <= total; ++b) degrees[size++] = {total - b - c, b, c};
      }
    }
    return degrees;
  }();

  // The series of one order, each for a vector of nodes in a row. Offsets are from the cell's
  // lowest corner, in the lattice's array. Only half of the nodes have series: the node across the
  // cell's centre takes the same, with the terms of odd degree negated.
  struct Series {
    std::vector<std::int32_t> offsets;
    Buffer<Floats> coefficients;  // the tolerance usually allows single precision
  };

  double axes[Dim][Dim];  // [j][k]: component j, in kernel units, of half a cell along axis k
  std::array<Series, kOrders> series;  // by order, from 1
  std::int32_t opposite = 0;           // the sum of two such nodes' offsets
  std::vector<std::int32_t> exact;
  // In kernel units from the cell's centre, and padded. The floats are empty unless they will do.
  template <class T>
  using Places = std::array<std::vector<T>, Dim>;
  std::tuple<Places<double>, Places<float>> exact_places;
  // Floats also err by this many times 2^-24 of their sum over a cell's rows.
  static constexpr size_t kExactRoundings = 48;

  bool has_floats() const { return !std::get<1>(exact_places)[0].empty(); }
  size_t highest_order = 0;
  double excess = 0, cost_in_terms = 0;

  // A point of weight 1 may err by `each` at every node, and by `excess` more at all together.
  struct Allowance {
    double each, excess;
    bool has_room_for_floats;  // of kExactRoundings
    double full_cells;         // the most that the sample could fill, like the heaviest
  };
  // Spans the lattice's margins. A cusp must hold a cell's diameter past the job's reach. Summing a
  // cell's points at a node costs `exact_cost` terms.
  CellStencil(const GridJob& job, const std::optional<Cusp>& cusp, const Lattice& lattice,
              Allowance allowed, double exact_cost);
};

}  // namespace parzen
