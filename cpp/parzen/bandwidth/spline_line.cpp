#include "parzen/bandwidth/spline_line.hpp"

#include "parzen/bandwidth/crowds.hpp"
#include "parzen/data/fetch.hpp"
#include "parzen/simd/splines.hpp"
#include "parzen/sum/costs.hpp"
#include "parzen/support/parallel.hpp"
#include "parzen/support/radix_sort.hpp"

namespace parzen {
namespace {

constexpr size_t kOrder = SplineLine::kOrder;
static_assert(Crowds::kGroup == kOrder && kMostSplineOrder == kOrder);
using Strays = Buffer<Crowds::Stray>;

// Adds values(k), a vector from the kth cell on, to kOrder cells.
template <class Values>
PARZEN_INLINE void add_to(double* cells, const Values& values) {
  for (size_t k = 0; k < kOrder; k += kLanes) store(cells + k, load(cells + k) + values(k));
}

struct Spread {
  Buffer<double> cells;
  Strays strays;

  void take(const Sample& sample, const Crowds& crowds, Rows rows) {
    cells.assign(crowds.cells(), 0.0);
    double* const first = cells.data();
    const auto locate = [&](size_t at, Crowds::Places& found) {
      const Rows block = rows.slice(at, kBlock);
      double scratch[kBlock];
      const double* x = fetch(sample.points, 0, block, scratch);
      for_each_set_bit(crowds.locate(x, block.count, found), block.count,
                       [&](size_t i) { strays.push_back({x[i], sample.weight(block[i])}); });
    };
    // The next block's cells come from memory while this one's shares are worked out.
    const bool is_far = cells.size() > 1 << 16;
    Crowds::Places places[2] = {};
    locate(0, places[0]);
    for (size_t at = 0; at < rows.count; at += kBlock) {
      const Rows block = rows.slice(at, kBlock);
      const Crowds::Places& found = places[at / kBlock % 2];
      Crowds::Places& next = places[1 - at / kBlock % 2];
      if (at + kBlock < rows.count) locate(at + kBlock, next);
      const auto add_all = [&](const auto& weigh) {
        for (size_t i = 0; i < block.count; ++i) {
          if (is_far) prefetch(first + next.cells[i]), prefetch(first + next.cells[i] + kOrder - 1);
          add_spline(found.fractions[i], first + found.cells[i],
                     [&](Vec shares) { return weigh(i, shares); });
        }
      };
      if (const double* weights = sample.weights) {
        add_all([&](size_t i, Vec shares) { return shares * weights[block.first + i]; });
      } else {
        add_all([](size_t, Vec shares) { return shares; });
      }
      if (at % (1 << 18) == (1 << 18) - kBlock) checkpoint();
    }
  }
};

Spread spread(const Sample& sample, const Crowds& crowds) {
  // Each part pays for all the cells.
  const size_t n = sample.size(), size = crowds.cells();
  const Partition cut(n, std::max<size_t>(1 << 15, size / 3), size * 64 > n ? 2 : 16);
  std::vector<Spread> parts(cut.parts());
  parallel_for(cut.parts(), 1.5 * costs::kNarrowness * double(n), [&](size_t part) {
    parts[part].take(sample, crowds, Rows{n}.slice(cut.begin(part), cut.part_size));
  });
  Spread& all = parts[0];
  for (size_t part = 1; part < parts.size(); ++part)
    all.strays.insert(all.strays.end(), parts[part].strays.begin(), parts[part].strays.end());
  // After several parts the threads are usually awake, and even short tasks are worth sharing.
  parallel_for(2, parts.size() > 1 ? 1e6 : 0, [&](size_t task) {
    if (task == 0)
      return radix_sort(all.strays,
                        [](const Crowds::Stray& stray) { return sort_key(stray.value); });
    for (size_t part = 1; part < parts.size(); ++part) {
      for (size_t i = 0; i < size; ++i) all.cells[i] += parts[part].cells[i];
    }
  });
  return std::move(all);
}

// A spline is a binomial sum of those half as wide: [fine cell][coarse cell].
constexpr auto kHalving = [] {
  constexpr double kBinomials[] = {1, 8, 28, 56, 70, 56, 28, 8, 1};
  std::array<std::array<double, kOrder>, kOrder> shares{};
  for (size_t fine = 0; fine < kOrder; ++fine) {
    for (size_t coarse = fine / 2; 2 * coarse + 1 - fine <= kOrder; ++coarse)
      shares[fine][coarse] = kBinomials[2 * coarse + 1 - fine] / 128;
  }
  return shares;
}();

// A run of groups with its long gaps cut short, so that bits can tell which pairs are near.
struct Slots {
  static constexpr size_t kWords = 8, kOwn = 64 * kWords;

