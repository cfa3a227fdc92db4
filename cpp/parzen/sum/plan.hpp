// Picks the cheapest route, from the mixture and the queries alone: never from what has been built
// already, or from the thread count, so that a call always gives the same bits.
#pragma once

#include <optional>

#include "parzen/sum/expansion/expansion.hpp"
#include "parzen/sum/frame.hpp"
#include "parzen/sum/mixture.hpp"
#include "parzen/support/lazy.hpp"

namespace parzen {

// The queries, as far as they affect cost.
struct Workload {
  Table points;
  Rows rows;
  double pair_cost;
  bool may_expand, may_summarise;
  bool is_gradient = false;
};

class Plan {
 public:
  Plan(const Mixture& mixture, Routing routing) : mixture_(mixture), routing_(routing) {}

  Route choose(const Workload& work) const;
  // The mesh and the bands of the expansion, if choose() can pick one.
  const Mesh& mesh() const { return layout()->mesh; }
  const std::vector<Expansion::Members>& members() const { return layout()->members; }

 private:
  struct BandLayout {
    Frame frame;
    double rows, cells, neighbours;  // occupied cells in all, and within reach along one axis
  };
  struct CellLayout {
    Mesh mesh;
    std::vector<BandLayout> bands;
    std::vector<Expansion::Members> members{};
  };
  const std::optional<CellLayout>& layout() const;
  double band_cost(const Mesh& mesh, const BandLayout& band, double queries, double query_cells,
                   bool with_build) const;
  double expansion_cost(const Workload& work, bool with_build) const;
  // The share of the sources that a tree visits for such queries, `together` at a time.
  double visited_share(const Table& points, Rows rows, double together) const;
  double tree_cost(const Workload& work, bool with_build) const;

  const Mixture& mixture_;
  const Routing routing_;
  Lazy<std::optional<CellLayout>> layout_;
  Lazy<double> share_for_one_;
};

}  // namespace parzen
