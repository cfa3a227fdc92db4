#include "parzen/sum/plan.hpp"

#include "parzen/kernels/norms.hpp"
#include "parzen/sum/costs.hpp"
#include "parzen/sum/tree.hpp"

namespace parzen {
namespace {

// Below this tolerance only rounding is left, so every pair is summed.
constexpr double kLeastApproximateRtol = 1e-12;

// `size` of the rows, spread over all of them, in kernel coordinates axis by axis.
Buffer<double> probe(const Frame& frame, const Table& table, Rows rows, size_t size) {
  std::vector<RowIndex> chosen(size);
  for (size_t k = 0; k < size; ++k) chosen[k] = RowIndex(rows[probe_row(k + size, rows.count)]);
  Buffer<double> points(size * frame.dim());
  for (size_t at = 0; at < size; at += kBlock) {
    frame.map(table, Rows::of(chosen).slice(at, kBlock), &points[at], nullptr, size);
  }
  return points;
}

}  // namespace

double Plan::band_cost(const Mesh& mesh, const BandLayout& band, double queries, double query_cells,
                       bool with_build) const {
  const size_t dim = mixture_.dim();
  const double size = double(mesh.coefficients(dim)), channels = double(mesh.channels);
  const double locate =
      dim == 1 ? costs::kLinePoint * double(mesh.order + 8) / 16 : costs::kSortedPoint;
  const double move = band.neighbours * channels *
                      (costs::kCellPair + size * double(mesh.order) * costs::kMultiplyAdd);
  // Scattered targets share none of the work along the first axes.
  const double shared = std::max(query_cells, std::min(band.cells, query_cells * band.neighbours));
  double cost = queries * (locate + size * costs::kMultiplyAdd) +
                (std::min(query_cells, (dim == 1 ? 2 : 4) * band.cells) +
                 double(dim - 1) * std::min(shared, 3 * band.cells)) *
                    move +
                query_cells * costs::kCell;
  if (dim > 1) cost += std::min(queries, costs::kSerialQueries) * costs::kSerialQuery;
  if (with_build && size * channels == double(mesh.order)) {
    cost += band.rows * (costs::kLinePoint + 1.5 * size * costs::kMultiplyAdd) +
            band.cells *
                (band.rows > costs::kCachedCoordinates ? costs::kUncachedLineCell : costs::kCell);
  } else if (with_build) {
    cost += band.rows * (locate + size * channels * costs::kMultiplyAdd) +
            band.cells * (costs::kCell + size * channels * costs::kCellCoefficient);
  }
  return cost;
}

double Plan::expansion_cost(const Workload& work, bool with_build) const {
  const double m = double(work.rows.count);
  // In a loop of small calls, polynomials may be kept from one call to the next.
  const bool kept = mixture_.dim() == 1
                        ? Expansion::keeps_line(mesh(), work.rows.count)
                        : mixture_.dim() == 2 && work.rows.count <= Band::kFewQueries;
  double cost = 0;
  for (const BandLayout& band : layout()->bands) {
    const double cells = kept         ? 0
                         : with_build ? estimate_cells(band.frame, work.points, work.rows)
                                      : 1 / (1 / m + 1 / band.cells);
    cost += band_cost(mesh(), band, m, cells, with_build) + costs::kExpansionCall;
    if (work.is_gradient)
      cost += (costs::kGradientReadings[mixture_.dim() - 1] - 1) *
              band_cost(mesh(), band, m, cells, false);
  }
  return cost;
}

// One mesh serves all calls: the cheapest for evaluating at the sample itself.
const std::optional<Plan::CellLayout>& Plan::layout() const {
  return layout_.get([&] {
    std::optional<CellLayout> best;
    if (!Expansion::applies(mixture_)) return best;
    const size_t dim = mixture_.dim(), n = mixture_.sample.size();
    std::vector<Expansion::Members> bands = Expansion::bands_of(mixture_);
    double least = kInfinity, covered = 0;  // the volume of a finer mesh's occupied cells
    // On the finest mesh, the channels' translation tables outgrow the cache.
    for (size_t order = dim == 1 && mixture_.sharpness ? 16 : 8; order <= kMaxOrder; order += 8) {
      const Mesh mesh = Mesh::for_tolerance(order, mixture_.rtol, mixture_.sharpness);
      if (dim > 1 && mesh.width < 0.4) continue;
      const double span = double(2 * Translation::reach(mesh, Band::radius(mixture_)) + 1);
      const auto laid_out = [&](Frame frame, double rows, double cells) {
        return BandLayout{std::move(frame), rows, cells,
                          std::min(span, std::pow(cells, 1 / double(dim)))};
      };
      const double volume = std::pow(mesh.width, double(dim)), fewest = covered / volume;
      const BandLayout at_best = laid_out(Band::cell_frame(mixture_, mesh, 0), double(n), fewest);
      if (band_cost(mesh, at_best, double(n), fewest, true) > least) continue;
      CellLayout layout{mesh, {}};
      double bytes = 0, cost = 0;
      for (const Expansion::Members& members : bands) {
        const Rows rows = members.rows(mixture_);
        Frame frame = Band::cell_frame(mixture_, mesh, members.band);
        const double cells = estimate_cells(frame, mixture_.sample.points, rows);
        layout.bands.push_back(laid_out(std::move(frame), double(rows.count), cells));
        if (bands.size() == 1) covered = cells * volume;
        bytes += cells * double(8 * mesh.coefficients(dim) * mesh.channels);
        cost += band_cost(mesh, layout.bands.back(), double(n), cells, true);
      }
      if (cost < least && bytes < costs::kMomentBytes + costs::kMomentBytesPerSource * double(n)) {
        least = cost;
        best.emplace(std::move(layout));
      }
    }
    if (!best) return best;
    for (size_t k = 0; k < bands.size(); ++k) bands[k].cells = best->bands[k].cells;
    best->members = std::move(bands);
    return best;
  });
}

double Plan::visited_share(const Table& points, Rows rows, double together) const {
  constexpr size_t kSources = 128, kQueries = 16, kNear = 3;
  const size_t dim = mixture_.dim();
  const double n = double(mixture_.sample.size()), d = double(dim);
  const Frame frame(mixture_.whitening, mixture_.sample, false);
  const auto sources = probe(frame, mixture_.sample.points, Rows{size_t(n)}, kSources);
  const auto queries = probe(frame, points, rows, kQueries);
  double reach = 0;
  for (size_t k = 0; k < kQueries; ++k)
    reach += mixture_.sharpness ? 1 / mixture_.sharpness[probe_row(k, size_t(n))] : 1;
  reach *= mixture_.kernel.reach(mixture_.rtol / 200) / kQueries;
  // The radius that holds a given share of the points, over that of the nearest probes.
  const double near_share = 1.0 * kNear / kSources;
  const auto holding = [&](double part) { return std::pow(part / near_share, 1 / d); };
  // Nearer sources set the level that farther ones are measured against, and boxes overhang.
  const double nearest = mixture_.kernel.compact() ? 0 : holding(1 / n);
  const double boxes =
      together > 1 ? holding(40 / n) + holding(together / double(rows.count)) : holding(300 / n);
  const double overhang =
      together == 1 && is_screened(mixture_) ? costs::kScreenedOverhang : costs::kOverhang;
  double share = 0;
  for (size_t q = 0; q < kQueries; ++q) {
    double r2[kSources];
    for (size_t i = 0; i < kSources; i += kLanes) {
      store(r2 + i, squared_norm(mixture_.kernel.norm, dim, [&](size_t j) {
              return load(&sources[j * kSources + i]) - queries[j * kQueries + q];
            }));
    }
    std::partial_sort(r2, r2 + kNear, r2 + kSources);
    const double near = std::sqrt(std::min(r2[kNear - 1], kLargest));
    const double radius = std::hypot(reach, near * nearest) + overhang * d * near * boxes;
    const auto within =
        std::count_if(r2, r2 + kSources, [&](double x) { return x <= radius * radius; });
    share += radius < near ? near_share * std::pow(radius / near, d) : double(within) / kSources;
  }
  return share / kQueries;
}

double Plan::tree_cost(const Workload& work, bool with_build) const {
  const size_t dim = mixture_.dim();
  const double n = double(mixture_.sample.size()), m = double(work.rows.count);
  const auto sorting = [&](double count, double leaf) {
    return count * std::log2(1 + count / leaf) *
           (costs::kSplit + costs::kSplitPerAxis * double(dim));
  };
  // So few queries hardly share a compact kernel's sources, and go one at a time.
  const bool go_alone = is_screened(mixture_) && Tree::are_sparse(work.rows.count, size_t(n));
  const double share = with_build
                           ? visited_share(work.points, work.rows, go_alone ? 1 : Packet::kQueries)
                           : share_for_one_.get([&] {
                               return visited_share(mixture_.sample.points, Rows{size_t(n)}, 1);
                             });
  double met = share * n;
  if (work.may_summarise && dim <= 2 && mixture_.kernel.euclidean()) {
    met = 1 / (1 / met + 1 / costs::kProxyPoints[dim - 1]);
  }
  if (!with_build) {
    // Several scattered queries still fill the direct route's packets, but not the tree's.
    double overhead = costs::kSingleLeafOverhead;
    if (m >= Packet::kQueries / 2) {
      overhead *= costs::kScatteredOverhead;
      if (n * double(dim) > costs::kCachedCoordinates) overhead *= costs::kUncachedOverhead;
    }
    return m * (costs::kSingleDescent + met * work.pair_cost * overhead);
  }
  const double each =
      go_alone ? costs::kSingleDescent + met * work.pair_cost * costs::kSingleLeafOverhead
               : costs::kDescent + met * work.pair_cost * costs::kLeafOverhead;
  return sorting(n, 40) + sorting(m, 10) + m * each;
}

Route Plan::choose(const Workload& work) const {
  const Route forced = routing_.forced;
  if (forced == Route::kExpansion) return work.may_expand && layout() ? forced : Route::kTree;
  if (forced != Route::kAuto) return forced;
  const double m = double(work.rows.count);
  const bool with_build = routing_.is_used_once || work.rows.count >= costs::kManyQueries;
  const double per_query = double(mixture_.sample.size()) * work.pair_cost, direct = m * per_query;
  const bool is_small = with_build
                            ? direct < costs::kNotWorthPlanning
                            : per_query < costs::kNotWorthPlanningOnceBuilt &&
                                  (mixture_.dim() > 1 || direct < costs::kNotWorthPlanningLine);
  if (mixture_.rtol < kLeastApproximateRtol || is_small) return Route::kDirect;
  double expansion = kInfinity;
  if (work.may_expand && layout()) {
    expansion = expansion_cost(work, with_build);
    if (expansion < std::min(direct, m * costs::kDescent)) return Route::kExpansion;
  }
  const double tree = tree_cost(work, with_build);
  if (expansion < std::min(direct, tree)) return Route::kExpansion;
  return tree < direct ? Route::kTree : Route::kDirect;
}

}  // namespace parzen
