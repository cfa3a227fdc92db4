#include "parzen/bandwidth/condensed.hpp"

#include "parzen/bandwidth/quartiles.hpp"
#include "parzen/data/histogram.hpp"
#include "parzen/simd/vec.hpp"

namespace parzen {
namespace {

constexpr size_t kLeastRows = 1 << 15, kMostCells = Histogram::kMostCells;
constexpr double kLeastCellsPerBandwidth = 12;

// Relative to `bins.low`, and weighted by their share of the sample.
struct StandIns {
  Buffer<double> values, weights;

  StandIns(const Sample& sample, const Bins& bins) {
    const Histogram sums(sample, bins, true);
    const double share = 1 / double(sample.size());
    values.resize(2 * bins.size + sums.outside.size());
    weights.resize(values.size());
    size_t size = 0;
    for (size_t i = 0; i < bins.size; i += kLanes) {
      const Vec count = load_some(&sums.counts[i], bins.size - i, 0);
      const Vec per_point = 1.0 / xsimd::max(count, Vec(1.0));
      const Vec mean = load_some(&sums.firsts[i], bins.size - i, 0) * per_point;
      const Vec variance = load_some(&sums.seconds[i], bins.size - i, 0) * per_point - mean * mean;
      const auto centres = lanes_of((lane_numbers() + double(i) + mean) * bins.width);
      const auto spreads = lanes_of(
          xsimd::sqrt(where((count > Vec(1.0)) & (variance > Vec(0.0)), variance)) * bins.width);
      for_each_set_bit((count > Vec(0.0)).mask(), kLanes, [&](size_t k) {
        weights[size] = weights[size + 1] = sums.counts[i + k] * share / 2;
        values[size++] = centres[k] - spreads[k];
        values[size++] = centres[k] + spreads[k];
      });
    }
    for (const RowIndex row : sums.outside) {
      weights[size] = share;
      values[size++] = sample.points(row, 0) - bins.low;
    }
    values.resize(size);
  }
};

}  // namespace

std::optional<double> solve_condensed(const Observations& data, const PlugIn& selector) {
  const Sample& sample = data.sample;
  if (sample.weights || sample.size() < kLeastRows) return std::nullopt;
  const Probes probes = probes_for_peaks(sample, 0);
  // About 1 / 30 of the bandwidth for normal data. A much sharper peak has its own scale.
  const double spread = probes.shortest(0.25), peak = 5.3 * sharpest_scale(probes);
  double cell = (peak < spread / 4 ? peak : spread) * std::pow(data.size, -0.2) / 16;
  for (int tries = 0; tries < 2; ++tries) {
    const double span = cell * kMostCells;
    const auto [held, share] = probes.fullest(0.9 * span);
    const double low = std::max(held.centre() - span / 2, sample.low[0]);
    if (share < 0.98 || !(std::isnormal(cell) && std::isfinite(sample.high[0] - low))) break;
    const auto size = size_t(std::min((sample.high[0] - low) / cell + 2, double(kMostCells)));
    if (6 * size > sample.size()) break;  // the rows themselves are as quick
    const StandIns stand_ins(sample, {low, cell, size});
    const Sample rows(Table::packed(stand_ins.values.data(), stand_ins.values.size()),
                      stand_ins.weights.data());
    const std::optional<double> h = selector({rows, nullptr, data.size, data.steps}, cell);
    if (h && *h >= kLeastCellsPerBandwidth * cell) return h;
    cell = h ? *h / (1.5 * kLeastCellsPerBandwidth) : cell / 8;
  }
  return std::nullopt;
}

}  // namespace parzen
