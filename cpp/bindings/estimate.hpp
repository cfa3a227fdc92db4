#pragma once

#include "bindings/arrays.hpp"
#include "parzen/estimate/estimate.hpp"

namespace parzen::bindings {

// An estimate with the sample that it refers to.
struct OwnedEstimate {
  py::object sample;
  Estimate estimate;

  OwnedEstimate(py::object owner, const Sample& of, Settings settings)
      : sample(std::move(owner)),
        estimate(
            without_gil([&] { return Estimate(of, std::move(settings)); },
                        of.dim() <= 16 && settings.domain.empty() && !settings.local_factors)) {}
};

}  // namespace parzen::bindings
