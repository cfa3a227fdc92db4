#include "parzen/sum/split.hpp"

#include <cmath>
#include <cstring>

#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// For each mask, the positions of its set bits, and how many there are.
struct SetBits {
  std::uint8_t positions[1 << kLanes][8] = {};
  std::uint8_t count[1 << kLanes] = {};

  constexpr SetBits() {
    for (size_t mask = 0; mask < 1 << kLanes; ++mask) {
      for (std::uint8_t bit = 0; bit < kLanes; ++bit) {
        if (mask >> bit & 1) positions[mask][count[mask]++] = bit;
      }
    }
  }
};
constexpr SetBits kSetBits;

// The points of one stretch that belong on the other side, found without a branch on the data.
struct Misplaced {
  static constexpr size_t kStretch = 256;
  size_t start = 0, next = 0, count = 0;
  std::uint8_t offsets[kStretch + 8];

  size_t left() const { return count - next; }

  template <class Test>
  void find(const double* values, size_t begin, size_t size, const Test& test) {
    start = begin;
    next = 0;
    size_t found = 0;
    for (size_t i = 0; i < size; i += kLanes) {
      auto mask = test(load(values + begin + i)).mask();
      if (i + kLanes > size) mask &= (1u << (size - i)) - 1;
      std::uint64_t packed;
      std::memcpy(&packed, kSetBits.positions[mask], 8);
      packed += i * 0x0101010101010101u;
      std::memcpy(offsets + found, &packed, 8);
      found += kSetBits.count[mask];
    }
    count = found;
  }
};

size_t count_below(const double* values, size_t count, Vec pivot) {
  Bits below(0);
  const auto add = [&](Mask mask) { below += bits_of(where(mask, from_bits(Bits(1)))); };
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) add(load(values + i) < pivot);
  add((load(values + i) < pivot) & first_lanes(count - i));
  return xsimd::reduce_add(below);
}

// The middle of the extent, moved to within a few sampled points so that heavy tails, which would
// be peeled off one point at a time, cost few levels.
double choose_pivot(const double* values, size_t count, Interval extent) {
  double pivot = extent.centre();
  if (count > 64) {
    Interval sampled{kInfinity, -kInfinity};
    for (size_t k = 0; k < 12; ++k) {
      const double value = values[probe_row(k, count)];
      sampled = {std::min(sampled.low, value), std::max(sampled.high, value)};
    }
    pivot = std::clamp(pivot, sampled.low, sampled.high);
  }
  return pivot > extent.low ? pivot : std::nextafter(extent.low, kInfinity);
}

// Splits along the widest axis; returns `begin` if the points coincide.
size_t split_widest(Points& points, size_t begin, size_t end) {
  size_t axis = 0;
  Interval widest{0, 0};
  for (size_t j = 0; j < points.dim(); ++j) {
    const Interval extent = extent_of(points.column(j) + begin, end - begin);
    if (extent.half_width() > widest.half_width()) axis = j, widest = extent;
  }
  return widest.low < widest.high ? split(points, begin, end, axis, widest) : begin;
}

// Splits until no range is longer than `size`, and appends the ranges' ends in order.
void split_down(Points& points, size_t begin, size_t end, size_t size, std::vector<size_t>* ends) {
  const size_t middle = end - begin > size ? split_widest(points, begin, end) : begin;
  if (middle > begin) {
    if (end - begin > 1 << 16) checkpoint();
    split_down(points, begin, middle, size, ends);
    split_down(points, middle, end, size, ends);
  } else if (ends) {
    ends->push_back(end);
  }
}

}  // namespace

Interval extent_of(const double* values, size_t count) {
  const Vec first(values[0]);
  Vec low[2] = {first, first}, high[2] = {first, first};
  const auto take = [&](size_t chain, Vec x) {
    low[chain] = xsimd::min(low[chain], x);
    high[chain] = xsimd::max(high[chain], x);
  };
  size_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    for (size_t chain = 0; chain < 2; ++chain) take(chain, load(values + i + chain * kLanes));
  }
  for (size_t chain = 0; chain < 2; ++chain, i += kLanes) {
    const Mask real = first_lanes(std::ptrdiff_t(count) - std::ptrdiff_t(i));
    take(chain, xsimd::select(real, load(values + i), first));
  }
  return {xsimd::reduce_min(xsimd::min(low[0], low[1])),
          xsimd::reduce_max(xsimd::max(high[0], high[1]))};
}

size_t split(Points& points, size_t begin, size_t end, size_t axis, Interval extent) {
  const double* values = points.column(axis);
  const Vec pivot(choose_pivot(values + begin, end - begin, extent));
  const size_t middle = begin + count_below(values + begin, end - begin, pivot);
  Misplaced high, low;
  for (size_t front = begin, back = middle;;) {
    while (!high.left() && front < middle) {
      const size_t size = std::min(Misplaced::kStretch, middle - front);
      high.find(values, std::exchange(front, front + size), size,
                [&](Vec x) { return x >= pivot; });
    }
    if (!high.left()) return middle;
    while (!low.left()) {
      const size_t size = std::min(Misplaced::kStretch, end - back);
      low.find(values, std::exchange(back, back + size), size, [&](Vec x) { return x < pivot; });
    }
    const size_t swaps = std::min(high.left(), low.left());
    const std::uint8_t *from = high.offsets + high.next, *to = low.offsets + low.next;
    for (size_t c = 0; c < points.column_count(); ++c) {
      double *a = points.column(c) + high.start, *b = points.column(c) + low.start;
      for (size_t k = 0; k < swaps; ++k) std::swap(a[from[k]], b[to[k]]);
    }
    high.next += swaps;
    low.next += swaps;
  }
}

std::vector<size_t> group_neighbours(Points& points, size_t group_size) {
  const size_t count = points.size();
  std::vector<size_t> boundaries{0};
  const auto cut_up_to = [&](size_t end) {
    while (boundaries.back() < end)
      boundaries.push_back(std::min(end, boundaries.back() + group_size));
  };
  if (points.dim() == 1 && std::is_sorted(points.column(0), points.column(0) + count))
    return cut_up_to(count), boundaries;
  // Groups are cut from clumps, not from the smallest ranges, so that nearly all are full.
  const size_t clump_size = 16 * group_size;
  std::vector<size_t> pieces{0};
  split_down(points, 0, count, std::max(clump_size, count / 8), &pieces);
  std::vector<std::vector<size_t>> clumps(pieces.size() - 1);
  parallel_for(clumps.size(), 15.0 * double(count), [&](size_t piece) {
    split_down(points, pieces[piece], pieces[piece + 1], clump_size, &clumps[piece]);
    size_t begin = pieces[piece];
    for (const size_t end : clumps[piece]) {
      split_down(points, std::exchange(begin, end), end, group_size, nullptr);
    }
  });
  for (const auto& ends : clumps) std::for_each(ends.begin(), ends.end(), cut_up_to);
  return boundaries;
}

}  // namespace parzen
