#include "bindings/arrays.hpp"
#include "parzen/support/crossings.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen::bindings {
namespace {

void poll_signals() {
  const py::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

Packed find_crossings(const py::function& function, const py::array& ends,
                      const py::array& values) {
  const auto evaluate = [&](const auto& points, const auto& rows, double* out) {
    const Packed found = function(Packed({points.size(), size_t{1}}, points.data()),
                                  py::array_t<RowIndex>(rows.size(), rows.data()));
    std::copy_n(found.data(), rows.size(), out);
  };
  const std::vector<double> found = crossings(evaluate, table_of(ends), table_of(values));
  return Packed(found.size(), found.data());
}

}  // namespace

OwnedSample make_sample(const py::array& points, const std::optional<Packed>& weights, bool copy) {
  const Table table = table_of(points);
  if (weights && size_t(weights->size()) != table.rows) throw py::value_error("one weight per row");
  const size_t shape[] = {table.rows, table.dim};
  py::array kept = copy ? new_array(shape, 2, !Sample::is_copied_by_rows(table)) : points;
  auto* copy_to = copy ? static_cast<double*>(kept.mutable_data()) : nullptr;
  const double* row_weights = data_of(weights);
  return {kept, weights,
          without_gil([&] { return Sample(table, row_weights, copy_to); },
                      table.rows * table.dim < 10000)};
}

void bind_support(py::module_& module) {
  set_interrupt_poll(poll_signals);
  module.def("thread_count", thread_count);
  module.def("swap_own_threads", swap_own_threads);
  module.def("set_thread_cap", set_thread_cap);
  module.def("cholesky", [](const py::array& symmetric, bool is_extended) -> std::optional<Packed> {
    const Matrix matrix = matrix_of(symmetric);
    const auto root = without_gil(
        [&] { return cholesky(matrix, is_extended ? Precision::kExtended : Precision::kDouble); });
    return root ? std::optional(array_of(*root)) : std::nullopt;
  });
  module.def("crossings", find_crossings);
  // Quicker than NumPy's for small calls.
  module.def("diagonal", [](double entry, size_t dim) { return array_of(Matrix(dim, entry)); });
  module.def("times_transpose", [](const py::array& root) {
    const Matrix matrix = matrix_of(root);
    return array_of(without_gil([&] { return times_transpose(matrix); }));
  });
  py::class_<OwnedSample, std::shared_ptr<OwnedSample>>(module, "Sample")
      .def(py::init(&make_sample))
      .def_readonly("points", &OwnedSample::points)
      .def_property_readonly("finite", [](const OwnedSample& self) { return self.sample.finite; })
      .def_property_readonly("low", [](const OwnedSample& self) { return self.sample.low; })
      .def_property_readonly("high", [](const OwnedSample& self) { return self.sample.high; });
}

}  // namespace parzen::bindings
