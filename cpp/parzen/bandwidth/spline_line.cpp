#include "parzen/bandwidth/spline_line.hpp"

#include "parzen/bandwidth/quartiles.hpp"
#include "parzen/data/fetch.hpp"
#include "parzen/simd/splines.hpp"
#include "parzen/sum/expansion/cells.hpp"
#include "parzen/sum/expansion/product.hpp"
#include "parzen/support/parallel.hpp"
#include "parzen/support/radix_sort.hpp"

namespace parzen {
namespace {

constexpr size_t kOrder = SplineLine::kOrder;

PARZEN_INLINE void add_spline(double* to, double fraction, double weight) {
  for (size_t k = 0; k < kOrder; k += kLanes)
    store(to + k, xsimd::fma(spline_shares<kOrder>(fraction, k), Vec(weight), load(to + k)));
}

// Points arrive in any order, so cells are first kept in pages, each with room for the splines
// that run over its end.
struct Pages {
  static constexpr int kBits = 5;
  static constexpr size_t kCells = size_t{1} << kBits, kSize = kCells + kOrder;

  Numbering<std::int64_t> numbers;
  Buffer<double> cells;
  std::vector<RowIndex> strays;  // rows too far out for a cell's number

  void take(const Sample& sample, const Frame& frame, Rows rows, bool may_stray) {
    for (size_t at = 0; at < rows.count; at += kBlock) {
      const Rows block = rows.slice(at, kBlock);
      const Located located(frame, sample.points, block);
      const std::int64_t* cell = located.cell[0];
      double weights[kBlock], fractions[kBlock];
      fetch_weights(sample.weights, block, weights);
      for (size_t i = 0; may_stray && i < block.count; ++i) {
        if (std::abs(cell[i]) == kLastCell) weights[i] = 0, strays.push_back(RowIndex(block[i]));
      }
      std::int64_t keys[kBlock], places[kBlock];
      RowIndex pages[kBlock];
      for (size_t i = 0; i < block.count; ++i) {
        // With each spline numbered by its first knot, coarsening gives what a wider step would.
        const double offset = located.place[0][i] * 0.5;
        const std::int64_t first = cell[i] - (offset < 0) - std::int64_t{kOrder - 1};
        keys[i] = first >> kBits, places[i] = first & (kCells - 1);
        fractions[i] = offset < 0 ? offset + 1 : offset;
      }
      numbers.number_all(keys, block.count, pages);
      const size_t cleared = cells.size();
      cells.resize(numbers.keys().size() * kSize);
      for (size_t i = cleared; i < cells.size(); i += kLanes) store(&cells[i], Vec(0.0));
      double* const first = cells.data();
      for (size_t i = 0; i < block.count; ++i)
        add_spline(first + places[i] + pages[i] * kSize, fractions[i], weights[i]);
      if (at % (1 << 18) == (1 << 18) - kBlock) checkpoint();
    }
  }
};

}  // namespace

SplineLine::SplineLine(const Sample& sample, double step) {
  Matrix per_cell(1);
  per_cell(0, 0) = 1 / step;
  const size_t n = sample.size();
  const double span = (sample.high[0] - sample.low[0]) / step;
  // Cells count from the least point, whatever the rows' order; or if they could run out, from a
  // typical one, so that only wild outliers do.
  const bool may_stray = !(span < 0x1p40);
  Sample centred = sample;
  centred.low[0] = centred.high[0] = may_stray ? typical_value(sample, 0) : sample.low[0];
  const Frame frame(per_cell, centred, true);
  // Each part pays for all the pages that it meets.
  const Partition cut(n, 1 << 15, span * 16 > double(n) ? 2 : 16);
  std::vector<Pages> parts(cut.parts());
  parallel_for(cut.parts(), 3.0 * double(n), [&](size_t part) {
    parts[part].cells.reserve(
        size_t(std::min(2 * span + 2 * Pages::kSize, std::min(4.0 * double(n), 4e6))));
    parts[part].take(sample, frame, Rows{n}.slice(cut.begin(part), cut.part_size), may_stray);
  });

  struct Page {
    std::int64_t key;
    const double* cells;
  };
  Buffer<Page> pages;
  Buffer<RowIndex> strays;
  for (const Pages& part : parts) {
    strays.insert(strays.end(), part.strays.begin(), part.strays.end());
    for (size_t i = 0; i < part.numbers.keys().size(); ++i)
      pages.push_back({part.numbers.keys()[i], &part.cells[i * Pages::kSize]});
  }
  radix_sort(pages, [](const Page& page) { return page.key; });
  cells_.reserve(2 * Pages::kSize * pages.size());
  for (const Page& page : pages) {
    double* to = room_for(page.key * std::int64_t{Pages::kCells}, Pages::kSize);
    for (size_t i = 0; i < Pages::kSize; i += kLanes)
      store(to + i, load(to + i) + load(page.cells + i));
    if (&pages.back() - &page >= 4) {
      for (size_t i = 0; i < Pages::kSize; i += 8) prefetch((&page)[4].cells + i);
    }
  }
  add_strays(sample, strays, step);
}

// They follow the other cells in order, with their gaps cut to a length that is still immense.
void SplineLine::add_strays(const Sample& sample, Buffer<RowIndex>& rows, double step) {
  radix_sort(rows, [&](RowIndex row) { return sort_key(sample.points(row, 0)); });
  const double longest = 0x1p60 / double(rows.size() + 1);
  std::int64_t cell = 2 * kLastCell;
  double fraction = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const double gap = i ? sample.points(rows[i], 0) - sample.points(rows[i - 1], 0) : 0;
    const double moved = fraction + std::min(gap / step, longest);
    cell += std::int64_t(moved), fraction = moved - std::floor(moved);
    add_spline(room_for(cell, kOrder), fraction, sample.weight(rows[i]));
  }
}

