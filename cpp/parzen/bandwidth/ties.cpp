#include "parzen/bandwidth/ties.hpp"

#include "parzen/bandwidth/ties/atoms.hpp"
#include "parzen/bandwidth/ties/copies.hpp"
#include "parzen/bandwidth/ties/fine_rounding.hpp"
#include "parzen/bandwidth/ties/heaps.hpp"
#include "parzen/bandwidth/ties/rounded_copies.hpp"
#include "parzen/bandwidth/ties/steps.hpp"
#include "parzen/support/numbers.hpp"

namespace parzen {
namespace {

// A rounding step, in typical gaps between all observations.
constexpr double kCoarsestStep = 32;

Untied joined_as_copies(Ties ties) { return join_bundles(ties, kInfinity), listed(ties); }

// For a sample with no atoms left.
Untied with_step(Ties ties, Detail detail, bool heaped, bool may_hide_copies) {
  double tied = ties_per_observation(ties);
  if (tied < kHarmlessTies) return listed(ties);
  double gap = typical_gap(ties, 2);
  // Most of the sample is far finer than these ties, which are then small atoms and not its step.
  while (are_mostly_nearer(ties, gap / kCoarsestStep)) {
    if (!is_sensitive(detail, tied)) return listed(ties);
    cut_isolated(ties, gap / 2);
    if ((tied = ties_per_observation(ties)) < kHarmlessTies) return listed(ties);
    gap = typical_gap(ties, 2);
  }
  const bool may_be_copies = is_sensitive(detail, tied) && are_copies(ties);
  // Favourites are nothing to a smooth selector.
  const double duplicates =
      may_be_copies || detail != Detail::kSmooth ? duplicates_per_observation(ties, gap) : 0;
  if (may_be_copies && duplicates > tied / 2) return joined_as_copies(std::move(ties));
  const bool has_favourites = duplicates > std::max(kHarmlessTies / 2, tied / 20);
  if (has_favourites && detail == Detail::kOneAxis) {
    cut_favourites(ties);
    if (ties_per_observation(ties) < kHarmlessTies) return listed(ties);
    gap = typical_gap(ties, 2);
  }
  const double step = is_sensitive(detail, tied) ? covering_step(ties, gap) : gap;
  const double copies = may_hide_copies ? copies_among_gaps(ties, gap, duplicates) : 0;
  if (detail != Detail::kOneAxis) centre_in_cells(ties, step);
  if (copies > 0) join_bundles(ties, bundle_size(ties, copies));
  const bool is_spread = detail == Detail::kFinest || detail == Detail::kEachRow;
  Untied list = is_spread ? spread_out(ties, step) : listed(ties);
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
  if (are_plainly_copies(ties))
    return is_sensitive(detail, tied) ? std::optional(joined_as_copies(std::move(ties)))
                                      : std::nullopt;
  const bool seeks_copies = detail != Detail::kSmooth && detail != Detail::kOneAxis;
  const double times = seeks_copies ? whole_repeats(ties) : 1;
  if (times > 1) join_bundles(ties, times);
  const bool heaped = is_sensitive(detail, tied) && level_heaps(ties);
  const double thinning = n / times / total(ties, &Tie::count);
  cut_atoms(ties);
  // Before spikes are cut, since copies make many.
  const std::optional<double> copies = seeks_copies && !heaped ? copies_among_crowds(ties) : 0;
  const bool may_hide_copies = !copies.has_value();  // too few ties are tall to tell
  if (copies > 0) join_bundles(ties, bundle_size(ties, *copies));
  cut_spikes(ties);
  Untied list = with_step(std::move(ties), detail, heaped, may_hide_copies);
  list.thinning = thinning;
  return list;
}

}  // namespace parzen
