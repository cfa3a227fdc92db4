// A stable sort by whole numbers, which for long lists has no branch on the data.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "parzen/support/buffer.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {

// A key in the order of the numbers.
inline std::int64_t sort_key(double x) {
  std::int64_t bits;
  std::memcpy(&bits, &x, sizeof bits);
  return bits < 0 ? -(bits & INT64_MAX) : bits;
}

// key(item) is a std::int64_t. Each pass takes up to 11 bits of the keys' range. Its leading bits
// settle most items, and each run that they leave tied is then sorted alone.
template <class Item, class Key>
void radix_sort(Item* items, size_t size, const Key& key) {
  const auto is_before = [&](const Item& a, const Item& b) { return key(a) < key(b); };
  for (size_t i = 1; size < 64 && i < size; ++i) {
    for (size_t k = i; k > 0 && is_before(items[k], items[k - 1]); --k)
      std::swap(items[k], items[k - 1]);
  }
  if (size < 64 || std::is_sorted(items, items + size, is_before)) return;
  std::int64_t low = key(items[0]), high = low;
  for (size_t i = 0; i < size; ++i)
    low = std::min(low, key(items[i])), high = std::max(high, key(items[i]));
  const auto place = [&](const Item& item) {
    return std::uint64_t(key(item)) - std::uint64_t(low);
  };
  const auto bits_in = [](auto count) {
    return std::min(size_t(std::ilogb(double(count))) + 1, size_t{64});
  };
  const size_t bits = bits_in(std::uint64_t(high) - std::uint64_t(low)),
               widest = size < 2048 ? 8 : 11;
  const size_t passes = ceil_div(std::min(bits, bits_in(size) + 20), widest);
  const size_t width = std::min(widest, ceil_div(bits, passes));
  const size_t skipped = bits - std::min(bits, passes * width);
  Buffer<Item> spare(size);
  Buffer<std::uint16_t> digits(size);
  Item *from = items, *to = spare.data();
  for (size_t shift = skipped; shift < bits; shift += width, std::swap(from, to)) {
    // A loop of its own, since the others would wait for each address in turn.
    for (size_t i = 0; i < size; ++i)
      digits[i] = std::uint16_t(place(from[i]) >> shift & ((1u << width) - 1));
    if (size > 1 << 18) checkpoint();
    std::vector<RowIndex> starts((size_t{1} << width) + 1);
    for (size_t i = 0; i < size; ++i) ++starts[digits[i] + 1u];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (size_t i = 0; i < size; ++i) to[starts[digits[i]]++] = from[i];
  }
  if (from != items) std::copy_n(from, size, items);
  for (size_t first = 0, end = 1; skipped && first < size; first = end++) {
    while (end < size && place(items[end]) >> skipped == place(items[first]) >> skipped) ++end;
    if (end - first > 1) radix_sort(items + first, end - first, key);
  }
}

template <class Item, class Key>
void radix_sort(Buffer<Item>& items, const Key& key) {
  radix_sort(items.data(), items.size(), key);
}

}  // namespace parzen
