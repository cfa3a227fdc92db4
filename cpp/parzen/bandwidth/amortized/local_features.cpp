#include "parzen/bandwidth/amortized/local_features.hpp"

#include <numeric>

#include "parzen/simd/exp.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// A row of features holds four for each scale, two for each neighbour rank, and twelve others.
constexpr double kScales[] = {1. / 16, 1. / 8, 1. / 4, 1. / 2, 1, 2, 4, 8};
constexpr double kRanks[] = {1, 2, 3, 4, 6, 8, 12, 16, 32, 64};
constexpr size_t kScaleCount = std::size(kScales), kRankCount = std::size(kRanks);
static_assert(4 * kScaleCount + 2 * kRankCount + 12 == kLocalFeatures);
// The features from this one on are logarithms of ratios, clipped to +-log(kLargestRatio).
constexpr size_t kFirstLogarithm = 2 * kScaleCount + 2;
constexpr double kLargestRatio = 3000;
constexpr size_t kMostSitesProbed = 4096;

// The mass to the left of each site, and last the total.
std::vector<double> cumulative_masses(const Sites& sites) {
  std::vector<double> below(sites.size() + 1);
  std::partial_sum(sites.masses.begin(), sites.masses.end(), below.begin() + 1);
  return below;
}

// The distances from a site within which each side holds some mass. Sites are visited in order.
class Neighbours {
 public:
  // The slack is irrational, so that rounding in sums of equal masses decides nothing.
  Neighbours(const Sites& sites, const std::vector<double>& below, double mass)
      : sites_(sites), below_(below), mass_(mass - 1 / kPi) {}

  // A side that holds too little gives `missing`.
  std::array<double, 2> operator()(size_t site, double missing) {
    while (past_left_ < site && below_[site] - below_[past_left_] >= mass_) ++past_left_;
    while (right_ < sites_.size() && below_[right_ + 1] - below_[site + 1] < mass_) ++right_;
    return {past_left_ ? sites_.distance(past_left_ - 1, site) : missing,
            right_ < sites_.size() ? sites_.distance(site, right_) : missing};
  }

 private:
  const Sites& sites_;
  const std::vector<double>& below_;
  double mass_;
  size_t past_left_ = 0, right_ = 0;
};

std::vector<double> radii_of(const Sites& sites, const std::vector<double>& below) {
  Neighbours neighbours(sites, below, std::sqrt(sites.total_mass));
  std::vector<double> radii(sites.size());
  for (size_t i = 0; i < sites.size(); ++i) {
    const auto [left, right] = neighbours(i, kLargest);
    radii[i] = std::min(left, right) < kLargest ? std::min(left, right) : sites.range;
  }
  return radii;
}

// Among thousands of sites, those that are close in both mass and position share a probe.
void choose_probes(const Sites& sites, LocalFeatures& features) {
  const auto is_near = [&](size_t probe, size_t site) {
    return features.shares.back() * sites.total_mass + sites.masses[site] < 0.25 &&
           8 * sites.distance(probe, site) < std::min(features.radii[probe], features.radii[site]);
  };
  for (size_t i = 0; i < sites.size(); ++i) {
    if (i == 0 || sites.size() <= kMostSitesProbed || !is_near(features.probes.back(), i)) {
      features.probes.push_back(i);
      features.shares.push_back(0);
    }
    features.shares.back() += sites.masses[i] / sites.total_mass;
  }
}

// The geometric mean of the middle half of the radii, which outliers and gaps do not move.
double typical_radius(const LocalFeatures& features) {
  std::vector<std::pair<double, double>> radii(features.probes.size());
  for (size_t p = 0; p < radii.size(); ++p) {
    radii[p] = {features.radii[features.probes[p]], features.shares[p]};
  }
  std::sort(radii.begin(), radii.end());
  double passed = 0, mean_log = 0;
  for (const auto& [radius, share] : radii) {
    const double inside = std::min(passed + share, 0.75) - std::max(passed, 0.25);
    if (inside > 0) mean_log += 2 * inside * std::log(radius);
    passed += share;
  }
  return std::min(std::exp(mean_log), kLargest);
}

// Sums over one side of mass exp(-u) u^k / k! for k = 0, 1, 2, where u is distance / scale.
struct SideSums {
  double order[3][kScaleCount];
};

// Moving on by u multiplies the sums by exp(-u) and mixes their orders, so one sweep gives all.
Buffer<SideSums> sweep(const Sites& sites, const std::vector<size_t>& probes, double unit,
                       bool from_right) {
  Buffer<SideSums> sums(probes.size());
  const auto turned = [&](size_t i, size_t count) { return from_right ? count - 1 - i : i; };
  for (size_t lane = 0; lane < kScaleCount; lane += kLanes) {
    const Vec sharpness = 1.0 / load(kScales + lane);
    Vec zeroth(0.0), first(0.0), second(0.0);
    for (size_t step = 0, done = 0; done < probes.size(); ++step) {
      const size_t site = turned(step, sites.size()), probe = turned(done, probes.size());
      if (step % (1 << 16) == 1 << 15) checkpoint();
      if (step) {
        const size_t last = turned(step - 1, sites.size());
        const double gap = sites.distance(std::min(site, last), std::max(site, last));
        const Vec u = xsimd::min(sharpness * (gap / unit), Vec(100.0)), decay = exp2(u * -kLog2E);
        zeroth += sites.masses[last];
        second = (second + u * (first + 0.5 * u * zeroth)) * decay;
        first = (first + u * zeroth) * decay;
        zeroth *= decay;
      }
      if (site != probes[probe]) continue;
      store(sums[probe].order[0] + lane, zeroth);
      store(sums[probe].order[1] + lane, first);
      store(sums[probe].order[2] + lane, second);
      ++done;
    }
  }
  return sums;
}

