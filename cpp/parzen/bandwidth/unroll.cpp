#include "parzen/bandwidth/unroll.hpp"

#include <optional>
#include <vector>

#include "parzen/support/numbers.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// The value after the widest gap, if no gap inside one of this many buckets can be wider.
std::optional<double> after_widest_gap(const Table& values, Interval period, size_t count) {
  const double length = period.high - period.low, scale = double(count) / length;
  std::vector<Interval> buckets(count + 1, {kInfinity, -kInfinity});
  for (size_t i = 0; i < values.rows; ++i) {
    const double x = values(i, 0);
    Interval& bucket = buckets[std::min(count, size_t(std::int64_t((x - period.low) * scale)))];
    bucket = {std::min(bucket.low, x), std::max(bucket.high, x)};
  }
  const auto is_empty = [](const Interval& bucket) { return bucket.low > bucket.high; };
  double before = std::find_if_not(buckets.rbegin(), buckets.rend(), is_empty)->high - length;
  double widest = -1, after = 0;
  for (const Interval& bucket : buckets) {
    if (is_empty(bucket)) continue;
    // Gaps that differ only by rounding are equal, so that units do not pick among them.
    if (bucket.low - before > widest * (1 + 1e-9)) widest = bucket.low - before, after = bucket.low;
    before = bucket.high;
  }
  return widest * scale >= 1 ? std::optional(after) : std::nullopt;
}

}  // namespace

void unroll(const Table& values, Interval period, double* out) {
  // Some gap spans at least 1 / n of the period, and even uniform data has one of log(n) / n.
  const size_t n = values.rows;
  std::optional<double> start;
  for (const size_t buckets : {std::min<size_t>(2 * n, 8192), n / 8 + 1, 2 * n}) {
    if (!start) start = after_widest_gap(values, period, buckets);
  }
  parallel_ranges(n, 0.5, [&, start = *start](size_t begin, size_t end) {
    const double length = period.high - period.low;
    for (size_t i = begin; i < end; ++i) out[i] = values(i, 0) + (values(i, 0) < start) * length;
  });
}

}  // namespace parzen
