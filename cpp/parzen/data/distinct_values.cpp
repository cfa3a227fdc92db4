// Each loop either works out addresses or stores to them. Where a processor may not guess past a
// store, as in many virtual machines, a loop that does both is several times as slow.
#include "parzen/data/distinct_values.hpp"

#include <numeric>

#include "parzen/data/choose.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// The leading `bits` of a hash, of which each `seed` gives another. -0 is 0.
PARZEN_INLINE void hash_all(const double* x, size_t count, std::uint32_t seed, int bits,
                            RowIndex* hashes) {
  const std::uint32_t factor = 0x9E3779B1u * (2 * seed + 1);
  for (size_t i = 0; i < count; ++i) {
    const double value = x[i] + 0.0;
    std::uint64_t word;
    std::memcpy(&word, &value, sizeof word);
    const std::uint32_t high = std::uint32_t(word >> 32) * factor;
    hashes[i] = (high ^ high >> 15 ^ std::uint32_t(word)) * factor >> (32 - bits);
  }
}

// Calls use(group, value) for each of some rows.
template <class Use>
PARZEN_INLINE void for_each_row(const Table& column, Rows rows, int group_bits, const Use& use) {
  for (size_t at = 0; at < rows.count; at += kBlock) {
    const Rows block = rows.slice(at, kBlock);
    double scratch[kBlock];
    RowIndex groups[kBlock];
    const double* x = fetch(column, 0, block, scratch);
    hash_all(x, block.count, 0, group_bits, groups);
    for (size_t i = 0; i < block.count; ++i) use(groups[i], x[i]);
  }
}

// Each slot of a table goes to one row, which counts its equals there. The other values in that
// slot are moved to the front, and try again with another hash.
class GroupCounter {
 public:
  explicit GroupCounter(int bits) : bits_(bits), table_(size_t{1} << bits) {}

  // Reorders the values, and returns how many are distinct.
  size_t count(double* values, size_t rows, RowIndex* counts) {
    slots_.resize(rows), left_.resize(rows);
    std::fill_n(counts, rows, 0);
    RowIndex *const slots = slots_.data(), *const table = table_.data(), *const left = left_.data();
    for (size_t size = rows, seed = 1; size > 0; ++seed) {
      hash_all(values, size, std::uint32_t(seed), bits_, slots);
      for (size_t row = 0; row < size; ++row) table[slots[row]] = RowIndex(row);
      for (size_t row = 0; row < size; ++row) slots[row] = table[slots[row]];
      size_t others = 0;
      for_each_where(
          size, [&](size_t row) { return values[slots[row]] != values[row]; },
          [&](size_t row) { left[others++] = RowIndex(row); });
      for (size_t row = 0; row < size; ++row) ++counts[slots[row]];
      for (size_t k = 0; k < others; ++k) --counts[slots[left[k]]];
      for (size_t k = 0; k < others; ++k)
        std::swap(values[k], values[left[k]]), std::swap(counts[k], counts[left[k]]);
      size = others;
    }
    return rows - size_t(std::count(counts, counts + rows, RowIndex{0}));
  }

 private:
  const int bits_;
  Buffer<RowIndex> table_, slots_, left_;
};

}  // namespace

// A counting sort.
void DistinctValues::deal(const Table& column) {
  const Partition cut(column.rows, 1 << 15, 2 + column.rows / (1 << 20));
  const auto rows_of = [&](size_t part) {
    return Rows{column.rows}.slice(cut.begin(part), cut.part_size);
  };
  std::vector<std::vector<RowIndex>> places(cut.parts());
  parallel_for(cut.parts(), 1.5 * double(column.rows), [&](size_t part) {
    places[part].resize(groups() + 16);  // keeps threads off each other's cache lines
    for_each_row(column, rows_of(part), group_bits_,
                 [sizes = places[part].data()](size_t group, double) { ++sizes[group]; });
  });
  RowIndex place = 0;
  for (size_t k = 0; k < groups(); starts_[++k] = place) {
    for (std::vector<RowIndex>& own : places) place += std::exchange(own[k], place);
  }
  parallel_for(cut.parts(), 3.0 * double(column.rows), [&](size_t part) {
    for_each_row(column, rows_of(part), group_bits_,
                 [next = places[part].data(), values = values_.data()](size_t group, double x) {
                   values[next[group]++] = x;
                 });
  });
}

DistinctValues::DistinctValues(const Table& column)
    : group_bits_(std::clamp(std::ilogb(double(column.rows + 1)) - 10, 1, 10)),
      values_(column.rows),
      counts_(column.rows),
      starts_((size_t{1} << group_bits_) + 1),
      before_(starts_.size()) {
  deal(column);
  parallel_workers(groups(), 5.0 * double(column.rows), [&](TaskQueue& tasks) {
    GroupCounter counter(std::ilogb(double(column.rows / groups() + 1)) + 2);
    for (size_t k; tasks.next(k);) {
      before_[k + 1] = counter.count(values_.data() + starts_[k], starts_[k + 1] - starts_[k],
                                     counts_.data() + starts_[k]);
    }
  });
  std::partial_sum(before_.begin(), before_.end(), before_.begin());
}

}  // namespace parzen
