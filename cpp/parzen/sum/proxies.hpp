// Proxy points. Interpolating a kernel over a node's box, K(q - z) = sum_k L_k(z) K(q - z_k), turns
// the node's points into a Chebyshev grid z_k with weights sum_i w_i L_k(z_i). Sharpness is one
// more axis. For a polynomial in z this is exact wherever the box is clear of its corners.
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

  // log2 of a bound on the proxies' error, per unit of weight, in a kernel or its gradient. Squared
  // distances to the box start at `near2`, sharpness included, and plain ones end at `far`.
  template <class K>
  Vec log2_error(const Node& node, Vec near2, Vec far, Vec log2_largest, bool is_gradient) const {
    const Vec rounding = log2_largest + kLog2Rounding;
    if constexpr (!K::kEven) {
      if (has_cusp_) {
        return xsimd::max(log2_error_beside_cusp<K>(node, xsimd::sqrt(near2), far, is_gradient),
                          rounding);
      }
    }
    Vec share = log2_truncation<K>(node, far);
    if constexpr (K::kEven) {
      // However small z is, the derivatives of z k(r) are those of k, times up to 2 rate.
      const auto [softest, sharpest] = node.sharpness;
      if (is_gradient) share += rough_log2(2.0 * K::rate(far * sharpest) / (softest * far));
    }
    return xsimd::max(log2_largest + share, rounding);
  }
  // The interpolation's part of that, as a share of the largest term over the box, where the kernel
  // is a polynomial or has no singularity.
  template <class K>
  Vec log2_truncation(const Node& node, Vec far) const {
    if constexpr (K::kDegree != kNotPolynomial) {
      return Vec(-kInfinity);
    } else {
      const Vec half_width =
          xsimd::max(Vec(widest(node) * node.sharpness.high),
                     (far + 1.0 / node.sharpness.low) * node.sharpness.half_width());
      const Vec size = half_width * K::rate(far * node.sharpness.high);
      return log2_above(size) * double(order_) + log2_error_factor_ - log2_factorial_;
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
  // Rounding's share of the largest term over the box.
  static constexpr double kLog2Rounding = -48;

 private:
  // In the plane, a profile that is not even is singular at the query, and the error absolute.
  // A complex step of size c <= r moves r by at most c, and around that circle |z_j / r| averages
  // under 1.3. So Cauchy's estimate bounds the derivatives of the gradient, k'(r) z_j / r.
  template <class K>
  Vec log2_error_beside_cusp(const Node& node, Vec near, Vec far, bool is_gradient) const {
    const Vec order{double(order_)}, step = xsimd::min(near, order);
    return log2_above(widest(node) / step) * order + log2_error_factor_ +
           log2_above(1.3 * (is_gradient ? Vec(1.0) : step / order)) +
           K::log2_steepest(near, far, step);
  }

  // The box's largest half-width in kernel units.
  double widest(const Node& node) const;

  size_t dim_, order_ = 0;
  bool has_cusp_;
  double unit_, largest_half_width_, log2_error_factor_, log2_factorial_;
};

}  // namespace parzen
