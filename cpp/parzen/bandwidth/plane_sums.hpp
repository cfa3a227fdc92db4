// The roughness of a 2-D sample smoothed to any width, to within a few percent.
#pragma once

#include <map>
#include <optional>

#include "parzen/bandwidth/torus.hpp"
#include "parzen/support/interval.hpp"

namespace parzen {

// Lengths are in each axis's `scales`. Sums build what they need, so one thread uses an instance.
class PlaneSums {
 public:
  // `bulk` is a window that holds at least the middle of the sample.
  PlaneSums(const Sample& sample, const double* scales, const Interval* bulk);

  // One mesh over the bulk serves the widths from this up. Finer ones cost more passes.
  double least_cheap_width() const;
  // The squared norm of the derivative of these orders, smoothed by these variances in all.
  double roughness(std::array<size_t, 2> orders, std::array<double, 2> variances);

 private:
  static constexpr size_t kSize = 256;
  using Exponents = std::array<int, 2>;  // of a lattice's steps

  double step(size_t axis) const { return length_[axis] / kSize; }
  Buffer<double> power_spectrum() const;
  double from_spectrum(std::array<size_t, 2> orders, std::array<double, 2> variances) const;
  const std::vector<Torus>& tori(Exponents exponents, size_t count);
  double from_tori(std::array<size_t, 2> orders, std::array<double, 2> variances);

  const Sample& sample_;
  const double* scales_;
  const Interval* bulk_;
  double length_[2];
  std::optional<Buffer<double>> power_;  // empty if the bulk leaves out too much
  std::map<Exponents, std::vector<Torus>> tori_;
  std::optional<PlaneCrowd> crowd_;
  Exponents crowd_exponents_{};
};

}  // namespace parzen
