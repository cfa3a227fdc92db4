#include "parzen/grid/binning.hpp"

#include <numeric>

#include "parzen/data/fetch.hpp"
#include "parzen/data/histogram.hpp"
#include "parzen/grid/costs.hpp"
#include "parzen/grid/scatter.hpp"
#include "parzen/kernels/profiles.hpp"
#include "parzen/simd/splines.hpp"

namespace parzen {
namespace {

// Each row's weight in the level, times the height of the level's kernel.
void level_weights(const Sample& sample, Level level, Rows block, double* weights) {
  fetch_weights(sample.weights, block, weights);
  if (!level.sharpness) return;
  double sharpness[kBlock];
  fetch_weights(level.sharpness, block, sharpness);
  const double height = std::pow(level.width, -double(sample.dim()));
  for (size_t i = 0; i < block.count; i += kLanes) {
    const Vec distance =
        xsimd::abs(Level::places(load(sharpness + i), level.spacing) - level.number);
    store(weights + i, load(weights + i) * where(distance < Vec(1.0), 1.0 - distance) * height);
  }
}

template <size_t Dim, size_t Order>
class Binner {
 public:
  Binner(const Sample& sample, const Lattice& lattice, Level level, Slab slab)
      : sample_(sample), lattice_(lattice), level_(level), slab_(slab) {
    for (size_t j = 0; j < Dim; ++j) strides_[j] = lattice.stride(j);
  }

  void add(Rows block) {
    const bool weighted = sample_.weights || level_.sharpness;
    double weights[kBlock];
    if (weighted) level_weights(sample_, level_, block, weights);
    for (size_t j = 0; j < Dim; ++j) place(j, block, j == 0 && weighted ? weights : nullptr);
    for (size_t i = 0; i < block.count; ++i) {
      if (Dim > 1 && weighted && weights[i] == 0) continue;
      Row last;
      for (size_t p = 0; p < last.size(); ++p) {
        last[p] = spline_shares<Order, Piece>(fractions_[i], p * kPiece);
        if (Dim == 1 && weighted) last[p] *= weights[i];
      }
      size_t offset = 0;
      for (size_t j = 0; j < Dim; ++j) offset += first_[j][i] * (j + 1 < Dim ? strides_[j] : 1);
      spread<0>(slab_.array + offset, 1, i, last);
    }
  }

 private:
  // A point's splines along the last axis, padded with zeros to whole vectors.
  static constexpr size_t kPiece = std::min(kLanes, Order == 6 ? 8 : Order);
  using Piece = xsimd::make_sized_batch_t<double, kPiece>;
  using Row = std::array<Piece, ceil_div(Order, kPiece)>;

  PARZEN_INLINE void place(size_t axis, Rows block, const double* weights) {
    double scratch[kBlock];
    const double* x = fetch(sample_.points, axis, block, scratch);
    const Vec anchor(lattice_.anchor[axis]), scale(1 / lattice_.step[axis]);
    const Bits start(lattice_.before[axis] - (Order / 2 - 1));
    for (size_t i = 0; i < block.count; i += kLanes) {
      const Vec t = (load(x + i) - anchor) * scale, cell = xsimd::floor(t);
      (as_integers(cell) + start).store_unaligned(&first_[axis][i]);
      if (axis + 1 == Dim) store(fractions_ + i, t - cell);
      for (size_t k = 0; axis + 1 < Dim && k < Order; ++k) {
        const Vec share = spline_share<Order>(t - cell, k);
        store(&splines_[axis][k][i], weights ? share * load(weights + i) : share);
      }
    }
  }

  template <size_t Axis>
  PARZEN_INLINE void spread(double* to, double factor, size_t i, const Row& last) const {
    if constexpr (Axis + 1 == Dim) {
      for (size_t p = 0; p < last.size(); ++p, to += kPiece) {
        const Piece before = Piece::load_unaligned(to);
        (Dim > 1 ? xsimd::fma(Piece(factor), last[p], before) : before + last[p])
            .store_unaligned(to);
      }
    } else {
      const size_t stride = strides_[Axis];
      for (size_t k = 0; k < Order; ++k) {
        if (Axis == 0 && first_[0][i] + k - slab_.begin >= slab_.end - slab_.begin) continue;
        spread<Axis + 1>(to + k * stride, factor * splines_[Axis][k][i], i, last);
      }
    }
  }

  const Sample& sample_;
  const Lattice& lattice_;
  const Level level_;
  const Slab slab_;
  size_t strides_[Dim];
  alignas(64) std::uint64_t first_[Dim][kBlock];
  alignas(64) double splines_[Dim][Order][kBlock];  // on all but the last axis
  alignas(64) double fractions_[kBlock];            // on the last
};

// In 3-D and 4-D a point touches dozens of cache lines. Taking batches of points tile by tile, over
// the last two axes, finds most of them in the nearest cache.
class TileSorter {
 public:
  TileSorter(const Table& points, const Lattice& lattice) : points_(points), lattice_(lattice) {}

