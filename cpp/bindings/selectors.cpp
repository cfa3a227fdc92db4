#include "bindings/arrays.hpp"
#include "parzen/bandwidth/cross_validation.hpp"
#include "parzen/bandwidth/line_selector.hpp"
#include "parzen/bandwidth/plug_in.hpp"

namespace parzen::bindings {
namespace {

// Observations with the arrays that they refer to.
struct OwnedObservations {
  py::object sample;
  std::optional<Packed> counts;
  Observations data;
  std::optional<Packed> kept = std::nullopt;  // as in Untied
};

OwnedObservations make_observations(const py::object& sample, const std::optional<Packed>& counts,
                                    double size, const std::vector<double>& steps) {
  return {sample, counts, {sample.cast<const OwnedSample&>().sample, data_of(counts), size, steps}};
}

std::optional<OwnedObservations> untied(const OwnedSample& of, const std::optional<Packed>& counts,
                                        const std::optional<Packed>& squares, int detail) {
  const auto found = without_gil(
      [&] { return untie(of.sample, data_of(counts), data_of(squares), Detail(detail)); });
  if (!found) return std::nullopt;
  const auto array = [](const std::vector<double>& values) {
    return Packed(values.size(), values.data());
  };
  const Packed values = array(found->values), weights = array(found->weights);
  const Packed copies = array(found->counts);
  const py::object rows =
      py::cast(OwnedSample{values, weights, Sample(table_of(values), weights.data())});
  return OwnedObservations{
      rows, copies, found->observations(rows.cast<const OwnedSample&>().sample, copies.data()),
      array(found->kept)};
}

std::optional<OwnedObservations> untied_unsorted(py::object rows, double size, int detail) {
  const Sample& sample = rows.cast<const OwnedSample&>().sample;
  auto found = without_gil([&] { return untie_unsorted(sample, size, Detail(detail)); });
  if (!found) return std::nullopt;
  if (!found->rows.empty())
    rows = py::cast(make_sample(array_of(std::move(found->rows), 1), std::nullopt, false));
  return make_observations(rows, std::nullopt, found->size, {0});
}

}  // namespace

void bind_selectors(py::module_& module) {
  py::class_<OwnedObservations>(module, "Observations")
      .def(py::init(&make_observations))
      .def_readonly("sample", &OwnedObservations::sample)
      .def_readonly("kept", &OwnedObservations::kept)
      .def_property_readonly("size", [](const OwnedObservations& self) { return self.data.size; })
      .def_property_readonly("steps",
                             [](const OwnedObservations& self) { return self.data.steps; });
  module.def("untie", untied);
  module.def("untie_unsorted", untied_unsorted);
  module.def(
      "may_have_ties",
      [](const OwnedSample& of, size_t axis, int detail) {
        return may_have_ties(of.sample.points.column(axis), Detail(detail));
      },
      Released());
  module.def("copies_of_rows",
             [](const py::array& points, const std::optional<Packed>& counts, size_t axis) {
               const Table rows = table_of(points);
               return without_gil([&] { return copies_of_rows(rows, data_of(counts), axis); });
             });
  module.def("detail_of", [](int selector) {
    const std::optional<Detail> detail = detail_of(Selector(selector));
    return detail ? std::optional(int(*detail)) : std::nullopt;
  });
  module.def(
      "select_bandwidth",
      [](int selector, const OwnedObservations& of) {
        const Selection found = select_bandwidth(Selector(selector), of.data);
        return std::pair(found.bandwidth, int(found.used));
      },
      Released());
  module.def(
      "improved_sheather_jones_2d",
      [](const OwnedObservations& of) { return improved_sheather_jones_2d(of.data); }, Released());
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
