// A 1-D sample as its distinct values, in order.
#pragma once

#include <algorithm>
#include <cmath>

#include "parzen/bandwidth/ties.hpp"
#include "parzen/support/numbers.hpp"

namespace parzen {

// Ordered pairs of tied observations, per observation. Least squares collapses above 0.55.
constexpr double kHarmlessTies = 0.25;

// The observations that share a value.
struct Tie {
  double value, count, weight, square;  // the last two sum their weights, and the weights' squares
  double kept = 1;

  void add(const Tie& other, double share = 1) {
    count += share * other.count, weight += share * other.weight, square += share * other.square;
  }
  void cut_to(double level) {
    const double share = level / count;
    count = level, weight *= share, square *= share, kept *= share;
  }
};
using Ties = std::vector<Tie>;

// These take what `untie` does. To the first, values that differ only by floating-point error are
// equal.
Ties tally(const Sample& sample, const double* counts, const double* squares);
Ties equal_values(const Sample& sample, const double* counts, const double* squares);
Untied listed(const Ties& ties);

double total(const Ties& ties, double Tie::* field);
double ties_per_observation(const Ties& ties);
// Whether few ties stand out. Cuts must leave this true: ratios of rounded numbers are tall and
// short by turns, smooth only all together, and cutting some would leave holes.
bool is_even(const Ties& ties, double dispersion = 1);

// Gaps on a lattice are in exact ratios, which the data's units must not tip over a threshold.
inline bool is_wider(double gap, double than) { return gap > than * (1 + 1e-5); }

inline bool are_alike(double gap, double other, double tolerance) {
  return is_wider(tolerance * std::max(gap, other), std::abs(gap - other));
}

inline double nearest_gap(const Ties& ties, size_t j) {
  const double left = j ? ties[j].value - ties[j - 1].value : kLargest;
  const double right = j + 1 < ties.size() ? ties[j + 1].value - ties[j].value : kLargest;
  return std::min(std::min(left, right), kLargest);
}

// Whether the gaps on both sides of an inner value are alike.
inline bool is_midway(const Ties& ties, size_t j, double tolerance) {
  return are_alike(ties[j].value - ties[j - 1].value, ties[j + 1].value - ties[j].value, tolerance);
}

// The mean count of the values on both sides, or at an end, the next one's.
inline double level_beside(const Ties& ties, size_t j) {
  return (ties[j ? j - 1 : 1].count + ties[j + 1 < ties.size() ? j + 1 : j - 1].count) / 2;
}

inline double excess(const Ties& ties, size_t j) { return ties[j].count - level_beside(ties, j); }

// The excess in standard errors, if the counts are Poisson.
inline double prominence(const Ties& ties, size_t j) {
  return excess(ties, j) / std::sqrt(ties[j].count / 2 + level_beside(ties, j));
}

// Whether the prominence is over this, without its root.
inline bool stands_out(const Ties& ties, size_t j, double errors) {
  return excess(ties, j) * std::abs(excess(ties, j)) >
         errors * errors * (ties[j].count / 2 + level_beside(ties, j));
}

// `dispersion` is the counts' variance over their mean.
inline bool is_tall(const Ties& ties, size_t j, double dispersion = 1) {
  return (excess(ties, j) > ties[j].count / 4) & stands_out(ties, j, 3 * std::sqrt(dispersion));
}

}  // namespace parzen
