#include "bindings/arrays.hpp"
#include "parzen/bandwidth/amortized/global_model.hpp"
#include "parzen/bandwidth/amortized/local_features.hpp"
#include "parzen/bandwidth/amortized/local_model.hpp"
#include "parzen/bandwidth/amortized/log_score.hpp"

namespace parzen::bindings {
namespace {

using Singles = py::array_t<float, py::array::c_style | py::array::forcecast>;
using LayerArrays = std::vector<std::pair<Singles, Singles>>;

std::vector<Layer> layers_of(const LayerArrays& arrays) {
  std::vector<Layer> layers;
  for (const auto& [weights, bias] : arrays) {
    if (weights.ndim() != 2 || !weights.size() || bias.size() != weights.shape(0)) {
      throw py::value_error("a layer's weights and bias do not fit together");
    }
    layers.emplace_back(weights.data(), bias.data(), weights.shape(0), weights.shape(1));
  }
  return layers;
}

Packed copy_of(const std::vector<double>& values) { return Packed(values.size(), values.data()); }

// The sites' values, shares of the mass and radii, and the features.
py::tuple local_example(const OwnedSample& of, const std::optional<Packed>& counts, double size,
                        double low, double high) {
  const Sites sites(of.sample, data_of(counts), size);
  const LocalFeatures features = local_features(sites, 1, {low, high});
  if (features.probes.size() != sites.size()) throw py::value_error("too many rows to train on");
  return py::make_tuple(copy_of(sites.values), copy_of(features.shares), copy_of(features.radii),
                        Singles({sites.size(), kLocalFeatures}, features.table.data()));
}

// Estimate t has the next sizes[t] values, and row t of `bounds` and `draws`.
py::tuple log_scores(const Packed& values, const Packed& masses, const Packed& bandwidths,
                     const std::vector<size_t>& sizes, const Packed& bounds, const Packed& draws,
                     const Packed& draw_shares) {
  size_t rows = 0;
  for (const size_t size : sizes) rows += size;
  const size_t draw_count = draw_shares.size();
  const auto has = [](const Packed& array, size_t size) { return size_t(array.size()) == size; };
  if (!(has(values, rows) && has(masses, rows) && has(bandwidths, rows) &&
        has(bounds, 2 * sizes.size()) && has(draws, draw_count * sizes.size())) ||
      std::count(sizes.begin(), sizes.end(), 0)) {
    throw py::value_error("the arrays' sizes do not fit together");
  }
  std::vector<double> scores(sizes.size());
  const Packed slopes = filled({rows}, [&](double* out) {
    for (size_t t = 0, first = 0; t < sizes.size(); first += sizes[t++]) {
      scores[t] = log_score({values.data() + first,
                             masses.data() + first,
                             bandwidths.data() + first,
                             sizes[t],
                             {bounds.data()[2 * t], bounds.data()[2 * t + 1]},
                             draws.data() + t * draw_count,
                             draw_shares.data(),
                             draw_count},
                            out + first);
    }
  });
  return py::make_tuple(copy_of(scores), slopes);
}

}  // namespace

void bind_amortized(py::module_& module) {
  py::class_<GlobalModel>(module, "GlobalModel")
      .def(py::init([](const LayerArrays& layers, std::vector<GlobalModel::Limits> limits) {
        return GlobalModel(layers_of(layers), std::move(limits));
      }))
      .def_property_readonly("largest_trained_size", &GlobalModel::largest_trained_size)
      .def(
          "bandwidth",
          [](const GlobalModel& self, const OwnedSample& of, double size, double low, double high) {
            return self.bandwidth(of.sample, size, {low, high});
          },
          Released());
  py::class_<LocalModel>(module, "LocalModel")
      .def(py::init([](const LayerArrays& layers, double largest_trained_size) {
        return LocalModel(layers_of(layers), largest_trained_size);
      }))
      .def("bandwidths",
           [](const LocalModel& self, const OwnedSample& of, const std::optional<Packed>& counts,
              double size, double low, double high) {
             return filled({of.sample.size()}, [&](double* out) {
               self.bandwidths(of.sample, data_of(counts), size, {low, high}, out);
             });
           });
  module.attr("local_feature_count") = kLocalFeatures;
  module.attr("largest_log_ratio") = kLargestLogRatio;
  module.def("global_features", [](const OwnedSample& of, double size, double low, double high) {
    return global_features(of.sample, size, {low, high}).values;
  });
  module.def("local_example", local_example);
  module.def("log_scores", log_scores);
}

}  // namespace parzen::bindings
