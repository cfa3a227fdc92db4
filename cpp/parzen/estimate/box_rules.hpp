// Quadratures for one kernel's mass in a box, where it does not separate by axis. Boxes are
// relative to the kernel's centre, in units of its extent along each axis.
#pragma once

#include "parzen/kernels/kernel.hpp"
#include "parzen/simd/vec.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/interval.hpp"
#include "parzen/support/matrix.hpp"

namespace parzen {

// Plackett's identity: P(X > h, Y > k) is its value at correlation 0, plus the integral of the
// density at (h, k) over the correlation.
class BivariateNormal {
 public:
  struct Ends {
    Vec low, high;
  };
  explicit BivariateNormal(double correlation);
  Vec operator()(Ends x, Ends y) const;

 private:
  struct Node {
    double square, product, weight;
  };
  double sign_;
  std::vector<Node> nodes_;
};

// A rule on a rank-1 lattice, ordered so that each aligned stretch of 2^k points is one too.
class BoxRule {
 public:
  static constexpr size_t kPoints = 1 << 16;

  // From points first .. first + count.
  virtual double mass(const Interval* box, size_t first, size_t count) const = 0;
  // The points for a row that has this share of the weight.
  size_t points_for(double share) const;
  // A box that reaches this far holds the whole kernel; one beyond last_radius() holds none.
  double reach() const { return reach_; }
  double last_radius() const { return last_radius_; }

 protected:
  ~BoxRule() = default;
  double reach_ = 0, last_radius_ = 0, budget_ = 0, most_points_ = 0;
};

// Genz's method for a Gaussian: condition each axis on a draw from the earlier ones.
class NormalRule final : public BoxRule {
 public:
  explicit NormalRule(const Matrix& correlation);
  double mass(const Interval* box, size_t first, size_t count) const override;

 private:
  Matrix root_;
};

// Any kernel: the mass along a ray from the centre is known exactly, so only directions are summed.
class RayRule final : public BoxRule {
 public:
  // The first `axes` rows of `shape` map kernel coordinates to the box's axes.
  RayRule(const Kernel& kernel, const Matrix& shape, size_t axes);
  double mass(const Interval* box, size_t first, size_t count) const override;

 private:
  static constexpr size_t kRadii = 1 << 14;

  void tabulate_radii(const Kernel& kernel);
  Vec mass_beyond(Vec radius) const;

  size_t axes_;
  Buffer<double> slowness_;  // per axis and direction: the radius for each unit along it
  Buffer<double> beyond_;
};

}  // namespace parzen
