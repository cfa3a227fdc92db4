#include "parzen/sum/sums.hpp"

#include "parzen/sum/costs.hpp"
#include "parzen/sum/direct.hpp"
#include "parzen/sum/expansion/expansion.hpp"
#include "parzen/sum/fringe.hpp"
#include "parzen/sum/plan.hpp"
#include "parzen/sum/tree.hpp"

namespace parzen {

namespace {

// The routes that take pairs one by one, in one placement of the points.
struct PairRoutes {
  const Space space;
  // The second of each remembers its sources' rows, for requests that skip one.
  Lazy<Direct> direct[2] = {};
  Lazy<Tree> tree[2] = {};
};

}  // namespace

struct Sums::Routes {
  const Mixture& mixture;
  const Scales scales;
  const Plan plan;
  const PairRoutes for_values;
  Lazy<PairRoutes> unrounded;
  Lazy<Expansion> expansion;
  Lazy<Fringe> fringe;

  Routes(const Mixture& of, Routing routing)
      : mixture(of),
        scales(of),
        plan(of, routing),
        for_values{{of, scales, Space::narrow_radius_for_values(of)}} {}

  const PairRoutes& pairs_for(const MassRequest&) const { return for_values; }
  const PairRoutes& pairs_for(const DensityRequest& request) const {
    if (request.quantity != Quantity::kGradient || for_values.space.narrow_radius == 0)
      return for_values;
    return unrounded.get([&] { return PairRoutes{{mixture, scales, 0}}; });
  }

  template <class Request>
  void evaluate(Request request, Workload work, bool skips) const {
    if (request.rows.count == 0) return;
    const Route route = plan.choose(work);
    const PairRoutes& pairs = pairs_for(request);
    if (route == Route::kDirect) {
      pairs.direct[skips].get([&] { return Direct(pairs.space, skips); }).evaluate(request);
    } else if (route == Route::kTree) {
      pairs.tree[skips]
          .get([&] { return Tree(pairs.space, Rows{mixture.sample.size()}, skips); })
          .evaluate(request);
    } else {
      const Expansion& built =
          expansion.get([&] { return Expansion(mixture, scales, plan.mesh(), plan.members()); });
      std::vector<RowIndex> unresolved;
      Buffer<double> floors;
      if constexpr (std::is_same_v<Request, MassRequest>) {
        unresolved = built.evaluate(request);
      } else {
        unresolved = built.evaluate(request, floors);
        if (!floors.empty()) request.floor = floors.data();
        if (!unresolved.empty() && Fringe::applies(mixture, request.quantity)) {
          request.rows = Rows::of(unresolved);
          unresolved = fringe.get([&] { return Fringe(pairs.space); }).evaluate(request);
        }
      }
      request.rows = work.rows = Rows::of(unresolved);
      work.may_expand = false;
      evaluate(request, work, skips);
    }
  }
};

Sums::Sums(const Mixture& mixture, Routing routing) : routes_(new Routes(mixture, routing)) {}
Sums::~Sums() = default;

const Scales& Sums::scales() const { return routes_->scales; }

void Sums::evaluate(const DensityRequest& request) const {
  const bool skips = request.skip, is_gradient = request.quantity == Quantity::kGradient;
  const double pair = costs::pair(routes_->mixture) * (is_gradient ? 2 : 1);
  routes_->evaluate(request, {request.points, request.rows, pair, !skips, !skips, is_gradient},
                    skips);
}

void Sums::evaluate(const MassRequest& request) const {
  const Table ends = Table::packed(request.high ? request.high : request.low, 0);
  routes_->evaluate(request, {ends, request.rows, costs::kMassPair, true, true}, false);
}

}  // namespace parzen
