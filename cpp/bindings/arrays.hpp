// Views of NumPy arrays, and the declarations that the binding files share. These files are
// compiled once for all instruction sets, so they include no header that uses vectors.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <optional>

#include "parzen/data/sample.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/matrix.hpp"

namespace parzen::bindings {

namespace py = pybind11;
using namespace py::literals;

using Array = py::array_t<double>;
using Packed = py::array_t<double, py::array::c_style | py::array::forcecast>;

// Whether it is an aligned float64 array of shape (n,) or (n, d).
inline bool is_table(const py::array& array) {
  return Array::check_(array) && array.ndim() >= 1 && array.ndim() <= 2 &&
         array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_;
}

inline Table table_of(const py::array& array) {
  constexpr py::ssize_t kSize = sizeof(double);
  const py::ssize_t axes = array.ndim();
  if (!is_table(array))
    throw py::type_error("expected an aligned float64 array with one or two axes");
  if (array.shape(0) > 0x7FFFFFFF)
    throw py::value_error("at most 2,147,483,647 points fit in one call");
  return {static_cast<const double*>(array.data()), size_t(array.shape(0)),
          axes == 2 ? size_t(array.shape(1)) : 1, array.strides(0) / kSize,
          axes == 2 ? array.strides(1) / kSize : 1};
}

inline const double* data_of(const std::optional<Packed>& array) {
  return array ? array->data() : nullptr;
}

inline Matrix matrix_of(const py::array& array) {
  const Table table = table_of(array);
  Matrix matrix(table.rows);
  if (table.dim != table.rows) throw py::value_error("expected a square matrix");
  for (size_t i = 0; i < table.rows; ++i) {
    for (size_t j = 0; j < table.dim; ++j) matrix(i, j) = table(i, j);
  }
  return matrix;
}

inline Packed array_of(const Matrix& matrix) {
  Packed array({matrix.dim, matrix.dim});
  std::copy(matrix.entries.begin(), matrix.entries.end(), array.mutable_data());
  return array;
}

// Hands rows to NumPy without a copy.
inline Packed array_of(const Table& rows, std::shared_ptr<void> storage) {
  using Held = std::shared_ptr<void>;
  const py::capsule owner(new Held(std::move(storage)),
                          [](void* held) { delete static_cast<Held*>(held); });
  return Packed({rows.rows, rows.dim}, rows.data, owner);
}

inline Packed array_of(Buffer<double> values, size_t width) {
  const auto held = std::make_shared<Buffer<double>>(std::move(values));
  return array_of(Table::packed(held->data(), held->size() / width, width), held);
}

using Released = py::call_guard<py::gil_scoped_release>;

// A call that is sure to be brief keeps the lock, which could be long in coming back.
template <class Call>
auto without_gil(const Call& call, bool is_brief = false) {
  std::optional<py::gil_scoped_release> release;
  if (!is_brief) release.emplace();
  return call();
}

// Array's own constructors allocate three more times, which small calls notice.
inline Array new_array(const size_t* shape, size_t axes, bool by_columns = false) {
  const auto& api = py::detail::npy_api::get();
  PyObject* made = api.PyArray_NewFromDescr_(
      api.PyArray_Type_, py::dtype::of<double>().release().ptr(), int(axes),
      reinterpret_cast<const Py_intptr_t*>(shape), nullptr, nullptr, by_columns, nullptr);
  if (!made) throw py::error_already_set();
  return py::reinterpret_steal<Array>(made);
}

// A new array, filled by fill(data) without the GIL.
template <class Fill, class Shape = std::initializer_list<size_t>>
Packed filled(const Shape& shape, const Fill& fill) {
  auto array = py::reinterpret_steal<Packed>(new_array(std::data(shape), shape.size()).release());
  double* data = array.mutable_data();
  without_gil([&] { fill(data); });
  return array;
}

// A sample with the arrays that it refers to.
struct OwnedSample {
  py::array points;
  std::optional<Packed> weights;
  Sample sample;
};

OwnedSample make_sample(const py::array& points, const std::optional<Packed>& weights, bool copy);

void bind_batch(py::module_& module);
void bind_sketch(py::module_& module);
void bind_support(py::module_& module);
void bind_estimate(py::module_& module);
void bind_selectors(py::module_& module);
void bind_grid(py::module_& module);
void bind_bandwidth(py::module_& module);
void bind_amortized(py::module_& module);

}  // namespace parzen::bindings
