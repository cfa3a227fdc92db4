#include "parzen/bandwidth/cross_validation.hpp"

#include "parzen/bandwidth/pair_distances.hpp"
#include "parzen/bandwidth/pair_sums.hpp"
#include "parzen/bandwidth/plug_in.hpp"
#include "parzen/bandwidth/search.hpp"
#include "parzen/estimate/estimate.hpp"

namespace parzen {
namespace {

// The least factor that leaves each axis's bandwidth at half its rounding step.
double least_factor(const Observations& data, const Matrix& reference) {
  double least = 0;
  for (size_t j = 0; j < reference.dim; ++j) {
    double scale = 0;
    for (size_t k = 0; k <= j; ++k) scale = std::hypot(scale, reference(j, k));
    least = std::max(least, data.steps[j] / 2 / scale);
  }
  return least;
}

CandidateSearch search_for(const Observations& data, const Matrix& reference, bool refine,
                           int stride) {
  CandidateSearch search{least_factor(data, reference), refine, refine ? stride : 1};
  if (const auto h = data.heaped ? sheather_jones(data, false) : std::nullopt) {
    search.start = *h / reference(0, 0);
    search.least = *search.start * Observations::kLeastHeapedShare;
  }
  return search;
}

// Each row's leave-one-out log density, in the units in which the reference is the identity.
Buffer<double> held_out_logs(const Observations& data, const Matrix& reference, double factor) {
  Settings settings;
  settings.root = reference;
  settings.rtol = 1e-9;
  for (double& entry : settings.root.entries) entry *= factor;
  Buffer<double> logs(data.sample.size());
  leave_one_out(Estimate(data.sample, std::move(settings)), data.counts, logs.data());
  double log_determinant = 0;
  for (size_t j = 0; j < reference.dim; ++j) log_determinant += std::log(reference(j, j));
  for (double& value : logs) value += log_determinant;
  return logs;
}

// log of the kernel's sum over pairs of different observations, by their share of all pairs'
// weight.
double log_pair_sum(const Observations& data, const Matrix& reference, double factor) {
  const Buffer<double> logs = held_out_logs(data, reference, factor);
  const double top = *std::max_element(logs.begin(), logs.end());
  double sum = 0;
  for (size_t i = 0; i < logs.size(); ++i) {
    const double share = data.sample.weight(i) / data.sample.total_weight;
    sum += share * (1 - share / (data.counts ? data.counts[i] : 1)) * std::exp(logs[i] - top);
  }
  return top + std::log(sum);
}

}  // namespace

// The criterion is the integral of f^2, less twice the mean of f at each observation without it.
std::optional<double> least_squares_factor(const Observations& data, const Matrix& reference,
                                           bool refine) {
  const double own = data.self_share(), d = double(reference.dim), root2 = std::sqrt(2.0);
  CandidateSearch search = search_for(data, reference, refine, 3);
  if (reference.dim == 1) {
    search.longest_stride = 6;  // a try is cheap, unless it is far finer than needed
    const double unit = reference(0, 0), cells = data.sample.size() < 512 ? 4 : 2;
    double finest = std::max(0.199, search.floor);
    const double margin = data.sample.size() > 1 << 18 ? 3 : 1;  // cheaper than another pass
    if (refine && !search.floor)
      finest = PairSums::finest_detail(data.sample, unit, finest, cells, margin);
    PairSums sums(data.sample, unit, finest, cells);
    const double spread = data.spread * 4 * search.floor * search.floor;
    const auto others = [&](double h) { return sums(0, h) / h - own / std::sqrt(h * h + spread); };
    return minimise(
        [&](double h) { return others(root2 * h) + own / (root2 * h) - 2 * others(h) / (1 - own); },
        search);
  }
  const PairDistances distances(data, reference);
  const auto log_peak = [&](double factor) { return -d * std::log(kSqrt2Pi * factor); };
  const auto log_others = [&](double factor) {
    return factor >= distances.least_width() ? distances.log_sum(factor) + log_peak(factor)
                                             : log_pair_sum(data, reference, factor);
  };
  const auto criterion = [&](double factor) {
    const double square =
        log_add(log_others(root2 * factor), std::log(own) + log_peak(root2 * factor));
    const double fit = std::log(2 / (1 - own)) + log_others(factor);
    // The d-th root orders the values alike, and cannot overflow.
    const double size = std::max(square, fit) + std::log(-std::expm1(-std::abs(square - fit)));
    return std::copysign(std::exp(size / d), square - fit);
  };
  return minimise(criterion, search);
}

std::optional<double> likelihood_factor(const Observations& data, const Matrix& reference) {
  const auto loss = [&](double factor) {
    const Buffer<double> logs = held_out_logs(data, reference, factor);
    CompensatedSum<double> sum;
    for (size_t i = 0; i < logs.size(); ++i) sum.add(logs[i] * data.sample.weight(i));
    return -sum.total / data.sample.total_weight;
  };
  return minimise(loss, search_for(data, reference, true, 6));
}

}  // namespace parzen
