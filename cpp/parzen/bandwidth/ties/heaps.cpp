#include "parzen/bandwidth/ties/heaps.hpp"

#include "parzen/bandwidth/plug_in.hpp"
#include "parzen/bandwidth/ties/combs.hpp"
#include "parzen/bandwidth/ties/steps.hpp"

namespace parzen {
namespace {

// In bandwidths. Rounding to such a comb loses less than cutting its heaps would.
constexpr double kFineComb = 1.5;
constexpr size_t kMostCombs = 5;

// A value halfway between two points goes half to each.
Ties rounded_to(const Ties& ties, const Comb& comb) {
  Ties rounded;
  double last_point = -kInfinity;
  const auto add = [&](const Tie& tie, double point, double share) {
    if (point != last_point)
      rounded.push_back({tie.value + (point - comb.place(tie)) * comb.period, 0, 0, 0});
    rounded.back().add(tie, share), last_point = point;
  };
  for (const Tie& tie : ties) {
    const double place = comb.place(tie), point = std::floor(place + 0.5 + Comb::kNear);
    if (tie.count >= 2 && point - place > 0.5 - Comb::kNear) {
      add(tie, std::max(point - 1, last_point), 0.5), add(tie, point, 0.5);
    } else {
      add(tie, point, 1);
    }
  }
  return rounded;
}

void cut_sites(Ties& ties, const Comb& comb) {
  const Ties before = ties;
  for (const size_t j : sites_of(before, comb)) {
    if (excess(before, j) > 0) ties[j].cut_to(level_beside(before, j));
  }
}

double bandwidth_of(const Ties& ties) {
  Untied list = listed(ties);
  list.step = typical_gap(ties, 0);
  const Sample sample = list.sample();
  return sheather_jones(list.observations(sample, nullptr), false).value_or(0);
}

bool level_as_they_lie(Ties& ties) {
  for (size_t round = 0; round < kMostCombs; ++round) {
    Findings found = survey(ties);
    if (!found.common && !found.heaped) break;
    // Cutting the coarser heaps may uncover a common comb beneath them.
    const std::optional<Comb> tallest = found.heaped;
    Ties cut = ties;
    for (size_t k = 0; k < kMostCombs && found.heaped && !found.common; ++k)
      cut_sites(cut, *found.heaped), found = survey(cut);
    if (!found.common) {
      if (!is_even(cut)) return true;
      if (tallest->period > kFineComb * bandwidth_of(cut)) return ties = std::move(cut), true;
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
