// Which kernel, under which norm, and its constants.
#pragma once

#include "parzen/support/table.hpp"

namespace parzen {

enum class Profile {
  kGaussian,
  kExponential,
  kBox,
  kTriangle,
  kEpanechnikov,
  kBiweight,
  kTriweight,
  kTricube,
  kCosine
};

// A reach is stretched by this, so that rounding cannot lose a point on a box's edge.
constexpr double kReachSlack = 1 + 1e-9;

// K(z) = k(||z||_norm) / volume.
struct Kernel {
  Profile profile = Profile::kGaussian;
  double norm = 2;
  size_t dim = 1;

  bool euclidean() const { return norm == 2 || dim == 1; }
  bool is_normal() const { return profile == Profile::kGaussian && euclidean(); }
  bool compact() const;
  // The radius beyond which the profile is below `level` (at most 1).
  double reach(double level) const;
  // log of the integral of k(||z||).
  long double log_volume() const;
  // log of the canonical bandwidth, (integral of K^2 / variance^2)^(1 / (dim + 4)). Two kernels
  // smooth alike when their bandwidths are in this proportion.
  double log_canonical_bandwidth() const;
};

}  // namespace parzen
