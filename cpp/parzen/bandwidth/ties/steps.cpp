#include "parzen/bandwidth/ties/steps.hpp"

#include <utility>

#include "parzen/bandwidth/pair_sums.hpp"
#include "parzen/bandwidth/plug_in.hpp"
#include "parzen/bandwidth/quartiles.hpp"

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

// Each tie's step in units, and its share of all pairs.
using Steps = std::vector<std::pair<double, double>>;

// Those over `unit`, or none if they are harmless. Many tall ties' spacing is a guess at a step
// too.
Steps coarser_steps(const Ties& ties, double unit, double widest_guess) {
  const double n = total(ties, &Tie::count);
  Steps steps;
  double pairs = 0;
  const auto add = [&](double gap, double count) {
    if (is_wider(gap, 1.25 * unit))
      pairs += steps.emplace_back(gap / unit, count / n * (count - 1) / n).second;
  };
  std::vector<size_t> tall;
  for (size_t j = 0; j < ties.size(); ++j) {
    if (ties[j].count < 2) continue;
    add(own_step(ties, j), ties[j].count);
    if (is_tall(ties, j)) tall.push_back(j);
  }
  if (tall.size() < kLeastTall) tall.clear();
  for (const size_t j : tall) add(std::min(gap_to_a_peer(ties, j), widest_guess), excess(ties, j));
  if (pairs * n < kHarmlessTies) steps.clear();
  return steps;
}

}  // namespace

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

// A tie that a bandwidth h leaves as a spike adds to the squared error as sampling noise does: its
// share of all pairs, over 2 sqrt(pi) h. So h, which is half the step, is at least the optimum for
// that noise: 2 sqrt(pi) h^5 R(f'') >= the share of the pairs that are tied in coarser steps.
double covering_step(const Ties& ties, double typical) {
  if (coarser_steps(ties, typical, kInfinity).empty()) return typical;
  const Untied list = listed(ties);
  const Sample sample = list.sample();
  // Far finer steps hardly ever matter, and a guess never takes h past the rule of thumb.
  const double usual = rule_of_thumb(list.observations(sample, nullptr));
  const double unit = std::max(typical, usual / 32);
  Steps coarse = coarser_steps(ties, unit, 2 * usual);
  if (coarse.empty()) return typical;
  double uncovered = 0;
  for (const auto& [gap, pairs] : coarse) uncovered += pairs;
  std::sort(coarse.begin(), coarse.end());
  PairSums sums(sample, unit, 1);
  const auto is_wide_enough = [&](double step) {
    const double roughness = sums.roughness(4, least_pilot(4, step));
    return !(2 * std::sqrt(kPi) * std::pow(step / 2, 5) * roughness < uncovered);
  };
  if (is_wide_enough(1)) return typical;
  double step = 1;
  for (const auto& [gap, pairs] : coarse) {
    for (; step < gap; step = std::min(1.1 * step, gap)) {
      if (is_wide_enough(step)) return step * unit;
    }
    uncovered -= pairs;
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
