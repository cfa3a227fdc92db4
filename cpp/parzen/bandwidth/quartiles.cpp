#include "parzen/bandwidth/quartiles.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/interval.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

struct Item {
  double value, weight;
  bool operator<(const Item& other) const { return value < other.value; }
};

// A stretch of the inverse distribution function, by weight from the left.
struct Window {
  double start, length;

  // How much of it lies between two weights.
  double overlap(double from, double to) const { return before(to) - before(from); }

  // Weights are rounded, and a sliver of the next value would turn a spread of 0 into 1e-16.
  double before(double weight) const {
    const double part = weight - start, sliver = std::min(length * 1e-3, (start + length) * 1e-13);
    return part <= sliver ? 0 : part >= length - sliver ? length : part;
  }
};

// The integral over `window` of the sorted items minus `origin`, where they start at `before`.
double window_integral(Item* first, Item* last, double before, Window window, double origin) {
  if (last - first <= 8) {
    std::sort(first, last);
    double integral = 0;
    for (; first < last; before += first++->weight) {
      const double overlap = window.overlap(before, before + first->weight);
      if (overlap > 0) integral += overlap * (first->value - origin);
    }
    return integral;
  }
  // A three-way split about a median of three, without branches on the data.
  const size_t count = size_t(last - first);
  const auto probed = [&](size_t k) { return first[probe_row(k + count, count)].value; };
  const double pivot =
      std::clamp(probed(0), std::min(probed(1), probed(2)), std::max(probed(1), probed(2)));
  const auto move_front = [&](Item* from, double& weight, const auto& test) {
    Item* end = from;
    for (Item* item = from; item < last; ++item) {
      const Item moved = *item;
      *item = *end, *end = moved;
      end += test(moved.value);
    }
    for (; from < end; ++from) weight += from->weight;
    return end;
  };
  double below = 0, equal = 0;
  Item* middle = move_front(first, below, [&](double x) { return x < pivot; });
  below += before;
  double integral = 0;
  if (window.start < below) integral += window_integral(first, middle, before, window, origin);
  if (window.start + window.length <= below) return integral;
  Item* rest = move_front(middle, equal, [&](double x) { return x == pivot; });
  if (const double overlap = window.overlap(below, below + equal))
    integral += overlap * (pivot - origin);
  if (window.start + window.length <= below + equal) return integral;
  return integral + window_integral(rest, last, below + equal, window, origin);
}

// The weight below an interval, and the points in it.
struct Bracketed {
  Interval bracket;
  bool has_tied_ends;  // the points at either end are then summed, and not listed
  double below = 0, ends[2] = {};
  Buffer<double> values = {}, weights = {};  // the latter is empty if all are 1

  void take(const Table& column, const double* row_weights, Rows rows) {
    const Vec low(bracket.low), high(bracket.high);
    Vec sums[3] = {0.0, 0.0, 0.0};
    size_t size = values.size();
    values.resize(size + rows.count + kLanes);
    if (row_weights) weights.resize(values.size());
    for (size_t at = 0; at < rows.count; at += kBlock) {
      const Rows block = rows.slice(at, kBlock);
      double scratch[kBlock], given[kBlock], *to = values.data();
      const double* x = fetch(column, 0, block, scratch);
      if (!row_weights && !has_tied_ends && block.count == kBlock) {
        for (size_t i = 0; i < kBlock; i += kLanes) {
          const Vec value = load(x + i);
          sums[0] += where(value < low, Vec(1.0));
          size += store_chosen(to + size, value, (value >= low) & (value <= high));
        }
        continue;
      }
      fetch_weights(row_weights, block, given);
      for (size_t i = 0; i < block.count; i += kLanes) {
        const Vec value = load(x + i), weight = load(given + i);
        sums[0] += where(value < low, weight);
        sums[1] += where(value == low, weight);
        sums[2] += where(value == high, weight);
        const Mask inside = (value > low) & (value < high) & (weight > Vec(0.0));
        if (row_weights) store_chosen(&weights[size], weight, inside);
        size += store_chosen(to + size, value, inside);
      }
    }
    values.resize(size);
    if (row_weights) weights.resize(size);
    below += xsimd::reduce_add(sums[0]);
    ends[0] += xsimd::reduce_add(sums[1]);
    if (bracket.low < bracket.high) ends[1] += xsimd::reduce_add(sums[2]);
  }

