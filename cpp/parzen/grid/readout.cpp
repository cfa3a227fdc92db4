#include "parzen/grid/readout.hpp"

#include "parzen/simd/vec.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

constexpr size_t kTogether = 8;

class Reader {
 public:
  Reader(const std::vector<AxisReadout>& axes, const std::array<size_t, kMaxGridDim>& shape)
      : axes_(axes), cell_strides_(axes.size()), node_strides_(axes.size()) {
    for (size_t j = axes.size(), cells = 1, nodes = 1; j-- > 0;) {
      cell_strides_[j] = std::exchange(cells, cells * shape[j]);
      node_strides_[j] = std::exchange(nodes, nodes * axes[j].nodes);
      if (j + 1 < axes.size())
        planes_[j].assign(
            std::min(kTogether, axes[j].taps.size()) * round_up(cell_strides_[j], kLanes) + kLanes,
            0.0);
    }
  }

  void read(size_t axis, const Tap* tap, const Tap* end, const double* cells, double* out) {
    const double* weights = axes_[axis].weights.data();
    if (axis + 1 == axes_.size()) return read_line(tap, end, weights, cells, out);
    const Buffer<Tap>& next = axes_[axis + 1].taps;
    const size_t size = cell_strides_[axis], padded = round_up(size, kLanes);
    // Neighbouring taps read mostly the same cells, so several take each stretch while it is
    // cached.
    constexpr size_t kStretch = 512;
    while (tap < end) {
      const Tap* firsts[kTogether + 1] = {tap};  // a node's taps add up in one plane
      size_t count = 0;
      for (; count < kTogether && tap < end; firsts[++count] = tap) {
        while (tap < end && tap->node == firsts[count]->node) ++tap;
      }
      for (size_t at = 0; at < size; at += kStretch) {
        for (size_t t = 0; t < count; ++t) {
          combine(firsts[t], firsts[t + 1], weights, cells + at, size,
                  std::min(kStretch, size - at), &planes_[axis][t * padded + at]);
        }
      }
      for (size_t t = 0; t < count; ++t) {
        read(axis + 1, next.data(), next.data() + next.size(), &planes_[axis][t * padded],
             out + firsts[t]->node * node_strides_[axis]);
      }
    }
  }

 private:
  static void read_line(const Tap* tap, const Tap* end, const double* weights, const double* cells,
                        double* out) {
    // kLanes nodes at a time, so that one transpose adds across all their vectors.
    for (; tap < end; tap += kLanes) {
      const size_t count = std::min<size_t>(kLanes, size_t(end - tap));
      Vec sums[kLanes];
      const double *w[kLanes], *x[kLanes];
      size_t wholes[kLanes], common = ~size_t{0};
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const Tap& one = tap[std::min(lane, count - 1)];
        w[lane] = weights + one.weights, x[lane] = cells + one.start;
        const size_t whole = wholes[lane] = (one.length - 1) / kLanes * kLanes;
        sums[lane] =
            where(first_lanes(one.length - whole), load(w[lane] + whole) * load(x[lane] + whole));
        common = std::min(common, whole);
      }
      const auto add = [&](size_t lane, size_t k) {
        sums[lane] = xsimd::fma(load(w[lane] + k), load(x[lane] + k), sums[lane]);
      };
      for (size_t k = 0; k < common; k += kLanes) {
        for (size_t lane = 0; lane < kLanes; ++lane) add(lane, k);
      }
      for (size_t lane = 0; lane < kLanes; ++lane) {
        for (size_t k = common; k < wholes[lane]; k += kLanes) add(lane, k);
      }
      const auto totals = lanes_of(sums_across(sums));
      for (size_t lane = 0; lane < count; ++lane)
        out[tap[lane].node] += totals[lane] * tap[lane].scale;
    }
  }

  static void combine(const Tap* first, const Tap* end, const double* weights, const double* cells,
                      size_t stride, size_t size, double* plane) {
    size_t i = 0;
    const auto in_groups = [&](auto vectors) {
      for (; i + (vectors - 1) * kLanes < size; i += vectors * kLanes) {
        std::array<Vec, vectors> sums;
        sums.fill(Vec(0.0));
        for (const Tap* tap = first; tap < end; ++tap) {
          const double* from = cells + tap->start * stride + i;
          for (size_t k = 0; k < tap->length; ++k, from += stride) {
            const Vec weight(weights[tap->weights + k]);
            for (size_t v = 0; v < vectors; ++v)
              sums[v] = xsimd::fma(weight, load(from + v * kLanes), sums[v]);
          }
        }
        for (size_t v = 0; v < vectors; ++v) store(plane + i + v * kLanes, sums[v] * first->scale);
      }
    };
    in_groups(Fixed<8>{});
    in_groups(Fixed<4>{});
    in_groups(Fixed<2>{});
    in_groups(Fixed<1>{});
  }

  const std::vector<AxisReadout>& axes_;
  std::vector<size_t> cell_strides_, node_strides_;
  std::vector<Buffer<double>> planes_{kMaxGridDim};
};

}  // namespace

