// Makes cells from their power sums, many at a time, since each takes a root and divisions.
#pragma once

#include "parzen/simd/vec.hpp"
#include "parzen/sketch/cell.hpp"

namespace parzen {

template <size_t Dim>
class CellMaker {
 public:
  CellMaker() = default;
  CellMaker(const CellMaker&) = delete;
  ~CellMaker() { flush(); }

  // The cell is complete once the maker is gone.
  PARZEN_INLINE void add(Cell<Dim>& cell, double count, const PowerSums<Dim>& sums,
                         double weight_scale, const double* origin, const double* unit) {
    cells_[size_] = &cell;
    cell.count = count, cell.weight = sums.weight * weight_scale;
    weight_[size_] = sums.weight;
    for (size_t j = 0; j < Dim; ++j) {
      cell.mean[j] = origin[j], cell.deviation[j] = unit[j];
      first_[j][size_] = sums.first[j], second_[j][size_] = sums.second[j];
    }
    for (size_t at = 0; at < kShapes; ++at) mixed_[at][size_] = sums.mixed[at];
    if (++size_ == kBlock) flush();
  }

 private:
  static constexpr size_t kShapes = PowerSums<Dim>::kShapes;

  // Turns the sums into means, deviations and shapes, in their units.
  PARZEN_INLINE void standardise(size_t i) {
    const Vec share = 1.0 / load(weight_ + i);
    Vec u[Dim], s[Dim];
    for (size_t j = 0; j < Dim; ++j) {
      u[j] = load(first_[j] + i) * share;
      const Vec variance = load(second_[j] + i) * share - u[j] * u[j];
      // A smaller variance is only rounding.
      s[j] = xsimd::sqrt(where(variance > 1e-9 * u[j] * u[j], variance));
      store(first_[j] + i, u[j]), store(second_[j] + i, s[j]);
    }
    const auto set_shape = [&](size_t at, Vec central, Vec a, Vec b, double limit) {
      const Vec shape = xsimd::clip(central / a / b, Vec(-limit), Vec(limit));
      store(mixed_[at] + i, where((a > Vec(0.0)) & (b > Vec(0.0)), shape) + 0.0);
    };
    if (Dim == 1) {
      const Vec third = load(mixed_[0] + i) * share - u[0] * (u[0] * u[0] + 3.0 * s[0] * s[0]);
      set_shape(0, third, s[0], s[0] * s[0], 1e100);
    }
    PowerSums<Dim>::for_each_pair([&](size_t at, size_t j, size_t k) {
      set_shape(at, load(mixed_[at] + i) * share - u[j] * u[k], s[j], s[k], 1);
    });
  }

  void flush() {
    for (size_t i = 0; i < size_; i += kLanes) standardise(i);
    for (size_t i = 0; i < size_; ++i) {
      for (size_t j = 0; j < Dim; ++j) {
        cells_[i]->mean[j] += first_[j][i] * cells_[i]->deviation[j];
        cells_[i]->deviation[j] *= second_[j][i];
      }
      for (size_t at = 0; at < kShapes; ++at) cells_[i]->shape[at] = mixed_[at][i];
    }
    size_ = 0;
  }

  Cell<Dim>* cells_[kBlock];
  size_t size_ = 0;
  double weight_[kBlock] = {}, first_[Dim][kBlock] = {}, second_[Dim][kBlock] = {},
         mixed_[kShapes][kBlock] = {};
};

}  // namespace parzen
