// What the direct route and the tree share: the placed sources, and the sum for each request.
#pragma once

#include "parzen/sum/density_sum.hpp"
#include "parzen/sum/mass_sum.hpp"

namespace parzen {

template <class Request, class Layout>
using SumFor =
    std::conditional_t<std::is_same_v<Request, MassRequest>, MassSum<Layout>, DensitySum<Layout>>;

struct Sources {
  Points points;
  // Whether distances may come from dot products, wherever the queries are.
  bool dot_products = false;

  Sources(const Space& space, Rows rows, bool with_rows)
      : points(space.place_sources(rows, with_rows)) {
    if (const double* squares = points.square())
      dot_products = extent_of(squares, points.size()).high < space.largest_square;
  }
};

}  // namespace parzen
