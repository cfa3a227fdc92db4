// Reflection and wrapping: the estimate at x is the unbounded one summed over x's images.
#pragma once

#include <functional>

#include "parzen/estimate/domain.hpp"
#include "parzen/sum/sums.hpp"

namespace parzen {

class Folding {
 public:
  using Unbounded = std::function<void(const DensityRequest&)>;

  // The most images that a point may have within a kernel's reach.
  static constexpr double kMostImages = 1e6;

  // Throws std::invalid_argument past that limit.
  Folding(const Mixture& mixture, const Domain& domain, const Sums& sums);

  // The points must lie in the domain.
  void evaluate(const DensityRequest& request) const;
  // Only the term that each row would skip, which `unbounded` gives for one image.
  void evaluate_skipped(const DensityRequest& request, const Unbounded& unbounded) const;
  // So must the intervals' ends; a null end is the domain's.
  void evaluate(const MassRequest& request) const;

  // Copies of an axis beyond this one, either way, add nothing.
  long last_copy(size_t axis) const;
  // The intervals of an unbounded axis whose mass folds into `interval`.
  std::vector<Interval> unfold(size_t axis, Interval interval) const;

 private:
  class Images;

  void fold(const DensityRequest& request, const Unbounded& unbounded) const;
  void add_images(const DensityRequest& request, const Unbounded& unbounded) const;
  void sum_copies(const MassRequest& request) const;
  // Past this distance from a bound, in data units, copies of an axis add nothing to a product
  // kernel's sum, however small it is.
  double last_relevant(size_t axis) const;

  const Mixture& mixture_;
  const Domain& domain_;
  const Sums& sums_;
  bool folds_ = false, by_products_ = false;
  double images_ = 1;  // about how many a point has within reach
};

}  // namespace parzen
