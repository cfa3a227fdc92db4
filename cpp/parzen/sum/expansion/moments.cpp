#include "parzen/sum/expansion/moments.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/simd/chebyshev.hpp"
#include "parzen/sum/expansion/product.hpp"
#include "parzen/support/parallel.hpp"
#include "parzen/support/radix_sort.hpp"

namespace parzen {
namespace {

constexpr size_t kVectors = kBlock / kLanes;

// Calls use(lane, k, T_k .. T_{k + kLanes - 1} at that lane's x, times its factor).
template <size_t Order, class Use>
PARZEN_INLINE void for_each_point_basis(Vec x, Vec factor, const Use& use) {
  Vec basis[Order];
  chebyshev_basis(x, factor, Order, basis);
  for (size_t k = 0; k < Order; k += kLanes) {
    transpose(basis + k);
    for (size_t lane = 0; lane < kLanes; ++lane) use(lane, k, basis[k + lane]);
  }
}

// In 1-D all cells' moments fit in cache, so the points need no sorting.
template <size_t Order>
class LineMoments {
 public:
  void take(const Mixture& mixture, Rows rows, const Frame& frame) {
    for (size_t at = 0; at < rows.count; at += kBlock) {
      const Rows block = rows.slice(at, kBlock);
      const Located located(frame, mixture.sample.points, block);
      double weights[kBlock];
      fetch_weights(mixture.sample.weights, block, weights);
      const size_t padded = round_up(block.count, kLanes);
      make_room(padded);
      std::int16_t* pending = pending_.data();
      double* recent = recent_.data();
      for (size_t i = 0; i < padded; i += kLanes) {
        // In one loop, the integer work overlaps the arithmetic.
        RowIndex cells[kLanes];
        numbers_.number_all(located.cell[0] + i, kLanes, cells);
        for (const RowIndex cell : cells) {
          if (++pending[cell] == 0) settle(cell);
        }
        const auto keys = xsimd::batch<std::int64_t>::load_aligned(located.cell[0] + i);
        if (xsimd::all(keys == located.cell[0][i])) {  // sorted rows would wait for each other
          Vec basis[Order];
          chebyshev_basis(load(located.place[0] + i), load(weights + i), Order, basis);
          double* to = recent + cells[0] * Order;
          for (size_t k = 0; k < Order; k += kLanes)
            store(to + k, load(to + k) + sums_across(basis + k));
          continue;
        }
        for_each_point_basis<Order>(load(located.place[0] + i), load(weights + i),
                                    [&](size_t lane, size_t k, Vec terms) {
                                      double* to = recent + cells[lane] * Order + k;
                                      store(to, load(to) + terms);
                                    });
      }
      if (at % (1 << 18) == (1 << 18) - kBlock) checkpoint();
    }
  }

  void merge(const LineMoments& other) {
    for (RowIndex from = 0; from < other.numbers_.keys().size(); ++from) {
      make_room(1);
      const RowIndex cell = numbers_(other.numbers_.keys()[from], [] {});
      if (++pending_[cell] == 0) settle(cell);
      double* to = &recent_[cell * Order];
      for (size_t k = 0; k < Order; k += kLanes) store(to + k, load(to + k) + other.total(from, k));
    }
  }

  void write(CellLayer& layer) const {
    Buffer<std::pair<std::int64_t, RowIndex>> cells;
    cells.reserve(numbers_.keys().size());
    for (const std::int64_t key : numbers_.keys()) cells.emplace_back(key, RowIndex(cells.size()));
    radix_sort(cells, [](const auto& cell) { return cell.first; });
    layer.coefficients.resize(cells.size() * Order);
    layer.keys.reserve(cells.size());
    for (const auto& [key, cell] : cells) {
      for (size_t k = 0; k < Order; k += kLanes)
        store(layer.of(layer.keys.size()) + k, total(cell, k));
      layer.keys.push_back({key, 0, 0});
    }
  }

