#pragma once

#include "parzen/data/fetch.hpp"
#include "parzen/grid/cell_rows.hpp"
#include "parzen/grid/cell_stencil.hpp"
#include "parzen/simd/chebyshev.hpp"
#include "parzen/simd/reversed.hpp"
#include "parzen/simd/unrolled.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {

// Adds each cell's points to the nodes around its lowest corner: to the exact nodes at once, and
// through the series for a batch of cells together.
template <size_t Dim>
class CellStamper {
 public:
  using Stencil = CellStencil<Dim>;
  static constexpr size_t kTerms = round_up(Stencil::kDegrees.size(), kLanes);

  // In units of the heaviest cell's weight, which keeps them within a float's range.
  struct Moments {
    size_t corner;
    float values[kTerms];
  };

  // The rows are listed, cell after cell.
  CellStamper(const Mixture& mixture, const std::optional<Cusp>& cusp, const Lattice& lattice,
              const Stencil& stencil, double heaviest, Rows rows)
      : mixture_(mixture),
        cusp_(cusp),
        lattice_(lattice),
        stencil_(stencil),
        heaviest_(heaviest),
        rows_(rows) {}

  // The next `count` rows are one cell's.
  void add(size_t count, double* corner, float* moments) {
    Vec sums[kTerms];
    const size_t terms = round_up(Stencil::terms(stencil_.highest_order), kLanes);
    std::fill_n(sums, terms, Vec(0.0));
    for (size_t taken; count; count -= taken, next_ += taken) {
      if (next_ == fetched_) fetch_more();
      taken = std::min(count, fetched_ - next_);
      const bool are_tied = add_moments(taken, sums) && taken > 1;
      if (are_tied) weights_[next_] = sum_of(weights_ + next_, taken);
      with_profile_or_cusp(mixture_.kernel.profile, cusp_, [&](const auto& kernel) {
        using K = std::decay_t<decltype(kernel)>;
        if constexpr (K::kCompact && !std::is_same_v<K, profiles::Box>) {
          if (stencil_.has_floats()) return add_exact<Floats>(kernel, are_tied ? 1 : taken, corner);
        }
        add_exact<Vec>(kernel, are_tied ? 1 : taken, corner);
      });
    }
    for (size_t k = 0; k < terms; k += kLanes) {
      const auto totals = lanes_of(sums_across(&sums[k]) / heaviest_);
      for (size_t i = 0; i < kLanes; ++i) moments[k + i] = float(totals[i]);
    }
  }

  // One order at a time, so that its coefficients stay in the nearest cache.
  void add_series(const Buffer<Moments>& cells, float* sums) const {
    unrolled<Stencil::kOrders>([&](auto highest) {
      if (!stencil_.series[highest].offsets.empty()) add_order<highest + 1>(cells, sums);
    });
  }

 private:
  // Most cells have few rows, so rows are fetched with no regard to their cells.
  static constexpr size_t kFetched = 4 * kBlock, kRoom = kFetched + kLanes;

  void fetch_more() {
    checkpoint();
    const Sample& sample = mixture_.sample;
    const Rows block = rows_.slice(0, kFetched);
    rows_ = rows_.slice(block.count, rows_.count);
    next_ = 0, fetched_ = block.count;
    for (size_t j = 0; j < Dim; ++j) fetch(sample.points, j, block, within_[j]);
    fetch_weights(sample.weights, block, weights_);
    for (size_t i = 0; i < fetched_; i += kLanes) {
      Vec within[Dim];
      for (size_t j = 0; j < Dim; ++j) {
        const Vec t = cells_from_anchor(lattice_, j, load(within_[j] + i));
        store(within_[j] + i, within[j] = (t - xsimd::floor(t)) * 2.0 - 1.0);
      }
      for (size_t j = 0; j < Dim; ++j) {
        Vec z(0.0);
        for (size_t k = 0; k < Dim; ++k) z = xsimd::fma(within[k], Vec(stencil_.axes[j][k]), z);
        store(places_[j] + i, z);
      }
    }
  }

