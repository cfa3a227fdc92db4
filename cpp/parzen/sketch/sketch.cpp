#include "parzen/sketch/sketch.hpp"

#include "parzen/sketch/chunk.hpp"
#include "parzen/sketch/compress.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

template <size_t Dim>
void set_cells(Sketch& sketch, Cells<Dim> cells) {
  const auto held = std::make_shared<Cells<Dim>>(std::move(cells));
  sketch.cells = Table::packed(reinterpret_cast<const double*>(held->data()), held->size(),
                               Sketch::fields_per_cell(Dim));
  sketch.storage = held;
}

// Leaves `fresh` empty.
template <size_t Dim>
void compress_into(Sketch& sketch, Cells<Dim>& fresh) {
  auto [cells, lost_detail] = compress(cells_in<Dim>(sketch.cells), sketch.cells.rows,
                                       std::exchange(fresh, {}), sketch.capacity);
  sketch.exact &= !lost_detail;
  set_cells(sketch, std::move(cells));
}

// Proving that a chunk is a little over the capacity takes about as long as filling its windows.
template <size_t Dim>
std::optional<Cells<Dim>> distinct_or_filled(const Chunk& chunk, size_t capacity,
                                             Windows<Dim>& windows) {
  const size_t n = chunk.sample.size();
  if constexpr (Dim < 3) {
    if (n > capacity && n < 3 * capacity && n > windows.fewest_rows() &&
        seems_distinct<Dim>(chunk)) {
      std::optional<Cells<Dim>> distinct;
      parallel_for(2, 5.0 * double(n), [&](size_t task) {
        task == 0 ? windows.fill(Rows{n}) : void(distinct = distinct_points<Dim>(chunk, capacity));
      });
      return distinct;
    }
  }
  return distinct_points<Dim>(chunk, capacity);
}

template <size_t Dim>
Sketch absorb_in(Sketch sketch, const Chunk& chunk) {
  Rows rows{chunk.sample.size()};
  Cells<Dim> fresh;
  Windows<Dim> windows(chunk, sketch.capacity);
  if (auto distinct =
          sketch.exact ? distinct_or_filled(chunk, sketch.capacity, windows) : std::nullopt) {
    fresh = std::move(*distinct), rows = {};
    if (chunk.scale != 1 || chunk.sample.weights) drop_weightless(fresh, 0);
  }
  const size_t room = std::min(rows.count, (Dim == 3 ? 2 : 1) * sketch.capacity);
  fresh.reserve(room);
  const auto limit_memory = [&] {
    if (fresh.size() >= 2 * sketch.capacity) compress_into(sketch, fresh), fresh.reserve(room);
  };
  Buffer<RowIndex> left;
  if constexpr (Dim < 3) {  // an even mesh is too coarse in 3-D
    for (int round = 0; round < 12 && rows.count > windows.fewest_rows(); ++round) {
      const size_t before = rows.count;
      left = windows.bin(rows, fresh);
      rows = Rows::of(left);
      sketch.exact = false;
      limit_memory();
      if (rows.count > before - before / 16) break;
    }
  }
  for (size_t i = 0; i < rows.count; ++i) {
    chunk.put(rows[i], fresh.emplace_back());
    if (!(fresh.back().weight > 0)) fresh.pop_back();
    limit_memory();
  }
  const size_t size = sketch.cells.rows + fresh.size();
  if (size > sketch.capacity) return compress_into(sketch, fresh), sketch;
  if (!sketch.cells.rows) return set_cells(sketch, std::move(fresh)), sketch;
  Cells<Dim> all(size);
  std::copy(fresh.begin(), fresh.end(),
            std::copy_n(cells_in<Dim>(sketch.cells), sketch.cells.rows, all.data()));
  set_cells(sketch, std::move(all));
  return sketch;
}

}  // namespace

Sketch absorb(const Sketch& sketch, const Sample& chunk, const double* counts, double scale) {
  return with_sketch_dim(sketch.dim,
                         [&](auto dim) { return absorb_in<dim>(sketch, {chunk, counts, scale}); });
}

std::optional<Buffer<double>> value_counts(const Sample& sample, size_t most) {
  std::optional<Cells<1>> cells = distinct_points<1>({sample, nullptr, 1}, most);
  if (!cells) return std::nullopt;
  Buffer<double> rows;
  for (const Cell<1>& cell : *cells) rows.insert(rows.end(), {cell.mean[0], cell.count});
  return rows;
}

Sketch tidy(Sketch sketch) {
  with_sketch_dim(sketch.dim, [&](auto dim) {
    Cells<dim> none;
    compress_into(sketch, none);
  });
  return sketch;
}

}  // namespace parzen