  double listed_weight() const {
    return weights.empty() ? double(values.size()) : sum_of(weights.data(), weights.size());
  }
};

// Likely to hold these shares of the listed points, judged from a few of them.
Interval probed_stretch(const Bracketed& part, Interval shares) {
  constexpr size_t kProbes = 96;
  if (part.values.empty()) return part.bracket;
  const Probes probes(Table::packed(part.values.data(), 0), 0, Rows{part.values.size()}, kProbes);
  const auto at = [&](double share, double end) {
    return share > 0 && share < 1 ? probes.values[size_t(share * kProbes)] : end;
  };
  return {at(shares.low, part.bracket.low), at(shares.high, part.bracket.high)};
}

// NaN unless the parts, which share a bracket, hold the window.
double window_integral(const Bracketed* parts, size_t count, Window window, double origin) {
  const Interval bracket = parts->bracket;
  double below = 0, ends[2] = {}, listed = 0;
  size_t size = 0;
  for (const Bracketed* part = parts; part < parts + count; ++part) {
    below += part->below, ends[0] += part->ends[0], ends[1] += part->ends[1];
    listed += part->listed_weight(), size += part->values.size();
  }
  const double first = below + ends[0], end = window.start + window.length;
  if (!(below <= window.start && end <= first + listed + ends[1])) return kNaN;
  // So narrow a stretch is nearly even, which tells where the window lies in it.
  const double margin = 1 / std::sqrt(double(size)) + 0.1;
  const double from = (window.start - first) / listed - margin,
               to = (end - first) / listed + margin;
  const auto at = [&](double share) {
    return std::clamp(bracket.low * (1 - share) + bracket.high * share, bracket.low, bracket.high);
  };
  Interval guess{at(from), at(to)};
  const bool is_inside = from > -margin && to < 1 + margin && to - from < 0.45;
  for (int tries = 0; tries < 2 && size > 128 && is_inside && guess.low < guess.high; ++tries) {
    Bracketed inner{guess, false, first};
    for (const Bracketed* part = parts; part < parts + count; ++part) {
      inner.take(Table::packed(part->values.data(), 0),
                 part->weights.empty() ? nullptr : part->weights.data(), Rows{part->values.size()});
    }
    const double found =
        4 * inner.values.size() > 3 * size ? kNaN : window_integral(&inner, 1, window, origin);
    if (found == found) return found;
    if (size > 1024 && tries == 0) {  // it is not even, then
      guess = probed_stretch(*parts, {from - 0.02, to + 0.02});
      continue;
    }
    guess = window.start < inner.below ? Interval{bracket.low, at(from + margin)}
                                       : Interval{at(to - margin), bracket.high};
  }
  Buffer<Item> items{{bracket.low, ends[0]}, {bracket.high, ends[1]}};
  items.reserve(size + 2);
  for (const Bracketed* part = parts; part < parts + count; ++part) {
    for (size_t i = 0; i < part->values.size(); ++i)
      items.push_back({part->values[i], part->weights.empty() ? 1 : part->weights[i]});
  }
  return window_integral(items.data(), items.data() + items.size(), below, window, origin);
}

Buffer<Item> items_of(const Sample& sample, size_t axis, size_t count) {
  Buffer<Item> items(count);
  for (size_t k = 0; k < count; ++k) {
    const size_t row = count == sample.size() ? k : probe_row(k, sample.size());
    items[k] = {sample.points(row, axis), sample.weight(row)};
  }
  return items;
}

// The value at a share of the items' weight.
double value_at(Buffer<Item>& items, double share) {
  double total = 0;
  for (const Item& item : items) total += item.weight;
  const Window point{share * total, total * 0x1p-40};
  const double near =
      window_integral(items.data(), items.data() + items.size(), 0, point, 0) / point.length;
  // The nearest item, so that ties with it are recognised.
  double nearest = items[0].value, distance = kInfinity;
  for (const Item& item : items) {
    if (std::abs(item.value - near) < distance) distance = std::abs((nearest = item.value) - near);
  }
  return nearest;
}

}  // namespace

