#include "parzen/bandwidth/pair_sums.hpp"

#include "parzen/data/probes.hpp"
#include "parzen/simd/exp.hpp"

namespace parzen {
namespace {

constexpr double kLeastCells = 4;  // in a width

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
PairSums::Weights weights_of(const SplineLine& line) {
  PairSums::Weights weights{};
  const SplineLine::Lags lags = line.autocorrelation();
  std::copy(lags.begin(), lags.end(), weights.begin());
  double sums[2][weights.size() + 2] = {};  // from lag -1
  for (size_t j = kSharpening.size(); j-- > 0;) {
    const double* from = sums[(j + 1) % 2];
    double* to = sums[j % 2];
    for (size_t i = 0; i < weights.size(); ++i)
      to[i + 1] =
          kSharpening[j] * weights[i] + (0.5 * from[i + 1] - 0.25 * (from[i] + from[i + 2]));
    to[0] = to[2];
  }
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = 2 * sums[0][i + 1];
  weights[0] = sums[0][1] + line.strays();
  return weights;
}

// He_order as a polynomial in u^2.
std::array<double, 8> hermite_series(size_t order) {
  std::array<double, 8> series{};
  series[order / 2] = 1;
  for (size_t k = order / 2; k > 0; --k) {
    series[k - 1] = -series[k] * double(2 * k * (2 * k - 1)) / double(order - 2 * k + 2);
  }
  return series;
}

}  // namespace

PairSums::PairSums(const Sample& sample, double unit, double finest)
    : sample_(sample), unit_(unit), finest_(finest) {
  levels_.reserve(8);
  levels_.push_back({scan(), {}});
}

double PairSums::finest_detail(const Sample& sample, double unit, double usual) {
  const size_t n = sample.size();
  if (n < 2048) return usual;
  // For a peak's own scale, selectors choose from 1.5 to 10 times this.
  const Probes probes(sample.points, 0, Rows{n}, n < 1 << 16 ? 128 : 512);
  const double detail = 1.5 * probes.shortest(0.06) * std::pow(double(n), -0.2) / unit;
  return detail > 0 && detail < usual / 3 ? std::max(detail, usual / 2048) : usual;
}

SplineLine PairSums::scan() const { return {sample_, finest_ * unit_ / kLeastCells}; }

// Room for narrower widths spares passes over the rows, until the cells cost more than those.
void PairSums::reach_down_to(double width) {
  const double spare = double(sample_.size() + 4000) / double(levels_[0].line->size());
  const int halvings = std::max(std::ilogb(finest_ / width) + 1, std::ilogb(std::min(spare, 8.0)));
  finest_ = std::ldexp(finest_, -halvings);
  levels_.insert(levels_.begin(), size_t(halvings), Level());
  levels_[0].line = scan();
}

const SplineLine& PairSums::line(size_t index) {
  if (!levels_[index].line) levels_[index].line = line(index - 1).coarsened();
  return *levels_[index].line;
}

double PairSums::operator()(size_t order, double width) {
  if (!(width > 1e-100 && width < 1e100)) return kNaN;
  if (width < finest_) reach_down_to(width);
  const auto index = size_t(std::ilogb(width / finest_));
  if (index >= levels_.size()) levels_.resize(index + 1);
  Level& level = levels_[index];
  if (!level.weights) level.weights = weights_of(line(index));

  const std::array<double, 8> series = hermite_series(order);
  const double per_cell = std::ldexp(finest_ / kLeastCells, int(index)) / width;
  Vec sum(0.0);
  for (size_t i = 0; i < level.weights->size(); i += 4 * kLanes) {
    Vec u2[4], gaussian[4], hermite[4];
    for (size_t v = 0; v < 4; ++v) {
      u2[v] = integer_power((lane_numbers() + double(i + v * kLanes)) * per_cell, 2);
      gaussian[v] = u2[v] * (-kLog2E / 2);
      hermite[v] = Vec(1.0);
    }
    exp2_each<0>(gaussian);
    for (size_t k = order / 2; k-- > 0;) {
      for (size_t v = 0; v < 4; ++v) hermite[v] = xsimd::fma(hermite[v], u2[v], Vec(series[k]));
    }
    for (size_t v = 0; v < 4; ++v)
      hermite[v] *= gaussian[v] * load(level.weights->data() + i + v * kLanes);
    sum += (hermite[0] + hermite[1]) + (hermite[2] + hermite[3]);
  }
  return xsimd::reduce_add(sum) / sample_.total_weight / sample_.total_weight;
}

double PairSums::roughness(size_t order, double width) {
  const double sum = (*this)(order, width) * (order % 4 ? -1 : 1);
  return sum / (kSqrt2Pi * std::pow(width, double(order + 1)));
}

}  // namespace parzen