  // Returns whether the batch is full.
  bool take(Rows block) {
    const size_t last = lattice_.dim - 1;
    const double across = 0.25 / lattice_.step[last - 1], along = 0.125 / lattice_.step[last];
    for (size_t i = 0; i < block.count; ++i, ++count_) {
      const auto a =
          std::int64_t((points_(block[i], last - 1) - lattice_.anchor[last - 1]) * across);
      const auto b = std::int64_t((points_(block[i], last) - lattice_.anchor[last]) * along);
      rows_[count_] = RowIndex(block[i]);
      ++starts_[(tiles_[count_] = std::uint16_t((a & 63) * 32 + (b & 31))) + 1];
    }
    return count_ + kBlock > kBatch;
  }

  template <class Use>
  void drain(const Use& use) {
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (size_t i = 0; i < count_; ++i) sorted_[starts_[tiles_[i]]++] = rows_[i];
    const Rows all{std::exchange(count_, 0), sorted_.data()};
    for (size_t at = 0; at < all.count; at += kBlock) use(all.slice(at, kBlock));
    starts_.fill(0);
  }

 private:
  static constexpr size_t kBatch = 1 << 15;

  const Table& points_;
  const Lattice& lattice_;
  size_t count_ = 0;
  Buffer<RowIndex> rows_ = Buffer<RowIndex>(kBatch), sorted_ = Buffer<RowIndex>(kBatch);
  Buffer<std::uint16_t> tiles_ = Buffer<std::uint16_t>(kBatch);
  std::array<RowIndex, 64 * 32 + 1> starts_{};
};

template <size_t Dim, size_t Order>
Buffer<double> bin_with(const Sample& sample, const Interval* sources, const Lattice& lattice,
                        Level level) {
  const size_t planes = Dim > 1 ? lattice.size[0] : 1, cells = size_t(lattice.cells());
  return scatter(sample.size(), planes, cells / planes, Order, costs::binning(Dim, Order),
                 [&](Rows rows, Slab slab) {
                   Interval box[Dim];
                   for (size_t j = 0; j < Dim; ++j) box[j] = sources[j];
                   if (Dim > 1) {
                     const auto at = [&](double cell) {
                       return lattice.anchor[0] +
                              (cell - double(lattice.before[0])) * lattice.step[0];
                     };
                     box[0].low = std::max(box[0].low, at(double(slab.begin) - Order / 2 - 0.01));
                     box[0].high = std::min(box[0].high, at(double(slab.end) + Order / 2 - 0.99));
                   }
                   Binner<Dim, Order> binner(sample, lattice, level, slab);
                   const auto add = [&](Rows block) { binner.add(block); };
                   if (Dim < 3 || Order == 2) return for_rows_in(sample, rows, box, add);
                   TileSorter sorter(sample.points, lattice);
                   for_rows_in(sample, rows, box, [&](Rows block) {
                     if (sorter.take(block)) sorter.drain(add);
                   });
                   sorter.drain(add);
                 });
}

template <size_t Dim>
Buffer<double> bin_in(const Sample& sample, const Interval* sources, const Lattice& lattice,
                      size_t order, Level level) {
  if (order == 2) return bin_with<Dim, 2>(sample, sources, lattice, level);
  if (order == 4) return bin_with<Dim, 4>(sample, sources, lattice, level);
  if (order == 6) return bin_with<Dim, 6>(sample, sources, lattice, level);
  return bin_with<Dim, 8>(sample, sources, lattice, level);
}

Buffer<double> bin_by_histogram(const Sample& sample, Interval sources, const Lattice& lattice) {
  static_assert(kPlaceError * (2 << Histogram::kFirstBits) == 1);
  const auto size = size_t((sources.high - lattice.anchor[0]) * (1 / lattice.step[0])) + 1;
  const Histogram sums(sample, {lattice.anchor[0], lattice.step[0], size}, false);
  Buffer<double> cells(round_up(lattice.size[0] + kLanes, 8), 0.0);
  double* first = &cells[lattice.before[0]];
  for (size_t i = 0; i < size; ++i) first[i] = sums.counts[i] - sums.firsts[i];
  for (size_t i = 0; i < size; ++i) first[i + 1] += sums.firsts[i];
  return cells;
}

}  // namespace

double total_bend(const Kernel& kernel) {
  return with_profile(kernel.profile, [&](auto k) {
    return k.kCompact ? (1 + 0.6 * double(kernel.dim)) * (3 + 2.5 / (k.kArea * k.kArea * k.kArea))
                      : 1.2;
  });
}

Buffer<double> bin(const Sample& sample, const Interval* sources, const Lattice& lattice,
                   size_t order, Level level) {
  const bool is_plain = sample.dim() == 1 && order == 2 && !sample.weights && !level.sharpness;
  if (is_plain &&
      lattice.cells() < std::min(double(sample.size()) / 4, double(Histogram::kMostCells)))
    return bin_by_histogram(sample, *sources, lattice);
  constexpr decltype(&bin_in<1>) kByDim[] = {bin_in<1>, bin_in<2>, bin_in<3>, bin_in<4>};
  return kByDim[sample.dim() - 1](sample, sources, lattice, order, level);
}

}  // namespace parzen
