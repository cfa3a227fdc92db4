#include "parzen/sum/tree.hpp"

#include "parzen/sum/costs.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// A leaf is smaller if it is so wide that most of its points would be out of a query's reach.
constexpr size_t kLeafSize = 64, kWideLeafSize = 12;
// A node this small is split down to its leaves at once. Its points then never move again, and a
// single query, for which a node costs as much as hundreds of points, sums them in one run.
constexpr size_t kBucketSize = 512;

}  // namespace

template <class Sum>
class Tree::Walk {
 public:
  template <class Request>
  Walk(const Tree& tree, const Request& request)
      : tree_(tree), sum_(tree.space_, request, tree.sources_.dot_products) {}

  void answer(const Run& queries) {
    sum_.start(queries);
    sum_.tighten();
    visit(tree_.root_, sum_.nearness(tree_.root_));
    sum_.finish();
  }

 private:
  void visit(Node& node, const Pair& nearness) {
    if (sum_.negligible(node, nearness)) return;
    if (++visits_ % 1024 == 0) checkpoint();
    if (!node.is_open.load(std::memory_order_acquire)) tree_.open(node);
    if (node.merged) {
      sum_.add(node.merged->all());
    } else if (!tree_.summarises_ || !sum_.add_summary(node, nearness, tree_.proxy_rule_)) {
      if (node.children && (Sum::kQueries > 1 || node.size() > kBucketSize)) {
        return visit_children(node);
      }
      sum_.add(tree_.sources_.points.run(node.begin, node.end));
    }
    sum_.tighten();
  }

  void visit_children(Node& node) {
    const Pair near[] = {sum_.nearness(node.children[0]), sum_.nearness(node.children[1])};
    const Vec lead = (near[0][0] + near[0][1]) - (near[1][0] + near[1][1]);
    const size_t first = xsimd::reduce_add(where(lead == lead, lead)) > 0;
    visit(node.children[first], near[first]);
    visit(node.children[1 - first], near[1 - first]);
  }

  const Tree& tree_;
  Sum sum_;
  size_t visits_ = 0;
};

Tree::Tree(const Space& space, Rows sources, bool with_rows)
    : space_(space),
      proxy_rule_(space),
      summarises_(!with_rows),
      sources_(space, sources, with_rows) {
  root_.box.reset(new Interval[sources_.points.axes()]);
  describe(root_, 0, sources_.points.size());
}

void Tree::describe(Node& node, size_t begin, size_t end) const {
  const Points& points = sources_.points;
  node.begin = begin;
  node.end = end;
  const Run run = points.run(begin, end);
  for (size_t j = 0; j < points.axes(); ++j) {
    Interval& extent = node.box[j] = extent_of(points.column(j) + begin, node.size());
    if (run.low && j < points.dim()) {  // room for the low halves
      extent = {extent.low - std::abs(extent.low) * 2 * kEpsilon,
                extent.high + std::abs(extent.high) * 2 * kEpsilon};
    }
  }
  if (run.sharpness) node.sharpness = node.box[points.dim()];
  node.weight = run.weight ? sum_of(run.weight, run.count) : double(run.count);
}

bool Tree::coincide(const Node& node) const {
  const Points& points = sources_.points;
  for (size_t c = 0; c < points.axes() + points.columns().low * points.dim(); ++c) {
    const double* values = points.column(c) + node.begin;
    if (!std::equal(values + 1, values + node.size(), values)) return false;
  }
  return true;
}

void Tree::open(Node& node) const {
  if (node.size() > 1 << 16) checkpoint();
  const std::lock_guard lock(node.mutex);
  if (!node.is_open.load(std::memory_order_relaxed)) divide(node);
  // A bucket's nodes finish in order, so after a failed allocation the next try resumes there.
  for (size_t side = 0; node.children && node.size() <= kBucketSize && side < 2; ++side) {
    open(node.children[side]);
  }
  node.is_open.store(true, std::memory_order_release);
}

