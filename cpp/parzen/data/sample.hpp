// The observations, as every algorithm receives them.
#pragma once

#include <vector>

#include "parzen/support/table.hpp"

namespace parzen {

struct Sample {
  Table points;
  const double* weights = nullptr;  // positive and at most 1; null if all are 1
  double total_weight = 0;
  std::vector<double> low, high;  // the bounding box
  bool finite = true;

  // Scans `data` once. With `copy_to`, also copies it there, and refers to the copy.
  Sample(const Table& data, const double* row_weights, double* copy_to = nullptr);
  // A copy goes axis by axis, unless turning long rows would cost more than it saves.
  static bool is_copied_by_rows(const Table& data);

  size_t size() const { return points.rows; }
  size_t dim() const { return points.dim; }
  double weight(size_t row) const { return weights ? weights[row] : 1; }
};

}  // namespace parzen
