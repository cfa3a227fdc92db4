#include "parzen/data/fetch.hpp"
#include "parzen/simd/exp.hpp"
#include "parzen/sketch/cell_maker.hpp"
#include "parzen/sketch/chunk.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// Adds 1, u, u^2 and u^3. As one polynomial of vectors, they need no shuffles.
PARZEN_INLINE void add_powers(double u, double* sums) {
  using Piece = xsimd::make_sized_batch_t<double, std::min<size_t>(kLanes, 4)>;
  static constexpr double kUnit[] = {0, 0, 0, 1, 0, 0, 0};
  for (size_t p = 0; p < 4; p += Piece::size) {
    const auto term = [&](size_t power) { return Piece::load_unaligned(kUnit + 3 - power + p); };
    const Piece higher = xsimd::fma(xsimd::fma(term(3), Piece(u), term(2)), Piece(u), term(1));
    (xsimd::fma(higher, Piece(u), term(0)) + Piece::load_unaligned(sums + p))
        .store_unaligned(sums + p);
  }
}

}  // namespace

template <size_t Dim>
typename Windows<Dim>::Window Windows<Dim>::place(std::vector<size_t> probed) {
  const Table& points = chunk_.sample.points;
  Window window;
  probed.resize(std::min<size_t>(probed.size(), 512));
  for (size_t j = 0; j < Dim; ++j) {
    std::vector<double> values;
    for (const size_t row : probed) values.push_back(points(row, j));
    const Probes probes(std::move(values));
    // The densest part sets the bandwidth, so later windows may not be far coarser than the first.
    double span = std::min(16 * binary_scale(probes), widest_span_[j]);
    if (probes.values[0] < probes.values.back())
      widest_span_[j] = std::min(widest_span_[j], 16 * span);
    if (Dim == 1 && probed.size() >= 256) {  // a spike gets a window of its own first
      const double narrow = 16 * binary_scale(probes, 1.0 / 32);
      if (narrow < span / 16) span = narrow;
    }
    const Interval held = probes.fullest(0.9 * span).first;
    const double width = window.width[j] = std::ldexp(span, -side_bits_);
    // One-sided tails would waste half of a centred window.
    const double least = windows_.empty() ? chunk_.sample.low[j] : probes.values[0] - span / 64;
    const double start = std::max(held.centre() - span / 2, least);
    window.per_width[j] = 1 / width;
    window.low[j] = start - std::fmod(start, width) - (start < 0 ? width : 0);
    const auto is_outside = [&](size_t row) {
      return points(row, j) < held.low || points(row, j) > held.high;
    };
    probed.erase(std::remove_if(probed.begin(), probed.end(), is_outside), probed.end());
  }
  return window;
}

template <size_t Dim>
void Windows<Dim>::plan(Rows rows) {
  constexpr size_t kProbes = 2048, kMostAtOnce = Dim == 1 ? 4 : 1;
  std::vector<size_t> probed(kProbes);
  for (size_t k = 0; k < kProbes; ++k) probed[k] = rows[probe_row(k, rows.count)];
  if (chunk_.sample.weights) {  // a few heavy rows can be the densest part
    double total = 0, passed = 0;
    for (size_t i = 0; i < rows.count; ++i) total += chunk_.sample.weight(rows[i]);
    constexpr size_t kByWeight = kProbes / 2, kScramble = 633;  // odd, so each place is taken once
    for (size_t i = 0, k = 0; i < rows.count; ++i) {
      passed += chunk_.sample.weight(rows[i]);
      for (; k < kByWeight && passed * kByWeight > (double(k) + 0.5) * total; ++k)
        probed[2 * (k * kScramble % kByWeight)] = rows[i];
    }
  }
  windows_.clear();
  do {
    const Window window = windows_.emplace_back(place(probed));
    const auto is_inside = [&, span = std::ldexp(window.width[0], side_bits_)](size_t row) {
      const double offset = chunk_.sample.points(row, 0) - window.low[0];
      return (offset >= 0) & (offset < span);
    };
    probed.erase(std::remove_if(probed.begin(), probed.end(), is_inside), probed.end());
  } while (windows_.size() < kMostAtOnce && probed.size() >= 16 &&
           probed.size() * rows.count > kProbes * fewest_rows());
}

// A row goes to the first window that holds it. Returns the rows that none does, as bits.
template <size_t Dim>
std::uint64_t Windows<Dim>::locate(Rows block, Places& found) const {
  alignas(64) double scratch[Dim][kBlock];
  const double* x[Dim];
  for (size_t j = 0; j < Dim; ++j) x[j] = fetch(chunk_.sample.points, j, block, scratch[j]);
  const Vec side(double(1 << side_bits_)), none(double(windows_.size()));
  const Window *first = windows_.data(), *end = first + windows_.size();
  std::uint64_t outside = 0;
  for (size_t i = 0; i < block.count; i += kLanes) {
    Vec number = none, next = none, place[Dim] = {};
    for (const Window* window = end; window != first;) {
      --window;
      Vec t[Dim];
      Mask inside(true);
      for (size_t j = 0; j < Dim; ++j) {
        t[j] = (load(x[j] + i) - window->low[j]) * window->per_width[j];
        inside = inside & (t[j] >= Vec(0.0)) & (t[j] < side);
      }
      number = xsimd::select(inside, next -= 1.0, number);
      for (size_t j = 0; j < Dim; ++j) place[j] = xsimd::select(inside, t[j], place[j]);
    }
    outside |= std::uint64_t((number == none).mask()) << i;
    for (size_t j = 0; j < Dim; ++j) {
      const Vec cell = xsimd::floor(place[j]);
      store(found.offsets[j] + i, place[j] - cell - 0.5);
      number = xsimd::fma(number, side, cell);
    }
    as_integers(number).store_unaligned(found.cells + i);
  }
  return outside;
}

