// The training loss: the log score of a truncated Gaussian estimate, with its gradient.
#pragma once

#include "parzen/support/interval.hpp"
#include "parzen/support/table.hpp"

namespace parzen {

struct ScoredEstimate {
  const double *values, *masses, *bandwidths;
  size_t size;
  Interval bounds;
  const double *draws, *draw_shares;  // the shares sum to 1
  size_t draw_count;
};

// Returns -sum_j share_j log2 f(draw_j), and writes its derivative by each log bandwidth.
double log_score(const ScoredEstimate& estimate, double* slopes);

}  // namespace parzen
