#include "parzen/bandwidth/ties.hpp"

#include "parzen/bandwidth/pair_sums.hpp"
#include "parzen/bandwidth/ties/atoms.hpp"
#include "parzen/bandwidth/ties/fine_rounding.hpp"
#include "parzen/bandwidth/ties/heaps.hpp"
#include "parzen/bandwidth/ties/steps.hpp"

namespace parzen {
namespace {

// Duplicates beyond this many per observation mislead even a plug-in selector.
constexpr double kManyDuplicates = 3;
// A rounding step, in typical gaps between all observations.
constexpr double kCoarsestStep = 32;

// Copying rows multiplies most values by a like number, and leaves their gaps irregular: only 5%
// have the same on both sides. Heaps, such as whole prices among others, do neither.
bool are_copies(const Ties& ties) {
  const double n = total(ties, &Tie::count);
  if (n / (1 + ties_per_observation(ties)) < 0.4 * double(ties.size())) return false;
  double tied = 0, regular = 0;
  for (size_t j = 1; j + 1 < ties.size(); ++j) {
    tied += ties[j].count >= 2;
    regular += ties[j].count >= 2 && is_midway(ties, j, 0.1);
  }
  return regular < 0.2 * tied;
}

// Tied pairs per observation beyond those that rounding explains. The number of pairs within a
// small distance is proportional to it, apart from those.
double duplicates_per_observation(const Ties& ties, double gap) {
  const Untied list = listed(ties);
  const Sample sample = list.sample();
  if (6 * gap > rule_of_thumb({sample, nullptr, double(ties.size()), {0}})) return 0;
  PairSums sums(sample, 1.5 * gap, 1);
  return (2 * sums(0, 1) - sums(0, 2)) * list.size - 1;
}

// For a sample with no atoms left.
Untied with_step(Ties ties, Detail detail, bool heaped) {
  double tied = ties_per_observation(ties);
  if (tied < kHarmlessTies) return listed(ties);
  const bool is_fine = detail != Detail::kSmooth;
  double gap = typical_gap(ties, 2);
  // Most of the sample is far finer than these ties, which are then small atoms and not its step.
  while (is_wider(gap, kCoarsestStep * typical_gap(ties, 0))) {
    if (!is_fine && tied <= kManyDuplicates) return listed(ties);
    cut_isolated(ties, gap / 2);
    if ((tied = ties_per_observation(ties)) < kHarmlessTies) return listed(ties);
    gap = typical_gap(ties, 2);
  }
  const bool is_sensitive = is_fine || tied > kManyDuplicates;
  const double duplicates = is_sensitive ? duplicates_per_observation(ties, gap) : 0;
  if (duplicates > std::max(tied / 2, is_fine ? 0 : kManyDuplicates) && are_copies(ties)) {
    for (Tie& tie : ties) tie.count = 1, tie.square = tie.weight * tie.weight;
    return listed(ties);
  }
  const bool has_favourites = duplicates > std::max(kHarmlessTies / 2, tied / 20);
  if (has_favourites && detail == Detail::kOneAxis) {
    cut_favourites(ties);
    if (ties_per_observation(ties) < kHarmlessTies) return listed(ties);
    gap = typical_gap(ties, 2);
  }
  const double step = is_sensitive ? covering_step(ties, gap) : gap;
  if (detail != Detail::kOneAxis) centre_in_cells(ties, step);
  Untied list = detail == Detail::kFinest ? spread_out(ties, step) : listed(ties);
  list.step = step, list.heaped = heaped || has_favourites || is_wider(step, gap);
  return list;
}

}  // namespace

std::optional<Untied> untie(const Sample& sample, const double* counts, const double* squares,
                            Detail detail) {
  Ties ties = tally(sample, counts, squares);
  const double tied = ties_per_observation(ties);
  if (ties.size() < 2 || tied < kHarmlessTies) return std::nullopt;
  if (detail == Detail::kAtomsOnly) return cut_atoms(ties), listed(ties);

  const double n = total(ties, &Tie::count);
  if (is_finely_rounded(ties, n, detail)) return std::nullopt;
  const bool heaped = (detail != Detail::kSmooth || tied > kManyDuplicates) && level_heaps(ties);
  const double thinning = n / total(ties, &Tie::count);
  cut_atoms(ties);
  cut_spikes(ties);
  Untied list = with_step(std::move(ties), detail, heaped);
  list.thinning = thinning;
  return list;
}

}  // namespace parzen
