#include "parzen/sum/mass_sum.hpp"

namespace parzen {

template <class Layout>
MassSum<Layout>::MassSum(const Space& space, const MassRequest& request, bool)
    : space_(space),
      request_(request),
      budget_(request.tolerance / 4),
      full_depth_(space.mixture.kernel.reach(budget_)) {}

template <class Layout>
void MassSum<Layout>::start(const Run& queries) {
  rows_ = queries.row;
  count_ = queries.count;
  const auto per_row = [&](const double* values, double otherwise) {
    return spread(count_, [&](size_t i) { return values ? values[size_t(rows_[i])] : otherwise; });
  };
  low_ = per_row(request_.low, -kInfinity);
  high_ = per_row(request_.high, kInfinity);
  width_ = per_row(request_.width, 0);
  floor_ = per_row(request_.floor, 0);
  for (size_t half = 0; half < 2; ++half) {
    if (!request_.width) width_[half] = high_[half] - low_[half];
    // Empty and NaN intervals are moved out of reach.
    const Mask empty = !(width_[half] > Vec(0.0));
    low_[half] = xsimd::select(empty, Vec(kInfinity), low_[half]);
    high_[half] = xsimd::select(empty, Vec(kInfinity), high_[half]);
    width_[half] = where(!empty, width_[half] * space_.unit);
    floor_[half] = xsimd::max(floor_[half] / space_.mixture.factor, Vec(kSmallestNormal));
  }
  sum_ = {};
}

template <class Layout>
Pair MassSum<Layout>::sum_over(const Run& block) const {
  const double *weights = or_ones(block.weight), *sharpness = or_ones(block.sharpness);
  Pair sum{Vec(0.0), Vec(0.0)};
  with_profile(space_.mixture.kernel.profile, [&](auto k) {
    for (size_t v = 0; v < 2 * ceil_div(block.count, Layout::kSourcesPerStep); ++v) {
      const size_t step = v / 2, half = v % 2;
      const Vec x = Layout::source(block.high, step, half);
      const Vec offset = block.low ? Layout::source(block.low, step, half) : Vec(0.0);
      const Vec s = Layout::source(sharpness, step, half), scale = s * space_.unit;
      const Vec mass = interval_mass<decltype(k)>(
          (low_[half] - x - offset) * scale, (high_[half] - x - offset) * scale, width_[half] * s);
      sum[half] += where(real_sources<Layout>(block.count, step, half),
                         mass * Layout::source(weights, step, half));
    }
  });
  return sum;
}

template <class Layout>
void MassSum<Layout>::add(const Run& sources) {
  for_each_block<Layout>(sources, [&](const Run& block) {
    const Pair sum = sum_over(block);
    for (size_t half = 0; half < 2; ++half) sum_[half].add(sum[half]);
  });
}

template <class Layout>
void MassSum<Layout>::merge(const MassSum& other) {
  for (size_t half = 0; half < 2; ++half) sum_[half].add(other.sum_[half].total);
}

template <class Layout>
void MassSum<Layout>::finish() const {
  const auto lanes = lanes_of(Layout::total({sum_[0].total, sum_[1].total}));
  for (size_t i = 0; i < count_; ++i) {
    const size_t row = size_t(rows_[i]);
    const auto is_nan = [&](const double* end) { return end && std::isnan(end[row]); };
    request_.out[row] =
        is_nan(request_.low) || is_nan(request_.high) ? kNaN : lanes[i] * space_.scales.mass;
  }
}

template <class Layout>
Pair MassSum<Layout>::nearness(const Node& node) const {
  Pair r2;
  for (size_t half = 0; half < 2; ++half) {
    const Vec gap = xsimd::max(low_[half] - node.box[0].high, node.box[0].low - high_[half]);
    r2[half] = integer_power(xsimd::max(gap, Vec(0.0)) * space_.unit, 2);
  }
  return r2;
}

template <class Layout>
bool MassSum<Layout>::negligible(const Node& node, const Pair& nearness) const {
  const double softest = node.sharpness.low * node.sharpness.low;
  return xsimd::all((nearness[0] * softest > cutoff_[0]) & (nearness[1] * softest > cutoff_[1]));
}

// A source at distance r has at most k(r) of its mass in the interval.
template <class Layout>
void MassSum<Layout>::tighten() {
  const Pair held = Layout::total({sum_[0].total, sum_[1].total});
  with_profile(space_.mixture.kernel.profile, [&](auto k) {
    for (size_t half = 0; half < 2; ++half) {
      level_[half] = xsimd::max(held[half] / space_.mixture.sample.total_weight, floor_[half]);
      if constexpr (k.kCompact) {
        cutoff_[half] = Vec(1 + ProxyRule::kEdgeSlack);
      } else {
        const Vec decay = -rough_log2(level_[half]) - rough_log2(Vec(budget_));
        cutoff_[half] = k.squared_radius(xsimd::max(decay, Vec(0.0)));
      }
    }
  });
}

// Adds the node's weight, if it is either deep inside each interval or negligible to it.
template <class Layout>
bool MassSum<Layout>::add_whole(const Node& node, const Pair& nearness) {
  const double softest = node.sharpness.low;
  Pair sum;
  for (size_t half = 0; half < 2; ++half) {
    const Vec depth = xsimd::min(node.box[0].low - low_[half], high_[half] - node.box[0].high);
    const Mask inside = depth * (space_.unit * softest) >= Vec(full_depth_);
    if (!xsimd::all(inside | (nearness[half] * (softest * softest) > cutoff_[half]))) return false;
    sum[half] = where(inside, Vec(node.weight / Layout::kSourcesPerStep));
  }
  for (size_t half = 0; half < 2; ++half) sum_[half].add(sum[half]);
  return true;
}

template <class Layout>
bool MassSum<Layout>::add_summary(const Node& node, const Pair& nearness, const ProxyRule& rule) {
  if (add_whole(node, nearness)) return true;
  if (!node.proxies) return false;
  const double softest = node.sharpness.low, sharpest = node.sharpness.high;
  const double box_width = 2 * node.box[0].half_width() * space_.unit;
  Pair error;  // per unit weight
  const bool promising = with_profile(space_.mixture.kernel.profile, [&](auto k) {
    using K = decltype(k);
    for (size_t half = 0; half < 2; ++half) {
      // Bound the error at each end, and as the integral of the density's error between them.
      Vec at_ends(0.0), worst_share(0.0);
      for (const Vec end : {low_[half], high_[half]}) {
        const Vec gap = xsimd::max(node.box[0].low - end, end - node.box[0].high) * space_.unit;
        const Vec far = xsimd::min(gap + box_width, Vec(1e100));
        const Vec least2 = integer_power(xsimd::max(gap, Vec(0.0)) * softest, 2);
        const Vec most2 = integer_power(far * sharpest, 2);
        const Mask unreached = least2 > Vec(K::kCompact ? 1 + ProxyRule::kEdgeSlack : kLargest);
        if (!xsimd::all(unreached | ProxyRule::smooth<K>(least2, most2))) return false;
        const Vec share = exp2(xsimd::clip(rule.log2_truncation<K>(node, far),
                                           Vec(ProxyRule::kLog2Rounding), Vec(100.0)));
        at_ends += share * xsimd::max(K::value(least2), where(!unreached, Vec(kSmallestNormal)));
        worst_share = xsimd::max(worst_share, share);
      }
      const Vec most = K::value(nearness[half] * (softest * softest));
      const Vec width = xsimd::min(width_[half] * sharpest, Vec(1e100));
      error[half] =
          xsimd::min(at_ends, worst_share * width * xsimd::max(most, Vec(kSmallestNormal)));
      const Vec at_best = most * xsimd::min(width, Vec(1.0));
      if (xsimd::any(error[half] > (at_best + level_[half]) * budget_)) return false;
    }
    return true;
  });
  if (!promising) return false;

  Pair sum{Vec(0.0), Vec(0.0)};
  for_each_block<Layout>(node.proxies->all(), [&](const Run& block) {
    const Pair part = sum_over(block);
    for (size_t half = 0; half < 2; ++half) sum[half] += part[half];
  });
  const Pair total = Layout::total(sum);
  for (size_t half = 0; half < 2; ++half) {
    if (xsimd::any(error[half] > (total[half] / node.weight + level_[half]) * budget_))
      return false;
  }
  for (size_t half = 0; half < 2; ++half) sum_[half].add(sum[half]);
  return true;
}

template class MassSum<Packet>;
template class MassSum<Single>;

}  // namespace parzen
