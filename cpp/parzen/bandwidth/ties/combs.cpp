#include "parzen/bandwidth/ties/combs.hpp"

#include <functional>

#include "parzen/data/choose.hpp"

namespace parzen {
namespace {

constexpr double kMajority = 2.0 / 3;
constexpr size_t kLeastSites = 3;
constexpr double kLeastScore = 3.5;
// No one tie, however tall, is evidence of a comb.
constexpr double kMostProminence = 2.5;

// Pairs of neighbours among the few ties that stand out most, and among many of them.
std::vector<Comb> candidates(const Ties& ties) {
  using Ranked = std::vector<std::pair<double, size_t>>;
  const auto keep_top = [](Ranked& ranked, size_t count) {
    const auto end = ranked.begin() + std::ptrdiff_t(std::min(count, ranked.size()));
    std::nth_element(ranked.begin(), end, ranked.end(), std::greater());
    ranked.erase(end, ranked.end());
    std::sort(ranked.begin(), ranked.end(), std::greater());
  };
  Ranked tall;
  for_each_where(
      ties.size(), [&](size_t j) { return (excess(ties, j) > 1) & stands_out(ties, j, 1.5); },
      [&](size_t j) { tall.emplace_back(excess(ties, j), j); });
  std::vector<Comb> found;
  for (const size_t count : {64, 8}) {
    keep_top(tall, count);
    std::sort(tall.begin(), tall.end(), [](auto a, auto b) { return a.second < b.second; });
    Ranked pairs;
    for (size_t k = 1; k < tall.size(); ++k)
      pairs.emplace_back(std::min(tall[k - 1].first, tall[k].first), k);
    keep_top(pairs, 4);
    for (const auto& [height, k] : pairs) {
      const size_t a = tall[k - 1].second, b = tall[k].second;
      found.push_back({a, b, ties[a].value, ties[b].value - ties[a].value});
    }
    if (tall.size() <= 8) break;
  }
  return found;
}

// Padded to whole blocks with NaN.
Buffer<double> values_of(const Ties& ties) {
  Buffer<double> values(round_up(ties.size(), kBlock), kNaN);
  for (size_t j = 0; j < ties.size(); ++j) values[j] = ties[j].value;
  return values;
}

std::vector<size_t> sites_among(const Buffer<double>& values, const Comb& comb) {
  std::vector<size_t> sites;
  double last_point = 0, last_miss = 0;
  const Vec origin(comb.origin), per_period(1 / comb.period);
  for (size_t at = 0; at < values.size(); at += kBlock) {
    double points[kBlock], misses[kBlock];
    std::uint64_t near = 0;
    for (size_t i = 0; i < kBlock; i += kLanes) {
      const Vec place = (load(&values[at + i]) - origin) * per_period, point = xsimd::rint(place);
      const Vec miss = xsimd::abs(place - point);
      store(points + i, point), store(misses + i, miss);
      near |= std::uint64_t((miss < Vec(Comb::kNear)).mask()) << i;
    }
    for_each_set_bit(near, kBlock, [&](size_t i) {
      if (sites.empty() || points[i] != last_point) {
        sites.push_back(at + i), last_point = points[i], last_miss = misses[i];
      } else if (misses[i] < last_miss) {
        sites.back() = at + i, last_miss = misses[i];
      }
    });
  }
  return sites;
}

struct Evidence {
  double score;     // of the sites' prominence, in standard errors
  bool holds_most;  // of the observations, though not all
};

Evidence evidence_for(const Ties& ties, double n, const Comb& comb,
                      const std::vector<size_t>& sites) {
  double sum = 0, tied = 0, held = 0, tallest = 0;
  for (const size_t j : sites) {
    if (j == comb.first || j == comb.second) continue;
    held += ties[j].count, tallest = std::max(tallest, ties[j].count);
    if (ties[j].count == 1 && level_beside(ties, j) == 1) continue;
    sum += std::clamp(prominence(ties, j), -kMostProminence, kMostProminence), tied += 1;
  }
  if (tied < kLeastSites) return {0, false};
  const double rest = n - ties[comb.first].count - ties[comb.second].count - tallest;
  return {sum / std::sqrt(tied),
          sites.size() < ties.size() && held - tallest > kMajority * rest + std::sqrt(rest)};
}

}  // namespace

Findings survey(const Ties& ties) {
  const double n = total(ties, &Tie::count);
  const Buffer<double> values = values_of(ties);
  Findings found;
  double best = kLeastScore;
  for (const Comb& comb : candidates(ties)) {
    const auto [score, holds_most] = evidence_for(ties, n, comb, sites_among(values, comb));
    if (holds_most && (!found.common || comb.period > found.common->period)) found.common = comb;
    if (score > best) found.heaped = comb, best = score;
  }
  return found;
}

std::vector<size_t> sites_of(const Ties& ties, const Comb& comb) {
  return sites_among(values_of(ties), comb);
}

}  // namespace parzen
