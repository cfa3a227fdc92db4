#include "parzen/sum/expansion/moments.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/simd/chebyshev.hpp"
#include "parzen/sum/expansion/line_moments.hpp"
#include "parzen/sum/expansion/product.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

constexpr size_t kVectors = kBlock / kLanes;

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
      Vec basis[Order];
      chebyshev_basis(load(located.place[dim - 1] + i), load(weights + i), Order, basis);
      for (size_t k = 0; k < Order; k += kLanes) {
        transpose(basis + k);
        for (size_t lane = 0; lane < kLanes; ++lane) store(&last[i + lane][k], basis[k + lane]);
      }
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
                       double band_scale, double likely_cells) {
  CellLayer layer;
  const size_t per_channel = mesh.coefficients(mixture.dim());
  layer.cell_size = mesh.channels * per_channel;
  if (layer.cell_size == mesh.order) {
    line_moments(mixture.sample, rows, frame, size_t(likely_cells), layer);
  } else {
    with_order(mesh.order, [&](auto order) {
      sorted_moments<order>(mixture, rows, frame, mesh, band_scale, layer);
    });
  }
  layer.bounds.reserve(layer.keys.size());
  for (size_t cell = 0; cell < layer.keys.size(); ++cell) {
    double weight = 0;
    for (size_t c = 0; c < mesh.channels; ++c) weight += layer.of(cell)[c * per_channel];
    layer.bounds.push_back({weight, weight, weight, 0});
  }
  return layer;
}

}  // namespace parzen
