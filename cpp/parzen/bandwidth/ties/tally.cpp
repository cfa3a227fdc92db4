#include "parzen/bandwidth/ties/tally.hpp"

#include "parzen/support/numbers.hpp"

namespace parzen {

namespace {

// Values that are at most `noise` apart are equal.
Ties tally_within(double noise, const Sample& sorted, const double* counts, const double* squares) {
  const size_t n = sorted.size();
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

// Arithmetic in float32 leaves several values for each rounded one. Then many of the middle gaps
// are under a thousandth of the widest few, and hardly any are between. Otherwise this is 0.
double arithmetic_noise(const Ties& ties) {
  constexpr size_t kFew = 8;
  std::vector<double> gaps;
  for (size_t j = ties.size() / 8 + 1; j < ties.size() - ties.size() / 8; ++j)
    gaps.push_back(ties[j].value - ties[j - 1].value);
  if (gaps.size() < 2 * kFew) return 0;
  const auto wide = gaps.end() - kFew;
  std::nth_element(gaps.begin(), wide, gaps.end());
  const double noise = *wide / 1024;
  size_t tiny = 0, between = 0;
  for (const double gap : gaps) tiny += gap <= noise, between += gap > noise && gap < 32 * noise;
  return tiny >= kFew + 50 * between && tiny < 100 * (gaps.size() - tiny) ? noise : 0;
}

}  // namespace

Ties tally(const Sample& sorted, const double* counts, const double* squares) {
  const size_t n = sorted.size();
  const double least = 1e-10 * (sorted.points(n - 1 - n / 4, 0) / 2 - sorted.points(n / 4, 0) / 2);
  Ties ties = tally_within(least, sorted, counts, squares);
  const double noise = arithmetic_noise(ties);
  if (noise > least) return tally_within(noise, sorted, counts, squares);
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

double nearest_gap(const Ties& ties, size_t j) {
  return std::min({j ? ties[j].value - ties[j - 1].value : kInfinity,
                   j + 1 < ties.size() ? ties[j + 1].value - ties[j].value : kInfinity, kLargest});
}

// Roots of the counts keep an atom from deciding this.
bool is_even(const Ties& ties) {
  double uneven = 0, all = 0;
  for (size_t j = 0; j < ties.size(); ++j) {
    const double weight = std::sqrt(ties[j].count);
    all += weight;
    if (is_tall(ties, j)) uneven += weight;
  }
  return uneven < all / 10;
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

}  // namespace parzen
