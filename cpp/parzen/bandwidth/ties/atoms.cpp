#include "parzen/bandwidth/ties/atoms.hpp"

namespace parzen {
namespace {

// How far from even the steps around a value would be without it.
double misfit_without(const Ties& ties, size_t j) {
  if (j < 2 || j + 2 >= ties.size()) return 1;
  const double step = ties[j + 1].value - ties[j - 1].value;
  return std::abs((ties[j - 1].value - ties[j - 2].value) / step - 1) +
         std::abs((ties[j + 2].value - ties[j + 1].value) / step - 1);
}

// Of two values that are very near, only one is.
bool is_between_steps(const Ties& ties, size_t j) {
  return is_wider(std::min({0.02, misfit_without(ties, j - 1), misfit_without(ties, j + 1)}),
                  misfit_without(ties, j));
}

// Beside a lone spike each value falls short by half its excess; beside a cusp, by far less.
bool is_spike(const Ties& ties, size_t j) {
  return is_midway(ties, j - 1, 0.3) && is_midway(ties, j, 0.3) && is_midway(ties, j + 1, 0.3) &&
         prominence(ties, j) > 4 &&
         std::max(excess(ties, j - 1), excess(ties, j + 1)) < -excess(ties, j) / 3;
}

void cut_end(Tie& end, const Tie& next, const Tie& third, double least) {
  const double level = next.count * std::max(next.count / third.count, 1.0);
  if (end.count >= least && end.count > 2 * level + 5 * std::sqrt(level)) end.cut_to(level);
}

}  // namespace

void cut_atoms(Ties& ties) {
  // Neighbours are the observations within about a bandwidth, so that heaps hide each other.
  const double n = total(ties, &Tie::count), least = least_atom(n), nearby = std::pow(n, 0.8) / 2;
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
  // Scattered ties set no level.
  if (cuts.empty() || ties_per_observation(ties) >= kHarmlessTies) return;
  for (const auto& [j, level] : cuts) ties[j].cut_to(1);
}

void cut_spikes(Ties& ties) {
  const size_t size = ties.size();
  if (size < 7) return;
  const double least = least_atom(total(ties, &Tie::count)) * std::sqrt(kHarmlessTies);
  std::optional<Ties> cut;
  for (size_t j = 2; j + 2 < size; ++j) {
    if (ties[j].count < least) continue;
    const bool is_stray = is_between_steps(ties, j);
    if (!is_stray && !is_spike(ties, j)) continue;
    if (!cut) cut = ties;
    (*cut)[j].cut_to(is_stray ? 1 : level_beside(ties, j));
  }
  if (cut && is_even(*cut)) ties = std::move(*cut);
  cut_end(ties[0], ties[1], ties[2], least);
  cut_end(ties[size - 1], ties[size - 2], ties[size - 3], least);
}

void cut_favourites(Ties& ties) {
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

void cut_isolated(Ties& ties, double gap) {
  for (size_t j = 0; j < ties.size(); ++j) {
    if (ties[j].count > 1 && !is_wider(gap, nearest_gap(ties, j))) ties[j].cut_to(1);
  }
}

}  // namespace parzen
