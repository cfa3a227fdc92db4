#pragma once

#include "bindings/arrays.hpp"
#include "parzen/estimate/estimate.hpp"

namespace parzen::bindings {

// An estimate with the sample that it refers to.
struct OwnedEstimate {
  std::shared_ptr<OwnedSample> owner;
  Estimate estimate;

  OwnedEstimate(std::shared_ptr<OwnedSample> sample, Settings settings)
      : owner(std::move(sample)),
        estimate(without_gil(
            [&] { return Estimate(owner->sample, std::move(settings)); },
            owner->sample.dim() <= 16 && settings.domain.empty() && !settings.local_factors)) {}
};

}  // namespace parzen::bindings
