#include "parzen/sketch/decimals.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/data/probes.hpp"
#include "parzen/simd/exp.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

PARZEN_INLINE double as_stored(double x, bool is_single) {
  return is_single ? double(float(x)) : x;
}

// The least power of ten that makes some rows whole, or one that is too large.
double power_for(const Sample& sample, bool is_single) {
  double power = 1;
  for (size_t k = 0; k < 32; ++k) {
    const double x = sample.points(probe_row(k, sample.size()), 0);
    while (power < 1e16 && as_stored(std::rint(x * power) / power, is_single) != x) power *= 10;
  }
  return power;
}

}  // namespace

bool DecimalCounts::add(const Table& points, Rows rows) {
  RowIndex* const counts = counts_.data();
  const Vec power(power_), first(first_);
  const bool is_single = is_single_;
  for (size_t at = 0; at < rows.count; at += kBlock) {
    const Rows block = rows.slice(at, kBlock);
    double scratch[kBlock], decimals[kBlock];
    alignas(64) std::uint64_t places[kBlock];
    const double* x = fetch(points, 0, block, scratch);
    for (size_t i = 0; i < block.count; i += kLanes) {
      const Vec whole = xsimd::nearbyint(load(x + i) * power);
      store(decimals + i, whole / power);
      as_integers(whole - first).store_aligned(places + i);
    }
    std::int64_t others = 0;
    for (size_t i = 0; i < block.count; ++i) others += as_stored(decimals[i], is_single) != x[i];
    if (others) return false;
    for (size_t i = 0; i < block.count; ++i) ++counts[places[i]];
    if (at % (1 << 20) == 0) checkpoint();
  }
  return true;
}

std::optional<DecimalCounts> DecimalCounts::of(const Chunk& chunk, size_t most) {
  const Sample& sample = chunk.sample;
  if (!chunk.is_plain()) return std::nullopt;
  const size_t n = sample.size();
  const double low = sample.low[0], high = sample.high[0];
  if (!(std::max(-low, high) < 0x1p50)) return std::nullopt;
  DecimalCounts empty;
  empty.power_ = power_for(sample, false);
  const double single = power_for(sample, true);
  if ((empty.is_single_ = single < empty.power_)) empty.power_ = single;
  empty.first_ = std::rint(low * empty.power_);
  const double size = std::rint(high * empty.power_) - empty.first_ + 1;
  // Most counts in a longer range would be 0, or else too many would not be.
  if (!(size < double(std::min(2 * n, 4 * most)) && std::abs(empty.first_) < 0x1p50))
    return std::nullopt;

  const Partition cut(n, std::max<size_t>(size_t(size), 1 << 15), 2);
  std::vector<DecimalCounts> parts(cut.parts(), empty);
  parallel_for(cut.parts(), 1.5 * double(n), [&](size_t part) {
    parts[part].counts_.assign(size_t(size), 0);
    if (!parts[part].add(sample.points, Rows{n}.slice(cut.begin(part), cut.part_size)))
      parts[part].counts_.clear();
  });
  for (const DecimalCounts& part : parts) {
    if (part.counts_.empty()) return std::nullopt;
  }
  for (size_t part = 1; part < parts.size(); ++part) {
    for (size_t k = 0; k < size_t(size); ++k) parts[0].counts_[k] += parts[part].counts_[k];
  }
  return std::move(parts[0]);
}

std::optional<Cells<1>> DecimalCounts::cells(double weight, size_t most) const {
  const size_t size = counts_.size() - size_t(std::count(counts_.begin(), counts_.end(), 0));
  if (size > most) return std::nullopt;
  Buffer<RowIndex> taken(size + 1);
  for (size_t k = 0, next = 0; k < counts_.size(); ++k)
    taken[next] = RowIndex(k), next += counts_[k] > 0;
  Cells<1> cells(size);
  for (size_t i = 0; i < size; ++i) {
    const double count = counts_[taken[i]];
    cells[i] = {
        count, count * weight, {as_stored((first_ + taken[i]) / power_, is_single_) + 0.0}, {}, {}};
  }
  return cells;
}

}  // namespace parzen