 private:
  // Plain sums are kept this short, to bound their rounding. Few cells ever need more.
  static constexpr std::int16_t kLongestSum = 128;
  static constexpr RowIndex kUnsettled = ~RowIndex{0};

  PARZEN_INLINE void make_room(size_t new_cells) {
    if (numbers_.keys().size() + new_cells <= pending_.size()) return;
    const size_t size = 2 * pending_.size() + new_cells;
    pending_.resize(size, -kLongestSum);
    settled_at_.resize(size, kUnsettled);
    recent_.resize(size * Order, 0.0);
  }
  void settle(RowIndex cell) {
    if (settled_at_[cell] == kUnsettled) {
      settled_at_[cell] = RowIndex(settled_.size());
      settled_.resize(settled_.size() + Order / kLanes, {});
    }
    for (size_t k = 0; k < Order; k += kLanes) {
      settled_[settled_at_[cell] + k / kLanes].add(load(&recent_[cell * Order + k]));
      store(&recent_[cell * Order + k], Vec(0.0));
    }
    pending_[cell] = -kLongestSum;
  }
  Vec total(RowIndex cell, size_t k) const {
    const Vec recent = load(&recent_[cell * Order + k]);
    const RowIndex at = settled_at_[cell];
    return at == kUnsettled ? recent : recent + settled_[at + k / kLanes].total;
  }

