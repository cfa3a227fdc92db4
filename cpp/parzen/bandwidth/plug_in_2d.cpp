// Botev, Grotowski and Kroese (2010) in two dimensions, from the binned sample's power spectrum.
#include "parzen/bandwidth/plug_in.hpp"
#include "parzen/bandwidth/quartiles.hpp"
#include "parzen/grid/binning.hpp"
#include "parzen/grid/fft.hpp"
#include "parzen/simd/vec.hpp"

namespace parzen {
namespace {

constexpr size_t kFirstSize = 256, kLastSize = 4096;

// Lengths are in each axis's `scales`.
class PowerSpectrum {
 public:
  PowerSpectrum(const Sample& sample, const Interval* window, const double* scales, size_t size)
      : size_(size) {
    Lattice lattice;
    lattice.dim = 2;
    for (size_t j = 0; j < 2; ++j) {
      // The empty part keeps the pilots from wrapping around.
      length_[j] = (window[j].high - window[j].low) / scales[j] + 8;
      lattice.anchor[j] = window[j].low;
      lattice.step[j] = length_[j] * scales[j] / double(size - 8);
      lattice.before[j] = 2;
      lattice.size[j] = size;
      length_[j] *= double(size) / double(size - 8);
    }
    const Mixture mixture{sample, {Profile::kGaussian, 2, 2}, Matrix(2), Matrix(2), 0, nullptr, 1,
                          0};
    const Spectrum spectrum =
        forward_fft(bin(mixture, window, lattice, 2, {}).data(), {size, size});
    // Opposite frequencies are folded together.
    const size_t half = size / 2;
    power_.assign(half * half, 0.0);
    for (size_t a = 0; a < size; ++a) {
      for (size_t b = 0; a != half && b < half; ++b) {
        power_[std::min(a, size - a) * half + b] +=
            std::norm(spectrum[a * (half + 1) + b] / sample.total_weight) * (b ? 2 : 1);
      }
    }
  }

  double step(size_t axis) const { return length_[axis] / double(size_); }

  // The squared norm of the derivative of these orders, smoothed by these variances in all.
  double roughness(std::array<size_t, 2> orders, std::array<double, 2> variances) const {
    const size_t half = size_ / 2;
    Buffer<double> factors[2];
    for (size_t j = 0; j < 2; ++j) {
      factors[j].resize(half);
      // Linear binning has smoothed each point by a sixth of a step squared already.
      const double variance = std::max(variances[j] - step(j) * step(j) / 3, 0.0);
      for (size_t i = 0; i < half; i += kLanes) {
        const Vec k2 = integer_power((lane_numbers() + double(i)) * (2 * kPi / length_[j]), 2);
        store(&factors[j][i], integer_power(k2, orders[j]) * xsimd::exp(k2 * (-variance / 2)));
      }
    }
    Vec sum(0.0);
    for (size_t a = 0; a < half; ++a) {
      Vec row(0.0);
      for (size_t b = 0; factors[0][a] > 1e-30 && b < half; b += kLanes) {
        row = xsimd::fma(load(&power_[a * half + b]), load(&factors[1][b]), row);
      }
      sum += row * factors[0][a];
    }
    return xsimd::reduce_add(sum) / (length_[0] * length_[1]);
  }

 private:
  size_t size_;
  double length_[2];
  Buffer<double> power_;
};

// The roughness of the second derivatives yy, xy and xx. Those of order 5 use the bandwidth h, and
// each lower order the pilot that the one above makes best.
std::array<double, 6> second_derivatives(const PowerSpectrum& spectrum, double n,
                                         const double* steps, double h) {
  std::array<double, 6> above{}, here{};
  for (size_t order = 5; order >= 2; above = here, --order) {
    for (size_t x = 0; x <= order; ++x) {
      const double constant = (1 + std::exp2(-double(order + 1))) / 3;
      const double time =
          order == 5 ? h * h
                     : std::pow(2 * constant * peak_derivative(x) * peak_derivative(order - x) /
                                    (n * (above[x] + above[x + 1])),
                                1 / double(order + 2));
      const auto variance = [&](size_t j) {
        return std::max(2 * time, std::pow(least_pilot(2 * order, steps[j]), 2));
      };
      here[x] = spectrum.roughness({x, order - x}, {variance(0), variance(1)});
    }
  }
  return here;
}

}  // namespace

std::optional<std::vector<double>> improved_sheather_jones_2d(const Observations& data) {
  const Sample& sample = data.sample;
  const double n = data.size;
  double scales[2], steps[2];
  Interval window[2];
  for (size_t j = 0; j < 2; ++j) {
    // Points far outside the bulk add nothing to the roughness, and would coarsen the lattice.
    const double origin = typical_value(sample, j);
    const auto q = sample_quantiles(sample, j, n, {0.25, 0.75}, origin);
    const double quartiles = (q[1] - q[0]) / 1.349;
    scales[j] = quartiles > 0 ? quartiles : robust_scale(data, j, 1.349);
    steps[j] = data.steps[j] / scales[j];
    window[j] = {std::max(sample.low[j], origin + q[0] - 16 * scales[j]),
                 std::min(sample.high[j], origin + q[1] + 16 * scales[j])};
  }
  for (size_t size = kFirstSize; size <= kLastSize; size *= 2) {
    const PowerSpectrum spectrum(sample, window, scales, size);
    const double coarsest = std::max(spectrum.step(0), spectrum.step(1));
    const Curve map = [&](double h) {
      const auto r = second_derivatives(spectrum, n, steps, h);
      return std::pow(2 * kPi * n * (r[0] + r[2] + 2 * r[1]), -1.0 / 6);
    };
    if (!(map(coarsest) > coarsest)) continue;  // the root is finer than the lattice
    const std::optional<double> h = fixed_point(map, coarsest, {coarsest, 4});
    if (!h) break;
    const auto r = second_derivatives(spectrum, n, steps, *h);
    const double both = 4 * kPi * n * (r[1] + std::sqrt(r[0] * r[2])),
                 ratio = std::pow(r[0] / r[2], 0.75);
    return std::vector{std::max(std::pow(ratio / both, 1.0 / 6), steps[0] / 2) * scales[0],
                       std::max(std::pow(1 / ratio / both, 1.0 / 6), steps[1] / 2) * scales[1]};
  }
  return std::nullopt;
}

}  // namespace parzen
