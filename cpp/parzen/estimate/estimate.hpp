// A whole estimate: a mixture on a domain. Everything that front ends ask goes through here.
#pragma once

#include <optional>

#include "parzen/estimate/folding.hpp"
#include "parzen/support/buffer.hpp"

namespace parzen {

struct Settings {
  Profile profile = Profile::kGaussian;
  double norm = 2;
  // H = root root^T, from its lower triangle. W = rotation root^-1; only a norm other than 2
  // can tell a rotation.
  Matrix root;
  std::optional<Matrix> rotation;
  const double* local_factors = nullptr;
  Domain domain;  // empty if unbounded
  double rtol = 1e-10;
  Routing routing;
};

// Throws std::invalid_argument for a scale too near float64's limits to work with.
void check_bandwidth(double h);

// Thread-safe. The sample must outlive it. Bad settings throw std::invalid_argument.
class Estimate {
 public:
  Estimate(const Sample& sample, Settings settings);

  const Mixture& mixture() const { return mixture_; }
  const Domain& domain() const { return domain_; }
  const Folding& folding() const { return folding_; }
  const Sums& sums() const { return sums_; }

  void density(const Table& points, Quantity quantity, double* out) const {
    density(points, quantity, mixture_.rtol, out);
  }
  void density(const Table& points, Quantity quantity, double tolerance, double* out) const;
  // 1-D: the mass between low[i] <= high[i]. One of the two may be null, for the domain's end.
  void mass(const double* low, const double* high, size_t count, double* out) const;
  double box_mass(const std::vector<Interval>& box) const;
  // Each row's weight times its kernel's mass in the domain.
  Buffer<double> retained_weights() const;

 private:
  Mixture make_mixture(const Sample& sample, Settings& settings);

  Domain domain_;
  Buffer<double> sharpness_;
  const Mixture mixture_;
  const Sums sums_;
  const Folding folding_;
};

// Each row's log density without one of its `counts` copies (1 each if null).
void leave_one_out(const Estimate& estimate, const double* counts, double* out);

// 1-D: the points below which lie the given shares of the mass.
void quantiles(const Estimate& estimate, const double* shares, size_t count, double* out);

}  // namespace parzen
