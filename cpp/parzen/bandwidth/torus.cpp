#include "parzen/bandwidth/torus.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/grid/fft.hpp"
#include "parzen/simd/exp.hpp"
#include "parzen/simd/splines.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// Cell (x, y) goes to (x + twist y) mod kCells. As the sides have no common factor, a cycle of
// that length is a torus with them, whose transform is far quicker.
constexpr size_t kRows = 243, kColumns = 256, kCells = kRows * kColumns;
// Cells that meet are over 240 apart. Ridges along an axis or a diagonal miss themselves too, as
// twist / kCells and (twist +- 1) / kCells have continued fractions with small terms.
constexpr size_t kTwists[] = {18517, 27481, 14569};

size_t on_torus(size_t cell) { return cell % kRows * kColumns + cell % kColumns; }

PARZEN_INLINE Vec wrapped(Vec whole) {
  return xsimd::fnma(xsimd::floor((whole + 0.5) * (1.0 / kCells)), Vec(double(kCells)), whole);
}

// The last cells belong at the start.
Buffer<double> wind(const Sample& sample, Rows rows, const double* origin, const double* steps,
                    size_t twist) {
  constexpr size_t kOrder = Torus::kOrder, kPiece = std::min(kLanes, kOrder);
  using Piece = xsimd::make_sized_batch_t<double, kPiece>;
  Buffer<double> cells(kCells + kOrder, 0.0);
  for (size_t at = 0; at < rows.count; at += kBlock) {
    const Rows block = rows.slice(at, kBlock);
    double scratch[2][kBlock], weights[kBlock], fractions[kBlock], shares[kOrder][kBlock];
    alignas(64) std::uint64_t places[kOrder][kBlock];
    const double* x[] = {fetch(sample.points, 0, block, scratch[0]),
                         fetch(sample.points, 1, block, scratch[1])};
    fetch_weights(sample.weights, block, weights);
    prefetch_listed(sample.points, rows.slice(at + block.count, kBlock));
    for (size_t i = 0; i < block.count; i += kLanes) {
      Vec whole[2], fraction[2], weight = load(weights + i);
      for (size_t j = 0; j < 2; ++j) {
        const Vec t = (load(x[j] + i) - origin[j]) * (1 / steps[j]);
        const Mask has_fraction = xsimd::abs(t) < Vec(0x1p48);  // wild outliers are left out
        weight = where(has_fraction, weight);
        whole[j] = where(has_fraction, xsimd::floor(t));
        fraction[j] = where(has_fraction, t) - whole[j];
      }
      store(fractions + i, fraction[0]);
      const Vec first = wrapped(whole[0]) + wrapped(whole[1]) * double(twist);
      for (size_t k = 0; k < kOrder; ++k) {
        as_integers(wrapped(first + double(k * twist))).store_aligned(places[k] + i);
        store(shares[k] + i, weight * spline_share<kOrder>(fraction[1], k));
      }
    }
    for (size_t i = 0; i < block.count; ++i) {
      for (size_t p = 0; p < kOrder; p += kPiece) {
        const Piece along = spline_shares<kOrder, Piece>(fractions[i], p);
        for (size_t k = 0; k < kOrder; ++k) {
          double* to = &cells[places[k][i] + p];
          xsimd::fma(Piece(shares[k][i]), along, Piece::load_unaligned(to)).store_unaligned(to);
        }
      }
    }
    if (at % (1 << 18) == 0) checkpoint();
  }
  return cells;
}

// Like a point's splines, which start a cell before its own, each cell goes one later on each axis.
void add_patch(const Patch& patch, size_t twist, double* cycle) {
  const auto later = [](std::int64_t cell) {
    return size_t(cell % std::int64_t{kCells}) + kCells + 1;
  };
  const size_t start = later(patch.first[0]) + twist * later(patch.first[1]);
  for (size_t x = 0; x < patch.size[0]; ++x) {
    for (size_t y = 0, to = (start + x) % kCells; y < patch.size[1]; ++y) {
      cycle[to] += patch.cells[x * patch.size[1] + y];
      to = to + twist < kCells ? to + twist : to + twist - kCells;
    }
  }
}

}  // namespace

Torus::Torus(const Sample& sample, const Patch& patch, Rows strays, const double* origin,
             const double* steps, size_t twist)
    : pairs_(kLags * kLags, 0.0) {
  Buffer<double> cycle = wind(sample, strays, origin, steps, kTwists[twist]);
  add_patch(patch, kTwists[twist], cycle.data());
  Buffer<double> cells(kCells);
  for (size_t i = 0; i < kCells; ++i) cells[on_torus(i)] = cycle[i];
  for (size_t i = kCells; i < cycle.size(); ++i) cells[on_torus(i)] += cycle[i];
  Spectrum spectrum(cells.data(), {kRows, kColumns});
  const double per_weight = 1 / sample.total_weight;
  for (Waves& waves : spectrum.waves) waves = {(waves * per_weight).power(), 0.0};
  spectrum.invert_into(cells.data());
  for (size_t dx = 0; dx < kLags; ++dx) {
    for (size_t dy = 0; dy < kLags; ++dy) {
      const size_t up = kCells + dy * kTwists[twist];
      pairs_[dx * kLags + dy] =
          (cells[on_torus(up + dx)] + cells[on_torus(up - dx)]) * (dx ? 2 : 1) * (dy ? 1 : 0.5);
    }
  }
}

double Torus::sum(const double* first, const double* second) const {
  Vec total(0.0);
  for (size_t dy = 0; dy < kLags; dy += kLanes) {
    Vec column(0.0);
    for (size_t dx = 0; dx < kLags; ++dx)
      column = xsimd::fma(Vec(first[dx]), load(&pairs_[dx * kLags + dy]), column);
    total = xsimd::fma(column, load(second + dy), total);
  }
  return xsimd::reduce_add(total);
}

}  // namespace parzen
