#include "parzen/sum/expansion/cells.hpp"

#include <numeric>

#include "parzen/support/counting_sort.hpp"

namespace parzen {
namespace {

struct Census {
  Numbering<CellKey> numbers;
  std::vector<RowIndex> counts;

  // Writes each row's cell number to `out`.
  void take(const Frame& frame, const Table& table, Rows rows, RowIndex* out) {
    const size_t dim = frame.dim();
    for (size_t at = 0; at < rows.count; at += kBlock) {
      const Rows block = rows.slice(at, kBlock);
      const Located located(frame, table, block);
      for (size_t i = 0; i < block.count; ++i) {
        ++counts[out[at + i] = numbers(located.key(i, dim), [&] { counts.push_back(0); })];
      }
    }
  }
};

}  // namespace

CellGroups::CellGroups(const Frame& frame, const Table& table, Rows chosen) : rows(chosen.count) {
  const Partition cut(chosen.count, 1 << 15, 2 * thread_count());  // the result is the same for any
  std::vector<Census> parts(cut.parts());
  Buffer<RowIndex> numbers(chosen.count);
  parallel_for(cut.parts(), 3.0 * double(chosen.count), [&](size_t part) {
    parts[part].take(frame, table, chosen.slice(cut.begin(part), cut.part_size),
                     &numbers[cut.begin(part)]);
  });

  Numbering<CellKey> all;
  std::vector<RowIndex> cursors;
  for (const Census& part : parts) {
    for (size_t c = 0; c < part.counts.size(); ++c) {
      const RowIndex number = all(part.numbers.keys()[c], [&] { cursors.push_back(0); });
      cursors[number] += part.counts[c];
    }
  }
  keys = all.keys();
  std::sort(keys.begin(), keys.end());
  starts.assign(1, 0);
  for (const CellKey& key : keys) {
    starts.push_back(starts.back() + std::exchange(cursors[all(key, [] {})], starts.back()));
  }
  // Each part's counts become the places where its rows go.
  for (Census& part : parts) {
    for (size_t c = 0; c < part.counts.size(); ++c) {
      RowIndex& cursor = cursors[all(part.numbers.keys()[c], [] {})];
      cursor += std::exchange(part.counts[c], cursor);
    }
  }
  const auto next_of = [&](size_t part) { return parts[part].counts.data(); };
  deal_rows(cut, chosen, numbers.data(), keys.size(), next_of, rows.data());
}

double estimate_cells(const Frame& frame, const Table& table, Rows rows) {
  const size_t size = std::min(rows.count, std::clamp<size_t>(rows.count / 64, 256, 1 << 14));
  std::vector<RowIndex> sample(size), numbers(size);
  const size_t step = rows.count / size;
  for (size_t k = 0; k < size; ++k) sample[k] = RowIndex(rows[k * step + probe_row(k, step)]);
  Census census{Numbering<CellKey>(std::min<size_t>(size / 2 + 1, 255)), {}};
  census.take(frame, table, Rows::of(sample), numbers.data());
  // The share of cells seen once is the rate at which their number now grows with the sample's
  // size, on logarithmic scales. It falls as cells fill up.
  double cells = double(census.counts.size());
  double growth = double(std::count(census.counts.begin(), census.counts.end(), 1)) / cells;
  for (double left = std::log2(double(rows.count) / double(size)); left > 0; --left) {
    cells *= std::exp2(growth * std::min(left, 1.0));
    growth *= 1 - 0.3 * (1 - growth);
  }
  return cells;
}

}  // namespace parzen
