#include "parzen/bandwidth/quartiles.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/data/probes.hpp"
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
  double overlap(double from, double to) const {
    return std::max(0.0, std::min(to - start, length) - std::max(from - start, 0.0));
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

// The weight below an interval, and the items in it; those at either end are one item each.
struct Bracketed {
  double below = 0;
  Item ends[2];
  Buffer<Item> items;

  void take(const Sample& sample, size_t axis, Rows rows, Interval bracket) {
    const Vec low(bracket.low), high(bracket.high);
    Vec sums[3] = {0.0, 0.0, 0.0};
    Item found[16 * kBlock];
    size_t size = 0;
    for (size_t at = 0; at < rows.count; at += kBlock) {
      const Rows block = rows.slice(at, kBlock);
      double scratch[kBlock], weights[kBlock];
      const double* x = fetch(sample.points, axis, block, scratch);
      const bool plain = !sample.weights && block.count == kBlock;
      if (!plain) fetch_weights(sample.weights, block, weights);
      std::uint64_t inside = 0;
      for (size_t i = 0; i < block.count; i += kLanes) {
        const Vec value = load(x + i), weight = plain ? Vec(1.0) : load(weights + i);
        sums[0] += where(value < low, weight);
        sums[1] += where(value == low, weight);
        sums[2] += where(value == high, weight);
        inside |= std::uint64_t(((value > low) & (value < high)).mask()) << i;
      }
      for_each_set_bit(inside, block.count,
                       [&](size_t i) { found[size++] = {x[i], plain ? 1 : weights[i]}; });
    }
    items.insert(items.end(), found, found + size);
    below += xsimd::reduce_add(sums[0]);
    ends[0].weight += xsimd::reduce_add(sums[1]);
    if (bracket.low < bracket.high) ends[1].weight += xsimd::reduce_add(sums[2]);
  }
};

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
  const auto solve = [&](size_t s, Buffer<Item>& items, double before) {
    results[s] =
        window_integral(items.data(), items.data() + items.size(), before, window(s), origin) /
        length;
  };

  if (n > 2048) {
    // A subsample brackets each window, nearly always; one pass then gathers what is inside.
    const Buffer<Item> probes = items_of(sample, axis, size_t(std::pow(double(n), 2.0 / 3)));
    const double unevenness = double(n) / std::min(effective_size, double(n));
    const double margin = 1.6 * std::sqrt(unevenness / double(probes.size())) + 1 / effective_size;
    std::vector<Interval> brackets(count);
    parallel_for(count, 25.0 * double(count * probes.size()), [&](size_t s) {
      Buffer<Item> own = probes;
      brackets[s] = {
          shares[s] > margin ? value_at(own, shares[s] - margin) : sample.low[axis],
          shares[s] + margin < 0.999 ? value_at(own, shares[s] + margin) : sample.high[axis]};
    });
    const Partition cut(n, 1 << 17, 32);
    std::vector<Bracketed> parts(cut.parts() * count, {0, {{0, 0}, {0, 0}}, {}});
    parallel_for(cut.parts(), 0.4 * double(n * count), [&](size_t part) {
      for (size_t s = 0; s < count; ++s)
        parts[part * count + s].items.reserve(size_t(3 * margin * double(cut.part_size)));
      for (size_t at = cut.begin(part); at < cut.end(part); at += 16 * kBlock) {
        const Rows rows = Rows{cut.end(part)}.slice(at, 16 * kBlock);
        for (size_t s = 0; s < count; ++s)
          parts[part * count + s].take(sample, axis, rows, brackets[s]);
      }
    });
    parallel_for(count, 0.2 * double(n * count), [&](size_t s) {
      Buffer<Item> items{{brackets[s].low, 0}, {brackets[s].high, 0}};
      items.reserve(size_t(3 * margin * double(n)));
      double below = 0, inside = 0;
      for (size_t part = 0; part < cut.parts(); ++part) {
        const Bracketed& found = parts[part * count + s];
        below += found.below;
        for (size_t end = 0; end < 2; ++end) items[end].weight += found.ends[end].weight;
        items.insert(items.end(), found.items.begin(), found.items.end());
      }
      for (const Item& item : items) inside += item.weight;
      if (below <= window(s).start && window(s).start + length <= below + inside)
        solve(s, items, below);
    });
  }
  Buffer<Item> all;
  for (size_t s = 0; s < count; ++s) {
    if (!std::isnan(results[s])) continue;
    if (all.empty()) all = items_of(sample, axis, n);
    solve(s, all, 0);
  }
  return results;
}

double typical_value(const Sample& sample, size_t axis) {
  std::array<double, 7> few;
  for (size_t k = 0; k < few.size(); ++k) few[k] = sample.points(probe_row(k, sample.size()), axis);
  std::nth_element(few.begin(), few.begin() + 3, few.end());
  return few[3];
}

double sharpest_scale(const Sample& sample, size_t axis) {
  const size_t n = sample.size();
  return 1.5 * Probes(sample.points, axis, Rows{n}, n < 1 << 16 ? 128 : 512).shortest(0.06);
}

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