void Tree::divide(Node& node) const {
  Points& points = sources_.points;
  const double flank = (space_.mixture.kernel.compact() ? 1 : 4) / space_.unit;
  const auto is_wide = [&](const Interval& extent) { return extent.half_width() > 3 * flank; };
  const bool wide =
      points.dim() <= 3 && std::any_of(&node.box[0], &node.box[points.dim()], is_wide);
  if (node.children || node.size() <= (wide ? kWideLeafSize : kLeafSize)) return;
  if (coincide(node)) {
    if (!summarises_) return;
    Columns columns = points.columns();
    columns.weight = true;
    columns.square = false;
    auto merged = std::make_unique<Points>(1, points.dim(), columns);
    for (size_t c = 0; c < points.axes() + columns.low * points.dim(); ++c) {
      merged->column(c)[0] = points.column(c)[node.begin];
    }
    merged->weight()[0] = node.weight;
    merged->set_heights(0, 1);
    node.merged = std::move(merged);
    return;
  }
  if (summarises_) node.proxies = proxy_rule_.make(points, node);

  // A spread in sharpness counts as the distance by which it moves the kernel's flank.
  size_t axis = 0;
  double widest = -1;
  for (size_t j = 0; j < points.axes(); ++j) {
    const double scale = j < points.dim() ? 1 : flank / node.sharpness.low / node.sharpness.high;
    if (node.box[j].half_width() * scale > widest) widest = node.box[axis = j].half_width() * scale;
  }
  Interval extent = node.box[axis];
  if (points.columns().low) {
    // Boxes are padded, so the widest may hold one value. Then any axis with two will do.
    extent = extent_of(points.column(axis) + node.begin, node.size());
    for (size_t j = 0; extent.low == extent.high && j < points.axes(); ++j) {
      extent = extent_of(points.column(axis = j) + node.begin, node.size());
    }
  }
  if (extent.low == extent.high) return;
  std::unique_ptr<Node[]> children(new Node[2]);
  for (size_t side = 0; side < 2; ++side) children[side].box.reset(new Interval[points.axes()]);
  const size_t middle = split(points, node.begin, node.end, axis, extent);
  describe(children[0], node.begin, middle);
  describe(children[1], middle, node.end);
  node.children = std::move(children);
}

// Whether a packet's queries would have too few sources in common.
bool Tree::is_scattered(const Run& queries) const {
  if (queries.count <= 1 + Packet::kQueries / 16) return true;
  const double reach = space_.mixture.kernel.compact() ? 0.5 : 8;
  for (size_t j = 0; j < sources_.points.dim(); ++j) {
    const Interval extent = extent_of(queries.high + j * queries.stride, queries.count);
    if (extent.half_width() * space_.unit > reach) return true;
  }
  return false;
}

template <class Request>
void Tree::evaluate(const Request& request) const {
  Points queries = space_.place_queries(request);
  const size_t m = queries.size(), n = sources_.points.size();
  const bool sparse_queries = are_sparse(m, n);
  const bool one_by_one = sparse_queries && m < 4 * Packet::kQueries;
  const std::vector<size_t> boundaries =
      group_neighbours(queries, one_by_one ? 1 : Packet::kQueries);
  const size_t packets = boundaries.size() - 1, per_task = std::clamp<size_t>(packets / 256, 1, 32);
  const double met = double(n) / (sources_.points.dim() < 3 ? 64 : 2);
  const double nanoseconds = double(m) * (200 + costs::pair(space_.mixture) * met);
  parallel_workers(ceil_div(packets, per_task), nanoseconds, [&](TaskQueue& tasks) {
    Walk<SumFor<Request, Packet>> together(*this, request);
    Walk<SumFor<Request, Single>> alone(*this, request);
    for (size_t task; tasks.next(task);) {
      for (size_t p = task * per_task; p < std::min(packets, (task + 1) * per_task); ++p) {
        const Run packet = queries.run(boundaries[p], boundaries[p + 1]);
        if (sparse_queries && is_scattered(packet)) {
          for (size_t i = boundaries[p]; i < boundaries[p + 1]; ++i) {
            alone.answer(queries.run(i, i + 1));
          }
        } else {
          together.answer(packet);
        }
      }
    }
  });
}

template void Tree::evaluate(const DensityRequest&) const;
template void Tree::evaluate(const MassRequest&) const;

}  // namespace parzen
