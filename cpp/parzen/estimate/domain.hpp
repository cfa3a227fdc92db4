// One axis's bounds, and the copies of it that reflection or wrapping lays side by side.
#pragma once

#include <cmath>
#include <vector>

#include "parzen/support/interval.hpp"
#include "parzen/support/numbers.hpp"

namespace parzen {

enum class Boundary { kReflect, kTruncate, kPeriodic };

// An unbounded axis has both ends infinite.
struct Axis {
  double low = -kInfinity, high = kInfinity;
  Boundary boundary = Boundary::kReflect;

  double length() const { return high - low; }
  bool bounded() const { return std::isfinite(low) || std::isfinite(high); }
  bool folds() const { return bounded() && boundary != Boundary::kTruncate; }
  bool repeats() const { return folds() && std::isfinite(length()); }

  // The place in a periodic axis that x wraps onto.
  double wrap(double x) const {
    const double offset = std::fmod(x - low, length());
    return std::min(high, offset < 0 ? high + offset : low + offset);
  }

  // Copy 0 is the axis itself; copy 1 starts at `high`, and copy -1 ends at `low`.
  bool has_copy(long copy) const {
    if (copy == 0 || repeats()) return true;
    return folds() && std::abs(copy) == 1 && std::isfinite(copy > 0 ? high : low);
  }
  bool mirrors(long copy) const { return boundary == Boundary::kReflect && copy % 2 != 0; }
  // x's image in a copy other than 0.
  double image(double x, long copy) const {
    double past_bound = (copy > 0) == mirrors(copy) ? high - x : x - low;
    if (std::abs(copy) > 1) past_bound += double(std::abs(copy) - 1) * length();
    return copy > 0 ? high + past_bound : low - past_bound;
  }
  Interval image(Interval interval, long copy) const {
    if (copy == 0) return interval;
    const double from = image(interval.low, copy), to = image(interval.high, copy);
    return mirrors(copy) ? Interval{to, from} : Interval{from, to};
  }
};

using Domain = std::vector<Axis>;

}  // namespace parzen