  Numbering<std::int64_t> numbers_;
  std::vector<std::int16_t> pending_;  // counts up to 0
  std::vector<RowIndex> settled_at_;
  Buffer<double> recent_;
  Buffer<CompensatedSum<Vec>> settled_;
};

template <size_t Order>
void line_moments(const Mixture& mixture, Rows rows, const Frame& frame, CellLayer& layer) {
  // Each part pays for all the cells that it meets.
  size_t least_part = 1 << 15;
  if (rows.count > 2 * least_part) {
    const auto cells = size_t(estimate_cells(frame, mixture.sample.points, rows));
    least_part = std::clamp(64 * cells, least_part, ceil_div(rows.count, 2));
  }
  const Partition cut(rows.count, least_part, std::clamp<size_t>(rows.count >> 20, 8, 256));
  std::vector<LineMoments<Order>> parts(cut.parts());
  parallel_for(cut.parts(), (2 + Order / 8.0) * double(rows.count), [&](size_t part) {
    parts[part].take(mixture, rows.slice(cut.begin(part), cut.part_size), frame);
  });
  for (size_t part = 1; part < parts.size(); ++part) parts[0].merge(parts[part]);
  parts[0].write(layer);
}

// Adds the moments of points that share a cell: a product of the last axis's basis with the
// others'.
template <size_t Order>
void add_moments(const Mixture& mixture, Rows rows, const Frame& frame, const Mesh& mesh,
                 double band_scale, double* out) {
  const size_t dim = mixture.dim();
  for (size_t at = 0; at < rows.count; at += kBlock) {
    const Rows block = rows.slice(at, kBlock);
    const size_t vectors = ceil_div(block.count, kLanes);
    const Located located(frame, mixture.sample.points, block);
    double weights[kBlock], sharpness[kBlock];
    fetch_weights(mixture.sample.weights, block, weights);
    if (mesh.channels > 1) fetch_weights(mixture.sharpness, block, sharpness);

    alignas(64) double last[kBlock][Order];
    Vec leading[2][std::max(kMaxOrder, kMaxChannels)][kVectors];
    size_t sizes[2], factors = 0;
    if (mesh.channels > 1) {
      for (size_t v = 0; v < vectors; ++v) {
        const Vec s = load(sharpness + v * kLanes);
        ChebyshevNodes::of_order(mesh.channels)
            .lagrange_basis(s * s * (4 * band_scale) - 3.0, Vec(1.0), &leading[0][0][v], kVectors);
      }
      sizes[factors++] = mesh.channels;
    }
    for (size_t j = 0; j + 1 < dim; ++j) {
      for (size_t v = 0; v < vectors; ++v) {
        chebyshev_basis(load(located.place[j] + v * kLanes), Vec(1.0), Order,
                        &leading[factors][0][v], kVectors);
      }
      sizes[factors++] = Order;
    }
    for (size_t i = 0; i < block.count; i += kLanes) {
      for_each_point_basis<Order>(
          load(located.place[dim - 1] + i), load(weights + i),
          [&](size_t lane, size_t k, Vec terms) { store(&last[i + lane][k], terms); });
    }

    const auto add = [&](double* to, size_t count, const Vec(*basis)[kVectors]) {
      add_product<Order>(to, count, {reinterpret_cast<const double*>(basis), kBlock, 1}, last[0],
                         block.count);
    };
    if (factors == 1) add(out, sizes[0], leading[0]);
    for (size_t a = 0; factors == 2 && a < sizes[0]; ++a) {
      Vec both[Order][kVectors];
      for (size_t b = 0; b < Order; ++b) {
        for (size_t v = 0; v < vectors; ++v) both[b][v] = leading[0][a][v] * leading[1][b][v];
      }
      add(out + a * Order * Order, Order, both);
    }
  }
}

template <size_t Order>
void sorted_moments(const Mixture& mixture, Rows rows, const Frame& frame, const Mesh& mesh,
                    double band_scale, CellLayer& layer) {
  // Crowded cells are cut into pieces, to share the work and to bound rounding.
  constexpr size_t kPiece = 128 * kBlock;
  const CellGroups groups(frame, mixture.sample.points, rows);
  const size_t cells = groups.keys.size(), size = layer.cell_size;
  std::vector<std::pair<size_t, Rows>> pieces;
  for (size_t cell = 0; cell < cells; ++cell) {
    pieces.emplace_back(cell, groups.rows_of(cell).slice(0, kPiece));
  }
  for (size_t cell = 0; cell < cells; ++cell) {
    for (size_t at = kPiece; at < groups.rows_of(cell).count; at += kPiece) {
      pieces.emplace_back(cell, groups.rows_of(cell).slice(at, kPiece));
    }
  }
  layer.keys = groups.keys;
  layer.coefficients.resize(pieces.size() * size);
  constexpr size_t kPerTask = 8;
  parallel_for(ceil_div(pieces.size(), kPerTask), double(rows.count) * (3 + double(size) / 60),
               [&](size_t task) {
                 const size_t end = std::min(pieces.size(), (task + 1) * kPerTask);
                 for (size_t piece = task * kPerTask; piece < end; ++piece) {
                   std::fill_n(layer.of(piece), size, 0.0);
                   add_moments<Order>(mixture, pieces[piece].second, frame, mesh, band_scale,
                                      layer.of(piece));
                 }
               });
  for (size_t first = cells, last = cells; first < pieces.size(); first = last) {
    const size_t cell = pieces[first].first;
    while (last < pieces.size() && pieces[last].first == cell) ++last;
    for (size_t k = 0; k < size; k += kLanes) {
      CompensatedSum<Vec> sum{load(layer.of(cell) + k)};
      for (size_t piece = first; piece < last; ++piece) sum.add(load(layer.of(piece) + k));
      store(layer.of(cell) + k, sum.total);
    }
  }
}

}  // namespace

CellLayer cell_moments(const Mixture& mixture, Rows rows, const Frame& frame, const Mesh& mesh,
                       double band_scale) {
  CellLayer layer;
  const size_t per_channel = mesh.coefficients(mixture.dim());
  layer.cell_size = mesh.channels * per_channel;
  with_order(mesh.order, [&](auto order) {
    if (layer.cell_size == order) return line_moments<order>(mixture, rows, frame, layer);
    sorted_moments<order>(mixture, rows, frame, mesh, band_scale, layer);
  });
  layer.bounds.reserve(layer.keys.size());
  for (size_t cell = 0; cell < layer.keys.size(); ++cell) {
    double weight = 0;
    for (size_t c = 0; c < mesh.channels; ++c) weight += layer.of(cell)[c * per_channel];
    layer.bounds.push_back({weight, weight, weight, 0});
  }
  return layer;
}

}  // namespace parzen
