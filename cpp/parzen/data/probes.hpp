// Where a sample is dense, judged from a few of its rows.
#pragma once

#include <utility>
#include <vector>

#include "parzen/support/interval.hpp"
#include "parzen/support/numbers.hpp"
#include "parzen/support/table.hpp"

namespace parzen {

struct Probes {
  std::vector<double> values;  // ascending

  explicit Probes(std::vector<double> chosen) : values(std::move(chosen)) {
    std::sort(values.begin(), values.end());
  }
  Probes(const Table& table, size_t axis, Rows rows, size_t count) : values(count) {
    for (size_t k = 0; k < count; ++k) values[k] = table(rows[probe_row(k, rows.count)], axis);
    std::sort(values.begin(), values.end());
  }

  // The least length that holds this share of the distinct values, or 0 if they are all equal.
  double shortest(double share) const {
    std::vector<double> distinct = values;
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    const size_t gaps = size_t(share * double(distinct.size())) + 1;
    double least = kInfinity;
    for (size_t i = gaps; i < distinct.size(); ++i)
      least = std::min(least, distinct[i] - distinct[i - gaps]);
    return least < kInfinity ? least : 0;
  }

  // The most values that fit in a positive length: their hull, and their share of all.
  std::pair<Interval, double> fullest(double length) const {
    size_t first = 0, most = 1;
    for (size_t a = 0, b = 0; a < values.size(); ++a) {
      while (b < values.size() && values[b] - values[a] < length) ++b;
      if (b > a + most) first = a, most = b - a;
    }
    return {{values[first], values[first + most - 1]}, double(most) / double(values.size())};
  }
};

}  // namespace parzen
