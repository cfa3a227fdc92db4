// The network that gives each observation its own bandwidth.
#pragma once

#include "parzen/bandwidth/amortized/layer.hpp"
#include "parzen/data/sample.hpp"
#include "parzen/support/interval.hpp"

namespace parzen {

// A bandwidth is within a factor exp(kLargestLogRatio) of its observation's radius.
constexpr double kLargestLogRatio = 6;

// Thread-safe.
class LocalModel {
 public:
  // Layers: embed each row; two on the rows' mean embedding; three that join both to one output.
  // Throws std::invalid_argument if their shapes do not fit.
  LocalModel(std::vector<Layer> layers, double largest_trained_size);

  // Writes one bandwidth for each row of a 1-D sample that is not constant. `counts` may be null,
  // `size` is the effective size, and an open bound is infinite.
  void bandwidths(const Sample& sample, const double* counts, double size, Interval bounds,
                  double* out) const;

 private:
  std::vector<Layer> layers_;
  double largest_size_;
};

}  // namespace parzen
