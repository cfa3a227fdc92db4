#include "parzen/data/histogram.hpp"

#include <mutex>

#include "parzen/data/fetch.hpp"
#include "parzen/simd/exp.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// A word holds a cell's three sums, from its low bits up, each with room for this many bits' worth
// of points.
constexpr int kCountBits = 14;
constexpr int kSecondAt = kCountBits, kFirstAt = 2 * kCountBits + Histogram::kSecondBits;
static_assert(kFirstAt + kCountBits + Histogram::kFirstBits == 64);
// No cell overflows in a batch that it starts under half full.
constexpr size_t kBatch = size_t{1} << (kCountBits - 1);

// Sorted rows would each wait for the last one's addition, so distant stretches take turns.
constexpr size_t kStreams = 4;

// What one block of rows adds, and where. Rows outside go to a spare cell after the last.
struct Additions {
  alignas(64) std::uint64_t places[kBlock], terms[kBlock];

  template <bool AllInside>
  PARZEN_INLINE void find(const Table& points, Rows block, const Bins& bins,
                          Buffer<RowIndex>* outside) {
    const Vec shift(kRoundingShift), low(bins.low), scale(1 / bins.width), end{double(bins.size)};
    double scratch[kBlock];
    const double* x = fetch(points, 0, block, scratch);
    std::uint64_t missed = 0;
    for (size_t i = 0; i < block.count; i += kLanes) {
      Vec t = (load(x + i) - low) * scale;
      if (!AllInside) {
        const Mask inside = (t >= Vec(0.0)) & (t < end);
        missed |= std::uint64_t((~inside).mask()) << i;
        t = xsimd::select(inside, t, end);
      }
      const Vec cell = xsimd::floor(t), u = t - cell;
      const Bits first = bits_of(xsimd::fma(u, Vec(1 << Histogram::kFirstBits), shift));
      const Bits second = bits_of(xsimd::fma(u * u, Vec(1 << Histogram::kSecondBits), shift));
      as_integers(cell).store_aligned(places + i);
      ((first << kFirstAt) + (second << kSecondAt) + Bits(1)).store_aligned(terms + i);
    }
    for_each_set_bit(outside ? missed : 0, block.count,
                     [&](size_t i) { outside->push_back(RowIndex(block[i])); });
    for (size_t i = block.count; i < kBlock; ++i) places[i] = bins.size, terms[i] = 0;
  }
};

// Adds one batch: from `begin` on in each stream.
template <bool AllInside>
void add_batch(const Table& points, size_t begin, size_t stream_size, const Bins& bins,
               std::uint64_t* words, Buffer<RowIndex>* outside) {
  for (size_t at = begin; at < std::min(begin + kBatch / kStreams, stream_size); at += kBlock) {
    Additions found[kStreams];
    for (size_t s = 0; s < kStreams; ++s) {
      const Rows block =
          Rows{points.rows}.slice(std::min(s * stream_size + at, points.rows), kBlock);
      found[s].find<AllInside>(points, block, bins, outside);
    }
    for (size_t i = 0; i < kBlock; ++i) {
      for (const Additions& one : found) words[one.places[i]] += one.terms[i];
    }
  }
}

// Moves the words from `first` up to `last` into the sums.
void empty_into(Histogram& sums, std::uint64_t* words, size_t first, size_t last) {
  const auto field = [](Bits word, int at, int bits) {
    const Bits value = (word >> at) & Bits((std::uint64_t{1} << bits) - 1);
    return from_bits(value | bits_of(Vec(0x1p52))) - 0x1p52;
  };
  for (size_t i = first; i < last; i += kLanes) {
    const Bits word = Bits::load_aligned(words + i);
    const auto add = [&](Buffer<double>& to, int at, int precision) {
      const Vec unit(1.0 / (1 << precision));
      store(&to[i], load(&to[i]) + field(word, at, kCountBits + precision) * unit);
    };
    add(sums.counts, 0, 0);
    add(sums.firsts, kFirstAt, Histogram::kFirstBits);
    add(sums.seconds, kSecondAt, Histogram::kSecondBits);
    Bits(0).store_aligned(words + i);
  }
}

}  // namespace

Histogram::Histogram(const Sample& sample, const Bins& bins, bool lists_outside) {
  const size_t padded = round_up(bins.size + 1, kBlock), n = sample.size();
  for (Buffer<double>* sums : {&counts, &firsts, &seconds}) sums->assign(padded, 0.0);
  const bool all_inside = sample.low[0] >= bins.low &&
                          (sample.high[0] - bins.low) * (1 / bins.width) < double(bins.size);
  const auto add = all_inside ? add_batch<true> : add_batch<false>;
  const size_t stream_size = round_up(ceil_div(n, kStreams), kBlock), per_task = kBatch;
  std::vector<Buffer<RowIndex>> missed(ceil_div(stream_size, per_task));
  std::mutex mutex;
  parallel_workers(missed.size(), 0.5 * double(n), [&](TaskQueue& tasks) {
    Buffer<std::uint64_t> words(padded, 0);
    for (size_t task; tasks.next(task);) {
      for (size_t at = task * per_task; at < (task + 1) * per_task; at += kBatch / kStreams) {
        add(sample.points, at, stream_size, bins, words.data(),
            lists_outside ? &missed[task] : nullptr);
        for (size_t first = 0; first < padded; first += kBlock) {
          Bits any(0);
          for (size_t i = 0; i < kBlock; i += kLanes) any |= Bits::load_aligned(&words[first + i]);
          if (xsimd::all((any & Bits(kBatch)) == Bits(0))) continue;
          const std::lock_guard lock(mutex);
          empty_into(*this, words.data(), first, first + kBlock);
        }
      }
    }
    const std::lock_guard lock(mutex);
    empty_into(*this, words.data(), 0, padded);
  });
  for (Buffer<double>* sums : {&counts, &firsts, &seconds}) sums->resize(bins.size);
  for (const auto& rows : missed) outside.insert(outside.end(), rows.begin(), rows.end());
}

}  // namespace parzen