  // Returns whether the rows are tied.
  PARZEN_INLINE bool add_moments(size_t count, Vec* sums) const {
    Mask differ(false);
    for (size_t i = 0; i < count; i += kLanes) {
      const Mask is_real = first_lanes(count - i);
      const Vec weight = where(is_real, load(weights_ + next_ + i));
      Vec bases[Dim][Stencil::kOrders];
      for (size_t j = 0; j < Dim; ++j) {
        const Vec x = load(within_[j] + next_ + i);
        differ = differ | (is_real & (x != Vec(within_[j][next_])));
        chebyshev_basis(x, j ? Vec(1.0) : weight, Stencil::kOrders, bases[j]);
      }
      unrolled<Stencil::kOrders>([&](auto total) {
        constexpr size_t kFirst = Stencil::terms(total);
        if (total >= stencil_.highest_order) return;
        unrolled<Stencil::terms(total + 1) - kFirst>([&](auto k) {
          constexpr auto kDegree = Stencil::kDegrees[kFirst + k];
          Vec others = bases[0][kDegree[0]];
          if (Dim == 3) others *= bases[Dim - 1][kDegree[2]];
          sums[kFirst + k] = xsimd::fma(others, bases[1][kDegree[1]], sums[kFirst + k]);
        });
      });
    }
    return xsimd::none(differ);
  }

  template <class Batch, class K>
  void add_exact(const K& kernel, size_t count, double* corner) const {
    using T = typename Batch::value_type;
    const auto& all_nodes = std::get<typename Stencil::template Places<T>>(stencil_.exact_places);
    T rows[kFetched][Dim + 1];  // a place, and a weight
    const double per_heaviest = 1 / heaviest_;
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = 0; j < Dim; ++j) rows[i][j] = T(places_[j][next_ + i]);
      rows[i][Dim] = T(weights_[next_ + i] * per_heaviest);
    }
    for (size_t first = 0; first < stencil_.exact.size(); first += Batch::size) {
      Batch nodes[Dim], sum(0);
      for (size_t j = 0; j < Dim; ++j) nodes[j] = Batch::load_unaligned(&all_nodes[j][first]);
      const T(*row)[Dim + 1] = rows;
      const auto in_groups = [&](auto size) {
        for (; row + size <= rows + count; row += size) {
          Batch terms[size], part(0);
          for (size_t k = 0; k < size; ++k) {
            for (size_t j = 0; j < Dim; ++j) {
              const Batch offset = nodes[j] - row[k][j];
              terms[k] = j ? xsimd::fma(offset, offset, terms[k]) : offset * offset;
            }
          }
          values_each(kernel, terms);
          for (size_t k = 0; k < size; ++k)
            part = k ? xsimd::fma(terms[k], Batch(row[k][Dim]), part) : terms[k] * row[k][Dim];
          sum += part;
        }
      };
      in_groups(Fixed<8>{});
      in_groups(Fixed<4>{});
      in_groups(Fixed<1>{});
      T values[Batch::size];
      sum.store_unaligned(values);
      for (size_t k = 0; k < std::min(Batch::size, stencil_.exact.size() - first); ++k)
        corner[stencil_.exact[first + k]] += heaviest_ * values[k];
    }
  }

  template <size_t Order>
  void add_order(const Buffer<Moments>& cells, float* sums) const {
    constexpr size_t kCount = Stencil::terms(Order);
    const auto& series = stencil_.series[Order - 1];
    const std::int32_t *first = series.offsets.data(), *end = first + series.offsets.size();
    const Floats* const all = series.coefficients.data();
    const std::int32_t opposite = stencil_.opposite + 1 - std::int32_t(Floats::size);
    for (const Moments& cell : cells) {
      float* const corner = sums + cell.corner;
      Floats moments[kCount];
      for (size_t k = 0; k < kCount; ++k) moments[k] = cell.values[k];
      const Floats* coefficients = all;
      for (const std::int32_t* offset = first; offset < end; ++offset, coefficients += kCount) {
        // Of even and odd degree. Small terms come first, as the bound on rounding assumes.
        Floats parts[2] = {0.0f, 0.0f};
        unrolled<kCount>([&](auto done) {
          constexpr size_t k = kCount - 1 - done;
          constexpr auto kDegree = Stencil::kDegrees[k];
          Floats& part = parts[(kDegree[0] + kDegree[1] + kDegree[2]) % 2];
          part = xsimd::fma(coefficients[k], moments[k], part);
        });
        const auto add = [](float* to, Floats values) {
          (Floats::load_unaligned(to) + values).store_unaligned(to);
        };
        const std::int32_t at = *offset;
        add(corner + at, parts[0] + parts[1]);
        add(corner + (opposite - at), reversed(parts[0] - parts[1]));
      }
    }
  }

  const Mixture& mixture_;
  const std::optional<Cusp>& cusp_;
  const Lattice& lattice_;
  const Stencil& stencil_;
  const double heaviest_;
  Rows rows_;  // not yet fetched
  size_t next_ = 0, fetched_ = 0;
  // From the cell's centre: in half cells, and in kernel units.
  alignas(64) double within_[Dim][kRoom] = {}, places_[Dim][kRoom], weights_[kRoom] = {};
};

}  // namespace parzen
