// The cells of an expansion, and the polynomials on them.
#pragma once

#include <cmath>
#include <tuple>

#include "parzen/support/table.hpp"

namespace parzen {

constexpr size_t kMaxExpansionDim = 3, kMaxOrder = 24, kMaxChannels = 24;

struct Mesh {
  size_t order;  // Chebyshev polynomials per axis: 8, 16 or 24
  double width;  // of a cell, in bandwidths
  // With local bandwidths, a band of squared sharpness (1/2, 1] is interpolated at this many
  // values, each of which is a fixed-bandwidth expansion. Otherwise 1.
  size_t channels;

  // The widest cells at which `order` terms meet `rtol` a few bandwidths from the data. Truncation
  // errs by about 8 (width / 4)^p (p - 1)!! / p! of the peak.
  static Mesh for_tolerance(size_t order, double rtol, bool adaptive) {
    constexpr double kTailMargin = 2000;
    double error = 8 * kTailMargin;
    for (size_t k = 2; k <= order; k += 2) error /= double(k);
    const double width = std::min(4.0, 4 * std::pow(rtol / error, 1 / double(order)));
    const auto channels = size_t(std::log(1e5 / rtol) / std::log(kChannelConvergence)) + 1;
    // Few distinct meshes, so that estimators share translation tables.
    return {order, std::exp2(std::floor(8 * std::log2(width)) / 8),
            adaptive ? std::min(kMaxChannels, round_up(channels, 4)) : 1};
  }

  // Each channel gains this factor: the kernel is bounded on the Bernstein ellipse around
  // [1/2, 1] that touches 0, whose parameter is 3 + sqrt(8).
  static constexpr double kChannelConvergence = 5.828;

  bool operator<(const Mesh& other) const {
    return std::tie(order, width, channels) < std::tie(other.order, other.width, other.channels);
  }
  size_t coefficients(size_t dim) const { return dim ? order * coefficients(dim - 1) : 1; }
};

// Calls `action` with the order as a compile-time constant.
template <class Action>
void with_order(size_t order, Action&& action) {
  if (order == 8) return action(Fixed<8>{});
  if (order == 16) return action(Fixed<16>{});
  action(Fixed<24>{});
}

}  // namespace parzen
