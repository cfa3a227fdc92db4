#include "parzen/sketch/halving.hpp"

#include "parzen/support/parallel.hpp"
#include "parzen/support/radix_sort.hpp"

namespace parzen {
namespace {

// Beyond 1-D, keys interleave this many bits of each coordinate, and cover 32 scales or more each
// way.
template <size_t Dim>
constexpr int kKeyBits = 54 / int(Dim);
constexpr int kBitsAboveScale = 6;

// A byte's bits, Dim apart.
template <size_t Dim>
constexpr auto kSpread = [] {
  std::array<std::uint32_t, 256> spread{};
  for (std::uint32_t byte = 1; byte < 256; ++byte)
    spread[byte] = spread[byte / 2] << Dim | byte % 2;
  return spread;
}();

}  // namespace

template <size_t Dim>
Halving<Dim>::Halving(const Cell<Dim>* held, size_t count, const Cells<Dim>& fresh) {
  for (size_t j = 0; Dim > 1 && j < Dim; ++j) {
    std::vector<double> values(256);
    for (size_t k = 0; k < values.size(); ++k) {
      const size_t at = probe_row(k, count + fresh.size());
      values[k] = (at < count ? held[at] : fresh[at - count]).mean[j];
    }
    const Probes probes(std::move(values));
    scales_[j] = std::ilogb(binary_scale(probes));
    centres_[j] = probes.values[128];
  }
}

// Cells outside the keys' range share the last key.
template <size_t Dim>
std::int64_t Halving<Dim>::key(const Cell<Dim>& cell, const double* per_unit,
                               const double* start) const {
  if (Dim == 1) return sort_key(cell.mean[0]);
  std::int64_t key = 0;
  for (size_t j = 0; j < Dim; ++j) {
    const double size = std::floor(std::abs(cell.mean[j]) * per_unit[j]);
    const double place = (cell.mean[j] < 0 ? -1 - size : size) - start[j];
    if (!(place >= 0 && place < double(std::int64_t{1} << kKeyBits<Dim>)))
      return std::int64_t{1} << 54;
    for (int bit = 0; bit < kKeyBits<Dim>; bit += 8)
      key |= std::int64_t{kSpread<Dim>[std::int64_t(place) >> bit & 255]}
             << (bit * int(Dim) + int(j));
  }
  return key;
}

// Leaves a few sorted runs, several times more quickly than comparisons would.
template <size_t Dim>
void Halving<Dim>::presort(Cells<Dim>& cells, size_t skipped) const {
  double per_unit[Dim], start[Dim];
  for (size_t j = 0; j < Dim; ++j) {
    per_unit[j] = std::ldexp(1.0, kKeyBits<Dim> - kBitsAboveScale - 1 - scales_[j]);
    const double half = std::ldexp(1.0, kKeyBits<Dim> - 1);
    start[j] = (std::round(centres_[j] * per_unit[j] / half) - 1) * half;
  }
  struct Keyed {
    std::int64_t key;
    const Cell<Dim>* cell;
  };
  const size_t count = cells.size() - skipped;
  const Cells<Dim> unsorted = std::exchange(cells, Cells<Dim>(cells.size()));
  Buffer<Keyed> keyed(count);
  parallel_ranges(count, 4 * Dim, [&](size_t begin, size_t end) {
    const Cell<Dim>* loose = &unsorted[skipped];
    for (size_t i = begin; i < end; ++i) keyed[i] = {key(loose[i], per_unit, start), loose + i};
  });
  radix_sort(keyed, [](const Keyed& item) { return item.key; });
  Cell<Dim>* first = std::copy_n(unsorted.data(), skipped, cells.data());
  parallel_ranges(count, 5 * Dim, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) first[i] = *keyed[i].cell;
  });
  for (size_t i = 0, end = 1; Dim > 1 && i < count; i = end++) {
    while (end < count && keyed[end].key == keyed[i].key) ++end;
    if (end > i + 1) std::sort(first + i, first + end, *this);
  }
}

template <size_t Dim>
void Halving<Dim>::sort_runs(Cell<Dim>* first, Cell<Dim>* last) const {
  const auto run_end = std::is_sorted_until(first, last, *this);
  if (run_end == last) return;
  if (last - first < 1024) return std::sort(first, last, *this);
  if (last - first > 1 << 15) checkpoint();
  const auto middle = run_end - first > (last - first) / 16 ? run_end : first + (last - first) / 2;
  if (middle != run_end) sort_runs(first, middle);
  sort_runs(middle, last);
  std::inplace_merge(first, middle, last, *this);
}

// The list is a few sorted runs, and then perhaps loose points.
template <size_t Dim>
void Halving<Dim>::sort(Cells<Dim>& cells) const {
  Cell<Dim>*const first = cells.data(), *const last = first + cells.size(), *loose = first;
  for (Cell<Dim>* end; (end = std::is_sorted_until(loose, last, *this)) - loose >= 256;)
    loose = end;
  if (last - loose >= 512) presort(cells, size_t(loose - first));
  sort_runs(cells.data(), cells.data() + cells.size());
}

template class Halving<1>;
template class Halving<2>;
template class Halving<3>;

}  // namespace parzen
