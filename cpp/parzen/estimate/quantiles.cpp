// Inverts the distribution function by Newton's method inside a bracket, for all shares at once.
#include <cstring>

#include "parzen/estimate/estimate.hpp"
#include "parzen/simd/normal.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// Halfway between two doubles in their order, which closes any bracket in 64 steps.
double ordinal_midpoint(double low, double high) {
  if (low < 0 && high > 0) return 0;
  const double sizes[] = {std::abs(low), std::abs(high)};
  std::uint64_t bits[2];
  std::memcpy(bits, sizes, sizeof bits);
  bits[0] = (bits[0] + bits[1]) / 2;
  double middle;
  std::memcpy(&middle, bits, sizeof middle);
  return low < 0 ? -middle : middle;
}

// Finds the points that have given masses (at most 1/2) below them, or above.
class TailSolver {
 public:
  TailSolver(const Estimate& estimate, bool from_above)
      : estimate_(estimate), sign_(from_above ? -1 : 1) {}

  Interval support() const {
    const Mixture& mixture = estimate_.mixture();
    const Axis& axis = estimate_.domain()[0];
    if (axis.boundary == Boundary::kPeriodic) return {axis.low, axis.high};
    const double reach = mixture.kernel.reach(5e-324) * mixture.extent(0);
    return {std::max({axis.low, mixture.sample.low[0] - reach, -kLargest}),
            std::min({axis.high, mixture.sample.high[0] + reach, kLargest})};
  }

  // Takes the masses, and leaves the points.
  void solve(Buffer<double>& masses) const {
    const size_t count = masses.size();
    Buffer<double> points(count);
    Buffer<Interval> brackets(count);
    if (count > 128) {
      start_from_table(masses, points, brackets);
    } else {
      const Sample& sample = estimate_.mixture().sample;
      std::fill(brackets.begin(), brackets.end(), support());
      std::fill(points.begin(), points.end(), sample.points(sample.size() / 2, 0));
    }
    refine(masses, points, brackets);
  }