  const double* cells[kOwn + 64];
  std::uint64_t taken[kWords + 1] = {};

  // Adds the outer products of the groups in the first kOwn slots with those `lag` slots on.
  PARZEN_INLINE void add_products(size_t lag, size_t own, double* products) const {
    // Some rows at a time, in kOrder vectors.
    constexpr size_t kAcross = kOrder / kLanes;
    for (size_t row = 0; row < kOrder; row += kLanes) {
      Vec sums[kOrder];
      for (size_t k = 0; k < kOrder; ++k) sums[k] = load(products + row * kOrder + k * kLanes);
      for (size_t at = 0; at < own; at += 64) {
        const std::uint64_t* word = taken + at / 64;
        const std::uint64_t later = word[0] >> lag | word[1] << 1 << (63 - lag);
        for_each_set_bit(word[0] & later, own - at, [&](size_t i) {
          const double *left = cells[at + i] + row, *right = cells[at + i + lag];
          for (size_t k = 0; k < kOrder; ++k)
            sums[k] =
                xsimd::fma(Vec(left[k / kAcross]), load(right + k % kAcross * kLanes), sums[k]);
        });
      }
      for (size_t k = 0; k < kOrder; ++k) store(products + row * kOrder + k * kLanes, sums[k]);
    }
  }
};

}  // namespace

template <class KeyOf>
void SplineLine::append(double* cells, size_t groups, const KeyOf& key_of) {
  size_t i = 0, size = groups_.size();
  if (size && groups_.back().key == key_of(0))
    add_to(groups_.back().cells, [&](size_t k) { return load(cells + k); }), ++i;
  groups_.resize(size + groups);
  for (Group* to = groups_.data(); i < groups; ++i) {
    to[size] = {key_of(i), cells + i * kOrder};
    Mask is_used(false);
    for (size_t k = 0; k < kOrder; k += kLanes)
      is_used = is_used | (load(cells + i * kOrder + k) != Vec(0.0));
    size += xsimd::any(is_used);
  }
  groups_.resize(size);
}

template <class Values>
void SplineLine::add_stretches(Buffer<std::int64_t> firsts, const Values& values) {
  if (firsts.empty()) return;
  // A stretch lies in two groups, which are the last two so far. Its first becomes its place.
  Buffer<std::int64_t> keys(2 * firsts.size());
  std::int64_t size = 0, last = (firsts[0] >> 3) - 2;
  for (std::int64_t& first : firsts) {
    const std::int64_t key = std::max(first >> 3, last);
    size += std::min<std::int64_t>(key - std::exchange(last, key), 2);
    keys[size_t(size - 2)] = key, keys[size_t(size - 1)] = key + 1;
    first = (size - 2) * std::int64_t{kOrder} + (first & 7);
  }
  double* cells = storage_.emplace_back(size_t(size) * kOrder, 0.0).data();
  // Neighbours overlap, and would wait for each other.
  constexpr size_t kCached = 256, kApart = 4;
  for (size_t at = 0; at < firsts.size(); at += kCached) {
    for (size_t from = at, end = std::min(firsts.size(), at + kCached); from < at + kApart;
         ++from) {
      for (size_t i = from; i < end; i += kApart)
        add_to(cells + firsts[i], [&](size_t k) { return values(i, k); });
    }
  }
  append(cells, size_t(size), [&](size_t i) { return keys[i]; });
}

SplineLine::SplineLine(const Sample& sample, double step) {
  const Crowds crowds(sample, step);
  Spread all = spread(sample, crowds);
  groups_.reserve(crowds.cells() / kOrder + 2 * all.strays.size());
  double* cells = storage_.emplace_back(std::move(all.cells)).data();
  const Crowds::Stray *strays = all.strays.data(), *end = strays + all.strays.size();
  for (size_t next = 0; next <= crowds.all().size(); ++next) {
    const Crowds::Crowd* crowd = next < crowds.all().size() ? &crowds.all()[next] : nullptr;
    size_t count = 0;
    while (strays + count < end && (!crowd || strays[count].value < crowd->low)) ++count;
    Buffer<std::int64_t> firsts(count);
    Buffer<double> fractions(count);
    crowds.place(next, strays, count, firsts.data(), fractions.data());
    add_stretches(std::move(firsts), [&](size_t i, size_t k) {
      return spline_shares<kOrder>(fractions[i], k) * strays[i].weight;
    });
    strays += count;
    if (!crowd) break;
    append(cells + crowd->at, crowd->size / kOrder + 1,
           [key = crowd->first >> 3](size_t i) { return key + std::int64_t(i); });
  }
}

SplineLine SplineLine::coarsened() const {
  Buffer<std::int64_t> firsts(groups_.size());
  for (size_t i = 0; i < firsts.size(); ++i) firsts[i] = groups_[i].key * std::int64_t{kOrder / 2};
  SplineLine coarse;
  coarse.add_stretches(std::move(firsts), [groups = groups_.data()](size_t i, size_t k) {
    Vec sum(0.0);
    for (size_t fine = 0; fine < kOrder; ++fine)
      sum = xsimd::fma(Vec(groups[i].cells[fine]), load(&kHalving[fine][k]), sum);
    return sum;
  });
  return coarse;
}

// Groups pair up as outer products, whose diagonals are then summed.
void SplineLine::autocorrelate(size_t first, size_t end, Lags& lags) const {
  constexpr size_t kSquare = kOrder * kOrder;
  const size_t size = (end - first) * kSquare;
  const Partition cut(groups_.size(), 1 << 10, 32);
  Buffer<double> products(std::max<size_t>(cut.parts(), 1) * size, 0.0);
  parallel_for(cut.parts(), 4 * costs::kNarrowness * double((end - first) * groups_.size()),
               [&](size_t part) {
                 for (size_t next = cut.begin(part); next < cut.end(part);) {
                   Slots slots;
                   size_t own = 0;
                   for (size_t i = next, slot = 0; slot < own + end;) {
                     slots.cells[slot] = groups_[i].cells;
                     slots.taken[slot / 64] |= std::uint64_t{1} << slot % 64;
                     if (slot < Slots::kOwn && i < cut.end(part)) own = slot + 1, next = i + 1;
                     if (++i == groups_.size()) break;
                     slot += std::min(size_t(groups_[i].key - groups_[i - 1].key), end);
                   }
                   for (size_t lag = first; lag < end; ++lag)
                     slots.add_products(lag, own, &products[part * size + (lag - first) * kSquare]);
                 }
               });
  for (size_t at = size; at < products.size(); at += size) {
    for (size_t i = 0; i < size; ++i) products[i] += products[at + i];
  }
  // Row i of every product, laid end to end, holds the lags from -i on.
  double sums[kOrder + kLags] = {};
  for (size_t i = 0; i < kOrder; ++i) {
    for (size_t lag = first; lag < end; ++lag) {
      add_to(sums + (lag + 1) * kOrder - i,
             [&](size_t k) { return load(&products[(lag - first) * kSquare + i * kOrder + k]); });
    }
  }
  for (size_t lag = 0; lag < kLags; ++lag) lags[lag] += sums[kOrder + lag];
}

}  // namespace parzen
