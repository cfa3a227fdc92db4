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

// key(item) is a std::int64_t. Each pass takes up to 11 bits of the keys' range.
template <class Item, class Key>
void radix_sort(Buffer<Item>& items, const Key& key) {
  const auto is_before = [&](const Item& a, const Item& b) { return key(a) < key(b); };
  if (std::is_sorted(items.begin(), items.end(), is_before)) return;
  for (size_t i = 1; items.size() < 64 && i < items.size(); ++i) {
    for (size_t k = i; k > 0 && is_before(items[k], items[k - 1]); --k)
      std::swap(items[k], items[k - 1]);
  }
  if (items.size() < 64) return;
  std::int64_t low = key(items[0]), high = low;
  for (const Item& item : items) low = std::min(low, key(item)), high = std::max(high, key(item));
  const auto range = double(std::uint64_t(high) - std::uint64_t(low));
  const size_t bits = std::min(size_t(std::ilogb(range)) + 1, size_t{64});
  const size_t width = ceil_div(bits, ceil_div(bits, items.size() < 2048 ? 8 : 11));
  Buffer<Item> moved(items.size());
  for (size_t shift = 0; shift < bits; shift += width, items.swap(moved)) {
    const auto digit = [&](const Item& item) {
      return (std::uint64_t(key(item)) - std::uint64_t(low)) >> shift & ((1u << width) - 1);
    };
    if (items.size() > 1 << 18) checkpoint();
    RowIndex starts[(1 << 11) + 1];
    std::fill_n(starts, (1 << width) + 1, 0);
    for (const Item& item : items) ++starts[digit(item) + 1];
    std::partial_sum(starts, starts + (1 << width), starts);
    for (const Item& item : items) moved[starts[digit(item)]++] = item;
  }
}

}  // namespace parzen