// For each scale: the flatness and slope of the others' density, and two estimates of it.
void describe_density(const SideSums& inner, const SideSums& outer, double* row) {
  for (size_t lane = 0; lane < kScaleCount; lane += kLanes) {
    const auto side = [&](const SideSums& sums, size_t k) { return load(sums.order[k] + lane); };
    const auto both = [&](size_t k) { return side(inner, k) + side(outer, k); };
    const Vec smooth = both(0) + both(1) + both(2) * (2.0 / 3), inverse = 1.0 / (smooth + 0.1);
    store(row + lane, both(2) * inverse);
    store(row + kScaleCount + lane, (side(inner, 1) - side(outer, 1)) * inverse);
    store(row + kFirstLogarithm + lane, both(0) + 0.02);
    store(row + kFirstLogarithm + kScaleCount + lane, smooth + 0.02);
  }
}

void finish_row(double* row, float* out) {
  for (size_t k = kFirstLogarithm; k < kLocalFeatures; ++k) {
    out[k] = float(std::clamp(row[k], 1 / kLargestRatio, kLargestRatio));
  }
  using Floats = xsimd::batch<float>;
  std::fill_n(out, kFirstLogarithm, 1.0f);
  for (size_t k = kFirstLogarithm / Floats::size * Floats::size; k < kLocalFeatures;
       k += Floats::size) {
    xsimd::log(Floats::load_unaligned(out + k)).store_unaligned(out + k);
  }
  for (size_t k = 0; k < kFirstLogarithm; ++k) out[k] = std::abs(row[k]) > 1e-9 ? float(row[k]) : 0;
}

// Positions as shares of the range, which cannot overflow.
struct Spread {
  Interval extent;
  double mean = 0, deviation = 0;

  explicit Spread(const Sites& sites) : extent{sites.values.front(), sites.values.back()} {
    for (size_t i = 0; i < sites.size(); ++i) mean += sites.masses[i] * share(sites.values[i]);
    mean /= sites.total_mass;
    for (size_t i = 0; i < sites.size(); ++i) {
      const double offset = share(sites.values[i]) - mean;
      deviation += sites.masses[i] * offset * offset;
    }
    deviation = std::max(std::sqrt(deviation / sites.total_mass), kSmallestNormal);
  }
  double share(double x) const {
    return std::min(x - extent.low, kLargest) / std::min(extent.high - extent.low, kLargest);
  }
  double score(double x) const { return std::clamp((share(x) - mean) / deviation, -6.0, 6.0); }
};

}  // namespace

LocalFeatures local_features(const Sites& sites, double thinning, Interval bounds) {
  const std::vector<double> below = cumulative_masses(sites);
  LocalFeatures features{radii_of(sites, below), 0, {}, {}, {}};
  choose_probes(sites, features);
  const double unit = features.typical_radius = typical_radius(features);
  const Buffer<SideSums> sums[] = {sweep(sites, features.probes, unit, false),
                                   sweep(sites, features.probes, unit, true)};
  std::vector<Neighbours> ranks;
  ranks.reserve(kRankCount);
  for (const double rank : kRanks) ranks.emplace_back(sites, below, rank);
  const Spread spread(sites);

  features.table.resize(features.probes.size() * kLocalFeatures);
  for (size_t p = 0; p < features.probes.size(); ++p) {
    const size_t site = features.probes[p];
    const double x = sites.values[site], radius = features.radii[site], score = spread.score(x);
    // Sides are taken as outer and inner, not left and right, so mirroring the data changes
    // nothing.
    const double masses[] = {below[site], below.back() - below[site + 1]};
    const size_t outer = std::abs(masses[0] - masses[1]) > 1e-6 ? masses[1] < masses[0] : score > 0;
    const size_t inner = 1 - outer;
    const double to_bound[] = {x - bounds.low, bounds.high - x};

    double row[kLocalFeatures];
    describe_density(sums[inner][p], sums[outer][p], row);
    row[kFirstLogarithm - 2] = outer ? score : -score;
    row[kFirstLogarithm - 1] = 1 / sites.total_mass;
    double* ratio = row + kFirstLogarithm + 2 * kScaleCount;
    for (Neighbours& neighbours : ranks) {
      const std::array<double, 2> distances = neighbours(site, 2 * sites.range);
      *ratio++ = distances[inner] / radius + 0.01;
      *ratio++ = distances[outer] / radius + 0.01;
    }
    *ratio++ = to_bound[inner] / radius + 0.01;
    *ratio++ = to_bound[outer] / radius + 0.01;
    *ratio++ = radius / unit;
    *ratio++ = masses[outer] + 0.5;
    *ratio++ = std::max(sites.copies[site] * thinning, 1.0);
    *ratio++ = std::clamp(sites.masses[site] / sites.copies[site] / thinning, 0.05, 20.0);
    *ratio++ = sites.total_mass;
    *ratio++ = (bounds.high - bounds.low) / unit;
    *ratio++ = sites.range / unit;
    *ratio++ = spread.deviation * sites.distance(0, sites.size() - 1) / unit;
    finish_row(row, &features.table[p * kLocalFeatures]);
  }
  return features;
}

}  // namespace parzen
