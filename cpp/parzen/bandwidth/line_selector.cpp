#include "parzen/bandwidth/line_selector.hpp"

#include <algorithm>
#include <cmath>

#include "parzen/bandwidth/cross_validation.hpp"
#include "parzen/bandwidth/plug_in.hpp"

namespace parzen {
namespace {

std::optional<double> solve(Selector selector, const Observations& data) {
  if (selector == Selector::kScott) return standard_deviation(data, 0) * scott_factor(data.size, 1);
  if (selector == Selector::kSilverman) return rule_of_thumb(data);
  if (selector == Selector::kImproved) return improved_sheather_jones(data);
  if (selector <= Selector::kDirectPlugIn)
    return sheather_jones(data, selector == Selector::kDirectPlugIn);
  Matrix reference(1);
  reference(0, 0) = rule_of_thumb(data);
  const std::optional<double> factor =
      selector == Selector::kLikelihood
          ? likelihood_factor(data, reference)
          : least_squares_factor(data, reference, selector == Selector::kLeastSquares);
  return factor ? std::optional(*factor * reference(0, 0)) : factor;
}

}  // namespace

std::optional<Detail> detail_of(Selector selector) {
  if (selector <= Selector::kSilverman) return std::nullopt;
  if (selector <= Selector::kDirectPlugIn) return Detail::kSmooth;
  if (selector == Selector::kLikelihood) return Detail::kEachRow;
  return selector == Selector::kImproved ? Detail::kFine : Detail::kFinest;
}

Selection select_bandwidth(Selector selector, const Observations& data) {
  if (const std::optional<double> h = solve(selector, data)) {
    // The estimate has all the observations, and a bandwidth goes as n^(-1/5).
    const double for_all = *h * scott_factor(data.thinning, 1);
    return {std::max(for_all, std::min(*h, data.steps[0] / 2)), selector};
  }
  const Selector simpler =
      selector <= Selector::kDirectPlugIn ? Selector::kSilverman : Selector::kSheatherJones;
  return select_bandwidth(simpler, data);
}

Selection select_bandwidth(Selector selector, const Sample& sample, const double* counts,
                           double size) {
  const std::optional<Detail> detail = detail_of(selector);
  const std::optional<Untied> untied = detail && (counts || may_have_ties(sample.points, *detail))
                                           ? untie(sample, counts, nullptr, *detail)
                                           : std::nullopt;
  if (!untied) return select_bandwidth(selector, {sample, counts, size, {0}});
  const Sample rows = untied->sample();
  return select_bandwidth(selector, untied->observations(rows, untied->counts.data()));
}

}  // namespace parzen