 private:
  // Solves for masses evenly spaced in their normal score, and interpolates with cubics.
  void start_from_table(const Buffer<double>& masses, Buffer<double>& points,
                        Buffer<Interval>& brackets) const {
    const size_t count = masses.size(),
                 nodes = round_up(std::clamp<size_t>(count / 16, 16, 1 << 15), kLanes);
    Buffer<double>& scores = points;
    parallel_ranges(count, 3, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; i += kLanes) {
        store_some(&scores[i], end - i, normal_tail_inverse(load_some(&masses[i], end - i, 0.5)));
      }
    });
    const double last = Sample(Table::packed(scores.data(), count), nullptr).high[0];
    const double step = (std::min(last, 37.0) + 1e-3) / double(nodes - 1);
    Buffer<double> table(nodes), slopes(nodes);
    for (size_t k = 0; k < nodes; ++k) table[k] = double(k) * step;
    for (size_t k = 0; k < nodes; k += kLanes) store(&table[k], normal_tail(load(&table[k])));
    solve(table);
    estimate_.density(Table::packed(table.data(), nodes), Quantity::kDensity, slopes.data());
    for (size_t k = 0; k < nodes; ++k) {
      const double score = double(k) * step;
      slopes[k] = -sign_ * step * std::exp(-score * score / 2) / kSqrt2Pi / slopes[k];
    }
    const Interval whole = support();
    parallel_ranges(count, 3, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) {
        const double place = std::max(scores[i], 0.0) / step;
        const size_t k = std::min(size_t(place), nodes - 2);
        const double t = place - double(k), rise = table[k + 1] - table[k];
        const double x = table[k] + t * rise +
                         t * (1 - t) * ((1 - t) * (slopes[k] - rise) + t * (rise - slopes[k + 1]));
        // One node wider on each side, since the nodes are only within the tolerance.
        const double inner = k ? table[k - 1] : sign_ > 0 ? whole.high : whole.low;
        const double outer = k + 2 < nodes ? table[k + 2] : sign_ > 0 ? whole.low : whole.high;
        brackets[i] = {std::min(inner, outer), std::max(inner, outer)};
        points[i] = x >= brackets[i].low && x <= brackets[i].high ? x : table[k];
      }
    });
  }

  void refine(Buffer<double>& answers, Buffer<double>& points, Buffer<Interval>& brackets) const {
    const double tolerance = std::max(estimate_.mixture().rtol / 4, 4 * kEpsilon);
    size_t count = answers.size();
    Buffer<RowIndex> rows(count);
    for (size_t i = 0; i < count; ++i) rows[i] = RowIndex(i);
    Buffer<double> found(count), densities(count);
    // Keeps the entries for which stays(i) is true; the others' points are their answers.
    const auto keep_if = [&](const auto& stays) {
      size_t kept = 0;
      for (size_t i = 0; i < count; ++i) {
        if (!stays(i)) {
          answers[rows[i]] = points[i];
          continue;
        }
        rows[kept] = rows[i], points[kept] = points[i];
        brackets[kept] = brackets[i], found[kept] = found[i];
        ++kept;
      }
      count = kept;
    };
    for (int round = 0; count; ++round) {
      checkpoint();
      estimate_.mass(sign_ > 0 ? nullptr : points.data(), sign_ > 0 ? points.data() : nullptr,
                     count, found.data());
      keep_if([&](size_t i) {
        return std::abs(found[i] - answers[rows[i]]) > tolerance * answers[rows[i]];
      });
      estimate_.density(Table::packed(points.data(), count), Quantity::kDensity, 1e-4,
                        densities.data());
      keep_if([&](size_t i) {
        const double wanted = answers[rows[i]], x = points[i], ratio = found[i] / wanted;
        Interval& bracket = brackets[i];
        ((ratio > 1) == (sign_ > 0) ? bracket.high : bracket.low) = x;
        // Far from the answer, a tail is nearer a straight line on a logarithmic scale.
        const double excess =
            std::abs(ratio - 1) < 0.5 ? found[i] - wanted : found[i] * std::log(ratio);
        double next = x - sign_ * excess / densities[i];
        if (next == x) next = std::nextafter(x, x == bracket.low ? kInfinity : -kInfinity);
        // Late rounds bisect now and then, which bounds their number.
        if (!(next > bracket.low && next < bracket.high) || (round > 8 && round % 3 == 0)) {
          next = round > 60 ? ordinal_midpoint(bracket.low, bracket.high) : bracket.centre();
        }
        const bool is_open = next > bracket.low && next < bracket.high;
        // Of two adjacent doubles, the answer is the one with at least the share below it.
        points[i] = is_open ? next : bracket.high;
        return is_open;
      });
    }
  }

  const Estimate& estimate_;
  const double sign_;
};

}  // namespace

void quantiles(const Estimate& estimate, const double* shares, size_t count, double* out) {
  const Axis& axis = estimate.domain()[0];
  const Interval ends = estimate.mixture().kernel.compact() ? TailSolver(estimate, false).support()
                                                            : Interval{axis.low, axis.high};
  for (size_t i = 0; i < count; ++i)
    out[i] = shares[i] == 0 ? ends.low : shares[i] == 1 ? ends.high : kNaN;
  Buffer<RowIndex> rows(count);
  for (const bool from_above : {false, true}) {
    Buffer<double> masses(count);
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i) {
      masses[kept] = from_above ? 1 - shares[i] : shares[i];
      rows[kept] = RowIndex(i);
      kept += (masses[kept] > 0) & ((shares[i] > 0.5) == from_above);
    }
    masses.resize(kept);
    TailSolver(estimate, from_above).solve(masses);
    for (size_t i = 0; i < kept; ++i) out[rows[i]] = masses[i];
  }
}

}  // namespace parzen
