#include "parzen/sketch/cell.hpp"
#include "parzen/sketch/sketch.hpp"

namespace parzen {
namespace {

template <size_t Dim>
void add_stand_ins(const Cell<Dim>& cell, Buffer<double>& rows) {
  const auto add = [&](double share, const std::array<double, Dim>& offset) {
    if (!(cell.weight * share > 0)) return;
    rows.insert(rows.end(), {cell.count * share, cell.weight * share});
    for (size_t j = 0; j < Dim; ++j) rows.push_back(cell.mean[j] + offset[j] * cell.deviation[j]);
    rows.insert(rows.end(), cell.deviation, cell.deviation + Dim);
  };
  if (cell.is_point()) return add(1, {});
  if constexpr (Dim == 1) {
    // The two-point Gauss rule, whose nodes lie among the cell's points. Their product is -1.
    const double half = cell.shape[0] / 2, far = half + std::copysign(std::hypot(1.0, half), half);
    add(1 / (1 + far * far), {far});
    add(1 / (1 + 1 / (far * far)), {-1 / far});
  } else {
    // Points at +-sqrt(Dim) times each column of the correlations' Cholesky factor.
    std::array<double, 3> columns[3] = {
        {1, cell.shape[0], Dim == 3 ? cell.shape[Dim - 2] : 0}, {}, {}};
    columns[1][1] = std::sqrt(1 - cell.shape[0] * cell.shape[0]);
    if constexpr (Dim == 3) {
      const double left = std::sqrt(1 - columns[0][2] * columns[0][2]);
      const double wanted = cell.shape[2] - columns[0][1] * columns[0][2];
      columns[1][2] = columns[1][1] > 0 ? std::clamp(wanted / columns[1][1], -left, left) : 0;
      columns[2][2] = std::sqrt(std::max(left * left - columns[1][2] * columns[1][2], 0.0));
    }
    for (size_t k = 0; k < 2 * Dim; ++k) {
      std::array<double, Dim> offset;
      for (size_t j = 0; j < Dim; ++j)
        offset[j] = columns[k / 2][j] * std::sqrt(double(Dim)) * (k % 2 ? -1 : 1);
      add(0.5 / Dim, offset);
    }
  }
}

}  // namespace

Buffer<double> stand_ins(const Sketch& sketch) {
  Buffer<double> rows;
  with_sketch_dim(sketch.dim, [&](auto dim) {
    const Cell<dim>* cells = cells_in<dim>(sketch.cells);
    for (size_t i = 0; i < sketch.cells.rows; ++i) add_stand_ins(cells[i], rows);
  });
  return rows;
}

}  // namespace parzen
