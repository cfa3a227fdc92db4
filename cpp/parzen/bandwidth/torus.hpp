// The pairs of a 2-D sample at short distances, on a mesh however fine. The mesh is wound onto a
// twisted torus of 62,208 cells, which keeps neighbours together. Points far apart may meet there
// too, but at scattered distances, where a Gaussian's derivatives sum to nearly 0.
#pragma once

#include "parzen/bandwidth/plane_crowd.hpp"

namespace parzen {

class Torus {
 public:
  static constexpr size_t kLags = 24, kOrder = Patch::kOrder;

  Torus() = default;
  // The patch holds all of the sample but the strays. There are three twists, 0 to 2.
  Torus(const Sample& sample, const Patch& patch, Rows strays, const double* origin,
        const double* steps, size_t twist);

  // sum_ij w_i w_j first[|dx|] second[|dy|] / (sum_i w_i)^2, for points spread by B-splines of
  // kOrder.
  double sum(const double* first, const double* second) const;

 private:
  Buffer<double> pairs_;  // [|dx|][|dy|]
};

}  // namespace parzen
