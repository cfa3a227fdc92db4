// What the per-observation network sees. Every feature is a bounded function of ratios of
// distances, so none depends on units, and all take linear time on sorted values.
#pragma once

#include "parzen/bandwidth/amortized/sites.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/interval.hpp"

namespace parzen {

constexpr size_t kLocalFeatures = 64;

struct LocalFeatures {
  // Per site, the distance within which one side holds sqrt(total mass). The network predicts the
  // bandwidth's ratio to it.
  std::vector<double> radii;
  double typical_radius;
  // The sites that the network is run on: all of them, unless there are thousands. Each stands for
  // the sites up to the next one.
  std::vector<size_t> probes;
  std::vector<double> shares;  // of the mass, per probe
  Buffer<float> table;         // (probes, kLocalFeatures)
};

// `thinning` <= 1 is the total mass over the sample's effective size. An open bound is infinite.
LocalFeatures local_features(const Sites& sites, double thinning, Interval bounds);

}  // namespace parzen
