#include "parzen/bandwidth/ties/tally.hpp"

#include "parzen/data/numbering.hpp"
#include "parzen/support/numbers.hpp"
#include "parzen/support/radix_sort.hpp"

namespace parzen {

namespace {

struct RowTallies {
  const Sample& sample;
  const double *counts, *squares;

  bool are_plain() const { return !counts && !sample.weights; }
  double value(size_t row) const { return sample.points(row, 0); }
  Tie operator[](size_t row) const {
    const double count = counts ? counts[row] : 1, weight = sample.weight(row);
    return {value(row), count, weight, squares ? squares[row] : weight * weight / count};
  }
  bool are_sorted() const {
    for (size_t row = 1; row < sample.size(); ++row) {
      if (value(row) < value(row - 1)) return false;
    }
    return true;
  }
};

// The kth value in order is value_at(k), in row_at(k).
template <class ValueAt, class RowAt>
Ties runs_of(const RowTallies& rows, const ValueAt& value_at, const RowAt& row_at) {
  const size_t n = rows.sample.size();
  const bool are_plain = rows.are_plain();
  Buffer<RowIndex> starts(n + 1);
  size_t runs = 1;
  starts[0] = 0;
  for (size_t k = 1; k < n; ++k) starts[runs] = RowIndex(k), runs += value_at(k) != value_at(k - 1);
  starts[runs] = RowIndex(n);
  Ties ties;
  ties.reserve(runs);
  for (size_t run = 0; run < runs; ++run) {
    const RowIndex first = starts[run], end = starts[run + 1];
    const double size = are_plain ? end - first : 0;
    Tie tie{value_at(first), size, size, size};
    for (size_t k = first; !are_plain && k < end; ++k) tie.add(rows[row_at(k)]);
    ties.push_back(tie);
  }
  return ties;
}

// Gives up past `most` values.
std::optional<Ties> by_hashing(const RowTallies& rows, size_t most) {
  Numbering<std::int64_t> numbers;
  Ties ties;
  for (size_t row = 0; row < rows.sample.size(); ++row) {
    const Tie tie = rows[row];
    const size_t number = numbers(key_of(tie.value), [&] { ties.push_back({tie.value, 0, 0, 0}); });
    ties[number].add(tie);
    if (ties.size() > most) return std::nullopt;
  }
  radix_sort(ties.data(), ties.size(), [](const Tie& tie) { return sort_key(tie.value); });
  return ties;
}

void join_within(Ties& ties, double noise) {
  size_t last = 0;
  for (size_t j = 1; j < ties.size(); ++j) {
    if (ties[j].value - ties[last].value <= noise) {
      ties[last].add(ties[j]);
    } else {
      ties[++last] = ties[j];
    }
  }
  ties.resize(last + 1);
}

// Arithmetic in float32 leaves several values for each rounded one. Then many of the middle gaps
// are under a thousandth of the widest few, and hardly any are between. Otherwise this is 0.
double arithmetic_noise(const Ties& ties) {
  constexpr size_t kFew = 8;
  const size_t first = ties.size() / 8 + 1, end = ties.size() - ties.size() / 8;
  const auto gap = [&](size_t j) { return ties[j].value - ties[j - 1].value; };
  std::array<double, kFew> widest{};
  double* least = widest.data();
  for (size_t j = first; j < end; ++j) {
    if (gap(j) > *least)
      *least = gap(j), least = std::min_element(widest.data(), widest.data() + kFew);
  }
  const double noise = *least / 1024;
  size_t tiny = 0, between = 0;
  for (size_t j = first; j < end; ++j)
    tiny += gap(j) <= noise, between += (gap(j) > noise) & (gap(j) < 32 * noise);
  return tiny >= kFew + 50 * between && tiny < 100 * (end - first - tiny) ? noise : 0;
}

}  // namespace

Ties equal_values(const Sample& sample, const double* counts, const double* squares) {
  const RowTallies rows{sample, counts, squares};
  const size_t n = rows.sample.size();
  if (rows.are_sorted())
    return runs_of(rows, [&](size_t k) { return rows.value(k); }, [](size_t k) { return k; });
  if (auto ties = n < 256 ? std::nullopt : by_hashing(rows, std::min<size_t>(n / 6, 1 << 15)))
    return std::move(*ties);
  if (rows.are_plain()) {
    Buffer<double> values(n);
    for (size_t row = 0; row < n; ++row) values[row] = rows.value(row);
    radix_sort(values, [](double x) { return sort_key(x); });
    return runs_of(rows, [&](size_t k) { return values[k]; }, [](size_t k) { return k; });
  }
  struct Place {
    double value;
    size_t row;
  };
  Buffer<Place> order(n);
  for (size_t row = 0; row < n; ++row) order[row] = {rows.value(row), row};
  radix_sort(order, [](const Place& place) { return sort_key(place.value); });
  return runs_of(
      rows, [&](size_t k) { return order[k].value; }, [&](size_t k) { return order[k].row; });
}

Ties tally(const Sample& sample, const double* counts, const double* squares) {
  Ties ties = equal_values(sample, counts, squares);
  const size_t quarter = ties.size() / 4;
  join_within(ties, 1e-10 * (ties[ties.size() - 1 - quarter].value / 2 - ties[quarter].value / 2));
  if (const double noise = arithmetic_noise(ties)) join_within(ties, noise);
  return ties;
}

double total(const Ties& ties, double Tie::* field) {
  double sum = 0;
  for (const Tie& tie : ties) sum += tie.*field;
  return sum;
}

double ties_per_observation(const Ties& ties) {
  double pairs = 0, n = 0;
  for (const Tie& tie : ties) pairs += tie.count * (tie.count - 1), n += tie.count;
  return pairs / n;
}

// Roots of the counts keep an atom from deciding this.
bool is_even(const Ties& ties, double dispersion) {
  double uneven = 0, all = 0;
  for (size_t j = 0; j < ties.size(); ++j) {
    const double weight = std::sqrt(ties[j].count);
    all += weight;
    if (is_tall(ties, j, dispersion)) uneven += weight;
  }
  return uneven < all / 10;
}

Untied listed(const Ties& ties) {
  Tie all{};
  for (const Tie& tie : ties) all.add(tie);
  const auto column = [&] { return std::vector<double>(ties.size()); };
  Untied list{column(), column(), column(), column(), all.weight * all.weight / all.square};
  for (size_t j = 0; j < ties.size(); ++j) {
    const auto& [value, count, weight, square, kept] = ties[j];
    list.values[j] = value, list.weights[j] = weight / all.weight, list.kept[j] = kept;
    list.counts[j] = std::max(1.0, weight * weight / square);
  }
  return list;
}

}  // namespace parzen
