// Sheather and Jones (1991) with the constants of R's bw.SJ, and Botev, Grotowski and Kroese
// (2010).
#include "parzen/bandwidth/plug_in.hpp"

#include "parzen/bandwidth/condensed.hpp"
#include "parzen/bandwidth/pair_sums.hpp"
#include "parzen/bandwidth/search.hpp"

namespace parzen {
namespace {

// The pairs' errors average out, so a large sample is within 1e-6 on a coarser lattice.
double least_cells(const Observations& data) {
  return std::min(data.size, double(data.sample.size())) < 4096 ? 4 : 3.15;
}

std::optional<double> sheather_jones_at(const Observations& data, double scale, bool direct_plug_in,
                                        bool is_condensed) {
  const double n = data.size, step = data.steps[0] / scale;
  const double a = 1.24 * std::pow(n, -1.0 / 7), b = 1.23 * std::pow(n, -1.0 / 9);
  // The pilot is several times as wide as the detail. Looking for that pays only for many rows.
  const double finest =
      is_condensed || direct_plug_in || data.sample.size() < 1 << 15
          ? a / 10
          : 8 * PairSums::finest_detail(data.sample, scale, a / 80, least_cells(data));
  PairSums sums(data.sample, scale, finest, least_cells(data));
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

// Gives up where the search would have to start below `least_start`.
std::optional<double> diffusion_root(const Observations& data, double least_start) {
  const double n = data.size, scale = robust_scale(data, 0, 1.349), step = data.steps[0] / scale;
  const double usual = std::pow(n, -0.2);
  const double finest = 1.4 * usual / 4;
  PairSums sums(data.sample, scale,
                least_start > 0
                    ? finest
                    : PairSums::finest_detail(data.sample, scale, finest, least_cells(data)),
                least_cells(data));
  // From the 7th derivative's roughness, each stage finds the best pilot for the one below.
  const auto next_width = [&](double h, double slack) {
    double time = h * h, roughness = 0;
    for (size_t s = 7; s >= 2; --s) {
      roughness =
          sums.roughness(2 * s, std::max(std::sqrt(2 * time), least_pilot(2 * s, step)), slack);
      const double next = double(s - 1), constant = (1 + std::exp2(-next - 0.5)) / 3;
      time = std::pow(2 * constant * peak_derivative(s - 1) / (n * roughness), 2 / (3 + 2 * next));
    }
    return std::pow(2 * std::sqrt(kPi) * n * roughness, -0.2);
  };
  // Far from a root, the way to it is plain on a coarser lattice.
  const Curve map = [&](double h) {
    const double rough = next_width(h, 2);
    return rough > 1.05 * h || rough < h / 1.05 ? rough : next_width(h, 1);
  };
  // Far below the gaps between points the map is about 1.9 h, so there is a start under a root.
  // One near the sample's whole range says only that the sample is too small.
  const auto under = under_a_root(map, usual / 8, std::max(least_start / scale, 1e-15));
  if (!under) return std::nullopt;
  double start = *under;
  if (data.heaped) start = sheather_jones(data, false).value_or(start * scale) / scale;
  const double half_range = Interval{data.sample.low[0], data.sample.high[0]}.half_width() / scale;
  const double least = data.heaped ? start * Observations::kLeastHeapedShare : 1e-15;
  const std::optional<double> h = fixed_point(map, start, {least, std::min(half_range, 1e15)});
  if (!h) return std::nullopt;
  return std::max(*h, step / 2) * scale;
}

}  // namespace

std::optional<double> sheather_jones(const Observations& data, bool direct_plug_in) {
  const double scale = robust_scale(data, 0, 1.349);
  const auto solve = [&](const Observations& rows, double cell) {
    return sheather_jones_at(rows, scale, direct_plug_in, cell > 0);
  };
  const std::optional<double> h = solve_condensed(data, solve);
  return h ? h : solve(data, 0);
}

std::optional<double> improved_sheather_jones(const Observations& data) {
  // The first steps need not be accurate, and two cells are enough to tell the way.
  const std::optional<double> h = solve_condensed(
      data, [](const Observations& rows, double cell) { return diffusion_root(rows, 2 * cell); });
  return h ? h : diffusion_root(data, 0);
}

}  // namespace parzen
