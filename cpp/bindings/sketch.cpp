#include "parzen/sketch/sketch.hpp"

#include "bindings/arrays.hpp"

namespace parzen::bindings {
namespace {

Sketch sketch_of(const Packed& cells, size_t dim, size_t capacity, bool exact) {
  if (table_of(cells).dim != Sketch::fields_per_cell(dim))
    throw py::value_error("cells of another dimension");
  return {dim, capacity, exact, table_of(cells), nullptr};
}

std::pair<Packed, bool> state_of(const Sketch& sketch) {
  return {array_of(sketch.cells, sketch.storage), sketch.exact};
}

}  // namespace

void bind_sketch(py::module_& module) {
  module.def(
      "absorb", [](const Packed& cells, size_t capacity, bool exact, const OwnedSample& chunk,
                   const std::optional<Packed>& counts, double scale) {
        const Sketch sketch = sketch_of(cells, chunk.sample.dim(), capacity, exact);
        return state_of(
            without_gil([&] { return absorb(sketch, chunk.sample, data_of(counts), scale); }));
      });
  module.def("value_counts", [](const OwnedSample& of, size_t most) {
    auto rows = without_gil([&] { return value_counts(of.sample, most); });
    return rows ? std::optional(array_of(std::move(*rows), 2)) : std::nullopt;
  });
  module.def("tidy", [](const Packed& cells, size_t dim, size_t capacity, bool exact) {
    const Sketch sketch = sketch_of(cells, dim, capacity, exact);
    return state_of(without_gil([&] { return tidy(sketch); }));
  });
  module.def("stand_ins", [](const Packed& cells, size_t dim) {
    const Sketch sketch = sketch_of(cells, dim, 0, false);
    return array_of(without_gil([&] { return stand_ins(sketch); }), 2 + 2 * dim);
  });
}

}  // namespace parzen::bindings
