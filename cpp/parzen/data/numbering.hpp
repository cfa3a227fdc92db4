// A hash table for cells and distinct points.
#pragma once

#include <vector>

#include "parzen/simd/vec.hpp"

namespace parzen {

using KeyTriple = std::array<std::int64_t, 3>;
constexpr std::int64_t kNoKey = std::int64_t{1} << 51;

// A finite number's key: its bits, mixed and inverted, which are never kNoKey. -0 is 0.
PARZEN_INLINE std::int64_t key_of(double x) {
  std::uint64_t bits;
  std::memcpy(&bits, &(x += 0.0), sizeof bits);
  return std::int64_t(~(bits ^ bits >> 32));
}

// Numbers the distinct keys 0, 1, ... in the order first seen. No key may start with kNoKey.
template <class Key>
class Numbering {
 public:
  explicit Numbering(size_t expected = 32) {
    keys_.reserve(expected);
    rebuild(std::ilogb(double(expected)) + 3);
  }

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
  template <class OnNew>
  PARZEN_INLINE void number_all(const Key* keys, size_t count, RowIndex* numbers,
                                const OnNew& on_new) {
    for (size_t i = 0; i < count;) {
      const Entry* entries = entries_.data();
      for (const int shift = shift_; i < count; ++i) {
        const Entry& entry = entries[hash(keys[i]) >> shift];
        if (!same(entry.key, keys[i])) break;
        numbers[i] = entry.number;
      }
      if (i < count) numbers[i] = (*this)(keys[i], [&] { on_new(i); }), ++i;
    }
  }
  // Where the search for a key starts, for prefetching.
  const void* home_of(const Key& key) const { return &entries_[hash(key) >> shift_]; }
  const std::vector<Key>& keys() const { return keys_; }

 private:
  struct Entry {
    Key key;
    RowIndex number;
  };
  static constexpr RowIndex kVacant = ~RowIndex{0};

  // Multiples of irrational numbers spread neighbouring cells evenly, so few keys collide.
  static std::uint64_t hash(std::int64_t key) { return std::uint64_t(key) * 0x9E3779B97F4A7C15u; }
  static std::uint64_t hash(const KeyTriple& key) {
    return std::uint64_t(key[0]) * 0xC13FA9A902A6328Fu +
           std::uint64_t(key[1]) * 0x91E10DA5C79E7B1Du +
           std::uint64_t(key[2]) * 0x6A09E667F3BCC909u;
  }
  static bool same(std::int64_t a, std::int64_t b) { return a == b; }
  static bool same(const KeyTriple& a, const KeyTriple& b) {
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
    entries_.assign(size_t{1} << bits, {Key{kNoKey}, kVacant});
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

}  // namespace parzen
