#include "parzen/bandwidth/pair_sums.hpp"

#include "parzen/bandwidth/crowds.hpp"
#include "parzen/bandwidth/hermite.hpp"
#include "parzen/bandwidth/quartiles.hpp"

namespace parzen {
namespace {

// Two splines damp the frequency k by (sin(k / 2) / (k / 2))^16. This series in y^2, for
// y = sin(k / 2), undoes that: (asin(y) / y)^16.
constexpr auto kSharpening = [] {
  std::array<double, 24> series{1};
  for (size_t j = 1; j < series.size(); ++j)
    series[j] = series[j - 1] * double((2 * j - 1) * (2 * j - 1)) / double(2 * j * (2 * j + 1));
  for (size_t power = 1; power < 2 * SplineLine::kOrder; power *= 2) {
    for (size_t j = series.size(); j-- > 0;) {
      double sum = 0;
      for (size_t i = 0; i <= j; ++i) sum += series[i] * series[j - i];
      series[j] = sum;
    }
  }
  return series;
}();

// On the lattice, y^2 is minus a quarter of the second difference.
SplineLine::Lags sharpened(const SplineLine::Lags& lags, size_t groups) {
  const size_t size = groups * SplineLine::kOrder;
  double sums[2][SplineLine::kLags + 2] = {};  // from lag -1
  for (size_t j = kSharpening.size(); j-- > 0;) {
    const double* from = sums[(j + 1) % 2];
    double* to = sums[j % 2];
    for (size_t i = 0; i < size; ++i)
      to[i + 1] = kSharpening[j] * lags[i] + (0.5 * from[i + 1] - 0.25 * (from[i] + from[i + 2]));
    to[0] = to[2];
  }
  SplineLine::Lags weights;
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = 2 * sums[0][i + 1];
  weights[0] = sums[0][1];
  return weights;
}

}  // namespace

PairSums::PairSums(const Sample& sample, double unit, double finest, double least_cells)
    : sample_(sample), unit_(unit), least_cells_(least_cells), finest_(finest) {
  levels_.reserve(8);
  levels_.emplace_back().line = scan();
}

double PairSums::finest_detail(const Sample& sample, double unit, double usual, double least_cells,
                               double end_margin) {
  const size_t n = sample.size();
  if (n < 2048) return usual;
  const Probes probes = probes_for_peaks(sample, 0);
  const double peak = sharpest_scale(probes);
  // Against an end of the data, as in a lognormal, detail goes on growing with the sample.
  const double from_end =
      std::min(probes.values[probes.values.size() / 16] - sample.low[0],
               sample.high[0] - probes.values.rbegin()[std::ptrdiff_t(probes.values.size() / 16)]);
  const double growth =
      from_end < 2 * peak ? end_margin * std::max(std::pow(double(n) / 2e4, 0.17), 1.0) : 1;
  const double detail = peak * std::pow(double(n), -0.2) / growth / unit;
  if (!(detail > 0 && detail < usual / 3)) return usual;
  // By whole halvings, so that the guess cannot change the lattices. Too coarse a guess costs a
  // pass over the rows, so the cells may cost no more than that.
  int halvings = std::min(-std::ilogb(2 * detail / usual), 11);
  while (halvings > 0 && Crowds::cells_per_point(
                             probes, n, std::ldexp(usual * unit / least_cells, -halvings)) > 1.4)
    --halvings;
  return std::ldexp(usual, -halvings);
}

// A step that is subnormal or has overflowed gives no sums, so any lattice will do.
SplineLine PairSums::scan() const {
  return {sample_, std::isnormal(finest_step()) ? finest_step() : kSmallestNormal};
}

// Room for narrower widths spares passes over the rows, until the cells cost more than those.
void PairSums::reach_down_to(double width) {
  const double n = double(sample_.size()), affordable = 12000 + std::min(n, 2e5 + n / 8);
  const double cells = double(line(0).size()),
               growth = std::max(cells / double(line(1).size()), 1.2);
  const int spare = int(std::clamp(std::log(affordable / cells) / std::log(growth), 0.0, 3.0));
  const int halvings = std::max(std::ilogb(finest_ / width) + 1, spare);
  finest_ = std::ldexp(finest_, -halvings);
  levels_.resize(levels_.size() + size_t(halvings));
  std::rotate(levels_.begin(), levels_.end() - halvings, levels_.end());
  levels_[0].line = scan();
}

const SplineLine& PairSums::line(size_t index) {
  if (index >= levels_.size()) levels_.resize(index + 1);
  if (!levels_[index].line) levels_[index].line = line(index - 1).coarsened();
  return *levels_[index].line;
}

double PairSums::operator()(size_t order, double width, double slack) {
  if (!(width > 1e-100 && width < 1e100)) return kNaN;
  if (width * slack < finest_) reach_down_to(width);
  if (!std::isnormal(finest_step())) return kNaN;
  const auto index = size_t(std::ilogb(width * slack / finest_));
  const SplineLine& lattice = line(index);
  const double per_cell = std::ldexp(finest_ / least_cells_, int(index)) / width;
  // Lags up to about 9 of the widest widths that can come to this level with this slack.
  const size_t groups = size_t(2.5 * least_cells_ / slack) + 1;
  Level& level = levels_[index];
  if (level.groups < groups) {
    lattice.autocorrelate(std::exchange(level.groups, groups), groups, level.lags);
    level.weights = sharpened(level.lags, groups);
  }

  const GaussianDerivative derivative(order);
  Vec sum(0.0);
  for (size_t i = 0; i < level.groups * SplineLine::kOrder; i += kLanes)
    sum = xsimd::fma(derivative.at(i, per_cell), load(level.weights.data() + i), sum);
  return xsimd::reduce_add(sum) / sample_.total_weight / sample_.total_weight;
}

double PairSums::roughness(size_t order, double width, double slack) {
  return (*this)(order, width, slack) * GaussianDerivative(order).to_roughness(width);
}

}  // namespace parzen
