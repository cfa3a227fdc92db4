#include "parzen/bandwidth/observations.hpp"

#include <cmath>

#include "parzen/bandwidth/moments.hpp"
#include "parzen/bandwidth/quartiles.hpp"

namespace parzen {

double scott_factor(double size, size_t dim) { return std::pow(size, -1 / double(dim + 4)); }

double standard_deviation(const Observations& data, size_t axis) {
  return moments(data.sample).deviation[axis] * std::sqrt(data.size / (data.size - 1));
}

double robust_scale(const Observations& data, size_t axis, double divisor) {
  const double deviation = standard_deviation(data, axis);
  const double spread = interquartile_range(data.sample, axis, data.size) / divisor;
  return spread > 0 && spread < deviation ? spread : deviation;
}

double rule_of_thumb(const Observations& data) {
  return 0.9 * robust_scale(data, 0, 1.34) * std::pow(data.size, -0.2);
}

}  // namespace parzen
