// Proxy points. Interpolating a kernel over a node's box, K(q - z) = sum_k L_k(z) K(q - z_k), turns
// the node's points into a Chebyshev grid z_k with weights sum_i w_i L_k(z_i). Sharpness is one
// more axis. For a polynomial kernel this is exact wherever the box is clear of its corners.
#pragma once

#include "parzen/kernels/profiles.hpp"
#include "parzen/sum/node.hpp"
#include "parzen/sum/space.hpp"

namespace parzen {

class ProxyRule {
 public:
  explicit ProxyRule(const Space& space);

  // Null unless proxies are fewer than the points and the box is small enough for them to be used.
  std::unique_ptr<Points> make(const Points& points, const Node& node) const;

  // log2 of a bound on the interpolation's error, as a share of the kernel's largest value over
  // the box, for queries whose distance to its far corner is `far` (without sharpness).
  template <class K>
  Vec log2_error(const Node& node, Vec far) const {
    if constexpr (K::kDegree != kNotPolynomial) {
      return Vec(kLog2Rounding);
    } else {
      const Vec half_width =
          xsimd::max(Vec(widest(node) * node.sharpness.high),
                     (far + 1.0 / node.sharpness.low) * node.sharpness.half_width());
      const Vec size = half_width * K::rate(far * node.sharpness.high);
      return xsimd::max((rough_log2(size) + 0.09) * double(order_) + log2_error_factor_,
                        Vec(kLog2Rounding));
    }
  }

  // Whether the profile is smooth between two distances, sharpness included.
  template <class K>
  static Mask smooth(Vec near2, Vec far2) {
    Mask is_smooth = K::kEven ? Mask(true) : near2 > Vec(0.0);
    if constexpr (K::kCompact) is_smooth = is_smooth & (far2 < Vec(1 - kEdgeSlack));
    return is_smooth;
  }

  // Distances to a box are rounded differently from distances to its points.
  static constexpr double kEdgeSlack = 1e-12;

 private:
  static constexpr double kLog2Rounding = -48;

  // The box's largest half-width in kernel units.
  double widest(const Node& node) const;

  size_t dim_, order_ = 0;
  double unit_, largest_half_width_, log2_error_factor_;
};

}  // namespace parzen
