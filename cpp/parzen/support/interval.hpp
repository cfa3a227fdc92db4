#pragma once

namespace parzen {

struct Interval {
  double low, high;

  // Halving first cannot overflow.
  double centre() const { return low / 2 + high / 2; }
  double half_width() const { return high / 2 - low / 2; }
};

}  // namespace parzen
