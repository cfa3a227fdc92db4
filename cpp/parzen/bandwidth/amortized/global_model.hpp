// Liang and Du's networks, which give one bandwidth from a sample's size and moments.
#pragma once

#include <array>

#include "parzen/bandwidth/amortized/layer.hpp"
#include "parzen/data/sample.hpp"
#include "parzen/support/interval.hpp"

namespace parzen {

constexpr size_t kGlobalFeatures = 5;

struct GlobalFeatures {
  // log n, mean, log sd, asinh skewness and log kurtosis, with the interval mapped onto [-1, 1].
  std::array<double, kGlobalFeatures> values;
  double half_width;  // of the interval
};

// An infinite bound is replaced by the sample's end, moved out by range / (n - 1).
GlobalFeatures global_features(const Sample& sample, double size, Interval bounds);

// Thread-safe.
class GlobalModel {
 public:
  // The least and greatest value of each feature that training saw, among samples of some sizes.
  using Limits = std::array<std::array<double, kGlobalFeatures>, 2>;

  // The first layer takes all five features, and h = half width x output; or only log n, and
  // h = sd x output. `limits` ascend in size. Throws std::invalid_argument if anything does not
  // fit.
  GlobalModel(std::vector<Layer> layers, std::vector<Limits> limits);

  // For a 1-D sample that is not constant, of effective size above 1. An open bound is infinite.
  double bandwidth(const Sample& sample, double size, Interval bounds) const;
  double largest_trained_size() const;

 private:
  double output(const std::array<double, kGlobalFeatures>& features) const;
  double bandwidth_of_bulk(const Sample& bulk, double size, Interval bounds,
                           const GlobalFeatures& features) const;
  const Limits& limits_at(double log_size) const;
  double predict(const GlobalFeatures& features) const;

  std::vector<Layer> layers_;
  std::vector<Limits> limits_;
};

}  // namespace parzen
