#include "parzen/sum/density_sum.hpp"

#include "parzen/kernels/norms.hpp"

namespace parzen {
namespace {

constexpr double kNoShift = 1e308;
// |k'(r)| <= 2^this k(r) wherever a Gaussian gradient does not underflow.
constexpr double kLog2Steepest = 6;

PARZEN_INLINE Pair both(double value) { return {Vec(value), Vec(value)}; }

template <class Block>
PARZEN_INLINE bool any_within_one(const Block& r2, size_t steps) {
  Mask within(false);
  for (size_t step = 0; step < steps; ++step) {
    for (size_t half = 0; half < 2; ++half) within = within | (r2[step][half] <= Vec(1.0));
  }
  return xsimd::any(within);
}

template <class K>
Vec log2_value(Vec r2) {
  if constexpr (K::kCompact) {
    return rough_log2(K::value(r2));
  } else {
    return -K::decay(r2);
  }
}

// log2 of -k'(r) / r.
template <class K>
Vec log2_slope(Vec r2) {
  const Vec relative = rough_log2(K::slope(r2, Vec(1.0)));
  return K::kCompact ? relative : relative + log2_value<K>(r2);
}

}  // namespace

template <class Layout>
DensitySum<Layout>::DensitySum(const Space& space, const DensityRequest& request, bool dot_products)
    : space_(space),
      request_(request),
      dim_(space.mixture.dim()),
      dot_products_(dot_products),
      is_gradient_(request.quantity == Quantity::kGradient),
      is_compact_(space.mixture.kernel.compact()),
      norm_(dim_ == 1 ? 2 : space.mixture.kernel.norm),
      // Half the tolerance is left for rounding.
      log2_budget_(std::ilogb(request.tolerance) - 1),
      axes_(dim_),
      screen_(space.mixture) {}

template <class Layout>
void DensitySum<Layout>::start(const Run& queries) {
  rows_ = queries.row;
  count_ = queries.count;
  for (size_t j = 0; j < dim_; ++j) {
    Axis& axis = axes_[j];
    axis.high = spread_column(queries.high + j * queries.stride, count_);
    axis.low = queries.low ? spread_column(queries.low + j * queries.stride, count_) : both(0);
    axis.doubled = {axis.high[0] * -2.0, axis.high[1] * -2.0};
    if (is_gradient_) axis.gradient = {}, axis.magnitude = both(0);
  }
  // Only sources near a query can cancel with it, so central queries are spared outliers' costs.
  const auto are_below = [](const Pair& values, double limit) {
    return xsimd::all((xsimd::abs(values[0]) < Vec(limit)) & (xsimd::abs(values[1]) < Vec(limit)));
  };
  needs_low_ = queries.low && !std::all_of(axes_.begin(), axes_.end(), [&](const Axis& axis) {
                 return are_below(axis.high, space_.narrow_radius / 2);
               });
  if (queries.square) square_ = spread_column(queries.square, count_);
  uses_squares_ = queries.square && !is_compact_ &&
                  (dot_products_ || are_below(square_, space_.largest_square / 2));
  const auto per_row = [&](const auto* values) {
    return spread(count_, [&](size_t i) { return double(values[size_t(rows_[i])]); });
  };
  if (request_.skip) skip_ = per_row(request_.skip);
  floor_ = request_.floor ? per_row(request_.floor) : both(-kInfinity);
  for (Vec& floor : floor_) floor = space_.scales.raw_level(floor, request_.quantity);
  shift_ = both(is_compact_ ? 0 : kNoShift);
  sum_ = {};
}

// Calls action(difference), where difference(axis, step, half) is query - source in kernel units.
template <class Layout>
template <class Action>
PARZEN_INLINE void DensitySum<Layout>::with_difference(const Run& run, const Action& action) const {
  const Axis* axes = axes_.data();
  const Vec unit(space_.unit), length(space_.mixture.shape(0, 0));
  const auto plain = [=](size_t j, size_t step, size_t half) {
    return axes[j].high[half] - Layout::source(run.high + j * run.stride, step, half);
  };
  if (run.low) {
    action([=](size_t j, size_t step, size_t half) {
      const Vec low = axes[j].low[half] - Layout::source(run.low + j * run.stride, step, half);
      return (plain(j, step, half) + low) * unit;
    });
  } else if (dim_ > 1) {
    action(plain);
  } else if (space_.difference == Difference::kLine) {
    action([=](size_t, size_t step, size_t half) { return plain(0, step, half) * unit; });
  } else {
    action([=](size_t, size_t step, size_t half) { return plain(0, step, half) / length; });
  }
}

// Squared distances of the block's pairs: infinite outside these groups of steps.
template <class Layout>
void DensitySum<Layout>::measure(const Run& run, size_t steps, StepGroups groups, Block& r2) const {
  // A few of many axes may put all the pairs past a compact kernel's edge.
  const size_t stride = is_compact_ ? 12 : dim_;
  const double widest = space_.mixture.least_sharpness * space_.mixture.least_sharpness;
  const auto fill = [&](const auto& start, const auto& fold, const auto& end) {
    for (size_t step = 0; step < steps; step += kStepsTogether) {
      if (!(groups >> step / kStepsTogether & 1)) {
        std::fill_n(r2 + step, kStepsTogether, both(kInfinity));
        continue;
      }
      decltype(start(0, 0)) partial[2 * kStepsTogether];
      for (size_t v = 0; v < 2 * kStepsTogether; ++v) partial[v] = start(step + v / 2, v % 2);
      for (size_t j = 1, stop = stride; j < dim_; stop += stride) {
        for (; j < std::min(stop, dim_); ++j) {
          for (size_t v = 0; v < 2 * kStepsTogether; ++v)
            partial[v] = fold(partial[v], j, step + v / 2, v % 2);
        }
        if (j == dim_) break;
        Vec least(kInfinity);
        for (const auto& so_far : partial) least = xsimd::min(least, end(so_far));
        if (xsimd::all(least * widest > Vec(1.01))) break;
      }
      for (size_t v = 0; v < 2 * kStepsTogether; ++v) r2[step + v / 2][v % 2] = end(partial[v]);
    }
  };
  if (uses_squares_ && run.square) {
    const auto fold = [axes = axes_.data(), run](Vec sum, size_t j, size_t step, size_t half) {
      const Vec z = Layout::source(run.high + j * run.stride, step, half);
      return xsimd::fma(axes[j].doubled[half], z, sum);
    };
    const auto start = [&](size_t step, size_t half) {
      return fold(square_[half] + Layout::source(run.square, step, half), 0, step, half);
    };
    fill(start, fold, [](Vec sum) { return sum; });
  } else {
    with_difference(run, [&](const auto& difference) {
      with_norm(norm_, [&](auto norm) {
        fill([&](size_t step, size_t half) { return norm.start(difference(0, step, half)); },
             [&](auto partial, size_t j, size_t step, size_t half) {
               return norm.fold(partial, difference(j, step, half));
             },
             [&](auto partial) { return norm.squared(partial); });
      });
    });
  }
}

// Puts distances in each source's own bandwidth, and makes those that do not count infinite.
template <class Layout>
PARZEN_INLINE void DensitySum<Layout>::adjust(const Run& run, size_t steps, Block& r2) const {
  const Vec never(kInfinity);
  for (size_t v = 0; run.sharpness && v < 2 * steps; ++v) {
    const Vec sharpness = Layout::source(run.sharpness, v / 2, v % 2);
    r2[v / 2][v % 2] *= sharpness * sharpness;
  }
  for (size_t v = 0; request_.skip && v < 2 * steps; ++v) {
    Vec& pair = r2[v / 2][v % 2];
    pair = xsimd::select(Layout::source(run.row, v / 2, v % 2) == skip_[v % 2], never, pair);
  }
  for (size_t half = 0; Layout::kSourcesPerStep > 1 && half < 2; ++half) {
    Vec& last = r2[steps - 1][half];
    last = xsimd::select(real_sources<Layout>(run.count, steps - 1, half), last, never);
  }
}

template <class Layout>
void DensitySum<Layout>::lower_shift(const Pair& shift) {
  const bool is_empty = xsimd::all((shift_[0] == Vec(kNoShift)) & (shift_[1] == Vec(kNoShift)));
  for (size_t half = 0; half < 2 && !is_empty; ++half) {
    // In two halves, since the headroom lets a sum outlast a factor that alone would underflow.
    const Vec drop = shift[half] - shift_[half], first = xsimd::floor(drop * 0.5);
    for (const Vec factor : {exp2(first), exp2(drop - first)}) {
      sum_[half].scale(factor);
      for (size_t j = 0; is_gradient_ && j < dim_; ++j) {
        axes_[j].gradient[half].scale(factor);
        axes_[j].magnitude[half] *= factor;
      }
    }
  }
  shift_ = shift;
}

template <class Layout>
template <class K>
PARZEN_INLINE void DensitySum<Layout>::follow_nearest(const Block& r2, size_t steps) {
  if constexpr (!K::kCompact) {
    Pair nearest = r2[0], other = r2[steps - 1];
    for (size_t step = 1; step + 1 < steps; step += 2) {
      for (size_t half = 0; half < 2; ++half) {
        nearest[half] = xsimd::min(nearest[half], r2[step][half]);
        other[half] = xsimd::min(other[half], r2[step + 1][half]);
      }
    }
    for (size_t half = 0; half < 2; ++half) {
      nearest[half] = K::decay(xsimd::min(nearest[half], other[half]));
    }
    // A shift that is a little high only uses a little headroom.
    if (xsimd::none((nearest[0] + 16.0 < shift_[0]) | (nearest[1] + 16.0 < shift_[1]))) return;
    nearest = Layout::minimum(nearest);
    lower_shift({xsimd::min(xsimd::floor(nearest[0]), shift_[0]),
                 xsimd::min(xsimd::floor(nearest[1]), shift_[1])});
  }
}

// Calls use(step, half, term) for each of the block's pairs.
template <class Layout>
template <class K, class Use>
PARZEN_INLINE void DensitySum<Layout>::for_each_term(const Block& r2, size_t steps,
                                                     const Use& use) const {
  const Pair shift = shift_;
  size_t step = 0;
  const auto in_groups = [&](auto size) {
    for (; step + size <= steps; step += size) {
      Vec terms[2 * size];
      for (size_t v = 0; v < 2 * size; ++v) {
        if constexpr (K::kCompact) {
          terms[v] = K::value(r2[step + v / 2][v % 2]);
        } else {
          terms[v] = shift[v % 2] - K::decay(r2[step + v / 2][v % 2]);
        }
      }
      if constexpr (!K::kCompact) exp2_each<kHeadroom>(terms);
      for (size_t v = 0; v < 2 * size; ++v) use(step + v / 2, v % 2, terms[v]);
    }
  };
  in_groups(Fixed<kLanes == 8 ? 4 : 2>{});  // what the registers hold
  in_groups(Fixed<1>{});
}

template <class Layout>
void DensitySum<Layout>::add_gradient(const Run& run, size_t steps, const Block& r2, Block& slopes,
                                      bool counts_magnitude) {
  with_difference(run, [&](const auto& difference) {
    // Where the longest components tie they share the slope, as they do for any finite p.
    for (size_t v = 0; norm_ == kInfinity && v < 2 * steps; ++v) {
      Vec ties(0.0);
      for (size_t j = 0; j < dim_; ++j)
        ties +=
            where(norms::Max::is_longest(difference(j, v / 2, v % 2), r2[v / 2][v % 2]), Vec(1.0));
      slopes[v / 2][v % 2] /= xsimd::max(ties, Vec(1.0));
    }
    with_norm(norm_, [&](auto norm) {
      for (size_t j = 0; j < dim_; ++j) {
        Pair sum = both(0), magnitude = both(0);
        for (size_t step = 0; step < steps; ++step) {
          for (size_t half = 0; half < 2; ++half) {
            const Vec slope = slopes[step][half];
            Vec lever = norm.lever(difference(j, step, half), r2[step][half]);
            if (run.sharpness) lever *= Layout::source(run.sharpness, step, half);
            lever = where(slope != Vec(0.0), lever);
            sum[half] = xsimd::fnma(slope, lever, sum[half]);
            magnitude[half] = xsimd::fma(slope, xsimd::abs(lever), magnitude[half]);
          }
        }
        for (size_t half = 0; half < 2; ++half) {
          axes_[j].gradient[half].add(sum[half]);
          if (counts_magnitude) axes_[j].magnitude[half] += magnitude[half];
        }
      }
    });
  });
}

template <class Layout>
void DensitySum<Layout>::add_block(const Run& run, bool counts_magnitude) {
  const size_t steps = ceil_div(run.count, Layout::kSourcesPerStep);
  const StepGroups groups =
      is_compact_ && run.square ? screen_(axes_, square_, run, steps) : kAllGroups;
  if (!groups) return;
  const double* heights = or_ones(run.height);
  Block r2, unadjusted, slopes;
  measure(run, steps, groups, r2);
  // These norms' levers compare a component with the whole length, so both must be rounded alike.
  const bool needs_lengths = is_gradient_ && norm_ != 2;
  if (needs_lengths) std::copy_n(r2, steps, unadjusted);
  adjust(run, steps, r2);
  // In many dimensions, most blocks have no pair within a compact kernel.
  if (is_compact_ && dim_ > 4 && !any_within_one(r2, steps)) return;
  with_profile(space_.mixture.kernel.profile, [&](auto k) {
    using K = decltype(k);
    follow_nearest<K>(r2, steps);
    if (is_gradient_) {
      const double* sharpness = or_ones(run.sharpness);
      return for_each_term<K>(r2, steps, [&](size_t step, size_t half, Vec term) {
        slopes[step][half] = K::slope(r2[step][half], term) * Layout::source(heights, step, half) *
                             Layout::source(sharpness, step, half);
      });
    }
    Pair sum = both(0);
    for_each_term<K>(r2, steps, [&](size_t step, size_t half, Vec term) {
      sum[half] = xsimd::fma(term, Layout::source(heights, step, half), sum[half]);
    });
    for (size_t half = 0; half < 2; ++half) sum_[half].add(sum[half]);
  });
  if (is_gradient_)
    add_gradient(run, steps, needs_lengths ? unadjusted : r2, slopes, counts_magnitude);
}

template <class Layout>
void DensitySum<Layout>::add(Run sources) {
  if (!needs_low_) sources.low = nullptr;  // not for proxies, whose low halves are large
  for_each_block<Layout>(sources, [&](const Run& block) { add_block(block, true); });
}

template <class Layout>
void DensitySum<Layout>::merge(const DensitySum& other) {
  DensitySum aligned = other;
  const Pair shift{xsimd::min(shift_[0], other.shift_[0]), xsimd::min(shift_[1], other.shift_[1])};
  lower_shift(shift);
  aligned.lower_shift(shift);
  for (size_t half = 0; half < 2; ++half) {
    sum_[half].add(aligned.sum_[half].total);
    for (size_t j = 0; is_gradient_ && j < dim_; ++j) {
      axes_[j].gradient[half].add(aligned.axes_[j].gradient[half].total);
    }
  }
}

// The true raw sums are those held times 2^exponent().
template <class Layout>
Pair DensitySum<Layout>::exponent() const {
  if (is_compact_) return both(0);
  return {-double(kHeadroom) - shift_[0], -double(kHeadroom) - shift_[1]};
}

template <class Layout>
void DensitySum<Layout>::finish() const {
  const Scales& scales = space_.scales;
  const Pair exponents = exponent();
  const bool is_log = request_.quantity == Quantity::kLogDensity;
  const size_t width = is_gradient_ ? dim_ : 1;
  const auto total = [](const auto& sums) { return Layout::total({sums[0].total, sums[1].total}); };
  for (size_t axis = 0; axis < width; ++axis) {
    Pair result = total(sum_);
    for (size_t half = 0; half < kDistinctHalves<Layout>; ++half) {
      const auto raw = [&](size_t j) { return total(axes_[j].gradient)[half]; };
      result[half] = is_gradient_ ? scales.gradient(axis, raw, exponents[half])
                     : is_log     ? scales.density.log_times(result[half], exponents[half])
                                  : scales.density.times(result[half], exponents[half]);
    }
    const auto lanes = lanes_of(result);
    for (size_t i = 0; i < count_; ++i) request_.out[size_t(rows_[i]) * width + axis] = lanes[i];
  }
  // Points that are not finite were placed far away.
  const Vec far(dim_ == 1 ? kLargest : kFarthest);
  Mask placed_far(false);
  for (const Axis& axis : axes_) {
    placed_far = placed_far | (xsimd::abs(axis.high[0]) >= far) | (xsimd::abs(axis.high[1]) >= far);
  }
  for (size_t i = 0; xsimd::any(placed_far) && i < count_; ++i) {
    const size_t row = size_t(rows_[i]);
    double size = 0;
    for (size_t j = 0; j < dim_; ++j) size += std::abs(request_.points(row, j)) / double(dim_);
    if (std::isfinite(size)) continue;
    std::fill_n(request_.out + row * width, width, size != size ? kNaN : is_log ? -kInfinity : 0);
  }
}

// How far the queries are outside `extent`; inside it, minus the distance to its nearer end.
template <class Layout>
PARZEN_INLINE Vec DensitySum<Layout>::gap(const Interval& extent, size_t axis, size_t half) const {
  const Vec high = axes_[axis].high[half], low = axes_[axis].low[half];
  return xsimd::max(extent.low - high - low, high - extent.high + low) * space_.unit;
}

template <class Layout>
Pair DensitySum<Layout>::nearness(const Node& node) const {
  Pair r2;
  for (size_t half = 0; half < kDistinctHalves<Layout>; ++half) {
    r2[1] = r2[half] = squared_norm(
        norm_, dim_, [&](size_t j) { return xsimd::max(gap(node.box[j], j, half), Vec(0.0)); });
  }
  return r2;
}

template <class Layout>
bool DensitySum<Layout>::negligible(const Node& node, const Pair& nearness) const {
  const double softest = node.sharpness.low * node.sharpness.low;
  return xsimd::all((nearness[0] * softest > cutoff_[0]) & (nearness[1] * softest > cutoff_[1]));
}

// Each node may err by its share, by weight, of the budget times the sum so far. So a node is
// negligible once total weight * k(r) <= budget * sum, whatever its own weight.
template <class Layout>
void DensitySum<Layout>::tighten() {
  Pair held = Layout::total({sum_[0].total, sum_[1].total});
  for (size_t j = 0; is_gradient_ && j < dim_; ++j) {
    const Pair magnitude = Layout::total(axes_[j].magnitude);
    for (size_t half = 0; half < 2; ++half) {
      held[half] = j ? xsimd::min(held[half], magnitude[half]) : magnitude[half];
    }
  }
  const Pair exponents = exponent();
  with_profile(space_.mixture.kernel.profile, [&](auto k) {
    for (size_t half = 0; half < 2; ++half) {
      level_[half] = xsimd::max(rough_log2(held[half]) + exponents[half], floor_[half]) -
                     space_.log2_total_weight;
      if constexpr (k.kCompact) {
        cutoff_[half] = Vec(1 + ProxyRule::kEdgeSlack);
      } else {
        const Vec decay = (is_gradient_ ? kLog2Steepest : 0) - log2_budget_ - level_[half];
        // The slack outweighs rounding when even the nearest source is 1e8 bandwidths away.
        const Vec r2 = k.squared_radius(xsimd::max(decay, Vec(0.0))) * (1 + 8 * kEpsilon);
        cutoff_[half] = xsimd::min(r2, Vec(kLargest));
      }
    }
  });
}

// Proxies will do if their error is within the node's share of the budget, or of its own sum.
template <class Layout>
bool DensitySum<Layout>::add_summary(const Node& node, const Pair& nearness,
                                     const ProxyRule& rule) {
  if (!node.proxies) return false;
  const auto [softest, sharpest] = node.sharpness;
  double log2_tallest = 0, log2_flattest = 0;
  if (node.proxies->columns().sharpness) {
    const double power = double(dim_) + 2 * is_gradient_;
    log2_tallest = power * std::log2(sharpest), log2_flattest = power * std::log2(softest);
  }
  bool all_outside = true;
  const bool accurate = with_profile(space_.mixture.kernel.profile, [&](auto k) {
    using K = decltype(k);
    for (size_t half = 0; half < kDistinctHalves<Layout>; ++half) {
      Vec far2(0.0), least_gap(kInfinity);
      for (size_t j = 0; j < dim_; ++j) {
        const Vec near = gap(node.box[j], j, half);
        const Vec far = near + 2 * space_.unit * node.box[j].half_width();
        far2 = xsimd::fma(far, far, far2);
        least_gap = xsimd::min(least_gap, xsimd::max(near, Vec(0.0)));
      }
      all_outside &= xsimd::all(least_gap > Vec(0.0));
      const Vec least2 = nearness[half] * (softest * softest), most2 = far2 * (sharpest * sharpest);
      const Mask unreached = least2 > Vec(K::kCompact ? 1 + ProxyRule::kEdgeSlack : kLargest);
      const Mask smooth = ProxyRule::smooth<K>(least2, most2);
      if (!xsimd::all(smooth | unreached)) return false;

      const Vec far = xsimd::sqrt(far2);
      Vec largest = log2_value<K>(least2), smallest = log2_value<K>(most2);
      if (is_gradient_) {
        largest = log2_slope<K>(least2) + rough_log2(far);
        smallest = log2_slope<K>(most2) + rough_log2(least_gap);
        if constexpr (!K::kEven) {
          // The slope is r^(A - 2) times a function that never rises.
          const Vec spread = rough_log2(most2 / least2) * (0.5 * (K::kPower - 2));
          largest += spread;
          smallest -= xsimd::max(spread, Vec(0.0));
        }
      }
      const Vec error = rule.log2_error<K>(node, least2, far, largest, is_gradient_) + log2_tallest;
      const Vec allowed = xsimd::max(smallest + log2_flattest, level_[half]) + (log2_budget_ - 1);
      if (!xsimd::all(unreached | ((error <= allowed) & (allowed > Vec(-1e15))))) return false;
    }
    return true;
  });
  if (!accurate) return false;
  // |z| is not smooth across a query, so there the proxies say nothing of the terms' magnitudes.
  for_each_block<Layout>(node.proxies->all(),
                         [&](const Run& block) { add_block(block, all_outside); });
  return true;
}

template class DensitySum<Packet>;
template class DensitySum<Single>;

}  // namespace parzen
