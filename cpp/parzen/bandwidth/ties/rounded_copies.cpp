#include "parzen/bandwidth/ties/rounded_copies.hpp"

#include <functional>
#include <numeric>

#include "parzen/data/numbering.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

constexpr size_t kLeastCells = 20;

// Counts that vary far more, or that are of few values, show detail in the density.
bool is_plausible(double copies) { return copies >= kHarmlessTies && copies <= 12; }
bool has_few_cells(const Ties& ties) {
  return total(ties, &Tie::count) < kLeastCells * (1 + ties_per_observation(ties));
}

// Of a variance that is estimated from so many cells, relative. Neighbours' differences are
// correlated, which about doubles its square.
double standard_error(double cells) { return std::sqrt(4 / cells); }

// Too low an estimate leaves cross-validation to collapse, and too high a one costs little.
double if_significant(double copies, double cells) {
  const double error = standard_error(cells);
  return copies > 3 * error ? copies + (1 + copies) * error : 0;
}

// From fourth differences, but for the few at a jump or a spike. Nothing unless most ties are tall.
std::optional<double> among_crowds(const Ties& ties) {
  constexpr double kLeastLevel = 8;
  // Each squared difference over its variance for Poisson counts, and that variance.
  std::vector<std::pair<double, double>> cells;
  double held = 0;
  for (size_t j = 2; j + 2 < ties.size(); ++j) {
    if (level_beside(ties, j) < kLeastLevel || !is_midway(ties, j, 0.3)) continue;
    const auto sum_at = [&](size_t k) { return ties[j - k].count + ties[j + k].count; };
    const double difference = 6 * ties[j].count - 4 * sum_at(1) + sum_at(2);
    const double variance = 36 * ties[j].count + 16 * sum_at(1) + sum_at(2);
    cells.emplace_back(difference * difference / variance, variance), held += ties[j].count;
  }
  if (held < 0.75 * total(ties, &Tie::count)) return std::nullopt;
  // One spike shows in five cells.
  const auto worst = std::max_element(cells.begin(), cells.end());
  const std::ptrdiff_t before = worst - cells.begin(), after = cells.end() - worst;
  cells.erase(worst - std::min<std::ptrdiff_t>(before, 2),
              worst + std::min<std::ptrdiff_t>(after, 3));
  if (cells.empty()) return 0;
  const auto middle = cells.begin() + std::ptrdiff_t(cells.size() / 2);
  std::nth_element(cells.begin(), middle, cells.end());
  const double most = 4 * 4 * middle->first / 0.455;  // the median of a squared normal variable
  double sum = 0, weight = 0, square = 0, outliers = 0;
  for (const auto& [ratio, variance] : cells) {
    outliers += ratio > most;
    if (ratio <= most) sum += ratio * variance, weight += variance, square += variance * variance;
  }
  if (outliers > 3 + 0.02 * double(cells.size())) return 0;
  return if_significant(sum / weight - 1, weight * weight / square);
}

// From second differences, empty cells included: tied pairs, less what those one and two steps
// apart foretell. Nothing unless most gaps are whole steps.
std::optional<double> among_gaps(const Ties& ties, double step) {
  const auto are_apart = [&](size_t i, size_t j, double steps) {
    return std::abs(std::abs(ties[j].value - ties[i].value) / step - steps) < 0.1;
  };
  std::vector<double> surplus(ties.size());
  double whole = ties[0].count;
  for (size_t j = 0; j < ties.size(); ++j) {
    if (j &&
        are_apart(j - 1, j, std::max(std::rint((ties[j].value - ties[j - 1].value) / step), 1.0)))
      whole += ties[j].count;
    double foretold = 0;
    for (size_t i = j - std::min<size_t>(j, 2); i < std::min(j + 3, ties.size()); ++i)
      foretold += ties[i].count * (4 * are_apart(i, j, 1) - are_apart(i, j, 2)) / 6;
    surplus[j] = ties[j].count * (ties[j].count - 1 - foretold);
  }
  const double n = total(ties, &Tie::count);
  if (whole < 0.9 * n) return std::nullopt;
  // A jump or a few spikes must not account for them.
  const auto rest = surplus.begin() + 3;
  std::nth_element(surplus.begin(), rest, surplus.end(), std::greater());
  const double spread = std::accumulate(rest, surplus.end(), 0.0) / n;
  const double copies = spread + std::accumulate(surplus.begin(), rest, 0.0) / n;
  return spread > copies / 8 ? if_significant(copies, n / ties_per_observation(ties)) : 0;
}

