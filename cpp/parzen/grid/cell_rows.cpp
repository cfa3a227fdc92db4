#include "parzen/grid/cell_rows.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/grid/costs.hpp"
#include "parzen/support/counting_sort.hpp"

namespace parzen {
namespace {

// Rows outside the box get the place after the last cell.
void locate(const Sample& sample, Rows block, const Interval* box, const Lattice& lattice,
            RowIndex* places) {
  double sums[kBlock], scratch[kBlock];
  const Vec outside(lattice.cells());
  for (size_t j = 0; j < lattice.dim; ++j) {
    const double* column = fetch(sample.points, j, block, scratch);
    const Vec stride(double(lattice.stride(j))), before(double(lattice.before[j]));
    for (size_t i = 0; i < block.count; i += kLanes) {
      const Vec x = load(column + i),
                cell = xsimd::floor(cells_from_anchor(lattice, j, x)) + before;
      const Vec sum = xsimd::min(xsimd::fma(cell, stride, j ? load(sums + i) : Vec(0.0)), outside);
      store(sums + i,
            xsimd::select((x >= Vec(box[j].low)) & (x <= Vec(box[j].high)), sum, outside));
    }
  }
  for (size_t i = 0; i < block.count; ++i) places[i] = RowIndex(std::int32_t(sums[i]));
}

}  // namespace

CellRows::CellRows(const Sample& sample, Rows range, const Interval* box, const Lattice& lattice,
                   bool sorts) {
  const size_t n = range.count, outside = size_t(lattice.cells());
  const Partition cut(n, 1 << 14, std::clamp<size_t>(n / outside / 4 * 2, n < outside ? 1 : 2, 8));
  std::vector<std::vector<RowIndex>> counts(cut.parts());
  std::vector<std::vector<double>> weights(sample.weights ? cut.parts() : 0);
  Buffer<RowIndex> places(sorts ? n : 0);
  parallel_for(cut.parts(), 2 * costs::kCellSort * double(n), [&](size_t part) {
    counts[part].resize(outside + 1);
    if (sample.weights) weights[part].resize(outside + 1);
    for (size_t at = cut.begin(part); at < cut.end(part); at += kBlock) {
      const Rows block = range.slice(at, kBlock);
      RowIndex scratch[kBlock], *found = sorts ? &places[at] : scratch;
      locate(sample, block, box, lattice, found);
      for (size_t i = 0; i < block.count; ++i) ++counts[part][found[i]];
      for (size_t i = 0; sample.weights && i < block.count; ++i)
        weights[part][found[i]] += sample.weights[block[i]];
      if (at % (1 << 18) == 0) checkpoint();
    }
  });
  // Each part's counts become the places where its rows go.
  cells.reserve(std::min(n, outside));
  RowIndex end = 0;
  for (RowIndex place = 0; place <= outside; ++place) {
    const RowIndex first = end;
    for (auto& own : counts) end += std::exchange(own[place], end);
    if (end == first || place == outside) continue;
    double weight = sample.weights ? 0 : end - first;
    for (const auto& own : weights) weight += own[place];
    cells.push_back({place, first, end - first, weight});
    inside = end;
  }
  rows.resize(places.size());
  const auto next_of = [&](size_t part) { return counts[part].data(); };
  if (sorts) deal_rows(cut, range, places.data(), cells.size(), next_of, rows.data());
}

}  // namespace parzen