double* SplineLine::room_for(std::int64_t first, size_t count) {
  if (runs_.empty() || first > runs_.back().first + std::int64_t(runs_.back().size + kLongestLag))
    runs_.push_back({first, std::max(cells_.size(), kOrder), 0});
  Run& run = runs_.back();
  const auto offset = size_t(first - run.first);
  run.size = std::max(run.size, offset + count);
  const size_t cleared = cells_.size();
  cells_.resize(run.at + round_up(run.size, kOrder) + kOrder);
  for (size_t i = cleared; i < cells_.size(); i += kLanes) store(&cells_[i], Vec(0.0));
  return &cells_[run.at + offset];
}

// A spline is a binomial sum of those half as wide.
SplineLine SplineLine::coarsened() const {
  SplineLine coarse;
  coarse.cells_.reserve(cells_.size());
  for (const Run& run : runs_) {
    const std::int64_t first = (run.first - std::int64_t{kOrder} + 1) >> 1;
    const auto count = size_t(((run.first + std::int64_t(run.size) + 1) >> 1) - first);
    const double* fine = &cells_[run.at] + (2 * first - run.first);
    double* to = coarse.room_for(first, count);
    for (size_t i = 0; i < count; ++i) {
      const double* c = fine + 2 * i;
      to[i] +=
          (c[0] + c[8] + 8 * (c[1] + c[7]) + 28 * (c[2] + c[6]) + 56 * (c[3] + c[5]) + 70 * c[4]) *
          (1.0 / 128);
    }
  }
  return coarse;
}

// Rows of 8 cells pair up as matrix products, whose diagonals are then summed.
SplineLine::Lags SplineLine::autocorrelation() const {
  constexpr size_t kRow = kOrder, kRowLags = kLongestLag / kRow + 1, kCached = 256 * kRow;
  constexpr size_t kProducts = kRowLags * kRow * kRow;
  const Partition cut(cells_.size(), 1 << 14, 32);
  Buffer<double> products(cut.parts() * kProducts, 0.0);
  parallel_for(cut.parts(), 2.0 * double(cells_.size()), [&](size_t part) {
    const auto is_before = [&](const Run& run) { return run.at + run.size <= cut.begin(part); };
    for (auto run = std::partition_point(runs_.begin(), runs_.end(), is_before);
         run != runs_.end() && run->at < cut.end(part); ++run) {
      const size_t end = run->at + round_up(run->size, kRow), own = std::min(end, cut.end(part));
      for (size_t at = std::max(run->at, cut.begin(part)); at < own; at += kCached) {
        for (size_t lag = 0; lag < kRowLags && at + lag * kRow < end; ++lag) {
          const size_t rows = (std::min({own, at + kCached, end - lag * kRow}) - at) / kRow;
          add_product<kRow>(&products[part * kProducts + lag * kRow * kRow], kRow,
                            {&cells_[at], 1, kRow}, &cells_[at + lag * kRow], rows);
        }
      }
    }
  });
  for (size_t at = kProducts; at < products.size(); at += kProducts) {
    for (size_t i = 0; i < kProducts; ++i) products[i] += products[at + i];
  }
  // Row i of every matrix, laid end to end, holds the lags from -i on.
  double sums[kRow + kRowLags * kRow] = {};
  for (size_t i = 0; i < kRow; ++i) {
    for (size_t lag = 0; lag < kRowLags; ++lag) {
      for (size_t j = 0; j < kRow; ++j)
        sums[kRow - i + lag * kRow + j] += products[(lag * kRow + i) * kRow + j];
    }
  }
  Lags lags;
  std::copy_n(sums + kRow, lags.size(), lags.begin());
  return lags;
}

}  // namespace parzen
