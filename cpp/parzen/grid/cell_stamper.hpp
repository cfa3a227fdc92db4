#pragma once

#include "parzen/data/fetch.hpp"
#include "parzen/grid/cell_rows.hpp"
#include "parzen/grid/cell_stencil.hpp"
#include "parzen/kernels/norms.hpp"
#include "parzen/simd/chebyshev.hpp"
#include "parzen/simd/unrolled.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {

// Adds the points of one cell to the nodes around its lowest corner.
template <size_t Dim>
struct CellStamper {
  using Stencil = CellStencil<Dim>;
  static constexpr size_t kTerms = Stencil::kDegrees.size();

  const Mixture& mixture;
  const std::optional<Cusp>& cusp;
  const Lattice& lattice;
  const Stencil& stencil;
  double heaviest;  // of the cells' weights, which keeps the moments within a float's range

  // The rows are listed, so fetching copies them. `ahead` more follow in the list.
  void add(Rows rows, size_t ahead, double* corner) const {
    const Sample& sample = mixture.sample;
    Vec sums[round_up(kTerms, kLanes)];
    const size_t terms = round_up(Stencil::terms(stencil.highest_order), kLanes);
    std::fill_n(sums, terms, Vec(0.0));
    for (size_t at = 0; at < rows.count; at += kBlock) {
      const Rows block = rows.slice(at, kBlock);
      double places[Dim][kBlock], weights[kBlock];
      if (at + kBlock + block.count <= rows.count + ahead)
        prefetch_listed(sample.points, {block.count, block.list, block.first + kBlock});
      for (size_t j = 0; j < Dim; ++j) fetch(sample.points, j, block, places[j]);
      fetch_weights(sample.weights, block, weights);
      const size_t count = add_moments(places, weights, block.count, sums);
      with_profile_or_cusp(mixture.kernel.profile, cusp, [&](const auto& kernel) {
        add_exact(kernel, places, weights, count, corner);
      });
      if (at % (1 << 14) == (1 << 14) - kBlock) checkpoint();
    }
    double moments[std::size(sums)];
    Floats factors[std::size(sums)];
    for (size_t k = 0; k < terms; k += kLanes) store(moments + k, sums_across(&sums[k]) / heaviest);
    for (size_t k = 0; k < terms; ++k) factors[k] = float(moments[k]);
    add_series(factors, corner);
  }

 private:
  // Leaves the places in kernel units from the cell's centre, as one point if they are tied.
  // Returns how many are left.
  PARZEN_INLINE size_t add_moments(double (&places)[Dim][kBlock], double* weights, size_t count,
                                   Vec* sums) const {
    Vec first[Dim];
    for (size_t j = 0; j < Dim; ++j) first[j] = places[j][0];
    Mask are_tied(true);
    for (size_t i = 0; i < count; i += kLanes) {
      Vec within[Dim], bases[Dim][Stencil::kOrders];
      for (size_t j = 0; j < Dim; ++j) {
        const Vec x = load(places[j] + i), t = cells_from_anchor(lattice, j, x);
        are_tied = are_tied & (x == first[j]);
        within[j] = (t - xsimd::floor(t)) * 2.0 - 1.0;
        chebyshev_basis(within[j], j ? Vec(1.0) : load(weights + i), Stencil::kOrders, bases[j]);
      }
      unrolled<Stencil::kOrders>([&](auto total) {
        constexpr size_t kFirst = Stencil::terms(total);
        if (total >= stencil.highest_order) return;
        unrolled<Stencil::terms(total + 1) - kFirst>([&](auto k) {
          constexpr auto kDegree = Stencil::kDegrees[kFirst + k];
          Vec others = bases[0][kDegree[0]];
          if (Dim == 3) others *= bases[Dim - 1][kDegree[2]];
          sums[kFirst + k] = xsimd::fma(others, bases[1][kDegree[1]], sums[kFirst + k]);
        });
      });
      for (size_t j = 0; j < Dim; ++j) {
        Vec z(0.0);
        for (size_t k = 0; k < Dim; ++k) z = xsimd::fma(within[k], Vec(stencil.axes[j][k]), z);
        store(places[j] + i, z);
      }
    }
    if (count == 1 || !xsimd::all(are_tied)) return count;
    weights[0] = sum_of(weights, count);
    return 1;
  }

  template <class K>
  void add_exact(const K& kernel, const double (&places)[Dim][kBlock], const double* weights,
                 size_t count, double* corner) const {
    for (size_t first = 0; first < stencil.exact.size(); first += kLanes) {
      Vec nodes[Dim], sum(0.0);
      for (size_t j = 0; j < Dim; ++j) nodes[j] = load(&stencil.exact_places[j][first]);
      size_t i = 0;
      const auto in_groups = [&](auto size) {
        for (; i + size <= count; i += size) {
          Vec terms[size], part(0.0);
          for (size_t k = 0; k < size; ++k)
            terms[k] = squared_norm(2, Dim, [&](size_t j) { return nodes[j] - places[j][i + k]; });
          values_each(kernel, terms);
          for (size_t k = 0; k < size; ++k)
            part = k ? xsimd::fma(terms[k], Vec(weights[i + k]), part) : terms[k] * weights[i];
          sum += part;
        }
      };
      in_groups(Fixed<4>{});
      in_groups(Fixed<1>{});
      const auto values = lanes_of(sum);
      for (size_t k = 0; k < std::min(kLanes, stencil.exact.size() - first); ++k)
        corner[stencil.exact[first + k]] += values[k];
    }
  }

  void add_series(const Floats* __restrict factors, double* corner) const {
    const Vec scale(heaviest);
    unrolled<Stencil::kOrders>([&](auto highest) {
      constexpr size_t kCount = Stencil::terms(highest + 1);
      const Floats* coefficients = stencil.series[highest].coefficients.data();
      for (const std::int32_t offset : stencil.series[highest].offsets) {
        // Two chains halve the wait. Small terms come first, as the bound on rounding assumes.
        Floats chains[2];
        unrolled<kCount>([&](auto done) {
          constexpr size_t k = kCount - 1 - done;
          chains[k % 2] = done < 2 ? coefficients[k] * factors[k]
                                   : xsimd::fma(coefficients[k], factors[k], chains[k % 2]);
        });
        if constexpr (kCount > 1) chains[0] += chains[1];
        double* to = corner + offset;
        for (const Vec half : xsimd::widen(chains[0]))
          store(to, xsimd::fma(half, scale, load(to))), to += kLanes;
        coefficients += kCount;
      }
    });
  }
};

}  // namespace parzen