// Rows outside every window go to a spare cell after the last.
template <size_t Dim>
typename Windows<Dim>::Totals Windows<Dim>::add_up(Rows rows) const {
  const size_t size = windows_.size() * cells_each() + 1;
  Totals totals{
      Buffer<PowerSums<Dim>>(size), Buffer<double>(chunk_.is_plain() ? 0 : size, 0.0), {}};
  std::memset(totals.sums.data(), 0, size * sizeof(PowerSums<Dim>));
  PowerSums<Dim>* sums = totals.sums.data();
  for (size_t at = 0; at < rows.count; at += kBlock) {
    const Rows block = rows.slice(at, kBlock);
    Places found;
    for_each_set_bit(locate(block, found), block.count,
                     [&](size_t i) { totals.outside.push_back(RowIndex(block[i])); });
    const auto add = [&](size_t i, double weight) {
      double u[Dim];
      for (size_t j = 0; j < Dim; ++j) u[j] = found.offsets[j][i];
      sums[found.cells[i]].add_sums(PowerSums<Dim>::of_point(u, weight));
    };
    if (Dim == 1 && chunk_.is_plain() && block.count == kBlock) {
      // Sorted neighbours would wait for each other.
      for (size_t i = 0; i < kBlock / 4; ++i) {
        for (size_t k = i; k < kBlock; k += kBlock / 4)
          add_powers(found.offsets[0][k], reinterpret_cast<double*>(sums + found.cells[k]));
      }
    } else if (chunk_.is_plain()) {
      for (size_t i = 0; i < block.count; ++i) add(i, 1);
    } else {
      for (size_t i = 0; i < block.count; ++i) {
        add(i, chunk_.sample.weight(block[i]));
        totals.counts[found.cells[i]] += chunk_.count(block[i]);
      }
    }
    if (at % (1 << 20) == 0) checkpoint();
  }
  return totals;
}

template <size_t Dim>
void Windows<Dim>::fill(Rows rows) {
  plan(rows);
  const size_t size = windows_.size() * cells_each();
  const Partition cut(rows.count, 10 * size, rows.count < 100 * size ? 2 : 8);
  std::vector<Totals> parts(cut.parts());
  parallel_for(cut.parts(), 2.0 * double(rows.count), [&](size_t part) {
    parts[part] = add_up(rows.slice(cut.begin(part), cut.part_size));
  });
  Totals& all = totals_ = std::move(parts[0]);
  for (const Totals* part = &parts[0] + 1; part <= &parts.back(); ++part) {
    for (size_t i = 0; i < size; ++i) all.sums[i].add_sums(part->sums[i]);
    for (size_t i = 0; i < all.counts.size(); ++i) all.counts[i] += part->counts[i];
    all.outside.insert(all.outside.end(), part->outside.begin(), part->outside.end());
  }
}

template <size_t Dim>
Buffer<RowIndex> Windows<Dim>::bin(Rows rows, Cells<Dim>& cells) {
  if (totals_.sums.empty()) fill(rows);
  Totals totals = std::exchange(totals_, {});
  const PowerSums<Dim>* sums = totals.sums.data();
  const double* counts = chunk_.is_plain() ? nullptr : totals.counts.data();
  Buffer<RowIndex> occupied(windows_.size() * cells_each());
  size_t count = 0;
  for (size_t i = 0, size = occupied.size(); i < size; ++i)
    occupied[count] = RowIndex(i), count += sums[i].weight > 0;
  const size_t before = cells.size();
  cells.resize(before + count);
  const RowIndex last = (1u << side_bits_) - 1;
  parallel_ranges(count, 6 * Dim, [&](size_t begin, size_t end) {
    CellMaker<Dim> maker;
    for (size_t k = begin; k < end; ++k) {
      const RowIndex i = occupied[k];
      const Window& window = windows_[i >> side_bits_ * int(Dim)];
      double centre[Dim];
      for (size_t j = Dim, rest = i; j-- > 0; rest >>= side_bits_)
        centre[j] = window.low[j] + (double(RowIndex(rest) & last) + 0.5) * window.width[j];
      maker.add(cells[before + k], counts ? counts[i] : sums[i].weight, sums[i], chunk_.scale,
                centre, window.width);
    }
  });
  if (chunk_.scale != 1) drop_weightless(cells, before);
  return std::move(totals.outside);
}

template class Windows<1>;
template class Windows<2>;

}  // namespace parzen
