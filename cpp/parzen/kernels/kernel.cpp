#include "parzen/kernels/kernel.hpp"

#include "parzen/kernels/profiles.hpp"

namespace parzen {
namespace {

// log of the volume of the unit ball.
long double log_ball(const Kernel& kernel) {
  const long double d = kernel.dim, inverse = 1 / static_cast<long double>(kernel.norm);
  return d * (std::log(2.0L) + std::lgamma(1 + inverse)) - std::lgamma(1 + d * inverse);
}

// log of the mean of z_1^2 over the unit ball.
long double log_ball_variance(const Kernel& kernel) {
  const long double d = kernel.dim, inverse = 1 / static_cast<long double>(kernel.norm);
  return std::lgamma(1 + 3 * inverse) - std::lgamma(1 + inverse) - std::log(3.0L) +
         std::lgamma(1 + d * inverse) - std::lgamma(1 + (d + 2) * inverse);
}

long double log_moment(const Kernel& kernel, size_t m, int power) {
  return with_profile(kernel.profile, [&](auto k) { return k.log_moment(m, power); });
}

}  // namespace

bool Kernel::compact() const {
  return with_profile(profile, [](auto k) { return k.kCompact; });
}

double Kernel::reach(double level) const {
  return with_profile(profile, [&](auto k) {
    if constexpr (k.kCompact) {
      return 1.0;
    } else {
      return std::sqrt(k.squared_radius(Vec(-std::log2(level))).get(0));
    }
  });
}

long double Kernel::log_volume() const {
  if (is_normal()) return dim * 0.918938533204672741780329736405617640L;  // log sqrt(2 pi)
  return log_ball(*this) + std::log(static_cast<long double>(dim)) + log_moment(*this, dim, 1);
}

double Kernel::log_canonical_bandwidth() const {
  const long double d = dim, mass = log_moment(*this, dim, 1);
  const long double roughness = log_moment(*this, dim, 2) - mass - log_volume();
  const long double variance =
      log_ball_variance(*this) + std::log((d + 2) / d) + log_moment(*this, dim + 2, 1) - mass;
  return static_cast<double>((roughness - 2 * variance) / (d + 4));
}

}  // namespace parzen
