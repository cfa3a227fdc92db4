// Shares out adding many points onto one array, so that the sums' order is the same on any number
// of threads. The array is copied for each part of the rows as far as the work pays for that, up to
// 64 MiB in all, and a large one is cut into slabs that each look through the rows for their own.
#pragma once

#include "parzen/data/boxes.hpp"
#include "parzen/grid/grid.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {

constexpr size_t kMostParts = 16;

struct Slab {
  double* array;
  size_t begin, end;  // along the first axis
};

// Calls use(block) on blocks of the rows that lie in `box`, in order.
template <class Use>
void for_rows_in(const Sample& sample, Rows rows, const Interval* box, const Use& use) {
  size_t cut[kMaxGridDim], cuts = 0;
  for (size_t j = 0; j < sample.dim(); ++j) {
    if (box[j].low > sample.low[j] || box[j].high < sample.high[j]) cut[cuts++] = j;
  }
  RowIndex waiting[2 * kBlock];
  size_t count = 0;
  for (size_t at = 0; at < rows.count; at += kBlock) {
    const Rows block = rows.slice(at, kBlock);
    std::uint64_t inside = ~std::uint64_t{0};
    for (size_t c = 0; c < cuts && inside; ++c)
      inside &= rows_within(sample.points, cut[c], block, box[cut[c]]);
    if (at % (1 << 14) == (1 << 14) - kBlock) checkpoint();
    if (!~inside) {
      use(block);
      continue;
    }
    for_each_set_bit(inside, block.count, [&](size_t i) { waiting[count++] = RowIndex(block[i]); });
    if (count < kBlock) continue;
    use(Rows{kBlock, waiting});
    std::copy_n(waiting + kBlock, count -= kBlock, waiting);
  }
  if (count) use(Rows{count, waiting});
}

// Returns the sum of what add(rows, slab) adds to zeroed arrays of `planes` x `plane_size`. One row
// touches `depth` planes. The result is padded for reading and writing whole vectors.
template <class Add>
Buffer<double> scatter(size_t rows, size_t planes, size_t plane_size, size_t depth,
                       double nanoseconds_each, const Add& add, size_t most_parts = kMostParts) {
  constexpr size_t kCached = 1 << 16;
  const size_t size = planes * plane_size, padded = round_up(size + kLanes, 8);
  const double nanoseconds = nanoseconds_each * double(rows);
  const size_t least_part =
      std::max<size_t>(size_t((1e5 + 2 * double(size)) / nanoseconds_each), 64);
  // Looking through the rows again pays only for an array well past the cache.
  const bool is_cut = nanoseconds_each > 3 && nanoseconds > 3e5 && size > 4 * kCached;
  const size_t slabs_wanted = is_cut ? std::min<size_t>(ceil_div(size, 2 * kCached), 32) : 1;
  const size_t thickness = std::max(ceil_div(planes, slabs_wanted), 3 * depth);
  const size_t slabs = ceil_div(planes, thickness);
  // Deep stamps leave few slabs, and then long work is worth more copies.
  const auto copied = size_t(std::clamp(slabs < 4 ? nanoseconds / 40 : 0, 0x1p19, 0x1p23));
  const size_t affordable = copied / size - (copied > 1 << 19 ? copied / size % 2 : 0);
  const Partition parts(rows, least_part, std::clamp<size_t>(affordable, 1, most_parts));

  Buffer<double> sum(padded), copies((parts.parts() - 1) * padded);
  parallel_for(parts.parts() * slabs, nanoseconds + 0.3 * double(size), [&](size_t task) {
    const size_t part = task / slabs, begin = task % slabs * thickness;
    const Slab slab{part ? &copies[(part - 1) * padded] : sum.data(), begin,
                    std::min(planes, begin + thickness)};
    std::fill(slab.array + begin * plane_size,
              slab.array + (slab.end == planes ? padded : slab.end * plane_size), 0.0);
    add(Rows{rows}.slice(parts.begin(part), parts.part_size), slab);
  });
  parallel_ranges(copies.empty() ? 0 : size, 0.2 * double(parts.parts()),
                  [&](size_t begin, size_t end) {
                    for (size_t at = 0; at < copies.size(); at += padded) {
                      for (size_t i = begin; i < end; ++i) sum[i] += copies[at + i];
                    }
                  });
  return sum;
}

}  // namespace parzen
