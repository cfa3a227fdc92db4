#include "parzen/bandwidth/ties/steps.hpp"

#include <utility>

#include "parzen/bandwidth/pair_sums.hpp"
#include "parzen/bandwidth/plug_in.hpp"
#include "parzen/bandwidth/quartiles.hpp"
#include "parzen/data/choose.hpp"
#include "parzen/support/radix_sort.hpp"

namespace parzen {
namespace {

constexpr double kMostPieces = 4;
// Beside so many observations, no value that rounding can give is missing by chance.
constexpr double kLeastFull = 8;
constexpr size_t kLeastCells = 16, kLeastTall = 8;

// The wider of the gaps beside a tie that are about as wide as a gap next to them, or 0.
double own_step(const Ties& ties, size_t j) {
  const auto is_even_at = [&](size_t k) {
    return k > 0 && k < ties.size() - 1 && is_midway(ties, k, 0.3);
  };
  if (is_even_at(j)) return nearest_gap(ties, j);
  return std::max(is_even_at(j - 1) ? ties[j].value - ties[j - 1].value : 0,
                  is_even_at(j + 1) ? ties[j + 1].value - ties[j].value : 0);
}

// To the nearest tie that is about as tall or taller, or 0 without one.
double gap_to_a_peer(const Ties& ties, size_t j) {
  for (size_t left = j - 1, right = j + 1; left < ties.size() || right < ties.size();) {
    const auto gap = [&](size_t k) {
      return k < ties.size() ? std::abs(ties[k].value - ties[j].value) : kInfinity;
    };
    const size_t k = right >= ties.size() || gap(left) < gap(right) ? left-- : right++;
    if (ties[k].count > 0.7 * ties[j].count) return gap(k);
  }
  return 0;
}

struct Step {
  double length, pairs;  // the latter is its ties' share of all pairs
  bool is_guess;         // from the spacing of many tall ties
};
using Steps = std::vector<Step>;

// Keeps those over `unit`, or none if they are harmless to n observations.
void keep_coarser(Steps& steps, double unit, double n) {
  const auto is_fine = [&](const Step& step) { return !is_wider(step.length, 1.25 * unit); };
  steps.erase(std::remove_if(steps.begin(), steps.end(), is_fine), steps.end());
  double pairs = 0;
  for (const Step& step : steps) pairs += step.pairs;
  if (pairs * n < kHarmlessTies) steps.clear();
}

Steps steps_of(const Ties& ties, double n) {
  const auto share = [per_pair = 1 / n / n](double count) {
    return count * (count - 1) * per_pair;
  };
  Steps steps;
  std::vector<size_t> tall;
  for_each_where(
      ties.size(), [&](size_t j) { return ties[j].count >= 2; },
      [&](size_t j) {
        steps.push_back({own_step(ties, j), share(ties[j].count), false});
        if (is_tall(ties, j)) tall.push_back(j);
      });
  if (tall.size() < kLeastTall) return steps;
  for (const size_t j : tall)
    steps.push_back({gap_to_a_peer(ties, j), share(excess(ties, j)), true});
  return steps;
}

}  // namespace

double typical_gap(const Ties& ties, double least_count) {
  Buffer<double> gaps(ties.size()), weights(ties.size());
  const double per_observation = 1 / total(ties, &Tie::count);
  size_t size = 0;
  for (size_t j = 0; j < ties.size(); size += ties[j++].count >= least_count)
    gaps[size] = nearest_gap(ties, j), weights[size] = ties[j].count * per_observation;
  return sample_quantiles(Sample(Table::packed(gaps.data(), size), weights.data()), 0, 1e6, {0.5},
                          0)[0];
}

bool are_mostly_nearer(const Ties& ties, double gap) {
  double lead = 0;
  for (size_t j = 0; j < ties.size(); ++j)
    lead += ties[j].count * (2 * is_wider(gap, nearest_gap(ties, j)) - 1);
  return lead > 0;
}

// A tie that a bandwidth h leaves as a spike adds to the squared error as sampling noise does: its
// share of all pairs, over 2 sqrt(pi) h. So h, which is half the step, is at least the optimum for
// that noise: 2 sqrt(pi) h^5 R(f'') >= the share of the pairs that are tied in coarser steps.
double covering_step(const Ties& ties, double typical) {
  const double n = total(ties, &Tie::count);
  Steps coarse = steps_of(ties, n);
  keep_coarser(coarse, typical, n);
  if (coarse.empty()) return typical;
  const Untied list = listed(ties);
  const Sample sample = list.sample();
  // Far finer steps hardly ever matter, and a guess never takes h past the rule of thumb.
  const double usual = rule_of_thumb(list.observations(sample, nullptr));
  const double unit = std::max(typical, usual / 32);
  for (Step& step : coarse)
    step.length = std::min(step.length, step.is_guess ? 2 * usual : kInfinity);
  keep_coarser(coarse, unit, n);
  if (coarse.empty()) return typical;
  double uncovered = 0;
  for (const Step& step : coarse) uncovered += step.pairs;
  radix_sort(coarse.data(), coarse.size(), [](const Step& step) { return sort_key(step.length); });
  PairSums sums(sample, unit, 1);
  const auto is_wide_enough = [&](double step) {
    const double roughness = sums.roughness(4, least_pilot(4, step));
    return !(2 * std::sqrt(kPi) * std::pow(step / 2, 5) * roughness < uncovered);
  };
  if (is_wide_enough(1)) return typical;
  double step = 1;
  for (const Step& next : coarse) {
    for (const double gap = next.length / unit; step < gap; step = std::min(1.1 * step, gap)) {
      if (is_wide_enough(step)) return step * unit;
    }
    uncovered -= next.pairs;
  }
  return step * unit;
}

void centre_in_cells(Ties& ties, double step) {
  if (ties.size() < kLeastCells) return;
  double previous = ties[0].value;
  for (size_t j = 1; j + 1 < ties.size(); ++j) {
    const double left = ties[j].value - std::exchange(previous, ties[j].value),
                 right = ties[j + 1].value - ties[j].value;
    if (std::min(ties[j - 1].count, ties[j + 1].count) >= kLeastFull &&
        is_wider(1.75 * step, std::max(left, right)))
      ties[j].value += (right - left) / 4;
  }
}

Untied spread_out(Ties ties, double step) {
  // What is left of an atom between two steps would narrow both.
  const auto is_remnant = [](const Tie& tie) { return tie.count == 1 && tie.kept < 1; };
  ties.erase(std::remove_if(ties.begin(), ties.end(), is_remnant), ties.end());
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

}  // namespace parzen
