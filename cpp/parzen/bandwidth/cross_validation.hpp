// Cross-validation of a multiple of a reference bandwidth, which is Silverman's.
#pragma once

#include <optional>

#include "parzen/bandwidth/observations.hpp"
#include "parzen/support/matrix.hpp"

namespace parzen {

// Each gives the factor for the reference's root, unless its criterion has no minimum.
std::optional<double> least_squares_factor(const Observations& data, const Matrix& reference,
                                           bool refine);
std::optional<double> likelihood_factor(const Observations& data, const Matrix& reference);

}  // namespace parzen