// Each row's rank among the distinct rows, by some of the axes alone; and how many there are.
std::pair<Buffer<double>, double> ranks_by(const Table& points, const std::vector<size_t>& axes) {
  Numbering<std::int64_t> numbers;
  std::vector<std::pair<RowIndex, RowIndex>> firsts;  // a row and its number
  Buffer<double> ranks(points.rows);
  for (size_t row = 0; row < points.rows; ++row) {
    std::uint64_t hash = 0;
    for (const size_t j : axes)
      hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15u + std::uint64_t(key_of(points(row, j)));
    // An odd key is never kNoKey.
    ranks[row] = numbers(std::int64_t(hash | 1), [&] { firsts.emplace_back(row, firsts.size()); });
    if (row % (1 << 20) == 0) checkpoint();
  }
  std::sort(firsts.begin(), firsts.end(), [&](auto a, auto b) {
    for (const size_t j : axes) {
      if (points(a.first, j) != points(b.first, j)) return points(a.first, j) < points(b.first, j);
    }
    return false;
  });
  std::vector<double> rank_of(firsts.size());
  for (size_t k = 0; k < firsts.size(); ++k) rank_of[firsts[k].second] = double(k);
  for (double& rank : ranks) rank = rank_of[size_t(rank)];
  return {std::move(ranks), double(firsts.size())};
}

// Rows that differ along one axis alone lie on a line. This lays the lines end to end, with a place
// for each of that axis's values, and gaps between.
Buffer<double> places_in_line(const Table& points, size_t axis) {
  std::vector<size_t> others(points.dim - 1);
  for (size_t j = 0; j < others.size(); ++j) others[j] = j + (j >= axis);
  const Buffer<double> lines = ranks_by(points, others).first;
  auto [places, length] = ranks_by(points, {axis});
  for (size_t row = 0; row < points.rows; ++row) places[row] += lines[row] * (length + 2);
  return std::move(places);
}

}  // namespace

double whole_repeats(const Ties& ties) {
  std::uint64_t factor = ties.size() < kLeastCells ? 1 : 0;
  for (size_t j = 0; j < ties.size() && factor != 1; ++j) {
    const double count = ties[j].count;
    factor =
        count < 0x1p53 && count == std::floor(count) ? std::gcd(factor, std::uint64_t(count)) : 1;
  }
  return double(factor);
}

std::optional<double> copies_among_crowds(const Ties& ties) {
  if (has_few_cells(ties)) return 0;
  const std::optional<double> copies = among_crowds(ties);
  return copies && !is_plausible(*copies) ? 0 : copies;
}

double copies_among_gaps(const Ties& ties, double step, double duplicates) {
  if (has_few_cells(ties)) return 0;
  const double copies = among_gaps(ties, step).value_or(duplicates);
  return is_plausible(copies) && is_even(ties, 1 + copies) ? copies : 0;
}

// Newton's method, from below: the bundles' pairs are concave in their size.
double bundle_size(const Ties& ties, double copies) {
  const double n = total(ties, &Tie::count);
  double size = 1 + copies;
  for (int round = 0; round < 20; ++round) {
    double missing = (1 + copies) * n, in_larger = 0;
    for (const Tie& tie : ties) {
      missing -= tie.count * std::min(tie.count, size);
      in_larger += tie.count > size ? tie.count : 0;
    }
    if (!in_larger || missing < 1e-9 * n) break;
    size += missing / in_larger;
  }
  return size;
}

void join_bundles(Ties& ties, double size) {
  for (Tie& tie : ties) {
    if (tie.count <= 1) continue;
    const double own = std::min(tie.count, size);
    tie.square += (own - 1) / (tie.count - 1) * (tie.weight * tie.weight - tie.square);
    tie.count /= own;
  }
}

std::pair<double, double> copies_of_rows(const Table& points, const double* counts, size_t axis) {
  if (points.rows == 0) return {0, 1};
  const Buffer<double> places = places_in_line(points, axis);
  const Ties ties =
      equal_values({Table::packed(places.data(), places.size()), nullptr}, counts, nullptr);
  if (const double times = whole_repeats(ties); times > 1) return {times - 1, times};
  const std::optional<double> crowded = copies_among_crowds(ties);
  const double copies = crowded ? *crowded : copies_among_gaps(ties, 1, 0);
  return {copies, bundle_size(ties, copies)};
}

}  // namespace parzen
