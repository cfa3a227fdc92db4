// Many 1-D estimates, shared out among the threads. Each is built when it is used and then dropped,
// so a batch holds only its rows and bandwidths.
#pragma once

#include <functional>

#include "parzen/bandwidth/line_selector.hpp"
#include "parzen/estimate/estimate.hpp"

namespace parzen {

// Group g has rows starts[g] .. starts[g + 1]. Those without rows are skipped.
struct Groups {
  size_t count;
  const std::int64_t* starts;
  const double *values, *weights, *counts;  // the last two may be null
  Axis axis;

  Sample sample(size_t group) const;
  // The bounds that selectors see: an unrolled sample has none.
  Interval seen_bounds() const {
    return axis.boundary == Boundary::kPeriodic ? Interval{-kInfinity, kInfinity}
                                                : Interval{axis.low, axis.high};
  }
  // Calls body(group). `nanoseconds` is the cost of a group besides that of its rows.
  void for_each(double nanoseconds, const std::function<void(size_t)>& body) const;
};

// Calls choose(group, sample, counts, effective size) on each sample that has spread, as selectors
// see it. A size of NaN skips its group.
void select_each(const Groups& groups, const double* sizes,
                 const std::function<void(size_t, const Sample&, const double*, double)>& choose);

struct Batch {
  Groups groups;
  Profile profile;
  double rtol;
  const double *bandwidths, *local_factors;

  // Calls use(group, estimate). A group whose estimate is refused is skipped.
  void for_each(size_t queries, const std::function<void(size_t, const Estimate&)>& use) const;
};

enum class BatchQuery { kDensity, kLogDensity, kBelow, kAbove, kQuantile };

// Group g's queries are the row g of `queries`, which may repeat one row by a stride of 0.
void evaluate(const Batch& batch, BatchQuery query, const Table& queries, double* out);
// Each row's log density in its own group.
void evaluate_at_rows(const Batch& batch, double* out);
void evaluate_grids(const Batch& batch, const double* nodes, const double* slopes, size_t size,
                    double tolerance, double* out);

}  // namespace parzen
