// Stamping for crowded samples. The points are halved again and again, and each group keeps the
// nodes within its reach. If the kernel is a polynomial, the nodes that all of a group's points
// reach are done by its moments, and only those near the edge are passed on.
#pragma once

#include <deque>
#include <optional>

#include "parzen/grid/blend.hpp"
#include "parzen/grid/scatter.hpp"
#include "parzen/grid/sorted_axis.hpp"
#include "parzen/sum/points.hpp"

namespace parzen {

class GroupStamper {
 public:
  // For each point. Infinite where groups do not apply.
  static double cost(const GridJob& job, const Footprint& each);
  // Bounds what rounding adds to a raw sum.
  static double rounding(const GridJob& job, double largest_sum);
  // Few, since a part's groups hold only its own rows.
  static size_t parts_for(size_t rows);

  GroupStamper(const GridJob& job, const std::vector<SortedAxis>& axes, const size_t* strides,
               Slab slab, const std::optional<Cusp>& cusp);

  void take(Rows block);
  // Adds all that was taken.
  void drain();

 private:
  // In kernel units, and then a column with each node's place in the array, as its row.
  struct Nodes {
    Points list;
    size_t count = 0;

    void clear(size_t room, size_t dim);
  };
  struct Box {
    double centre[kMaxGridDim], half_width[kMaxGridDim];
  };

  template <class Component>
  void place(const Component& x, Points& to, size_t at) const;
  void visit(size_t begin, size_t end, const Nodes& candidates, size_t level);
  bool halving_pays(size_t points, size_t nodes, double half_width) const;
  void count_work(size_t steps);
  template <size_t Dim, class Norm>
  void sort_out(const Nodes& candidates, Box box, Nodes& edge, Norm norm);
  template <size_t Dim>
  void add_by_moments(const Run& points, const Box& box) const;
  void add_pairs(const Run& points, const Nodes& nodes);
  template <size_t Dim, class K, class Norm>
  void add_pairs(const Run& points, const Run& nodes, const K& kernel, Norm norm);
  void add_to_nodes(const Run& nodes, size_t first, Vec values) const;

  const GridJob& job_;
  const size_t dim_;
  double* const array_;
  const std::optional<Cusp>& cusp_;
  const double pair_cost_;
  const bool has_moments_;
  // z = scales (whitening (x - origin)). So that a tie with its edge falls as it does for single
  // points, an upright box subtracts in data units and then scales. Other kernels' scales are 1.
  Matrix whitening_;
  std::array<double, kMaxGridDim> origin_{}, scales_{};

  Points points_;
  size_t taken_ = 0, work_ = 0;
  Nodes all_, inner_;
  std::deque<Nodes> edges_;  // of the group in hand and those that it came from
};

}  // namespace parzen
