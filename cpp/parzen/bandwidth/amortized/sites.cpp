#include "parzen/bandwidth/amortized/sites.hpp"

#include <numeric>

#include "parzen/support/radix_sort.hpp"

namespace parzen {

Sites::Sites(const Sample& sample, const double* counts, double total)
    : of_row(sample.size()), total_mass(total) {
  const size_t n = sample.size();
  Buffer<std::pair<double, RowIndex>> sorted(n);
  for (size_t i = 0; i < n; ++i) sorted[i] = {sample.points(i, 0), RowIndex(i)};
  radix_sort(sorted, [](const auto& item) { return sort_key(item.first); });

  // Values that differ only by floating-point error are equal: 0.1 + 0.2 is 0.3.
  const double spread = sorted[n - 1 - n / 4].first / 2 - sorted[n / 4].first / 2;
  const auto is_new = [&](double x) {
    return x - values.back() > std::min(1e-10 * spread, 8 * kEpsilon * std::abs(x));
  };
  for (auto* column : {&values, &masses, &copies}) column->reserve(n);
  for (const auto& [x, row] : sorted) {
    if (values.empty() || is_new(x)) {
      values.push_back(x);
      masses.push_back(0);
      copies.push_back(0);
    }
    masses.back() += sample.weight(row);
    copies.back() += counts ? counts[row] : 1;
    of_row[row] = RowIndex(size() - 1);
  }
  for (double& mass : masses) mass *= total / sample.total_weight;

  const double negligible = 1e-3 * total / std::accumulate(copies.begin(), copies.end(), 0.0);
  size_t first = 0, last = size() - 1;
  for (double passed = 0; (passed += masses[first]) < negligible;) ++first;
  for (double passed = 0; (passed += masses[last]) < negligible;) --last;
  range = first < last ? distance(first, last) : nearest_gap(first);
}

double Sites::nearest_gap(size_t site) const {
  return std::min(site ? distance(site - 1, site) : kLargest,
                  site + 1 < size() ? distance(site, site + 1) : kLargest);
}

}  // namespace parzen