std::vector<double> sample_quantiles(const Sample& sample, size_t axis, double effective_size,
                                     const std::vector<double>& shares, double origin) {
  const size_t n = sample.size(), count = shares.size();
  const double total = sample.total_weight, length = total / effective_size;
  std::vector<double> results(count, kNaN);
  const auto window = [&](size_t s) { return Window{shares[s] * (total - length), length}; };
  if (n > 512) {
    // A subsample brackets each window, nearly always; one pass then gathers what is inside.
    const Buffer<Item> probes =
        items_of(sample, axis, 64 + size_t(std::pow(double(n), 2.0 / 3) / 4));
    const double unevenness = double(n) / std::min(effective_size, double(n));
    const double margin = 1.6 * std::sqrt(unevenness / double(probes.size())) + 1 / effective_size;
    const Partition cut(n, 1 << 17, 32);
    std::vector<Bracketed> parts(count * cut.parts());
    parallel_for(count, 25.0 * double(count * probes.size()), [&](size_t s) {
      Buffer<Item> own = probes;
      const Interval bracket{
          shares[s] > margin ? value_at(own, shares[s] - margin) : sample.low[axis],
          shares[s] + margin < 0.999 ? value_at(own, shares[s] + margin) : sample.high[axis]};
      const auto at_ends = std::count_if(own.begin(), own.end(), [&](const Item& item) {
        return item.value == bracket.low || item.value == bracket.high;
      });
      std::fill_n(&parts[s * cut.parts()], cut.parts(), Bracketed{bracket, at_ends > 4});
    });
    parallel_for(cut.parts(), 0.25 * double(n * count), [&](size_t part) {
      constexpr size_t kCached = 16 * kBlock;
      const auto expected = size_t(std::min(3 * margin, 1.0) * double(std::min(n, cut.part_size)));
      for (size_t s = 0; s < count; ++s)
        parts[s * cut.parts() + part].values.reserve(expected + kCached + kLanes);
      for (size_t at = cut.begin(part); at < cut.end(part); at += kCached) {
        const Rows rows = Rows{cut.end(part)}.slice(at, kCached);
        for (size_t s = 0; s < count; ++s)
          parts[s * cut.parts() + part].take(sample.points.column(axis), sample.weights, rows);
      }
    });
    parallel_for(count, margin * double(n * count), [&](size_t s) {
      results[s] =
          window_integral(&parts[s * cut.parts()], cut.parts(), window(s), origin) / length;
    });
  }
  Buffer<Item> all;
  for (size_t s = 0; s < count; ++s) {
    if (!std::isnan(results[s])) continue;
    if (all.empty()) all = items_of(sample, axis, n);
    results[s] = window_integral(all.data(), all.data() + n, 0, window(s), origin) / length;
  }
  return results;
}

double typical_value(const Sample& sample, size_t axis) {
  std::array<double, 7> few;
  for (size_t k = 0; k < few.size(); ++k) few[k] = sample.points(probe_row(k, sample.size()), axis);
  std::nth_element(few.begin(), few.begin() + 3, few.end());
  return few[3];
}

Probes probes_for_peaks(const Sample& sample, size_t axis) {
  return {sample.points, axis, Rows{sample.size()}, sample.size() < 1 << 15 ? 128u : 256u};
}

double sharpest_scale(const Probes& probes) { return 1.5 * probes.shortest(0.06); }

double interquartile_range(const Sample& sample, size_t axis, double effective_size) {
  // A wild origin would cost digits, which the quartiles' own size then shows.
  double origin = typical_value(sample, axis);
  auto quartiles = sample_quantiles(sample, axis, effective_size, {0.25, 0.75}, origin);
  for (int again = 0; again < 20 && std::abs(quartiles[0]) > 1e3 * (quartiles[1] - quartiles[0]);
       ++again) {
    if (origin + quartiles[0] == origin) break;
    origin += quartiles[0];
    quartiles = sample_quantiles(sample, axis, effective_size, {0.25, 0.75}, origin);
  }
  return quartiles[1] - quartiles[0];
}

}  // namespace parzen
