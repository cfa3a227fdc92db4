#include "parzen/bandwidth/ties.hpp"

#include "parzen/bandwidth/observations.hpp"
#include "parzen/bandwidth/pair_sums.hpp"
#include "parzen/bandwidth/quartiles.hpp"
#include "parzen/data/numbering.hpp"

namespace parzen {
namespace {

// Ordered pairs of tied observations, per observation. Least squares collapses above 0.55.
constexpr double kHarmlessTies = 0.25;
// Duplicates beyond this many per observation mislead even a plug-in selector.
constexpr double kManyDuplicates = 3;
constexpr double kMostPieces = 4;
// A rounding step, in typical gaps between all observations.
constexpr double kCoarsestStep = 32;

// The observations that share a value.
struct Tie {
  double value, count, weight, square;  // the last two sum their weights, and the weights' squares
  double kept = 1;

  void cut_to(double level) {
    const double share = level / count;
    count = level, weight *= share, square *= share, kept *= share;
  }
};
using Ties = std::vector<Tie>;

Ties tally(const Sample& sorted, const double* counts, const double* squares) {
  // Values that differ only by floating-point error are equal.
  const size_t n = sorted.size();
  const double noise = 1e-10 * (sorted.points(n - 1 - n / 4, 0) / 2 - sorted.points(n / 4, 0) / 2);
  Ties ties;
  for (size_t first = 0, end = 0; first < n; first = end) {
    Tie tie{sorted.points(first, 0), 0, 0, 0};
    for (end = first + 1; end < n && sorted.points(end, 0) - tie.value <= noise;) ++end;
    if (!counts && !sorted.weights) tie.count = tie.weight = tie.square = double(end - first);
    for (size_t i = first; (counts || sorted.weights) && i < end; ++i) {
      const double count = counts ? counts[i] : 1, weight = sorted.weight(i);
      tie = {tie.value, tie.count + count, tie.weight + weight,
             tie.square + (squares ? squares[i] : weight * weight / count)};
    }
    ties.push_back(tie);
  }
  return ties;
}

double total(const Ties& ties, double Tie::* field) {
  double sum = 0;
  for (const Tie& tie : ties) sum += tie.*field;
  return sum;
}

double ties_per_observation(const Ties& ties) {
  double pairs = 0;
  for (const Tie& tie : ties) pairs += tie.count * (tie.count - 1);
  return pairs / total(ties, &Tie::count);
}

// An atom stands well above its neighbours, and weighs on pair sums as much as the whole diagonal.
void cut_atoms(Ties& ties) {
  // Neighbours are the observations within about a bandwidth, so that heaps hide each other.
  const double n = total(ties, &Tie::count), least = std::sqrt(n), nearby = std::pow(n, 0.8) / 2;
  std::vector<std::pair<size_t, double>> cuts;
  for (size_t j = 0; j < ties.size(); ++j) {
    if (ties[j].count < least) continue;
    double level = 1;
    for (const std::ptrdiff_t side : {-1, 1}) {
      double passed = 0;
      for (size_t k = j + size_t(side), steps = 0;
           k < ties.size() && (steps < 2 || passed < nearby); k += size_t(side), ++steps) {
        level = std::max(level, ties[k].count);
        passed += ties[k].count;
      }
    }
    if (ties[j].count > 3 * (level + std::sqrt(level))) cuts.emplace_back(j, level);
  }
  for (const auto& [j, level] : cuts) ties[j].cut_to(level);
}

// Cuts each tie that stands twice as high as most of the values around it down to them, unless all
// such ties hold few of the tied pairs.
void cut_heaps(Ties& ties) {
  constexpr size_t kAround = 4;
  Ties cut = ties;
  for (size_t j = 0; j < ties.size(); ++j) {
    double around[2 * kAround + 1] = {};
    size_t size = 0;
    for (size_t k = j - std::min(j, kAround); k <= j + kAround && k < ties.size(); ++k)
      around[size++] = ties[k].count;
    double* third = around + std::min<size_t>(2, size - 1);
    std::nth_element(around, third, around + size);
    const double level = *third;
    const double others = std::max(level - 1, 0.0);
    if (ties[j].count > level + others + 3 * std::sqrt(others)) cut[j].cut_to(level);
  }
  if (ties_per_observation(cut) < 0.95 * ties_per_observation(ties)) ties = std::move(cut);
}

double nearest_gap(const Ties& ties, size_t j) {
  return std::min({j ? ties[j].value - ties[j - 1].value : kInfinity,
                   j + 1 < ties.size() ? ties[j + 1].value - ties[j].value : kInfinity, kLargest});
}

// The median distance to the next value, over the observations with at least so many copies.
double typical_gap(const Ties& ties, double least_count) {
  std::vector<double> gaps, weights;
  const double most = total(ties, &Tie::count);
  for (size_t j = 0; j < ties.size(); ++j) {
    if (ties[j].count < least_count) continue;
    gaps.push_back(nearest_gap(ties, j));
    weights.push_back(ties[j].count / most);
  }
  return sample_quantiles(Sample(Table::packed(gaps.data(), gaps.size()), weights.data()), 0, 1e6,
                          {0.5}, 0)[0];
}

// Cuts to one observation each tie that stands this far from its neighbours.
void cut_isolated(Ties& ties, double gap) {
  for (size_t j = 0; j < ties.size(); ++j) {
    if (ties[j].count > 1 && nearest_gap(ties, j) >= gap) ties[j].cut_to(1);
  }
}

// Copying rows multiplies most values by a like number, and leaves their gaps irregular: only 5%
// have the same on both sides. Heaps, such as whole prices among others, do neither.
bool are_copies(const Ties& ties) {
  const double n = total(ties, &Tie::count);
  if (n / (1 + ties_per_observation(ties)) < 0.4 * double(ties.size())) return false;
  double tied = 0, regular = 0;
  for (size_t j = 1; j + 1 < ties.size(); ++j) {
    const double left = ties[j].value - ties[j - 1].value,
                 right = ties[j + 1].value - ties[j].value;
    tied += ties[j].count >= 2;
    regular += ties[j].count >= 2 && std::abs(left - right) < 0.1 * std::max(left, right);
  }
  return regular < 0.2 * tied;
}

Untied listed(const Ties& ties) {
  const double weight = total(ties, &Tie::weight);
  Untied list{{}, {}, {}, {}, weight * weight / total(ties, &Tie::square)};
  for (const Tie& tie : ties) {
    list.values.push_back(tie.value);
    list.weights.push_back(tie.weight / weight);
    list.kept.push_back(tie.kept);
    list.counts.push_back(
        tie.weight * tie.weight > tie.square ? tie.weight * tie.weight / tie.square : 1);
  }
  return list;
}

// Tied pairs per observation beyond those that rounding explains. The number of pairs within a
// small distance is proportional to it, apart from those.
double duplicates_per_observation(const Ties& ties, double gap) {
  const Untied list = listed(ties);
  const Sample sample(Table::packed(list.values.data(), ties.size()), list.weights.data());
  if (6 * gap > rule_of_thumb({sample, nullptr, double(ties.size()), {0}})) return 0;
  PairSums sums(sample, 1.5 * gap, 1);
  return (2 * sums(0, 1) - sums(0, 2)) * list.size - 1;
}

// Spreads each tie evenly over the interval that was rounded to it.
Untied spread_out(const Ties& ties, double step) {
  Ties pieces;
  double variance = 0;
  for (size_t j = 0; j < ties.size(); ++j) {
    const Tie& tie = ties[j];
    const double count = std::min(std::floor(tie.count), kMostPieces), width = nearest_gap(ties, j);
    for (double k = 0; k < count; ++k) {
      pieces.push_back(
          {std::clamp(tie.value + width * ((k + 0.5) / count - 0.5), -kLargest, kLargest),
           tie.count / count, tie.weight / count, tie.square / count});
    }
    variance +=
        tie.square * std::pow(std::min(width / step, 1.0), 2) * (1 - 1 / (count * count)) / 6;
  }
  Untied list = listed(pieces);
  list.spread = variance / total(ties, &Tie::square);
  return list;
}

// Whether probed rows have more tied pairs, or more copies of one value, than given.
bool probes_exceed(const Sample& sample, size_t axis, size_t probes, size_t pairs, size_t copies) {
  const size_t n = sample.size();
  Numbering<std::int64_t> numbers(probes);
  std::vector<std::pair<size_t, size_t>> seen;  // each value's last row, and its copies
  seen.reserve(probes);
  for (size_t k = 0, found = 0; k < probes; ++k) {
    const size_t row = probes == n ? k : probe_row(k, n);
    const RowIndex number =
        numbers(key_of(sample.points(row, axis)), [&] { seen.emplace_back(n, 0); });
    auto& [last, count] = seen[number];
    if (std::exchange(last, row) == row) continue;
    found += count++;
    if (found > pairs || count > copies) return true;
  }
  return false;
}

}  // namespace

// Among k sqrt(n) probes, one tied pair per observation shows as k^2 / 2 pairs, and the least atom
// as k copies.
bool may_have_ties(const Sample& sample, size_t axis, Detail detail) {
  const size_t n = sample.size(), root = size_t(std::sqrt(double(n)));
  if (!probes_exceed(sample, axis, n <= 110 ? n : 10 * root, 0, 1)) return false;
  // Millions of float32 values have scattered ties. At k = 40, 140 pairs are safely under the 200
  // that kHarmlessTies gives, and a smooth selector bears 2 pairs per observation.
  const bool is_smooth = detail == Detail::kSmooth;
  return root < 256 ||
         probes_exceed(sample, axis, 40 * root, is_smooth ? 1600 : 140, is_smooth ? 12 : 6);
}

std::optional<Untied> untie(const Sample& sorted, const double* counts, const double* squares,
                            Detail detail) {
  Ties ties = tally(sorted, counts, squares);
  if (ties.size() < 2 || ties_per_observation(ties) < kHarmlessTies) return std::nullopt;
  cut_atoms(ties);
  double tied = ties_per_observation(ties);
  if (tied < kHarmlessTies || detail == Detail::kAtomsOnly) return listed(ties);

  const bool is_fine = detail != Detail::kSmooth;
  double gap = typical_gap(ties, 2);
  // Most of the sample is far finer than these ties, which are then small atoms and not its step.
  while (gap > kCoarsestStep * typical_gap(ties, 0)) {
    if (!is_fine && tied <= kManyDuplicates) return listed(ties);
    cut_isolated(ties, gap / 2);
    if ((tied = ties_per_observation(ties)) < kHarmlessTies) return listed(ties);
    gap = typical_gap(ties, 2);
  }
  const double excess =
      is_fine || tied > kManyDuplicates ? duplicates_per_observation(ties, gap) : 0;
  if (excess > std::max(tied / 2, is_fine ? 0 : kManyDuplicates) && are_copies(ties)) {
    for (Tie& tie : ties) tie.count = 1, tie.square = tie.weight * tie.weight;
    return listed(ties);
  }
  const bool heaped = excess > std::max(kHarmlessTies / 2, tied / 20);
  if (heaped && detail == Detail::kOneAxis) {
    cut_heaps(ties);
    gap = ties_per_observation(ties) < kHarmlessTies ? 0 : typical_gap(ties, 2);
  }
  Untied list = detail == Detail::kFinest ? spread_out(ties, gap) : listed(ties);
  list.step = gap, list.heaped = heaped;
  return list;
}

}  // namespace parzen
