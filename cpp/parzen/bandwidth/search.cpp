#include "parzen/bandwidth/search.hpp"

#include <map>
#include <utility>

#include "parzen/support/numbers.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

struct Point {
  double x, y;
};

// The secant method, with a bisection whenever it would leave the bracket or stalls.
double root_between(const Curve& f, Point older, Point newer) {
  Point ends[] = {older, newer};
  for (int round = 0; round < 100 && newer.y != 0; ++round) {
    double x = newer.x - newer.y * (newer.x - older.x) / (newer.y - older.y);
    const bool inside = (x - ends[0].x) * (x - ends[1].x) <= 0;
    // The error after a secant step is about the product of the two before it.
    if (inside && std::abs((x - newer.x) * (x - older.x)) < 1e-11) return x;
    if (!inside || round % 6 == 5) x = (ends[0].x + ends[1].x) / 2;
    older = std::exchange(newer, {x, f(x)});
    ends[(newer.y > 0) == (ends[1].y > 0)] = newer;
  }
  return newer.x;
}

// Parabolas through the best three points, and golden sections where they make no headway.
double minimum_between(const Curve& f, Point low, Point best, Point high) {
  constexpr double kResolution = 2e-4;
  for (int round = 0;; ++round) {
    const double left = best.x - low.x, right = high.x - best.x;
    const double fall = (low.y - best.y) / left, rise = (high.y - best.y) / right;
    const double vertex = fall + rise > 0 ? (fall * right - rise * left) / (2 * (fall + rise)) : 0;
    if (std::max(left, right) < 2.5 * kResolution || round == 60)
      return best.x + (vertex == vertex ? vertex : 0);
    const double wider = right > left ? right : -left;
    double step = vertex;
    if (!(std::abs(step) >= kResolution)) step = std::copysign(kResolution, wider);
    if (round % 5 == 4 || !(step > -left && step < right)) step = 0.382 * wider;
    const Point tried{best.x + step, f(best.x + step)};
    if (tried.y < best.y) {
      (step > 0 ? low : high) = std::exchange(best, tried);
    } else {
      (step > 0 ? high : low) = tried;
    }
  }
}

}  // namespace

std::optional<double> fixed_point(const Curve& map, double start, Interval limits) {
  const Curve excess = [&](double x) { return std::log(map(std::exp(x))) - x; };
  Point here{std::log(start), excess(std::log(start))}, before{kNaN, kNaN};
  for (int round = 0; round < 500 && std::isfinite(here.y); ++round) {
    if (std::abs(here.y) < 1e-12) return std::exp(here.x);
    // The map's own step cannot pass a root. The secant's estimate may go a little farther, so
    // that it brackets the root, but not far enough to skip a pair of them unseen.
    const double secant = here.y * (here.x - before.x) / (before.y - here.y);
    const double extra = secant / here.y > 1    ? 1.1 * std::abs(secant - here.y)
                         : before.x == before.x ? kInfinity
                                                : 0;
    const double x = here.x + here.y + std::copysign(std::min(extra, 0.1), here.y);
    if (!(x >= std::log(limits.low) && x <= std::log(limits.high))) break;
    before = std::exchange(here, {x, excess(x)});
    if (here.y * before.y <= 0) return std::exp(root_between(excess, before, here));
  }
  return std::nullopt;
}

std::optional<double> under_a_root(const Curve& map, double start, double least) {
  while (start >= least) {
    const double next = map(start);
    if (next > start) return next;
    start = next < start / 2 ? next : start / 2;
  }
  return std::nullopt;
}

std::optional<double> minimise(const Curve& criterion, const CandidateSearch& search) {
  constexpr int kLast = 59, kFarthest = 1000;  // 1e23 times past either end
  const double step = std::log(25.0) / kLast, first = std::log(0.2);
  const double floor = std::log(search.floor);
  // The last candidate under the floor is moved up to it.
  const int lowest = int(std::max(std::floor((floor - first) / step), -1.0 * kFarthest));
  const auto place = [&](int k) { return std::max(first + k * step, floor); };
  const Curve at = [&](double x) {
    checkpoint();
    return criterion(std::exp(x));
  };
  std::map<int, double> values;
  int best = std::max(lowest, 0);
  const auto try_candidate = [&](int k) {
    k = std::max(k, lowest);
    if (!values.count(k)) values[k] = at(place(k));
    const bool better = values[k] < values.at(best);
    if (better) best = k;
    return better;
  };
  if (search.start) {
    const auto nearest = int(std::round((std::log(*search.start) - first) / step));
    best = std::max(lowest, search.refine ? nearest : std::clamp(nearest, 0, kLast));
    try_candidate(best);
    for (const int side : {1, -1}) {
      while (!search.refine && try_candidate(std::clamp(best + side, 0, kLast))) continue;
    }
  } else {
    for (int k = 0; k < kLast + search.stride; k += search.stride)
      try_candidate(std::min(k, kLast));
  }
  if (!search.refine) return std::exp(place(best));

  for (int reach = search.stride;
       best == values.begin()->first || best == values.rbegin()->first;) {
    if (std::abs(best) >= kFarthest || place(best) < std::log(search.least)) return std::nullopt;
    if (best == lowest && values.size() > 1) break;
    try_candidate(best == values.rbegin()->first ? best + reach : best - reach);
    if (!search.start) reach = std::min(reach + 1, search.longest_stride);
  }
  if (best == lowest) {
    for (int k = std::next(values.begin())->first - 1; k > lowest; k -= (k - lowest + 1) / 2)
      try_candidate(k);
    if (best == lowest) return search.floor;
  }
  const auto found = values.find(best);
  const auto point = [&](auto entry) { return Point{place(entry->first), entry->second}; };
  return std::exp(
      minimum_between(at, point(std::prev(found)), point(found), point(std::next(found))));
}

}  // namespace parzen
