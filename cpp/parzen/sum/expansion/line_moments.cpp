#include "parzen/sum/expansion/line_moments.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/data/probes.hpp"
#include "parzen/simd/chebyshev.hpp"
#include "parzen/support/parallel.hpp"
#include "parzen/support/radix_sort.hpp"

namespace parzen {
namespace {

// Consecutive cells that most rows are in, which are then found without hashing.
struct Bulk {
  std::int64_t first = 0;
  size_t size = 0;

  Bulk(const Table& points, Rows rows, const Frame& frame) {
    if (rows.count < 4096) return;
    RowIndex probed[kBlock];
    for (size_t k = 0; k < kBlock; ++k) probed[k] = RowIndex(rows[probe_row(k, rows.count)]);
    const Located located(frame, points, Rows{kBlock, probed});
    const Probes cells(std::vector<double>(located.cell[0], located.cell[0] + kBlock));
    const double most = std::min(double(rows.count) / 128, 8192.0);
    const auto [held, share] = cells.fullest(most);
    if (share < 0.9) return;
    const double half = std::min(3 * held.half_width() + 1, most / 2);
    first = std::int64_t(held.centre() - half), size = size_t(2 * half);
  }
};

// A cell sums T_8g T_k for k < 8, since a point's first 8 terms then give all the others.
template <size_t Order>
class LineMoments {
 public:
  void take(const Sample& sample, Rows rows, const Frame& frame, Bulk bulk, size_t expected) {
    numbers_ = Numbering<std::int64_t>(std::max(bulk.size + 32, expected / 2));
    recent_.reserve((bulk.size + expected + 4 * kBlock) * Order);  // untouched pages cost nothing
    make_room(bulk.size);
    for (size_t i = 0; i < bulk.size; ++i) numbers_(bulk.first + std::int64_t(i), [] {});
    double weights[kBlock];
    for (size_t at = 0; at < rows.count; at += kBlock) {
      const Rows block = rows.slice(at, kBlock);
      const Located located(frame, sample.points, block);
      if (at == 0 || sample.weights || block.count < kBlock)
        fetch_weights(sample.weights, block, weights);
      const size_t padded = round_up(block.count, kLanes);
      make_room(padded);
      alignas(64) std::uint64_t cells[kBlock];
      std::uint64_t outside = 0;
      for (size_t i = 0; i < padded; i += kLanes) {
        const Bits number = xsimd::bitwise_cast<std::uint64_t>(
            Keys::load_aligned(located.cell[0] + i) - bulk.first);
        outside |= std::uint64_t((number >= Bits(bulk.size)).mask()) << i;
        number.store_aligned(cells + i);
      }
      for_each_set_bit(outside, padded,
                       [&](size_t i) { cells[i] = numbers_(located.cell[0][i], [] {}); });
      for (size_t i = 0; i < padded; i += kLanes)
        add(cells + i, load(located.place[0] + i), load(weights + i));
      if (at % (1 << 18) == (1 << 18) - kBlock) checkpoint();
    }
  }

  void merge(const LineMoments& other) {
    for (RowIndex from = 0; from < other.numbers_.keys().size(); ++from) {
      make_room(1);
      const RowIndex cell = numbers_(other.numbers_.keys()[from], [] {});
      if (++pending_[cell] == 0) settle(cell);
      double* to = &recent_[cell * Order];
      for (size_t k = 0; k < Order; k += kLanes) store(to + k, load(to + k) + other.total(from, k));
    }
  }

  void write(CellLayer& layer) const {
    Buffer<std::pair<std::int64_t, RowIndex>> cells;
    cells.reserve(numbers_.keys().size());
    for (RowIndex cell = 0; cell < numbers_.keys().size(); ++cell) {
      if (total(cell, 0).first() > 0) cells.emplace_back(numbers_.keys()[cell], cell);
    }
    radix_sort(cells, [](const auto& cell) { return cell.first; });
    layer.coefficients.resize(cells.size() * Order);
    layer.keys.reserve(cells.size());
    for (const auto& [key, cell] : cells) {
      double* moments = layer.of(layer.keys.size());
      for (size_t k = 0; k < Order; k += kLanes) store(moments + k, total(cell, k));
      for (size_t g = kGroup; g < Order; g += kGroup) {  // T_(g + k) = 2 T_g T_k - T_(g - k)
        for (size_t k = 1; k < kGroup; ++k) moments[g + k] = 2 * moments[g + k] - moments[g - k];
      }
      layer.keys.push_back({key, 0, 0});
    }
  }

