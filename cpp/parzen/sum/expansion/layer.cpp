#include "parzen/sum/expansion/layer.hpp"

#include "parzen/sum/expansion/product.hpp"

namespace parzen {
namespace {

// Adds cells first .. last of `from`, moved to `target`. Channel c goes to out + c *
// channel_stride.
template <class Cells>
CellBounds add_moved(const Translator& by, const CellLayer& from, const Cells& cell_at,
                     size_t first, size_t last, std::int64_t target, double* out,
                     size_t channel_stride) {
  const size_t size = by.mesh.coefficients(by.dim), rows = size / by.mesh.order;
  CellBounds bounds;
  for (size_t i = first; i < last; ++i) {
    bounds.add(from.bounds[cell_at(i)], by.table.bounds(target - from.keys[cell_at(i)][by.axis]));
  }
  with_order(by.mesh.order, [&](auto order) {
    if (from.cell_size == order) {  // one row: the sum stays in registers
      constexpr size_t kRow = order / kLanes;
      Vec sum[kRow];
      for (size_t v = 0; v < kRow; ++v) sum[v] = load(out + v * kLanes);
      for (size_t i = first; i < last; ++i) {
        const double* moments = from.of(cell_at(i));
        const double* matrix = by.table.matrix(0, target - from.keys[cell_at(i)][0]);
        for (size_t v = 0; v < kRow; ++v) {
          Vec even(0.0), odd(0.0);
          for (size_t k = 0; k < order; k += 2) {
            even = xsimd::fma(Vec(moments[k]), load(matrix + k * order + v * kLanes), even);
            odd = xsimd::fma(Vec(moments[k + 1]), load(matrix + (k + 1) * order + v * kLanes), odd);
          }
          sum[v] += even + odd;
        }
      }
      for (size_t v = 0; v < kRow; ++v) store(out + v * kLanes, sum[v]);
      return;
    }
    for (size_t i = first; i < last; ++i) {
      const size_t cell = cell_at(i);
      const std::ptrdiff_t offset = target - from.keys[cell][by.axis];
      for (size_t c = 0; c < by.mesh.channels; ++c) {
        add_product<order>(out + c * channel_stride, rows, {from.of(cell) + c * size, 1, rows},
                           by.table.matrix(c, offset), order);
      }
    }
  });
  return bounds;
}

}  // namespace

std::pair<size_t, size_t> Translator::window(const CellLayer& from, std::int64_t target) const {
  const auto first_from = [&](std::int64_t coordinate) {
    const auto before = [&](const CellKey& key) { return key[axis] < coordinate; };
    return size_t(std::partition_point(from.keys.begin(), from.keys.end(), before) -
                  from.keys.begin());
  };
  return {first_from(target - reach), first_from(target + reach + 1)};
}

void Translator::to_layer(const CellLayer& from, std::int64_t target, const CellKey* wanted,
                          size_t wanted_count, CellLayer& to) const {
  std::vector<std::int64_t> coordinates[kMaxExpansionDim];
  for (size_t j = axis + 1; j < dim; ++j) {
    for (size_t i = 0; i < wanted_count; ++i) coordinates[j].push_back(wanted[i][j]);
    std::sort(coordinates[j].begin(), coordinates[j].end());
  }
  const auto is_needed = [&](const CellKey& key) {
    for (size_t j = axis + 1; j < dim; ++j) {
      const auto next =
          std::lower_bound(coordinates[j].begin(), coordinates[j].end(), key[j] - reach);
      if (next == coordinates[j].end() || *next > key[j] + reach) return false;
    }
    return true;
  };

  // Cells that differ only on this axis go to the same place.
  Numbering<CellKey> places;
  std::vector<std::vector<size_t>> arrivals;
  const auto [first, last] = window(from, target);
  for (size_t cell = first; cell < last; ++cell) {
    CellKey key = from.keys[cell];
    key[axis] = 0;
    const RowIndex place =
        places(key, [&] { arrivals.emplace_back().reserve(size_t(2 * reach + 1)); });
    arrivals[place].push_back(cell);
  }
  to.keys.clear();
  std::copy_if(places.keys().begin(), places.keys().end(), std::back_inserter(to.keys), is_needed);
  std::sort(to.keys.begin(), to.keys.end());
  to.cell_size = from.cell_size;
  to.bounds.resize(to.keys.size());
  to.coefficients.clear();
  if (to.coefficients.capacity() < to.keys.size() * to.cell_size) {
    to.coefficients.reserve(8 * to.keys.size() * to.cell_size);  // untouched pages cost nothing
  }
  to.coefficients.resize(to.keys.size() * to.cell_size);
  for (size_t cell = 0; cell < to.keys.size(); ++cell) {
    const std::vector<size_t>& cells = arrivals[places(to.keys[cell], [] {})];
    std::fill_n(to.of(cell), to.cell_size, 0.0);
    to.bounds[cell] = add_moved(
        *this, from, [&](size_t i) { return cells[i]; }, 0, cells.size(), target, to.of(cell),
        mesh.coefficients(dim));
  }
}

CellBounds Translator::to_polynomial(const CellLayer& from, std::int64_t target,
                                     double* polynomial) const {
  std::fill_n(polynomial, mesh.coefficients(dim), 0.0);
  const auto [first, last] = window(from, target);
  return add_moved(*this, from, [](size_t i) { return i; }, first, last, target, polynomial, 0);
}

}  // namespace parzen
