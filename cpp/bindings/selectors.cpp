#include "bindings/arrays.hpp"
#include "parzen/bandwidth/cross_validation.hpp"
#include "parzen/bandwidth/ties.hpp"

namespace parzen::bindings {
namespace {

// Observations with the arrays that they refer to.
struct OwnedObservations {
  py::object sample;
  std::optional<Packed> counts;
  Observations data;
};

OwnedObservations make_observations(const py::object& sample, const std::optional<Packed>& counts,
                                    double size, const std::vector<double>& steps) {
  return {sample, counts, {sample.cast<const OwnedSample&>().sample, data_of(counts), size, steps}};
}

std::optional<OwnedObservations> untied(const OwnedSample& sorted,
                                        const std::optional<Packed>& counts, int detail) {
  const auto found =
      without_gil([&] { return untie(sorted.sample, data_of(counts), Detail(detail)); });
  if (!found) return std::nullopt;
  const auto array = [](const std::vector<double>& values) {
    return Packed(values.size(), values.data());
  };
  const Packed values = array(found->values), weights = array(found->weights);
  OwnedObservations result = make_observations(
      py::cast(OwnedSample{values, weights, Sample(table_of(values), weights.data())}),
      array(found->counts), found->size, {found->step});
  result.data.spread = found->spread;
  result.data.heaped = found->heaped;
  return result;
}

std::vector<double> improved_scales(const OwnedObservations& of) {
  if (of.data.sample.dim() == 2)
    return improved_sheather_jones_2d(of.data).value_or(std::vector<double>());
  const std::optional<double> h = improved_sheather_jones(of.data);
  return h ? std::vector{*h} : std::vector<double>();
}

}  // namespace

void bind_selectors(py::module_& module) {
  py::class_<OwnedObservations>(module, "Observations")
      .def(py::init(&make_observations))
      .def_property_readonly("size", [](const OwnedObservations& self) { return self.data.size; })
      .def_property_readonly("steps",
                             [](const OwnedObservations& self) { return self.data.steps; });
  module.def("untie", untied);
  module.def(
      "may_have_ties",
      [](const OwnedSample& of, size_t axis) { return may_have_ties(of.sample, axis); },
      Released());
  module.def(
      "rule_of_thumb", [](const OwnedObservations& of) { return rule_of_thumb(of.data); },
      Released());
  module.def(
      "sheather_jones",
      [](const OwnedObservations& of, bool direct) { return sheather_jones(of.data, direct); },
      Released());
  module.def("improved_sheather_jones", improved_scales, Released());
  module.def("cross_validation_factor",
             [](const OwnedObservations& of, const py::array& root, bool likelihood, bool refine) {
               const Matrix reference = matrix_of(root);
               return without_gil([&] {
                 return likelihood ? likelihood_factor(of.data, reference)
                                   : least_squares_factor(of.data, reference, refine);
               });
             });
}

}  // namespace parzen::bindings
