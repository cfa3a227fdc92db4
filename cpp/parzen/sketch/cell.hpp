// One cell of a sketch: the moments of the points that were merged into it.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "parzen/data/probes.hpp"
#include "parzen/support/buffer.hpp"

namespace parzen {

// Its layout is the saved format's. Nothing is squared, so any scale fits.
template <size_t Dim>
struct Cell {
  double count, weight, mean[Dim], deviation[Dim];
  double shape[Dim == 3 ? 3 : 1];  // 1-D: the skewness. Otherwise the correlations 10, 20, 21.

  bool is_point() const {
    return std::all_of(deviation, deviation + Dim, [](double spread) { return spread == 0; });
  }
};
template <size_t Dim>
using Cells = Buffer<Cell<Dim>>;

template <size_t Dim>
const Cell<Dim>* cells_in(const Table& packed) {
  return reinterpret_cast<const Cell<Dim>*>(packed.data);
}

// A weight may underflow beside a far larger one.
template <size_t Dim>
void drop_weightless(Cells<Dim>& cells, size_t first) {
  size_t kept = first;
  for (size_t i = first; i < cells.size(); ++i) {
    const Cell<Dim> cell = cells[i];
    cells[kept] = cell;
    kept += cell.weight > 0;
  }
  cells.resize(kept);
}

template <class Action>
auto with_sketch_dim(size_t dim, const Action& action) {
  if (dim == 1) return action(Fixed<1>{});
  if (dim == 2) return action(Fixed<2>{});
  return action(Fixed<3>{});
}

// Weighted sums of powers of the offsets u from some origin, in some unit.
template <size_t Dim>
struct PowerSums {
  static constexpr size_t kShapes = Dim == 3 ? 3 : 1;
  double weight, first[Dim], second[Dim];
  double mixed[kShapes];  // 1-D: u^3. Otherwise the products of different axes.

  // Calls use(index into `mixed`, j, k) for each pair of axes.
  template <class Use>
  static void for_each_pair(const Use& use) {
    for (size_t j = 1; j < Dim; ++j) {
      for (size_t k = 0; k < j; ++k) use(j - 1 + k, j, k);
    }
  }

  static PowerSums of_point(const double* u, double w) {
    PowerSums made;
    made.weight = w;
    for (size_t j = 0; j < Dim; ++j) made.first[j] = w * u[j], made.second[j] = w * u[j] * u[j];
    if constexpr (Dim == 1) made.mixed[0] = made.second[0] * u[0];
    for_each_pair([&](size_t at, size_t j, size_t k) { made.mixed[at] = made.first[j] * u[k]; });
    return made;
  }

  void add_sums(const PowerSums& other) {
    weight += other.weight;
    for (size_t j = 0; j < Dim; ++j) first[j] += other.first[j], second[j] += other.second[j];
    for (size_t at = 0; at < kShapes; ++at) mixed[at] += other.mixed[at];
  }

  void add_cell(const Cell<Dim>& cell, const double* origin, const double* per_unit) {
    double u[Dim], s[Dim];
    for (size_t j = 0; j < Dim; ++j) {
      u[j] = (cell.mean[j] - origin[j]) * per_unit[j], s[j] = cell.deviation[j] * per_unit[j];
      second[j] += cell.weight * s[j] * s[j];
    }
    add_sums(of_point(u, cell.weight));
    if constexpr (Dim == 1)
      mixed[0] += cell.weight * s[0] * s[0] * (cell.shape[0] * s[0] + 3 * u[0]);
    for_each_pair([&](size_t at, size_t j, size_t k) {
      mixed[at] += cell.weight * cell.shape[at] * s[j] * s[k];
    });
  }
};

// About the length that a quarter of the points would take at the density of their densest `share`,
// as a power of two.
inline double binary_scale(const Probes& probes, double share = 0.25) {
  const double length = probes.shortest(share) * 0.25 / share;
  return std::exp2(std::ilogb(
      std::clamp(length > 0 ? length : std::abs(probes.values[0]) * kEpsilon, 1e-290, 1e290)));
}

}  // namespace parzen
