#include "parzen/sum/fringe.hpp"

#include "parzen/data/boxes.hpp"
#include "parzen/data/probes.hpp"

namespace parzen {

// In bandwidths. Nearer, the bulk nearly always matters.
constexpr double kLeastGap = 13;

bool Fringe::applies(const Mixture& mixture, Quantity quantity) {
  return mixture.dim() == 1 && !mixture.sharpness && quantity != Quantity::kGradient &&
         mixture.sample.size() >= 1 << 14;
}

Fringe::Fringe(const Space& space) : space_(space) {
  const Sample& sample = space.mixture.sample;
  const Probes probes(sample.points, 0, Rows{sample.size()}, 128);
  bulk_ = {probes.values[2], probes.values.rbegin()[2]};
}

double Fringe::bandwidths_from_bulk(double x) const {
  return std::max(bulk_.low - x, x - bulk_.high) * space_.unit;
}

std::vector<RowIndex> Fringe::evaluate(const DensityRequest& request) const {
  const Sample& sample = space_.mixture.sample;
  std::vector<RowIndex> rows(request.rows.count);
  bool is_worth_trying = sample.low[0] < bulk_.low || sample.high[0] > bulk_.high;
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = RowIndex(request.rows[i]);
    is_worth_trying &= bandwidths_from_bulk(request.points(rows[i], 0)) > kLeastGap;
  }
  if (!is_worth_trying) return rows;
  tree_.get([&] { return Tree(space_, Rows::of(rows_outside(sample.points, &bulk_)), false); })
      .evaluate(request);

  // At most, all the weight lies at the bulk's near end.
  const double log_most = space_.scales.density.log_times(Vec(sample.total_weight)).first() -
                          std::log(request.tolerance / 64);
  const auto is_settled = [&](RowIndex row) {
    const double r = bandwidths_from_bulk(request.points(row, 0)), found = request.out[row];
    const bool is_log = request.quantity == Quantity::kLogDensity;
    return log_most - r * r / 2 * (1 - 1e-9) <=
           (is_log ? found : std::log(std::max(found, kSmallestNormal)));
  };
  rows.erase(std::remove_if(rows.begin(), rows.end(), is_settled), rows.end());
  return rows;
}

}  // namespace parzen
