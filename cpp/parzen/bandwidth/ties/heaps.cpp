#include "parzen/bandwidth/ties/heaps.hpp"

#include <functional>

#include "parzen/bandwidth/plug_in.hpp"
#include "parzen/bandwidth/ties/steps.hpp"

namespace parzen {
namespace {

constexpr double kMajority = 2.0 / 3;
// In bandwidths. Rounding to such a lattice loses less than cutting its heaps would.
constexpr double kFineLattice = 1.5;
constexpr double kLeastScore = 3.5;
// No one tie, however tall, is evidence of a lattice.
constexpr double kMostProminence = 2.5;
// In periods. No round number, so that units cannot tip a value over it.
constexpr double kNear = 1.1e-3 / kPi;
constexpr size_t kLeastSites = 3, kMostLattices = 5;

// Through two ties, which were picked for standing out and so are no evidence for it.
struct Lattice {
  size_t first, second;
  double origin, period;

  double place(const Tie& tie) const {
    return std::clamp((tie.value - origin) / period, -0x1p62, 0x1p62);
  }
};

// Pairs of neighbours among the few ties that stand out most, and among many of them.
std::vector<Lattice> candidates(const Ties& ties) {
  using Ranked = std::vector<std::pair<double, size_t>>;
  const auto keep_top = [](Ranked& ranked, size_t count) {
    const auto end = ranked.begin() + std::ptrdiff_t(std::min(count, ranked.size()));
    std::partial_sort(ranked.begin(), end, ranked.end(), std::greater());
    ranked.erase(end, ranked.end());
  };
  Ranked tall;
  for (size_t j = 0; j < ties.size(); ++j) {
    if (excess(ties, j) > 1 && prominence(ties, j) > 1.5) tall.emplace_back(excess(ties, j), j);
  }
  std::vector<Lattice> found;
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

// The tie on each of the lattice's points that has one.
std::vector<size_t> sites_of(const Ties& ties, const Lattice& lattice) {
  std::vector<size_t> sites;
  double last_point = 0, last_miss = 0;
  for (size_t j = 0; j < ties.size(); ++j) {
    const double place = lattice.place(ties[j]), point = std::rint(place);
    const double miss = std::abs(place - point);
    if (!(miss < kNear)) continue;
    if (sites.empty() || point != last_point) {
      sites.push_back(j), last_point = point, last_miss = miss;
    } else if (miss < last_miss) {
      sites.back() = j, last_miss = miss;
    }
  }
  return sites;
}

struct Evidence {
  double score;     // of the sites' prominence, in standard errors
  bool holds_most;  // of the observations, though not all
};

Evidence evidence_for(const Ties& ties, double n, const Lattice& lattice) {
  const std::vector<size_t> sites = sites_of(ties, lattice);
  double sum = 0, tied = 0, held = 0, tallest = 0;
  for (const size_t j : sites) {
    if (j == lattice.first || j == lattice.second) continue;
    held += ties[j].count, tallest = std::max(tallest, ties[j].count);
    if (ties[j].count == 1 && level_beside(ties, j) == 1) continue;
    sum += std::clamp(prominence(ties, j), -kMostProminence, kMostProminence), tied += 1;
  }
  if (tied < kLeastSites) return {0, false};
  const double rest = n - ties[lattice.first].count - ties[lattice.second].count - tallest;
  return {sum / std::sqrt(tied),
          sites.size() < ties.size() && held - tallest > kMajority * rest + std::sqrt(rest)};
}

// A value halfway between two points goes half to each.
Ties rounded_to(const Ties& ties, const Lattice& lattice) {
  Ties rounded;
  double last_point = -kInfinity;
  const auto add = [&](const Tie& tie, double point, double share) {
    if (point != last_point)
      rounded.push_back({tie.value + (point - lattice.place(tie)) * lattice.period, 0, 0, 0});
    Tie& sum = rounded.back();
    sum.count += share * tie.count, sum.weight += share * tie.weight;
    sum.square += share * tie.square, last_point = point;
  };
  for (const Tie& tie : ties) {
    const double place = lattice.place(tie), point = std::floor(place + 0.5 + kNear);
    if (tie.count >= 2 && point - place > 0.5 - kNear) {
      add(tie, std::max(point - 1, last_point), 0.5), add(tie, point, 0.5);
    } else {
      add(tie, point, 1);
    }
  }
  return rounded;
}

void cut_sites(Ties& ties, const Lattice& lattice) {
  const Ties before = ties;
  for (const size_t j : sites_of(before, lattice)) {
    if (excess(before, j) > 0) ties[j].cut_to(level_beside(before, j));
  }
}

struct Findings {
  std::optional<Lattice> common, heaped;  // the coarsest that holds most, and the most prominent
};

Findings survey(const Ties& ties) {
  const double n = total(ties, &Tie::count);
  Findings found;
  double best = kLeastScore;
  for (const Lattice& lattice : candidates(ties)) {
    const auto [score, holds_most] = evidence_for(ties, n, lattice);
    if (holds_most && (!found.common || lattice.period > found.common->period))
      found.common = lattice;
    if (score > best) found.heaped = lattice, best = score;
  }
  return found;
}

double bandwidth_of(const Ties& ties) {
  Untied list = listed(ties);
  list.step = typical_gap(ties, 0);
  const Sample sample = list.sample();
  return sheather_jones(list.observations(sample, nullptr), false).value_or(0);
}

bool level_as_they_lie(Ties& ties) {
  for (size_t round = 0; round < kMostLattices; ++round) {
    Findings found = survey(ties);
    if (!found.common && !found.heaped) break;
    // Cutting the coarser heaps may uncover a common lattice beneath them.
    const std::optional<Lattice> tallest = found.heaped;
    Ties cut = ties;
    for (size_t k = 0; k < kMostLattices && found.heaped && !found.common; ++k)
      cut_sites(cut, *found.heaped), found = survey(cut);
    if (!found.common) {
      if (!is_even(cut)) return true;
      if (tallest->period > kFineLattice * bandwidth_of(cut)) return ties = std::move(cut), true;
    }
    ties = rounded_to(ties, found.common ? *found.common : *tallest);
  }
  return false;
}

void mirror(Ties& ties) {
  std::reverse(ties.begin(), ties.end());
  for (Tie& tie : ties) tie.value = -tie.value;
}

}  // namespace

// Equal candidates are taken in order, so a sample and its mirror image are first turned alike.
bool level_heaps(Ties& ties) {
  const bool is_turned =
      std::lexicographical_compare(ties.begin(), ties.end(), ties.rbegin(), ties.rend(),
                                   [](const Tie& a, const Tie& b) { return a.count < b.count; });
  if (is_turned) mirror(ties);
  const bool heaped = level_as_they_lie(ties);
  if (is_turned) mirror(ties);
  return heaped;
}

}  // namespace parzen
