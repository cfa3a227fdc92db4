#include "parzen/bandwidth/pair_sums.hpp"

#include "parzen/bandwidth/hermite.hpp"
#include "parzen/bandwidth/quartiles.hpp"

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
  weights[0] = sums[0][1];
  return weights;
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
  const double detail = sharpest_scale(sample, 0) * std::pow(double(n), -0.2) / unit;
  // By whole halvings, so that the guess cannot change the lattices.
  const bool is_sharp = detail > 0 && detail < usual / 3;
  return is_sharp ? std::ldexp(usual, std::max(std::ilogb(1.4 * detail / usual), -11)) : usual;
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

  const GaussianDerivative derivative(order);
  const double per_cell = std::ldexp(finest_ / kLeastCells, int(index)) / width;
  Vec sum(0.0);
  for (size_t i = 0; i < level.weights->size(); i += kLanes)
    sum = xsimd::fma(derivative.at(i, per_cell), load(level.weights->data() + i), sum);
  return xsimd::reduce_add(sum) / sample_.total_weight / sample_.total_weight;
}

double PairSums::roughness(size_t order, double width) {
  return (*this)(order, width) * GaussianDerivative(order).to_roughness(width);
}

}  // namespace parzen
