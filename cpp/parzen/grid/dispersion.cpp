#include "parzen/grid/dispersion.hpp"

#include "parzen/data/probes.hpp"
#include "parzen/grid/grid.hpp"
#include "parzen/kernels/norms.hpp"

namespace parzen {
namespace {

std::vector<double> gaps_of(const Mixture& mixture) {
  constexpr size_t kProbes = 16, kOthers = 128;
  const size_t d = mixture.dim(), n = mixture.sample.size();
  double z[kMaxGridDim][kOthers + kProbes] = {};
  for (size_t i = 0; i < kOthers + kProbes; ++i) {
    for (size_t k = 0; k < d; ++k) {
      const double x = mixture.sample.points(probe_row(i, n), k) - mixture.sample.points(0, k);
      for (size_t j = 0; j < d; ++j) z[j][i] += mixture.whitening(j, k) * x;
    }
  }
  std::vector<double> gaps;
  for (size_t probe = kOthers; probe < kOthers + kProbes; ++probe) {
    Vec least(kLargest);
    for (size_t i = 0; i < kOthers; i += kLanes) {
      const Vec r2 = squared_norm(2, d, [&](size_t j) { return load(z[j] + i) - z[j][probe]; });
      least = xsimd::select(r2 < least, r2, least);
    }
    gaps.push_back(std::sqrt(xsimd::reduce_min(least)) * std::pow(kOthers, 1 / double(d)));
  }
  return gaps;
}

}  // namespace

Dispersion::Dispersion(const Mixture& mixture) {
  const Sample& sample = mixture.sample;
  for (size_t j = 0; j < mixture.dim(); ++j) {
    double range = sample.high[j] - sample.low[j];
    // Beyond 1-D the kernel's reach costs enough to be worth a look at the quartiles.
    if (mixture.dim() > 1) {
      const Probes probes(sample.points, j, Rows{sample.size()}, 64);
      range = std::clamp(2.5 * (probes.values[47] - probes.values[16]), range / 4, range);
    }
    peak /= 1 + std::min(range / mixture.scale(j), 1e3) / 2.5;
  }
  if (mixture.dim() > 1 && sample.size() >= 2000 && !mixture.sharpness) gaps = gaps_of(mixture);
}

}  // namespace parzen
