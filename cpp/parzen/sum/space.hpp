// How one mixture's sources and queries are placed for the pairwise sums.
#pragma once

#include <optional>

#include "parzen/sum/frame.hpp"
#include "parzen/sum/mixture.hpp"
#include "parzen/sum/points.hpp"
#include "parzen/sum/scale.hpp"

namespace parzen {

// The ways to take a pair's difference in kernel units.
enum class Difference {
  kLine,      // 1-D: subtract in data units, then scale
  kQuotient,  // the same by division, so that a box counts |x - x_i| <= h exactly
  kNarrow,
  kWide,
};

class Space {
 public:
  Space(const Mixture& mixture, const Scales& scales, double narrow_radius);
  // The most that densities allow. Gradients allow none, since a term is then a multiple of a
  // difference, which may be tiny.
  static double narrow_radius_for_values(const Mixture& mixture);

  Points place_sources(Rows rows, bool with_rows) const;
  Points place_queries(const DensityRequest& request) const;
  // Two coordinates: each interval's ends.
  Points place_queries(const MassRequest& request) const;

  const Mixture& mixture;
  const Scales& scales;
  const Difference difference;
  // Kernel units per unit of the points' coordinates.
  const double unit;
  const double log2_total_weight;
  // Coordinates below this need no low halves.
  const double narrow_radius;
  // Distances from dot products cancel to within a few ulp of |z|^2, which may be up to this.
  const double largest_square;

 private:
  Points place(const Table& table, Rows rows, Columns columns) const;

  std::optional<Frame> frame_;
};

}  // namespace parzen
