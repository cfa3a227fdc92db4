#include "parzen/bandwidth/observations.hpp"

#include <cmath>

#include "parzen/bandwidth/moments.hpp"
#include "parzen/bandwidth/quartiles.hpp"

namespace parzen {

double robust_scale(const Observations& data, size_t axis, double divisor) {
  const double deviation =
      moments(data.sample).deviation[axis] * std::sqrt(data.size / (data.size - 1));
  const double spread = interquartile_range(data.sample, axis, data.size) / divisor;
  return spread > 0 && spread < deviation ? spread : deviation;
}

Interval bracket_quartile_range(const Sample& sample) {
  constexpr size_t kProbes = 4096;
  constexpr double kMargin = 0.035;  // five standard errors of a quartile's share
  std::vector<double> probes(kProbes);
  for (size_t k = 0; k < kProbes; ++k) probes[k] = sample.points(probe_row(k, sample.size()), 0);
  const auto at = sample_quantiles(
      Sample(Table::packed(probes.data(), kProbes), nullptr), 0, kProbes,
      {0.25 - kMargin, 0.25 + kMargin, 0.75 - kMargin, 0.75 + kMargin}, typical_value(sample, 0));
  return {at[2] - at[1], at[3] - at[0]};
}

double rule_of_thumb(const Observations& data) {
  return 0.9 * robust_scale(data, 0, 1.34) * std::pow(data.size, -0.2);
}

}  // namespace parzen
