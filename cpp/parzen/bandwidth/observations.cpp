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

double rough_scale(const Observations& data) {
  constexpr size_t kProbes = 1024;
  const size_t n = data.sample.size();
  if (n < 32 * kProbes || data.sample.weights) return robust_scale(data, 0, 1.349);
  double probes[kProbes];
  for (size_t k = 0; k < kProbes; ++k) probes[k] = data.sample.points(probe_row(k, n), 0);
  const double spread =
      interquartile_range(Sample(Table::packed(probes, kProbes), nullptr), 0, kProbes);
  return spread > 0 && std::isfinite(spread) ? spread / 1.349 : robust_scale(data, 0, 1.349);
}

double rule_of_thumb(const Observations& data) {
  return 0.9 * robust_scale(data, 0, 1.34) * std::pow(data.size, -0.2);
}

}  // namespace parzen
