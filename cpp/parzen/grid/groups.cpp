#include "parzen/grid/groups.hpp"

#include "parzen/grid/costs.hpp"
#include "parzen/grid/kernel_values.hpp"
#include "parzen/grid/power_sum.hpp"
#include "parzen/kernels/norms.hpp"
#include "parzen/kernels/profiles.hpp"
#include "parzen/sum/split.hpp"

namespace parzen {
namespace {

constexpr size_t kBatch = 1 << 17;  // rows
// Of all the nodes. Their lists take up to five times as much, on each thread.
constexpr double kMostBytes = 36e6;
// In kernel units. Farther out, rounding would exceed the slack of the tests on reach.
constexpr double kLargestRadius = 1e5;

// Whether the profile is (1 - r^2)^B.
template <class K>
constexpr bool kIsPower = K::kEven && K::kDegree != kNotPolynomial;

bool has_moments(const Kernel& kernel) {
  return kernel.norm == 2 &&
         with_profile(kernel.profile, [](auto k) { return kIsPower<decltype(k)>; });
}

// Of the nodes and the points that reach them, about the window's centre, in kernel units.
double radius_of(const GridJob& job) {
  double radius = 0;
  for (size_t k = 0; k < job.dim(); ++k) {
    const double extent = job.images[k].hull.half_width() + job.reach * job.mixture.scale(k);
    for (size_t j = 0; j < job.dim(); ++j) radius += std::abs(job.mixture.whitening(j, k)) * extent;
  }
  return radius;
}

// Calls action(dim, norm), with 0 for a dimension that is known only at run time.
template <class Action>
void with_dim_and_norm(const Mixture& mixture, const Action& action) {
  const size_t dim = mixture.kernel.norm == 2 ? mixture.dim() : 0;
  if (dim == 2) return action(Fixed<2>{}, norms::Two{});
  if (dim == 3) return action(Fixed<3>{}, norms::Two{});
  if (dim == 4) return action(Fixed<4>{}, norms::Two{});
  with_norm(mixture.kernel.norm, [&](auto norm) { action(Fixed<0>{}, norm); });
}

}  // namespace

size_t GroupStamper::parts_for(size_t rows) {
  return std::min(2 * ceil_div(rows, 2 * kBatch), kMostParts);
}

// The moments cancel to some hundred ulp, and coordinates err by `radius` ulp. That is a share of
// the weight at a compact kernel's edge, and else of the sum.
double GroupStamper::rounding(const GridJob& job, double largest_sum) {
  const Mixture& mixture = job.mixture;
  const double scale = mixture.kernel.compact() ? mixture.sample.total_weight : largest_sum;
  return job.at_any_node(scale * kEpsilon * (256 + 8 * radius_of(job) * job.reach));
}

double GroupStamper::cost(const GridJob& job, const Footprint& each) {
  const Mixture& mixture = job.mixture;
  const size_t n = mixture.sample.size(), d = job.dim();
  double nodes = 1;
  for (const AxisImages& axis : job.images) nodes *= double(axis.images.size());
  const double peak = job.dispersion.peak * mixture.sample.total_weight;
  if (job.dispersion.gaps.empty() || nodes * double(8 * (d + 1)) > kMostBytes ||
      !(radius_of(job) < kLargestRadius && rounding(job, peak) < job.accuracy * peak / 100)) {
    return kInfinity;
  }
  const double batch = std::min(each.points / double(parts_for(n)), double(kBatch));
  const double pair = costs::stamp_node(mixture, costs::kGroupPair);
  const double most_inner = has_moments(mixture.kernel) ? 1 : 0;
  // A last group's half width, in reaches, for each unit of the gap around it.
  const double per_gap = std::pow(costs::kGroupSize / batch, 1 / double(d)) / job.reach;
  double cost = 0;
  for (const double gap : job.dispersion.gaps) {
    const double half = std::min(gap * per_gap, costs::kWidestGroup);
    double outer = 1, inner = 1;  // nodes, relative to those in one point's reach
    for (size_t j = 0; j < d; ++j) outer *= 1 + half, inner *= std::max(most_inner - half, 0.0);
    cost += (outer - inner) * pair + outer * (costs::kGroupNode / costs::kGroupSize);
  }
  // A ball has about 3/4 of its box's nodes, for each axis after the first.
  const double ball = each.rows * each.length * std::pow(0.75, double(d - 1));
  return costs::kGroupPoint * double(d + 1) + costs::kGroupGridNode * nodes / batch +
         ball * cost / double(job.dispersion.gaps.size());
}

void GroupStamper::Nodes::clear(size_t room, size_t dim) {
  Columns columns;
  columns.row = true;
  if (list.size() < room + kLanes) list = Points(room + room / 4 + kLanes, dim, columns);
  count = 0;
}

template <class Component>
PARZEN_INLINE void GroupStamper::place(const Component& x, Points& to, size_t at) const {
  for (size_t j = 0; j < dim_; ++j) {
    Vec z(0.0);
    for (size_t k = 0; k < dim_; ++k) z = xsimd::fma(x(k) - origin_[k], Vec(whitening_(j, k)), z);
    store(to.column(j) + at, z);
  }
}

GroupStamper::GroupStamper(const GridJob& job, const std::vector<SortedAxis>& axes,
                           const size_t* strides, Slab slab, const std::optional<Cusp>& cusp)
    : job_(job),
      dim_(job.dim()),
      array_(slab.array),
      cusp_(cusp),
      pair_cost_(costs::stamp_node(job.mixture, costs::kGroupPair)),
      has_moments_(has_moments(job.mixture.kernel)),
      whitening_(job.mixture.whitening) {
  const Mixture& mixture = job.mixture;
  const bool is_upright_box = mixture.kernel.profile == Profile::kBox && mixture.shape.diagonal();
  for (size_t j = 0; j < dim_; ++j) {
    origin_[j] = is_upright_box ? 0 : job.images[j].hull.centre();
    scales_[j] = is_upright_box ? std::exchange(whitening_(j, j), 1) : 1;
  }
  Columns columns;
  columns.weight = true;
  const size_t n = mixture.sample.size(), last = dim_ - 1, length = axes[last].size;
  points_ = Points(std::min(ceil_div(n, parts_for(n)), kBatch) + 2 * kBlock, dim_, columns);

  const size_t begin = slab.begin * strides[0], end = slab.end * strides[0];
  all_.clear(end - begin, dim_);
  for (size_t line = begin; line < end; line += strides[last - 1], all_.count += length) {
    Vec x[kMaxGridDim];
    for (size_t j = 0; j < last; ++j) x[j] = axes[j].positions[line / strides[j] % axes[j].size];
    for (size_t i = 0; i < length; i += kLanes) {
      x[last] = load(&axes[last].positions[i]);
      place([&](size_t k) { return x[k]; }, all_.list, all_.count + i);
      store(all_.list.row() + all_.count + i, lane_numbers() + double(line + i));
    }
  }
}

void GroupStamper::take(Rows block) {
  const Sample& sample = job_.mixture.sample;
  alignas(64) double scratch[kMaxGridDim][kBlock];
  const double* x[kMaxGridDim];
  for (size_t j = 0; j < dim_; ++j) x[j] = fetch(sample.points, j, block, scratch[j]);
  for (size_t i = 0; i < block.count; i += kLanes)
    place([&](size_t k) { return load(x[k] + i); }, points_, taken_ + i);
  fetch_weights(sample.weights, block, points_.weight() + taken_);
  if ((taken_ += block.count) + kBlock > points_.size()) drain();
}

void GroupStamper::drain() {
  if (taken_) visit(0, std::exchange(taken_, 0), all_, 0);
}

// `level` is the first of `edges_` that is free.
void GroupStamper::visit(size_t begin, size_t end, const Nodes& candidates, size_t level) {
  Run points = points_.run(begin, end);
  count_work(points.count + candidates.count);
  Box box;
  Interval extents[kMaxGridDim];
  size_t widest = 0;
  for (size_t j = 0; j < dim_; ++j) {
    extents[j] = extent_of(points_.column(j) + begin, points.count);
    box.centre[j] = extents[j].centre();
    box.half_width[j] =
        std::max(extents[j].high - box.centre[j], box.centre[j] - extents[j].low) * scales_[j];
    if (box.half_width[j] > box.half_width[widest]) widest = j;
  }
  const double half_width = box.half_width[widest] / job_.reach;
  if (half_width == 0) {  // tied points become one
    points_.weight()[begin] = sum_of(points.weight, points.count);
    points.count = 1;
  }
  if (edges_.size() == level) edges_.emplace_back();
  Nodes& edge = edges_[level];
  with_dim_and_norm(job_.mixture,
                    [&](auto dim, auto norm) { sort_out<dim>(candidates, box, edge, norm); });

  const bool halves = points.count > 1 && halving_pays(points.count, edge.count, half_width);
  // Lists that shrink geometrically take little memory together.
  const bool narrows = !halves || 3 * edge.count < 2 * candidates.count;
  with_dim_and_norm(job_.mixture, [&](auto dim, auto) {
    if constexpr (dim > 0) {
      if (narrows && inner_.count) add_by_moments<dim>(points, box);
    }
  });
  if (!halves) return add_pairs(points, edge);
  const size_t middle = split(points_, begin, end, widest, extents[widest]);
  visit(begin, middle, narrows ? edge : candidates, level + narrows);
  visit(middle, end, narrows ? edge : candidates, level + narrows);
}

// `half_width` is in reaches.
bool GroupStamper::halving_pays(size_t points, size_t nodes, double half_width) const {
  if (half_width > costs::kWidestGroup && nodes > 8 * kLanes) return true;
  const double spared = (has_moments_ ? 1 : std::min(half_width, 1.0)) / double(dim_);
  return spared * double(points) * double(nodes) * pair_cost_ >
         costs::kGroupHalving + costs::kGroupPoint * double(points) / 3 +
             costs::kGroupNode * double(nodes);
}

void GroupStamper::count_work(size_t steps) {
  if ((work_ += steps) > 1 << 17) work_ = 0, checkpoint();
}

// Puts the nodes that every point reaches in `inner_` if moments serve, and the others that any
// may reach in `edge`.
template <size_t Dim, class Norm>
void GroupStamper::sort_out(const Nodes& candidates, const Box box, Nodes& edge, Norm norm) {
  const size_t dim = Dim ? Dim : dim_;
  edge.clear(candidates.count, dim), inner_.clear(has_moments_ ? candidates.count : 0, dim);
  const Run from = candidates.list.run(0, candidates.count);
  const Vec reached(job_.reach * job_.reach * kReachSlack),
      within(has_moments_ ? 1 / kReachSlack : -1);
  // Copies, which the stores cannot alias.
  struct Output {
    double* next;
    size_t stride;
  } edges{edge.list.column(0), edge.list.stride()},
      inners{inner_.list.column(0), inner_.list.stride()};
  const auto scales = scales_;
  for (size_t i = 0; i < from.count; i += kLanes) {
    Vec columns[kMaxGridDim + 1];
    for (size_t j = 0; j <= dim; ++j) columns[j] = load(from.high + j * from.stride + i);
    typename Norm::Partial near, far;
    for (size_t j = 0; j < dim; ++j) {
      const Vec offset = xsimd::abs(columns[j] - box.centre[j]) * scales[j];
      const Vec gap = xsimd::max(offset - box.half_width[j], Vec(0.0));
      near = j ? norm.fold(near, gap) : norm.start(gap);
      far = j ? norm.fold(far, offset + box.half_width[j]) : norm.start(offset + box.half_width[j]);
    }
    const Mask is_near =
        (norm.squared(near) <= reached) & first_lanes(std::ptrdiff_t(from.count - i));
    const auto append = [&](Output& to, Mask chosen) {
      size_t added = 0;
      for (size_t j = 0; j <= dim; ++j)
        added = store_chosen(to.next + j * to.stride, columns[j], chosen);
      to.next += added;
    };
    const Mask is_inner = is_near & (norm.squared(far) < within);
    append(edges, is_near & ~is_inner);
    append(inners, is_inner);
  }
  edge.count = size_t(edges.next - edge.list.column(0));
  inner_.count = size_t(inners.next - inner_.list.column(0));
}

template <size_t Dim>
void GroupStamper::add_by_moments(const Run& points, const Box& box) const {
  const auto offsets = [&](const Run& run, size_t i) {
    std::array<Vec, Dim> z;
    for (size_t j = 0; j < Dim; ++j)
      z[j] = (load(run.high + j * run.stride + i) - box.centre[j]) * scales_[j];
    return z;
  };
  const Run nodes = inner_.list.run(0, inner_.count);
  with_profile(job_.mixture.kernel.profile, [&](auto k) {
    if constexpr (kIsPower<decltype(k)>) {
      const PowerSum<Dim, k.kDegree / 2> sum(points.weight, points.count,
                                             [&](size_t i) { return offsets(points, i); });
      for (size_t i = 0; i < nodes.count; i += kLanes)
        add_to_nodes(nodes, i, sum.at(offsets(nodes, i)));
    }
  });
}

void GroupStamper::add_pairs(const Run& points, const Nodes& nodes) {
  const Run run = nodes.list.run(0, nodes.count);
  with_dim_and_norm(job_.mixture, [&](auto dim, auto norm) {
    with_profile_or_cusp(job_.mixture.kernel.profile, cusp_, norm,
                         [&](const auto& kernel) { add_pairs<dim>(points, run, kernel, norm); });
  });
}

template <size_t Dim, class K, class Norm>
void GroupStamper::add_pairs(const Run& points, const Run& nodes, const K& kernel, Norm norm) {
  const size_t dim = Dim ? Dim : dim_;
  const auto add_vectors = [&](size_t first, auto how_many) {
    std::array<Vec, how_many> sums;
    sums.fill(Vec(0.0));
    for (size_t i = 0; i < points.count; ++i) {
      Vec terms[how_many];
      for (size_t v = 0; v < how_many; ++v) {
        const auto offset = [&](size_t j) {
          const Vec z = load(nodes.high + j * nodes.stride + first + v * kLanes) -
                        points.high[j * points.stride + i];
          return std::is_same_v<K, profiles::Box> ? z * scales_[j] : z;
        };
        auto partial = norm.start(offset(dim - 1));
        for (size_t j = 0; j + 1 < dim; ++j) partial = norm.fold(partial, offset(j));
        terms[v] = norm.squared(partial);
      }
      values_each(kernel, terms);
      for (size_t v = 0; v < how_many; ++v)
        sums[v] = xsimd::fma(terms[v], Vec(points.weight[i]), sums[v]);
    }
    for (size_t v = 0; v < how_many; ++v) add_to_nodes(nodes, first + v * kLanes, sums[v]);
    count_work(points.count * how_many * kLanes);
  };
  size_t first = 0;
  for (; first + 2 * kLanes < nodes.count; first += 3 * kLanes) add_vectors(first, Fixed<3>{});
  for (; first < nodes.count; first += kLanes) add_vectors(first, Fixed<1>{});
}

PARZEN_INLINE void GroupStamper::add_to_nodes(const Run& nodes, size_t first, Vec values) const {
  const auto lanes = lanes_of(values);
  for (size_t k = 0; k < std::min(kLanes, nodes.count - first); ++k)
    array_[std::ptrdiff_t(nodes.row[first + k])] += lanes[k];
}

}  // namespace parzen
