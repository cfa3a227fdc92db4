#include "bindings/estimate.hpp"

#include "parzen/estimate/draw.hpp"
#include "parzen/estimate/transform.hpp"

namespace parzen::bindings {
namespace {

using Bounds = std::vector<std::tuple<double, double, int>>;

std::unique_ptr<OwnedEstimate> make_estimate(std::shared_ptr<OwnedSample> sample,
                                             const py::array& root, double rtol, int profile,
                                             double norm, const std::optional<Packed>& rotation,
                                             const std::optional<Packed>& local_factors,
                                             const Bounds& bounds, int route) {
  Settings settings{Profile(profile), norm, matrix_of(root), {}, data_of(local_factors), {}, rtol,
                    {Route(route)}};
  if (settings.root.dim != sample->sample.dim())
    throw py::value_error("the bandwidth and the data differ in dimension");
  if (rotation) settings.rotation = matrix_of(*rotation);
  for (const auto& [low, high, boundary] : bounds)
    settings.domain.push_back({low, high, Boundary(boundary)});
  return std::make_unique<OwnedEstimate>(std::move(sample), std::move(settings));
}

// Of a copy of the points, with H = h^2 I and no other option. Null unless they are a finite table.
std::unique_ptr<OwnedEstimate> plain_estimate(const py::array& points, double h, double rtol,
                                              int profile) {
  if (!is_table(points)) return nullptr;
  auto copy = std::make_shared<OwnedSample>(make_sample(points, std::nullopt, true));
  if (!copy->sample.finite) return nullptr;
  Settings settings;
  settings.profile = Profile(profile);
  settings.root = Matrix(copy->sample.dim(), h);
  settings.rtol = rtol;
  return std::make_unique<OwnedEstimate>(std::move(copy), std::move(settings));
}

Packed density(const OwnedEstimate& self, const py::array& points, int quantity) {
  const Table table = table_of(points);
  if (table.dim != self.estimate.mixture().dim())
    throw py::value_error("points of another dimension");
  const auto fill = [&](double* out) { self.estimate.density(table, Quantity(quantity), out); };
  if (Quantity(quantity) == Quantity::kGradient) return filled({table.rows, table.dim}, fill);
  return filled({table.rows}, fill);
}

Packed mass(const OwnedEstimate& self, const std::optional<Packed>& low,
            const std::optional<Packed>& high) {
  const size_t count = table_of(low ? *low : high.value()).rows;
  return filled({count},
                [&](double* out) { self.estimate.mass(data_of(low), data_of(high), count, out); });
}

double box_mass(const OwnedEstimate& self, const std::vector<std::array<double, 2>>& ends) {
  std::vector<Interval> box;
  for (const auto& [low, high] : ends) box.push_back({low, high});
  return without_gil([&] { return self.estimate.box_mass(box); });
}

}  // namespace

void bind_estimate(py::module_& module) {
  py::class_<OwnedEstimate>(module, "Estimate")
      .def(py::init(&make_estimate))
      .def_property_readonly("points", [](const OwnedEstimate& self) { return self.owner->points; })
      .def("density", density)
      .def("mass", mass)
      .def("box_mass", box_mass)
      .def_property_readonly(
          "retained_mass",
          [](const OwnedEstimate& self) { return 1 / self.estimate.mixture().factor; })
      .def("extent", [](const OwnedEstimate& self,
                        size_t axis) { return self.estimate.mixture().extent(axis); })
      .def("reach", [](const OwnedEstimate& self,
                       double level) { return self.estimate.mixture().kernel.reach(level); })
      .def_property_readonly(
          "compact",
          [](const OwnedEstimate& self) { return self.estimate.mixture().kernel.compact(); })
      .def("images",
           [](const OwnedEstimate& self, size_t axis, double x) {
             std::vector<double> images;
             for (const Interval image : self.estimate.folding().unfold(axis, {x, x}))
               images.push_back(image.low);
             return images;
           })
      .def("retained_weights",
           [](const OwnedEstimate& self) {
             const auto weights = without_gil([&] { return self.estimate.retained_weights(); });
             return Packed(weights.size(), weights.data());
           })
      .def("leave_one_out",
           [](const OwnedEstimate& self, const std::optional<Packed>& counts) {
             return filled({self.estimate.mixture().sample.size()}, [&](double* out) {
               leave_one_out(self.estimate, data_of(counts), out);
             });
           })
      .def("quantiles", [](const OwnedEstimate& self, const Packed& shares) {
        const size_t count = table_of(shares).rows;
        return filled({count},
                      [&](double* out) { quantiles(self.estimate, shares.data(), count, out); });
      });

  module.def("plain_estimate", plain_estimate);
  module.def("log_canonical_bandwidth", [](int profile, double norm, size_t dim) {
    return Kernel{Profile(profile), norm, dim}.log_canonical_bandwidth();
  });
  module.def(
      "to_line", [](const py::array& x, double low, double high, std::optional<bool> log_slope) {
        const Table table = table_of(x);
        Packed slope(log_slope ? table.rows : 0);
        double* slopes = log_slope ? slope.mutable_data() : nullptr;
        return std::pair(
            filled({table.rows},
                   [&](double* y) { to_line(table, {low, high}, log_slope == true, y, slopes); }),
            slope);
      });
  module.def("from_line", [](const py::array& y, double low, double high) {
    const Table table = table_of(y);
    return filled({table.rows}, [&](double* x) { from_line(table, {low, high}, x); });
  });
  module.def("make_normal", [](Packed uniforms) {
    double* values = uniforms.mutable_data();
    without_gil([&] { make_normal(values, size_t(uniforms.size()) / 2); });
    return uniforms;
  });
  module.def("choose_rows", [](const Packed& cumulative, const Packed& uniforms) {
    py::array_t<std::int64_t> rows(uniforms.size());
    std::int64_t* out = rows.mutable_data();
    without_gil([&] {
      choose_rows(cumulative.data(), size_t(cumulative.size()), uniforms.data(),
                  size_t(uniforms.size()), out);
    });
    return rows;
  });
}

}  // namespace parzen::bindings
