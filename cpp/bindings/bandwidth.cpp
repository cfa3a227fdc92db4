#include "bindings/arrays.hpp"
#include "parzen/bandwidth/moments.hpp"
#include "parzen/bandwidth/quartiles.hpp"
#include "parzen/bandwidth/unroll.hpp"

namespace parzen::bindings {

void bind_bandwidth(py::module_& module) {
  using Released = py::call_guard<py::gil_scoped_release>;
  module.def(
      "deviations", [](const OwnedSample& of) { return moments(of.sample).deviation; }, Released());
  module.def("covariance_root", [](const OwnedSample& of, double factor) -> std::optional<Packed> {
    auto root = without_gil([&] { return covariance_root(moments(of.sample)); });
    if (!root) return std::nullopt;
    for (double& entry : root->entries) entry *= factor;
    return array_of(*root);
  });
  module.def("unroll", [](const py::array& values, double low, double high) {
    const Table table = table_of(values);
    return filled({table.rows}, [&](double* out) { unroll(table, {low, high}, out); });
  });
  module.def(
      "interquartile_range",
      [](const OwnedSample& of, size_t axis, double effective_size) {
        return interquartile_range(of.sample, axis, effective_size);
      },
      Released());
  module.def(
      "sample_quantiles",
      [](const OwnedSample& of, size_t axis, double effective_size,
         const std::vector<double>& shares, double origin) {
        return sample_quantiles(of.sample, axis, effective_size, shares, origin);
      },
      Released());
}

}  // namespace parzen::bindings
