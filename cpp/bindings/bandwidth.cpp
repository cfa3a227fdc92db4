#include "bindings/arrays.hpp"
#include "parzen/bandwidth/moments.hpp"
#include "parzen/bandwidth/observations.hpp"
#include "parzen/bandwidth/unroll.hpp"
#include "parzen/estimate/estimate.hpp"

namespace parzen::bindings {

void bind_bandwidth(py::module_& module) {
  module.def(
      "deviations", [](const OwnedSample& of) { return moments(of.sample).deviation; }, Released());
  module.def("scott_factor", scott_factor);
  module.def("check_bandwidth", check_bandwidth);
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
}

}  // namespace parzen::bindings