AxisReadout::AxisReadout(const GridJob& job, const Lattice& lattice, size_t axis, double radius,
                         size_t every, const Filter& filter) {
  const GridAxis& grid = job.axes[axis];
  const std::vector<Image>& images = job.images[axis].images;
  nodes = ceil_div(grid.size - 1, every) + 1;
  const auto length = std::ptrdiff_t(2 * radius) + 1, cells = std::ptrdiff_t(lattice.size[axis]);
  const size_t row_size = round_up(size_t(length), kLanes);

  // Nodes a whole number of cells apart share their weights. The lattice is chosen so that, among
  // evenly spaced nodes, each has such a twin `period` nodes back.
  struct Row {
    double offset = kNaN;
    size_t at = 0;
  };
  const double spacing = grid.size > 1 ? std::abs(grid.nodes[1] - grid.nodes[0]) : 0;
  const double nodes_per_cell = lattice.step[axis] / spacing;
  const size_t period =
      nodes_per_cell > 1 && nodes_per_cell < double(grid.size) ? size_t(nodes_per_cell + 0.5) : 1;
  std::vector<Row> rows(period);
  const double per_cell = 1 / lattice.step[axis];
  const double same = job.negligible_shift(lattice.step[axis]) * per_cell;
  const double anchor = lattice.anchor[axis], before = double(lattice.before[axis]);

  taps.resize(images.size() * size_t(lattice.is_periodic ? length / cells + 2 : 1));
  Tap* tap = taps.data();
  size_t phase = 0;
  for (const Image& image : images) {
    Row& row = rows[phase];
    if (++phase == period) phase = 0;
    const auto node = std::uint32_t(image.node);
    if (every > 1 && node % std::uint32_t(every) && node + 1 < grid.size) continue;
    const double place = (image.position - anchor) * per_cell + before;
    const double first = std::ceil(place - radius);
    if (!(lattice.is_periodic || (first < double(cells) && first > -double(length)))) continue;
    if (!(std::abs(first - place - row.offset) <= same)) {
      row = {first - place, weights.size()};
      weights.resize(row.at + row_size);
      filter(row.offset, size_t(length), &weights[row.at]);
      if (weights.size() > 1 << 20) checkpoint();
    }
    auto from = std::ptrdiff_t(first);
    if (lattice.is_periodic) from = (from % cells + cells) % cells;
    do {  // once for each period that the filter covers
      const auto start = std::max<std::ptrdiff_t>(from, 0);
      *tap++ = {every > 1 ? std::uint32_t(ceil_div(node, every)) : node, std::uint32_t(start),
                std::uint32_t(std::min(from + length, cells) - start),
                std::uint32_t(row.at + size_t(start - from)), grid.slopes ? grid.slopes[node] : 1};
    } while (lattice.is_periodic && (from -= cells) + length > 0);
  }
  taps.resize(size_t(tap - taps.data()));
  weights.resize(weights.size() + kLanes, 0.0);
  if (job.images[axis].copies > 1) sort_taps();
}

void AxisReadout::sort_taps() {
  std::stable_sort(taps.begin(), taps.end(),
                   [](const Tap& a, const Tap& b) { return a.node < b.node; });
}

void read_out(const std::vector<AxisReadout>& axes, const std::array<size_t, kMaxGridDim>& shape,
              const double* cells, double* out) {
  const Buffer<Tap>& taps = axes[0].taps;
  double each = 0;  // nanoseconds for one tap of the axis
  for (size_t j = axes.size(), plane = 1; j-- > 0; plane *= shape[j]) {
    if (axes[j].taps.empty()) return;
    const double length = axes[j].taps[axes[j].taps.size() / 2].length;
    each = 2 + 0.04 * length * double(plane) +
           (j + 1 < axes.size() ? each * double(axes[j + 1].taps.size()) : 0);
  }
  // One task has all of a node's taps.
  const size_t per_task = round_up(size_t(2e4 / each) + 1, kTogether);
  const auto boundary = [&](size_t task) {
    size_t at = std::min(task * per_task, taps.size());
    while (at > 0 && at < taps.size() && taps[at].node == taps[at - 1].node) ++at;
    return taps.data() + at;
  };
  parallel_workers(ceil_div(taps.size(), per_task), each * double(taps.size()),
                   [&](TaskQueue& tasks) {
                     Reader reader(axes, shape);
                     for (size_t task; tasks.next(task);)
                       reader.read(0, boundary(task), boundary(task + 1), cells, out);
                   });
}

}  // namespace parzen
