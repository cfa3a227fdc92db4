// Which cell each point is in. Only occupied cells are stored, so an outlier costs one cell.
#pragma once

#include <vector>

#include "parzen/simd/exp.hpp"
#include "parzen/sum/expansion/mesh.hpp"
#include "parzen/sum/frame.hpp"

namespace parzen {

// A cell's coordinates, 0 on unused axes.
using CellKey = std::array<std::int64_t, kMaxExpansionDim>;

// Cell coordinates are clamped to this; sources must lie well within it.
constexpr std::int64_t kLastCell = std::int64_t{1} << 50;

// The cells of at most kBlock points, and their places in them from -1 to 1.
struct Located {
  alignas(64) std::int64_t cell[kMaxExpansionDim][kBlock];
  alignas(64) double place[kMaxExpansionDim][kBlock];

  // `frame` is wide and in units of cells.
  PARZEN_INLINE Located(const Frame& frame, const Table& table, Rows rows) {
    alignas(64) double low[kMaxExpansionDim][kBlock];
    frame.map(table, rows, place[0], low[0], kBlock);
    const Vec shift(kRoundingShift), limit{double(kLastCell)};
    for (size_t j = 0; j < frame.dim(); ++j) {
      for (size_t i = 0; i < rows.count; i += kLanes) {
        const Vec z = xsimd::clip(load(place[j] + i), -limit, limit);
        const Vec rest = where(xsimd::abs(z) < limit, load(low[j] + i));
        // The low half may carry a point over a cell's edge.
        const Vec nearest = (z + shift) - shift, offset = (z - nearest) + rest;
        const Vec carry = (offset + shift) - shift;
        xsimd::bitwise_cast<std::int64_t>(bits_of(nearest + carry + shift) - bits_of(shift))
            .store_aligned(cell[j] + i);
        store(place[j] + i, (offset - carry) * 2.0);
      }
    }
  }

  CellKey key(size_t i, size_t dim) const {
    return {cell[0][i], dim > 1 ? cell[1][i] : 0, dim > 2 ? cell[2][i] : 0};
  }
};

// Numbers the distinct keys 0, 1, ... in the order first seen.
template <class Key>
class CellNumbers {
 public:
  CellNumbers() { rebuild(8); }

  // Calls on_new() before returning a new number.
  template <class OnNew>
  PARZEN_INLINE RowIndex operator()(const Key& key, const OnNew& on_new) {
    size_t at = hash(key) >> shift_;
    while (!same(entries_[at].key, key)) {
      if (entries_[at].number == kVacant) {
        on_new();
        return add(key, at);
      }
      at = (at + 1) & (entries_.size() - 1);
    }
    return entries_[at].number;
  }
  // The same for many keys, with the table kept in registers while they are found at once.
  PARZEN_INLINE void number_all(const Key* keys, size_t count, RowIndex* numbers) {
    for (size_t i = 0; i < count;) {
      const Entry* entries = entries_.data();
      for (const int shift = shift_; i < count; ++i) {
        const Entry& entry = entries[hash(keys[i]) >> shift];
        if (!same(entry.key, keys[i])) break;
        numbers[i] = entry.number;
      }
      if (i < count) numbers[i] = (*this)(keys[i], [] {}), ++i;
    }
  }
  const std::vector<Key>& keys() const { return keys_; }

 private:
  struct Entry {
    Key key;
    RowIndex number;
  };
  static constexpr RowIndex kVacant = ~RowIndex{0};

  // Multiples of irrational numbers spread neighbouring cells evenly, so few keys collide.
  static std::uint64_t hash(std::int64_t key) { return std::uint64_t(key) * 0x9E3779B97F4A7C15u; }
  static std::uint64_t hash(const CellKey& key) {
    return std::uint64_t(key[0]) * 0xC13FA9A902A6328Fu +
           std::uint64_t(key[1]) * 0x91E10DA5C79E7B1Du +
           std::uint64_t(key[2]) * 0x6A09E667F3BCC909u;
  }
  static bool same(std::int64_t a, std::int64_t b) { return a == b; }
  static bool same(const CellKey& a, const CellKey& b) {
    return ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2])) == 0;
  }

  RowIndex add(const Key& key, size_t at) {
    entries_[at] = {key, RowIndex(keys_.size())};
    keys_.push_back(key);
    if (keys_.size() * 4 > entries_.size()) rebuild(65 - shift_);
    return RowIndex(keys_.size() - 1);
  }
  void rebuild(int bits) {
    shift_ = 64 - bits;
    entries_.assign(size_t{1} << bits, {Key{2 * kLastCell}, kVacant});
    for (RowIndex number = 0; number < keys_.size(); ++number) {
      size_t at = hash(keys_[number]) >> shift_;
      while (entries_[at].number != kVacant) at = (at + 1) & (entries_.size() - 1);
      entries_[at] = {keys_[number], number};
    }
  }

  int shift_;
  std::vector<Entry> entries_;
  std::vector<Key> keys_;
};

// Rows sorted by cell, in their given order within each.
struct CellGroups {
  std::vector<CellKey> keys;  // ascending
  std::vector<size_t> starts;
  Buffer<RowIndex> rows;

  CellGroups(const Frame& frame, const Table& table, Rows chosen);
  Rows rows_of(size_t cell) const {
    return {starts[cell + 1] - starts[cell], rows.data(), starts[cell]};
  }
};

// How many cells the rows occupy, estimated from a sample of them.
double estimate_cells(const Frame& frame, const Table& table, Rows rows);

}  // namespace parzen
