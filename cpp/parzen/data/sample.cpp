#include "parzen/data/sample.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

struct Extent {
  double low = kInfinity, high = -kInfinity;
  bool finite = true;
};

Extent scan(const double* values, size_t count, double* copy_to) {
  constexpr size_t kChains = 4;
  Vec low[kChains], high[kChains], zero[kChains];
  for (size_t c = 0; c < kChains; ++c) low[c] = kInfinity, high[c] = -kInfinity, zero[c] = 0.0;
  const auto take = [&](size_t c, size_t i) {
    const Vec x = load(values + i);
    low[c] = xsimd::min(low[c], x);
    high[c] = xsimd::max(high[c], x);
    zero[c] = xsimd::fma(x, Vec(0.0), zero[c]);  // NaN unless x is finite
    if (copy_to) store_some(copy_to + i, count - i, x);
  };
  size_t i = 0;
  for (; i + kChains * kLanes <= count; i += kChains * kLanes) {
    for (size_t c = 0; c < kChains; ++c) take(c, i + c * kLanes);
  }
  for (; i < count; i += kLanes) take(0, i);
  for (size_t c = 1; c < kChains; ++c) {
    low[0] = xsimd::min(low[0], low[c]);
    high[0] = xsimd::max(high[0], high[c]);
    zero[0] += zero[c];
  }
  return {xsimd::reduce_min(low[0]), xsimd::reduce_max(high[0]), xsimd::all(zero[0] == Vec(0.0))};
}

void widen(Extent& extent, const Extent& by) {
  extent = {std::min(extent.low, by.low), std::max(extent.high, by.high),
            extent.finite && by.finite};
}

// Rows of many columns, down which vectors need no turning. Copies them whole, and returns how many
// axes it has scanned.
size_t scan_wide(const Table& table, Rows rows, Extent* extents, double* copy_to) {
  const size_t vectors = table.axis_stride == 1 ? table.dim / kLanes : 0;
  if (!vectors) return 0;
  Buffer<std::array<Vec, 3>> found(vectors, {kInfinity, -kInfinity, 0.0});
  for (size_t first = 0; first < rows.count; first += kRowsTogether) {
    const auto starts = row_starts(table, rows, first);
    for (size_t i = 0; copy_to && i < std::min(kRowsTogether, rows.count - first); ++i) {
      double* to = copy_to + (rows.first + first + i) * table.dim;
      for (size_t v = 0; v < vectors; ++v) store(to + v * kLanes, load(starts[i] + v * kLanes));
      store(to + table.dim - kLanes, load(starts[i] + table.dim - kLanes));
    }
    for (size_t v = 0; v < vectors; ++v) {
      Vec low = found[v][0], high = found[v][1], zero = found[v][2];
      for (const double* start : starts) {
        const Vec x = load(start + v * kLanes);
        low = xsimd::min(low, x), high = xsimd::max(high, x), zero = zero | (x - x);
      }
      found[v][0] = low, found[v][1] = high, found[v][2] = zero;
    }
  }
  for (size_t v = 0; v < vectors; ++v) {
    const auto lows = lanes_of(found[v][0]), highs = lanes_of(found[v][1]),
               zeros = lanes_of(found[v][2]);
    for (size_t k = 0; k < kLanes; ++k)
      widen(extents[v * kLanes + k], {lows[k], highs[k], zeros[k] == 0});
  }
  return vectors * kLanes;
}

}  // namespace

bool Sample::is_copied_by_rows(const Table& data) { return data.dim > 8 && data.axis_stride == 1; }

Sample::Sample(const Table& data, const double* row_weights, double* copy_to)
    : points(data), weights(row_weights), low(data.dim), high(data.dim) {
  const size_t n = data.rows, d = data.dim;
  const Partition cut(n, (1 << 18) / d, 64);
  const size_t stretch = d < 8 ? 16 * kBlock : 2 * kBlock,
               spacing = round_up(std::min(n, stretch), 8) + 8;
  const bool by_rows = copy_to && is_copied_by_rows(data);
  double* columns_to = by_rows ? nullptr : copy_to;
  std::vector<Extent> extents(cut.parts() * d);
  parallel_for(cut.parts(), 0.35 * double(n * d), [&](size_t part) {
    Buffer<double> scratch(d * spacing);
    for (size_t begin = cut.begin(part); begin < cut.end(part); begin += stretch) {
      const Rows rows = Rows{cut.end(part)}.slice(begin, stretch);
      const size_t done = columns_to ? 0 : scan_wide(data, rows, &extents[part * d], copy_to);
      if (done == d) continue;
      const Table rest{data.address(0, done), n, d - done, data.row_stride, data.axis_stride};
      for_each_axis(rest, rows, scratch.data(), spacing, [&](size_t axis, const double* values) {
        widen(extents[part * d + done + axis],
              scan(values, rows.count, columns_to ? columns_to + axis * n + begin : nullptr));
      });
    }
  });
  for (size_t axis = 0; axis < d; ++axis) {
    Extent whole;
    for (size_t part = 0; part < cut.parts(); ++part) widen(whole, extents[part * d + axis]);
    low[axis] = whole.low;
    high[axis] = whole.high;
    finite &= whole.finite;
  }
  if (by_rows) points = Table::packed(copy_to, n, d);
  if (columns_to) points = {copy_to, n, d, 1, static_cast<std::ptrdiff_t>(n)};
  total_weight = weights ? sum_of(weights, n) : double(n);
}

}  // namespace parzen
