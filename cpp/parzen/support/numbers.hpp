// Constants, and ways to add without losing digits.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace parzen {

constexpr long double kLongPi = 3.141592653589793238462643383279502884L;
constexpr double kPi = static_cast<double>(kLongPi);
constexpr double kLn2 = 0.6931471805599453094;
constexpr double kLog2E = 1.4426950408889634074;
constexpr double kSqrt2Pi = 2.5066282746310005024;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kLargest = std::numeric_limits<double>::max();
constexpr double kSmallestNormal = std::numeric_limits<double>::min();

// log(exp(a) + exp(b))
inline double log_add(double a, double b) {
  const double low = std::min(a, b), high = std::max(a, b);
  return low == -kInfinity ? high : high + std::log1p(std::exp(low - high));
}

// Kahan's sum. Tied data rounds the same way on every addition, so a plain sum of n equal terms is
// off by about n / 6 ulp.
template <class T>
struct CompensatedSum {
  T total = T(0.0), excess = T(0.0);

  void add(T term) {
    const T corrected = term - excess, next = total + corrected;
    excess = (next - total) - corrected;
    total = next;
  }
  void scale(T factor) {
    total = total * factor;
    excess = excess * factor;
  }
};

}  // namespace parzen
