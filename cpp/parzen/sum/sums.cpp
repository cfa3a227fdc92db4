#include "parzen/sum/sums.hpp"

#include "parzen/sum/costs.hpp"
#include "parzen/sum/direct.hpp"
#include "parzen/sum/expansion/expansion.hpp"
#include "parzen/sum/plan.hpp"
#include "parzen/sum/tree.hpp"

namespace parzen {

struct Sums::Routes {
  const Mixture& mixture;
  const Scales scales;
  const Space space;
  const Plan plan;
  // The second of each pair remembers its sources' rows, for requests that skip one.
  Lazy<Direct> direct[2];
  Lazy<Tree> tree[2];
  Lazy<Expansion> expansion;

  Routes(const Mixture& of, Route forced)
      : mixture(of), scales(of), space(of, scales), plan(of, forced) {}

  template <class Request>
  void evaluate(Request request, Workload work, bool skips) const {
    if (request.rows.count == 0) return;
    const Route route = plan.choose(work);
    if (route == Route::kDirect) {
      direct[skips].get([&] { return Direct(space, skips); }).evaluate(request);
    } else if (route == Route::kTree) {
      tree[skips].get([&] { return Tree(space, skips); }).evaluate(request);
    } else {
      const std::vector<RowIndex> unresolved =
          expansion.get([&] { return Expansion(mixture, scales, plan.mesh()); }).evaluate(request);
      request.rows = work.rows = Rows::of(unresolved);
      work.may_expand = false;
      evaluate(request, work, skips);
    }
  }
};

Sums::Sums(const Mixture& mixture, Route forced) : routes_(new Routes(mixture, forced)) {}
Sums::~Sums() = default;

const Scales& Sums::scales() const { return routes_->scales; }

void Sums::evaluate(const DensityRequest& request) const {
  const bool skips = request.skip;
  const double pair =
      costs::pair(routes_->mixture) * (request.quantity == Quantity::kGradient ? 2 : 1);
  routes_->evaluate(request, {request.points, request.rows, pair, !skips, !skips}, skips);
}

void Sums::evaluate(const MassRequest& request) const {
  const Table ends = Table::packed(request.high ? request.high : request.low, 0);
  routes_->evaluate(request, {ends, request.rows, costs::kMassPair, true, true}, false);
}

}  // namespace parzen
