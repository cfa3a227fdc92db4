#include "parzen/bandwidth/ties/copies.hpp"

#include "parzen/bandwidth/pair_sums.hpp"
#include "parzen/bandwidth/quartiles.hpp"
#include "parzen/bandwidth/ties/fine_rounding.hpp"
#include "parzen/bandwidth/ties/steps.hpp"
#include "parzen/data/choose.hpp"
#include "parzen/data/distinct_values.hpp"

namespace parzen {
namespace {

// Distinct values in a stretch that stands for the whole sample.
constexpr size_t kStretch = 768;

// How often values are repeated.
struct Multiples {
  double n = 0, distinct = 0, squares = 0, most = 0;

  explicit Multiples(const Ties& ties) : distinct(double(ties.size())) {
    for (const Tie& tie : ties)
      n += tie.count, squares += tie.count * tie.count, most = std::max(most, tie.count);
  }
  explicit Multiples(const DistinctValues& values) : distinct(double(values.size())) {
    for (size_t k = 0; k < values.groups(); ++k) {
      const DistinctValues::Group group = values.group(k);
      std::uint64_t own_squares = 0;
      RowIndex rows = 0, tallest = 0;
      for (const RowIndex* count = group.counts; count < group.counts + group.rows; ++count)
        rows += *count, own_squares += std::uint64_t{*count} * *count,
            tallest = std::max(tallest, *count);
      n += rows, squares += double(own_squares), most = std::max<double>(most, tallest);
    }
  }

  double tied() const { return squares / n - 1; }
  bool are_alike() const { return n * n / squares >= 0.4 * distinct; }
  // Even geometric counts, a chain's, stay under this; an atom or a tall heap does not.
  bool have_no_outlier() const { return most < (1 + tied()) * std::log(n); }
};

// With a wide margin, since the stretch is a small part of the sample.
bool shows_copies(const Ties& stretch) {
  const double tied = ties_per_observation(stretch), pairs = tied * total(stretch, &Tie::count) / 2;
  // Exact values among rounded ones would hide their step.
  Ties repeated;
  std::copy_if(stretch.begin(), stretch.end(), std::back_inserter(repeated),
               [](const Tie& tie) { return tie.count >= 2; });
  return stretch.size() >= kStretch / 4 && tied > 0 &&
         std::min(unexplained_pairs(stretch), unexplained_pairs(repeated)) > 0.75 * pairs &&
         are_copies(stretch) &&
         duplicates_per_observation(stretch, typical_gap(stretch, 2)) > 0.6 * tied;
}

// Copying does not depend on the value, so a stretch has about as many ties as the whole.
bool agree(const Multiples& all, const Multiples& stretch) {
  return all.are_alike() && all.have_no_outlier() && all.tied() < 2 * stretch.tied();
}

// About this share of the rows, from where they are densest and rounding would tie most.
Buffer<double> densest_rows(const Sample& sample, double share) {
  constexpr double kProbed = 0.25;
  const Probes probes = probes_for_peaks(sample, 0);
  const double length = probes.shortest(kProbed);
  if (!(length > 0)) return {};
  const double centre = probes.fullest(length).first.centre(), reach = length * share / kProbed / 2;
  return values_where(sample.points, [=](Vec x) { return xsimd::abs(x - centre) < Vec(reach); });
}

}  // namespace

// The number of pairs within a small distance is proportional to it, apart from the duplicates.
double duplicates_per_observation(const Ties& ties, double gap) {
  const Untied list = listed(ties);
  const Sample sample = list.sample();
  if (6 * gap > rule_of_thumb({sample, nullptr, double(ties.size()), {0}})) return 0;
  PairSums sums(sample, 1.5 * gap, 1, 2);
  return (2 * sums(0, 1) - sums(0, 2)) * list.size - 1;
}

// Copying rows multiplies most values by a like number, and leaves their gaps irregular: only 5%
// have the same on both sides. Heaps, such as whole prices among others, do neither.
bool are_copies(const Ties& ties) {
  if (!Multiples(ties).are_alike()) return false;
  double tied = 0, regular = 0;
  for (size_t j = 1; j + 1 < ties.size(); ++j) {
    tied += ties[j].count >= 2;
    regular += ties[j].count >= 2 && is_midway(ties, j, 0.1);
  }
  return regular < 0.2 * tied;
}

bool are_plainly_copies(const Ties& ties) {
  if (ties.size() < 8 * kStretch) return false;
  size_t first = 0;
  const auto length = [&](size_t j) { return ties[j + kStretch].value - ties[j].value; };
  for (size_t j = 0; j + kStretch < ties.size(); j += kStretch)
    first = length(j) < length(first) ? j : first;
  const Ties stretch(&ties[first], &ties[first + kStretch]);
  return agree(Multiples(ties), Multiples(stretch)) && shows_copies(stretch);
}

std::optional<double> plain_copies_per_observation(const Sample& sample, double tied) {
  const double share = kStretch * (1 + tied / 2) / double(sample.size());
  if (share > 1.0 / 8) return std::nullopt;
  Buffer<double> rows = densest_rows(sample, share);
  if (rows.empty() || double(rows.size()) > 8 * share * double(sample.size())) return std::nullopt;
  std::sort(rows.begin(), rows.end());
  const Ties stretch = tally({Table::packed(rows.data(), rows.size()), nullptr}, nullptr, nullptr);
  // Hashing would not join copies that differ by floating-point error.
  const auto distinct = size_t(std::unique(rows.begin(), rows.end()) - rows.begin());
  if (distinct > stretch.size() + kStretch / 256 || !shows_copies(stretch)) return std::nullopt;
  const Multiples all{DistinctValues(sample.points)};
  return agree(all, Multiples(stretch)) ? std::optional(all.tied()) : std::nullopt;
}

}  // namespace parzen