 private:
  using Keys = xsimd::batch<std::int64_t>;
  static constexpr size_t kGroup = 8;
  // Plain sums are kept this short, to bound their rounding. Few cells ever need more.
  static constexpr std::int16_t kLongestSum = 128;
  static constexpr RowIndex kUnsettled = ~RowIndex{0};

  PARZEN_INLINE void add(const std::uint64_t* cells, Vec x, Vec weight) {
    std::int16_t* pending = pending_.data();
    double* recent = recent_.data();
    for (size_t lane = 0; lane < kLanes; ++lane) {
      if (++pending[cells[lane]] == 0) settle(RowIndex(cells[lane]));
    }
    const auto doubled = [](Vec t) { return xsimd::fms(t + t, t, Vec(1.0)); };
    const Vec eighth = doubled(doubled(doubled(x))),
              factors[] = {Vec(1.0), eighth, doubled(eighth)};
    Vec basis[kGroup];
    chebyshev_basis(x, weight, kGroup, basis);
    if (xsimd::all(Bits::load_aligned(cells) ==
                   Bits(cells[0]))) {  // these would wait for each other
      for (size_t k = 0; k < Order; k += kLanes) {
        Vec terms[kLanes];
        for (size_t j = 0; j < kLanes; ++j) terms[j] = basis[k % kGroup + j] * factors[k / kGroup];
        double* to = recent + cells[0] * Order + k;
        store(to, load(to) + sums_across(terms));
      }
      return;
    }
    const std::array<double, kLanes> lanes[] = {lanes_of(factors[0]), lanes_of(factors[1]),
                                                lanes_of(factors[2])};
    for (size_t k = 0; k < kGroup; k += kLanes) {
      transpose(basis + k);
      for (size_t lane = 0; lane < kLanes; ++lane) {
        double* to = recent + cells[lane] * Order + k;
        store(to, load(to) + basis[k + lane]);
        for (size_t g = kGroup; g < Order; g += kGroup)
          store(to + g, xsimd::fma(basis[k + lane], Vec(lanes[g / kGroup][lane]), load(to + g)));
      }
    }
  }

  PARZEN_INLINE void make_room(size_t new_cells) {
    if (numbers_.keys().size() + new_cells <= pending_.size()) return;
    const size_t size = numbers_.keys().size() + new_cells + 2 * kBlock;
    pending_.resize(size, -kLongestSum);
    settled_at_.resize(size, kUnsettled);
    recent_.resize(size * Order, 0.0);
  }
  void settle(RowIndex cell) {
    if (settled_at_[cell] == kUnsettled) {
      settled_at_[cell] = RowIndex(settled_.size());
      settled_.resize(settled_.size() + Order / kLanes, {});
    }
    for (size_t k = 0; k < Order; k += kLanes) {
      settled_[settled_at_[cell] + k / kLanes].add(load(&recent_[cell * Order + k]));
      store(&recent_[cell * Order + k], Vec(0.0));
    }
    pending_[cell] = -kLongestSum;
  }
  Vec total(RowIndex cell, size_t k) const {
    const Vec recent = load(&recent_[cell * Order + k]);
    const RowIndex at = settled_at_[cell];
    return at == kUnsettled ? recent : recent + settled_[at + k / kLanes].total;
  }

  Numbering<std::int64_t> numbers_;
  std::vector<std::int16_t> pending_;  // counts up to 0
  std::vector<RowIndex> settled_at_;
  Buffer<double> recent_;
  Buffer<CompensatedSum<Vec>> settled_;
};

}  // namespace

void line_moments(const Sample& sample, Rows rows, const Frame& frame, size_t likely_cells,
                  CellLayer& layer) {
  // Each part pays for all the cells that it meets.
  const size_t least_part =
      std::max<size_t>(1 << 15, std::min(256 * likely_cells, ceil_div(rows.count, 2)));
  // Equal parts, and an even number of them, leave no thread waiting.
  const size_t wanted =
      std::min(ceil_div(rows.count, least_part), std::clamp<size_t>(rows.count >> 20, 8, 256));
  const Partition cut(rows.count, 1, std::max<size_t>(wanted / 2 * 2, 1));
  const Bulk bulk(sample.points, rows, frame);
  with_order(layer.cell_size, [&](auto order) {
    std::vector<LineMoments<order>> parts(cut.parts());
    parallel_for(cut.parts(), (2 + order / 8.0) * double(rows.count), [&](size_t part) {
      parts[part].take(sample, rows.slice(cut.begin(part), cut.part_size), frame, bulk,
                       std::min(likely_cells, cut.part_size));
    });
    for (size_t part = 1; part < parts.size(); ++part) parts[0].merge(parts[part]);
    parts[0].write(layer);
  });
}

}  // namespace parzen
