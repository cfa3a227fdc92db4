#include "parzen/batch/batch.hpp"

#include "bindings/arrays.hpp"
#include "parzen/bandwidth/amortized/global_model.hpp"
#include "parzen/bandwidth/amortized/local_model.hpp"

namespace parzen::bindings {
namespace {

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
Packed nan_filled(std::initializer_list<size_t> shape, const Fill& fill) {
  size_t size = 1;
  for (const size_t length : shape) size *= length;
  return filled(shape, [&](double* out) {
    std::fill_n(out, size, kNaN);
    fill(out);
  });
}

// An estimator with the arrays that it refers to.
struct OwnedBatch {
  OwnedGroups groups;
  Packed bandwidths;
  std::optional<Packed> local_factors;
  int profile;
  double rtol;

  Batch view() const {
    return {groups.view(), Profile(profile), rtol, bandwidths.data(), data_of(local_factors)};
  }
};

std::pair<Packed, Packed> select_bandwidths(const OwnedGroups& of, const Packed& sizes,
                                            int selector) {
  const Groups groups = of.view();
  Packed used = nan_filled({groups.count}, [](double*) {});
  double* codes = used.mutable_data();
  const Packed bandwidths = nan_filled({groups.count}, [&](double* out) {
    select_each(groups, sizes.data(),
                [&](size_t g, const Sample& sample, const double* counts, double size) {
                  const Selection found =
                      select_bandwidth(Selector(selector), sample, counts, size);
                  out[g] = found.bandwidth, codes[g] = int(found.used);
                });
  });
  return {bandwidths, used};
}

// NaN for a group larger than the network was trained on.
Packed global_bandwidths(const OwnedGroups& of, const Packed& sizes, const GlobalModel& model) {
  const Groups groups = of.view();
  return nan_filled({groups.count}, [&](double* out) {
    select_each(groups, sizes.data(),
                [&](size_t g, const Sample& sample, const double*, double size) {
                  if (size <= model.largest_trained_size())
                    out[g] = model.bandwidth(sample, size, groups.seen_bounds());
                });
  });
}

Packed local_bandwidths(const OwnedGroups& of, const Packed& sizes, const LocalModel& model) {
  const Groups groups = of.view();
  return nan_filled({size_t(of.values.size())}, [&](double* out) {
    select_each(groups, sizes.data(),
                [&](size_t g, const Sample& sample, const double* counts, double size) {
                  model.bandwidths(sample, counts, size, groups.seen_bounds(),
                                   out + groups.starts[g]);
                });
  });
}

Packed evaluate_all(const OwnedBatch& self, int query, const Packed& queries) {
  const Batch batch = self.view();
  Table table = table_of(queries);
  if (table.rows != batch.groups.count) table.row_stride = 0;
  return nan_filled({batch.groups.count, table.dim},
                    [&](double* out) { evaluate(batch, BatchQuery(query), table, out); });
}

}  // namespace

void bind_batch(py::module_& module) {
  py::class_<OwnedGroups>(module, "Groups")
      .def(py::init<OwnedGroups::Starts, Packed, std::optional<Packed>, std::optional<Packed>,
                    std::tuple<double, double, int>>())
      .def("select", select_bandwidths)
      .def("global_bandwidths", global_bandwidths)
      .def("local_bandwidths", local_bandwidths);
  py::class_<OwnedBatch>(module, "Batch")
      .def(py::init<OwnedGroups, Packed, std::optional<Packed>, int, double>())
      .def("evaluate", evaluate_all)
      .def("row_logs",
           [](const OwnedBatch& self) {
             const Batch batch = self.view();
             return nan_filled({size_t(self.groups.values.size())},
                               [&](double* out) { evaluate_at_rows(batch, out); });
           })
      .def("grids", [](const OwnedBatch& self, const Packed& nodes,
                       const std::optional<Packed>& slopes, double tolerance) {
        const Batch batch = self.view();
        const auto size = size_t(nodes.size());
        return nan_filled({batch.groups.count, size}, [&](double* out) {
          evaluate_grids(batch, nodes.data(), data_of(slopes), size, tolerance, out);
        });
      });
}

}  // namespace parzen::bindings
