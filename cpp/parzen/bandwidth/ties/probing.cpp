// Among k sqrt(n) probed rows, one tied pair per observation shows as k^2 / 2 pairs, and the least
// atom as k copies.
#include "parzen/bandwidth/ties/probing.hpp"

#include "parzen/bandwidth/ties/fine_rounding.hpp"
#include "parzen/data/numbering.hpp"
#include "parzen/data/probes.hpp"
#include "parzen/support/buffer.hpp"

namespace parzen {
namespace {

// Stops once they exceed `most`.
Repeats repeats_among(const Table& column, size_t probes, Repeats most) {
  const size_t n = column.rows;
  Numbering<std::int64_t> numbers(probes);
  std::vector<std::pair<size_t, size_t>> seen;  // each value's last row, and its copies
  seen.reserve(probes);
  Repeats found;
  for (size_t k = 0; k < probes && !found.exceed(most); ++k) {
    const size_t row = probes == n ? k : probe_row(k, n);
    const RowIndex number = numbers(key_of(column(row, 0)), [&] { seen.emplace_back(n, 0); });
    auto& [last, count] = seen[number];
    if (std::exchange(last, row) == row) continue;
    found.pairs += count++;
    if (count > found.copies) found.copies = count, found.commonest = column(row, 0);
  }
  return found;
}

// Of about this many different rows.
Ties probed_ties(const Table& column, size_t probes) {
  const size_t n = column.rows;
  std::vector<std::uint64_t> taken(ceil_div(n, 64));
  for (size_t k = 0; k < probes; ++k) {
    const size_t row = probe_row(k, n);
    taken[row / 64] |= std::uint64_t{1} << row % 64;
  }
  Buffer<double> values;
  values.reserve(probes);
  for (size_t at = 0; at < n; at += 64) {
    for_each_set_bit(taken[at / 64], n - at,
                     [&](size_t i) { values.push_back(column(at + i, 0)); });
  }
  return tally({Table::packed(values.data(), values.size()), nullptr}, nullptr, nullptr);
}

}  // namespace

Glimpse::Glimpse(const Table& column) {
  const size_t n = column.rows, probes = n <= 110 ? n : 10 * size_t(std::sqrt(double(n)));
  Repeats limit{0, 1};
  if (n >= kLeastFinelyRounded) {
    const double fine = largest_fine_share(double(n)) / 2 * double(probes);
    limit = {SIZE_MAX, size_t(fine + 2 * std::sqrt(fine)) + 2};
  }
  repeats = repeats_among(column, probes, limit);
  is_cut_short = repeats.exceed(limit);
}

bool may_have_ties(const Table& column, Detail detail) {
  return may_have_ties(column, detail, Glimpse(column));
}

bool may_have_ties(const Table& column, Detail detail, const Glimpse& glimpse) {
  const Repeats& few = glimpse.repeats;
  if (few.pairs == 0 || glimpse.is_cut_short) return few.pairs > 0;
  const size_t n = column.rows, root = size_t(std::sqrt(double(n)));

  // Millions of float32 values have scattered ties. At k = 40, 140 pairs are safely under the 200
  // that kHarmlessTies gives, and a smooth selector bears 2 pairs per observation.
  const bool is_smooth = detail == Detail::kSmooth;
  const Repeats harmless = is_smooth ? Repeats{1600, 12} : Repeats{140, 6};
  if (16 * few.pairs < 2 * harmless.pairs && 40 * root < n &&
      !repeats_among(column, 40 * root, harmless).exceed(harmless))
    return false;
  if (detail == Detail::kOneAxis) return true;

  // Of t tied pairs per observation, the probes find those unexplained to within sqrt(3 t) / k.
  // They get 0.4 of the allowance, which leaves three such errors to all the rows' verdict.
  const double error = 0.2 * allowed_duplicates(detail), tied = glimpse.tied();
  const double k = std::max(std::sqrt(3 * tied) / error, 40.0);
  // All the rows are as quick, and more so if their values are few.
  if (std::max(6.0, tied / 8) * k > double(root)) return true;
  const Ties ties = probed_ties(column, size_t(k * double(root)));
  return !is_finely_rounded(ties, double(n), detail, 0.4);
}

}  // namespace parzen
