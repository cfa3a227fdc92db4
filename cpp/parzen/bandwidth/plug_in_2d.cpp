// Botev, Grotowski and Kroese (2010) in two dimensions.
#include "parzen/bandwidth/plane_sums.hpp"
#include "parzen/bandwidth/plug_in.hpp"
#include "parzen/bandwidth/quartiles.hpp"

namespace parzen {
namespace {

// The roughness of the second derivatives yy, xy and xx. Those of order 5 use the bandwidth h, and
// each lower order the pilot that the one above makes best.
std::array<double, 6> second_derivatives(PlaneSums& sums, double n, const double* steps, double h) {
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
      here[x] = sums.roughness({x, order - x}, {variance(0), variance(1)});
    }
  }
  return here;
}

}  // namespace

std::optional<std::vector<double>> improved_sheather_jones_2d(const Observations& data) {
  const Sample& sample = data.sample;
  const double n = data.size;
  double scales[2], steps[2], peak = 1;
  Interval window[2];
  for (size_t j = 0; j < 2; ++j) {
    const double origin = typical_value(sample, j);
    const auto q = sample_quantiles(sample, j, n, {0.25, 0.75}, origin);
    const double quartiles = (q[1] - q[0]) / 1.349;
    scales[j] = quartiles > 0 ? quartiles : robust_scale(data, j, 1.349);
    steps[j] = data.steps[j] / scales[j];
    window[j] = {std::max(sample.low[j], origin + q[0] - 16 * scales[j]),
                 std::min(sample.high[j], origin + q[1] + 16 * scales[j])};
    peak *= std::sqrt(sharpest_scale(probes_for_peaks(sample, j)) / scales[j]);
  }
  PlaneSums sums(sample, scales, window);
  const Curve map = [&](double h) {
    const auto r = second_derivatives(sums, n, steps, h);
    return std::pow(2 * kPi * n * (r[0] + r[2] + 2 * r[1]), -1.0 / 6);
  };
  const double usual = 0.71 * sums.least_cheap_width();  // a width is sqrt(2) h
  const double rate = std::pow(n, -1.0 / 6);
  const bool is_sharp = n >= 128 && peak > 0 && peak * rate < usual / 10;
  // A peak over a third as wide as a normal sample's has its root near the rate, and each octave
  // below that would cost tori.
  const double detail = (peak > 0.06 ? 0.5 : peak) * rate;
  const auto start = under_a_root(map, is_sharp ? std::min(detail, usual) : usual, 1e-15);
  const std::optional<double> h = start ? fixed_point(map, *start, {1e-15, 4}) : start;
  if (!h) return std::nullopt;
  const auto r = second_derivatives(sums, n, steps, *h);
  const double both = 4 * kPi * n * (r[1] + std::sqrt(r[0] * r[2])),
               ratio = std::pow(r[0] / r[2], 0.75);
  return std::vector{std::max(std::pow(ratio / both, 1.0 / 6), steps[0] / 2) * scales[0],
                     std::max(std::pow(1 / ratio / both, 1.0 / 6), steps[1] / 2) * scales[1]};
}

}  // namespace parzen
