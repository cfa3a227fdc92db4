// Exact weighted quantiles of a sample, in linear time.
#pragma once

#include <vector>

#include "parzen/data/probes.hpp"
#include "parzen/data/sample.hpp"

namespace parzen {

// The quantile at share p of a sample of effective size n is the mean of its inverse distribution
// function over a window of mass 1 / n that starts at p (1 - 1 / n). For equal weights this is
// linear interpolation between order statistics, and counts act as repeated rows.
//
// Each is given as an offset from `origin`, so that differences keep their digits.
std::vector<double> sample_quantiles(const Sample& sample, size_t axis, double effective_size,
                                     const std::vector<double>& shares, double origin);

// The median of a few rows: an origin that no outlier moves.
double typical_value(const Sample& sample, size_t axis);

// Enough rows for sharpest_scale: about a seventh of the standard deviation of a normal sample, and
// the standard deviation of a tight cluster that holds a fifth of the rows.
Probes probes_for_peaks(const Sample& sample, size_t axis);
double sharpest_scale(const Probes& probes);

double interquartile_range(const Sample& sample, size_t axis, double effective_size);

}  // namespace parzen
