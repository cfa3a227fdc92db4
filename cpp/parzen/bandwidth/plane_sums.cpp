#include "parzen/bandwidth/plane_sums.hpp"

#include "parzen/bandwidth/hermite.hpp"
#include "parzen/grid/binning.hpp"
#include "parzen/grid/fft.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

constexpr double kLeastSteps = 1.7;  // in a width

// Binning has smoothed each of two points already, by order / 12 of a step squared.
double less_binning(double variance, double step) {
  return variance - step * step * Torus::kOrder / 6;
}

// And it has damped the frequency k by a further this times (k step)^4.
constexpr double kFourthCumulant = 2.0 * Torus::kOrder / 2880;

}  // namespace

PlaneSums::PlaneSums(const Sample& sample, const double* scales, const Interval* bulk)
    : sample_(sample), scales_(scales), bulk_(bulk) {
  // The empty part keeps the pilots from wrapping around.
  for (size_t j = 0; j < 2; ++j)
    length_[j] = ((bulk[j].high - bulk[j].low) / scales[j] + 8) * kSize / (kSize - 8);
}

double PlaneSums::least_cheap_width() const { return kLeastSteps * std::max(step(0), step(1)); }

// Opposite frequencies are folded together.
Buffer<double> PlaneSums::power_spectrum() const {
  Lattice lattice;
  lattice.dim = 2;
  for (size_t j = 0; j < 2; ++j) {
    lattice.anchor[j] = bulk_[j].low;
    lattice.step[j] = step(j) * scales_[j];
    lattice.before[j] = 2;
    lattice.size[j] = kSize;
  }
  Spectrum spectrum(bin(sample_, bulk_, lattice, Torus::kOrder, {}).data(), {kSize, kSize});
  if (spectrum.total() < 0.99 * sample_.total_weight) return {};
  constexpr size_t kHalf = kSize / 2;
  Buffer<double> power(kHalf * kHalf, 0.0);
  for (size_t a = 0; a < kSize; ++a) {
    for (size_t b = 0; a != kHalf && b < kHalf; b += kLanes) {
      double* to = &power[std::min(a, kSize - a) * kHalf + b];
      const Vec copies = xsimd::min(lane_numbers() + double(b + 1), Vec(2.0));
      const Waves waves = spectrum.line(a)[b / kLanes] * (1 / sample_.total_weight);
      store(to, load(to) + waves.power() * copies);
    }
  }
  return power;
}

double PlaneSums::from_spectrum(std::array<size_t, 2> orders,
                                std::array<double, 2> variances) const {
  constexpr size_t kHalf = kSize / 2;
  double factors[2][kHalf];
  for (size_t j = 0; j < 2; ++j) {
    const double decay = less_binning(variances[j], step(j)) * (kLog2E / 2);
    for (size_t i = 0; i < kHalf; i += kLanes) {
      const Vec k2 = integer_power((lane_numbers() + double(i)) * (2 * kPi / length_[j]), 2);
      const Vec undamped = 1.0 + integer_power(k2 * (step(j) * step(j)), 2) * kFourthCumulant;
      store(&factors[j][i], integer_power(k2, orders[j]) * exp2(k2 * -decay) * undamped);
    }
  }
  Vec sum(0.0);
  for (size_t a = 0; a < kHalf; ++a) {
    Vec row(0.0);
    for (size_t b = 0; factors[0][a] > 1e-30 && b < kHalf; b += kLanes)
      row = xsimd::fma(load(&(*power_)[a * kHalf + b]), load(&factors[1][b]), row);
    sum += row * factors[0][a];
  }
  return xsimd::reduce_add(sum) / (length_[0] * length_[1]);
}

// At least `count` of them.
const std::vector<Torus>& PlaneSums::tori(Exponents exponents, size_t count) {
  std::vector<Torus>& made = tori_[exponents];
  const size_t had = made.size();
  if (had >= count) return made;
  const double origin[] = {bulk_[0].low, bulk_[1].low};
  const double steps[] = {std::ldexp(scales_[0], exponents[0]),
                          std::ldexp(scales_[1], exponents[1])};
  Exponents doublings{exponents[0] - crowd_exponents_[0], exponents[1] - crowd_exponents_[1]};
  // A longer step has a wider window, which is worth a new pass if many rows are outside.
  if (!crowd_ || std::min(doublings[0], doublings[1]) < 0 ||
      (doublings != Exponents{} && crowd_->strays().count > sample_.size() / 3)) {
    crowd_.emplace(sample_, origin, steps);
    crowd_exponents_ = exponents, doublings = {};
  }
  const Patch patch = crowd_->patch(doublings);
  made.resize(count);
  parallel_for(count - had, 1e6, [&](size_t k) {
    made[had + k] = Torus(sample_, patch, crowd_->strays(), origin, steps, had + k);
  });
  return made;
}

// Points that a torus brings together add noise of about 2%, but could
// add much more if they are tight clusters; so two tori must agree, or a third decides.
double PlaneSums::from_tori(std::array<size_t, 2> orders, std::array<double, 2> variances) {
  Exponents exponents;
  double factors[2][Torus::kLags];
  for (size_t j = 0; j < 2; ++j) {
    const double step =
        std::ldexp(1.0, exponents[j] = std::ilogb(std::sqrt(variances[j]) / kLeastSteps));
    const double width = std::sqrt(less_binning(variances[j], step));
    const GaussianDerivative derivative(2 * orders[j]), higher(2 * orders[j] + 4);
    const double u = step / width, share = kFourthCumulant * u * u * u * u;
    for (size_t i = 0; i < Torus::kLags; i += kLanes) {
      store(&factors[j][i],
            (derivative.at(i, u) + higher.at(i, u) * share) * derivative.to_roughness(width));
    }
  }
  const auto sum = [&](size_t k) {
    return tori(exponents, std::max<size_t>(k + 1, 2))[k].sum(factors[0], factors[1]);
  };
  const double first = sum(0), second = sum(1);
  if (std::abs(first - second) < 0.05 * (first + second)) return (first + second) / 2;
  return std::clamp(sum(2), std::min(first, second), std::max(first, second));
}

double PlaneSums::roughness(std::array<size_t, 2> orders, std::array<double, 2> variances) {
  const double finest =
      std::min(variances[0] / step(0) / step(0), variances[1] / step(1) / step(1));
  if (!(finest > 1e-100 && variances[0] + variances[1] < kInfinity)) return kNaN;
  if (finest < kLeastSteps * kLeastSteps) return from_tori(orders, variances);
  if (!power_) power_ = power_spectrum();
  return power_->empty() ? from_tori(orders, variances) : from_spectrum(orders, variances);
}

}  // namespace parzen
