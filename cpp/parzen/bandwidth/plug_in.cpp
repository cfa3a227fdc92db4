// Sheather and Jones (1991) with the constants of R's bw.SJ, and Botev, Grotowski and Kroese
// (2010).
#include "parzen/bandwidth/plug_in.hpp"

#include "parzen/bandwidth/pair_sums.hpp"
#include "parzen/bandwidth/quartiles.hpp"
#include "parzen/bandwidth/search.hpp"

namespace parzen {

std::optional<double> sheather_jones(const Observations& data, bool direct_plug_in) {
  const double n = data.size, scale = robust_scale(data, 0, 1.349), step = data.steps[0] / scale;
  const double a = 1.24 * std::pow(n, -1.0 / 7), b = 1.23 * std::pow(n, -1.0 / 9);
  PairSums sums(data.sample, scale, a / 5, 8);
  const auto roughness = [&](size_t order, double width) {
    return sums.roughness(order, std::max(width, least_pilot(order, step))) * n / (n - 1);
  };
  const auto optimal = [&](double pilot) {
    return std::pow(2 * std::sqrt(kPi) * n * roughness(4, pilot), -0.2);
  };
  const double third = roughness(6, b);
  std::optional<double> h;
  if (direct_plug_in) {
    h = optimal(std::pow(2.394 / (n * third), 1.0 / 7));
  } else {
    // Half the sample lies within 1.35 of the scale, which keeps every root below the start.
    const double ratio = 1.357 * std::pow(roughness(4, a) / third, 1.0 / 7);
    h = fixed_point([&](double trial) { return optimal(ratio * std::pow(trial, 5.0 / 7)); },
                    3 * std::pow(n, -0.2), {1e-15, 1e15});
  }
  if (!h || !(*h > 0 && *h < kInfinity)) return std::nullopt;
  return std::max(*h, step / 2) * scale;
}

namespace {

// The search starts in proportion to `scale`. It gives up if a scale up to `slack` times larger
// could lead to another root.
std::optional<double> diffusion_root(const Observations& data, double scale, double slack) {
  const double n = data.size, step = data.steps[0] / scale;
  const double usual = std::pow(n, -0.2);
  PairSums sums(data.sample, scale, 1.4 * usual / 8, 60);
  // From the 7th derivative's roughness, each stage finds the best pilot for the one below.
  const Curve map = [&](double h) {
    double time = h * h, roughness = 0;
    for (size_t s = 7; s >= 2; --s) {
      roughness = sums.roughness(2 * s, std::max(std::sqrt(2 * time), least_pilot(2 * s, step)));
      const double next = double(s - 1), constant = (1 + std::exp2(-next - 0.5)) / 3;
      time = std::pow(2 * constant * peak_derivative(s - 1) / (n * roughness), 2 / (3 + 2 * next));
    }
    return std::pow(2 * std::sqrt(kPi) * n * roughness, -0.2);
  };
  // Far below the gaps between points the map is about 1.9 h, so a low enough start is under every
  // root. One near the sample's whole range says only that the sample is too small.
  double start = usual / 8;
  if (slack > 1 && !(map(start) > slack * start)) return std::nullopt;  // the map is increasing
  for (int tries = 0; tries < 20 && !(map(start) > start); ++tries) start /= 4;
  if (data.heaped) start = sheather_jones(data, false).value_or(start * scale) / scale;
  const double half_range = Interval{data.sample.low[0], data.sample.high[0]}.half_width() / scale;
  const double least = data.heaped ? start * Observations::kLeastHeapedShare : 1e-15;
  const std::optional<double> h = fixed_point(map, start, {least, std::min(half_range, 1e15)});
  if (!h) return std::nullopt;
  return std::max(*h, step / 2) * scale;
}

}  // namespace

std::optional<double> improved_sheather_jones(const Observations& data) {
  if (data.sample.size() >= 1 << 16 && !data.sample.weights) {
    // Exact quartiles would take a third of the time, and rarely change the root.
    const auto [low, high] = bracket_quartile_range(data.sample);
    const bool is_tight = low < high && high < 2 * low;
    if (const auto h = is_tight ? diffusion_root(data, low / 1.349, high / low) : std::nullopt)
      return h;
    const double exact = interquartile_range(data.sample, 0, data.size);
    if (exact > 0 && exact < kInfinity) return diffusion_root(data, exact / 1.349, 1);
  }
  return diffusion_root(data, robust_scale(data, 0, 1.349), 1);
}

}  // namespace parzen
