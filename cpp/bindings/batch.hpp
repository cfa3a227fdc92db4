#pragma once

#include "bindings/arrays.hpp"
#include "parzen/batch/batch.hpp"

namespace parzen::bindings {

// Groups with the arrays that they refer to.
struct OwnedGroups {
  using Starts = py::array_t<std::int64_t, py::array::c_style | py::array::forcecast>;

  Starts starts;
  Packed values;
  std::optional<Packed> weights, counts;
  std::tuple<double, double, int> axis;

  Groups view() const {
    const auto [low, high, boundary] = axis;
    return {size_t(starts.size() - 1), starts.data(),   values.data(),
            data_of(weights),          data_of(counts), {low, high, Boundary(boundary)}};
  }
};

// As filled(), with NaN wherever a group is skipped.
template <class Fill>
Packed nan_filled(py::array::ShapeContainer shape, const Fill& fill) {
  size_t size = 1;
  for (const py::ssize_t length : *shape) size *= size_t(length);
  return filled(std::move(shape), [&](double* out) {
    std::fill_n(out, size, kNaN);
    fill(out);
  });
}

}  // namespace parzen::bindings
