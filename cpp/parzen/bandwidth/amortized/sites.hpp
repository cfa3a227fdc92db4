// A 1-D sample as its distinct values, so that tied rows and counts are one and the same thing.
#pragma once

#include <vector>

#include "parzen/data/sample.hpp"
#include "parzen/support/numbers.hpp"

namespace parzen {

struct Sites {
  std::vector<double> values;  // ascending
  std::vector<double> masses;  // sum to `total_mass`
  std::vector<double> copies;  // observations at each
  std::vector<RowIndex> of_row;
  double total_mass;
  double range;  // without any ends that weigh next to nothing

  // `counts` may be null. The sample must not be constant.
  Sites(const Sample& sample, const double* counts, double total);

  size_t size() const { return values.size(); }
  // For i <= j; finite even if the difference overflows.
  double distance(size_t i, size_t j) const { return std::min(values[j] - values[i], kLargest); }
  double nearest_gap(size_t site) const;
};

}  // namespace parzen
