#include "parzen/grid/grid.hpp"

#include "bindings/estimate.hpp"

namespace parzen::bindings {
namespace {

std::optional<Packed> grid(const OwnedEstimate& of, const std::vector<Packed>& nodes,
                           const std::vector<std::optional<Packed>>& slopes, double tolerance,
                           int method) {
  if (nodes.size() != of.estimate.mixture().dim() || nodes.size() > kMaxGridDim) {
    throw py::value_error("one array of nodes for each of at most 4 axes");
  }
  std::vector<GridAxis> axes;
  std::vector<size_t> shape;
  for (size_t j = 0; j < nodes.size(); ++j) {
    axes.push_back({nodes[j].data(), data_of(slopes.at(j)), shape.emplace_back(nodes[j].size())});
  }
  bool done = false;
  Packed density = filled(shape, [&](double* out) {
    done = density_on_grid(of.estimate, axes, tolerance, GridMethod(method), out);
  });
  return done ? std::optional(density) : std::nullopt;
}

// numpy.linspace takes longer than a small grid does.
Packed linspace(double low, double high, size_t size) {
  Packed nodes(size);
  double* out = nodes.mutable_data();
  const double step = size > 1 ? (high - low) / double(size - 1) : 0;
  for (int i = 0; i < int(size); ++i) out[i] = i * step + low;
  if (size > 1) out[size - 1] = high;
  return nodes;
}

}  // namespace

void bind_grid(py::module_& module) {
  module.def("grid", grid);
  module.def("linspace", linspace);
}

}  // namespace parzen::bindings
