// Space is halved again and again at multiples of powers of two, so that cells from any chunks,
// merged in any order, fall into the same boxes. Merging a box costs its weight times its
// width^1.5, which makes cells narrow where points are many and wide where they are few, and leaves
// an outlier alone.
#include "parzen/sketch/compress.hpp"

#include <cstring>

#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

constexpr int kSame = -100000;

int exponent_of(double x) {
  std::uint64_t bits;
  std::memcpy(&bits, &x, sizeof bits);
  return int(bits >> 52 & 0x7FF);
}

// log2 of the width of the least such interval that holds both, plus a constant.
int level_between(double a, double b) {
  if (a == b) return kSame;
  std::uint64_t bits[2];
  std::memcpy(bits, std::array{a, b}.data(), sizeof bits);
  const std::uint64_t differing = bits[0] ^ bits[1];
  if (differing >> 63) return 4000;
  const int top = std::max(exponent_of(a), exponent_of(b));
  return differing >> 52 ? top : top - 52 + exponent_of(double(std::int64_t(differing))) - 1023;
}

// The order in which halving the widest axis meets the cells, with each axis in its own scale.
template <size_t Dim>
class Halving {
 public:
  explicit Halving(const Cells<Dim>& cells) {
    for (size_t j = 0; Dim > 1 && j < Dim; ++j) {
      std::vector<double> probes(256);
      for (size_t k = 0; k < probes.size(); ++k)
        probes[k] = cells[probe_row(k, cells.size())].mean[j];
      scales_[j] = std::ilogb(densest_scale(probes));
    }
  }

  // The depth of the cut between two cells, higher for wider boxes, and the axis that it cuts.
  std::pair<int, size_t> cut(const Cell<Dim>& a, const Cell<Dim>& b) const {
    std::pair<int, size_t> top{kSame, 0};
    for (size_t j = 0; j < Dim; ++j) {
      const int level = level_between(a.mean[j], b.mean[j]);
      if (level != kSame) top = std::max(top, {(level - scales_[j]) * int(Dim) + int(j), j});
    }
    return top;
  }
  bool operator()(const Cell<Dim>& a, const Cell<Dim>& b) const {
    const size_t axis = Dim == 1 ? 0 : cut(a, b).second;
    return a.mean[axis] < b.mean[axis];
  }

 private:
  int scales_[Dim] = {};
};

// The list is a few sorted runs, and perhaps some loose points.
template <size_t Dim>
void sort_runs(Cell<Dim>* first, Cell<Dim>* last, const Halving<Dim>& order) {
  const auto run_end = std::is_sorted_until(first, last, order);
  if (run_end == last) return;
  if (last - first < 1024) return std::sort(first, last, order);
  if (last - first > 1 << 15) checkpoint();
  const auto middle = run_end - first > (last - first) / 16 ? run_end : first + (last - first) / 2;
  if (middle != run_end) sort_runs(first, middle, order);
  sort_runs(middle, last, order);
  std::inplace_merge(first, middle, last, order);
}

// For the cut after each cell, about 16 log2 of the cost of the least box that spans it.
template <size_t Dim>
Buffer<int> cut_costs(const Cells<Dim>& cells, const Halving<Dim>& order) {
  struct Open {
    size_t cut;
    int depth;
    double left_weight;
  };
  Buffer<int> costs(cells.size() - 1);
  std::vector<Open> open;
  for (size_t i = 0; i < cells.size(); ++i) {
    const int depth = i + 1 < cells.size() ? order.cut(cells[i], cells[i + 1]).first : -kSame;
    double weight = cells[i].weight;
    for (; !open.empty() && open.back().depth <= depth; open.pop_back()) {
      weight += open.back().left_weight;
      std::uint64_t bits;
      std::memcpy(&bits, &weight, sizeof bits);
      costs[open.back().cut] = open.back().depth == kSame
                                   ? 100 * kSame
                                   : int(bits >> 48) + 24 * open.back().depth / int(Dim);
    }
    open.push_back({i, depth, weight});
  }
  return costs;
}

template <size_t Dim>
Cell<Dim> merged(const Cell<Dim>* first, const Cell<Dim>* last) {
  double unit[Dim], per_unit[Dim];
  const Cell<Dim>* heaviest = first;
  for (const Cell<Dim>* cell = first; cell < last; ++cell)
    heaviest = cell->weight > heaviest->weight ? cell : heaviest;
  for (size_t j = 0; j < Dim; ++j) {
    unit[j] = kSmallestNormal;
    for (const Cell<Dim>* cell = first; cell < last; ++cell) {
      unit[j] =
          std::max({unit[j], cell->deviation[j], std::abs(cell->mean[j] - heaviest->mean[j])});
    }
    per_unit[j] = 1 / unit[j];
  }
  PowerSums<Dim> sums{};
  for (const Cell<Dim>* cell = first; cell < last; ++cell)
    sums.add_cell(*cell, heaviest->mean, per_unit);
  return sums.cell(heaviest->mean, unit);
}

}  // namespace

template <size_t Dim>
bool compress(Cells<Dim>& cells, size_t capacity) {
  if (cells.size() < 2) return false;
  const Halving<Dim> order(cells);
  sort_runs(cells.data(), cells.data() + cells.size(), order);
  const Buffer<int> costs = cut_costs(cells, order);
  int threshold = 100 * kSame;
  const auto too_many = [&] {
    return size_t(std::count_if(costs.begin(), costs.end(),
                                [&](int cost) { return cost > threshold; })) >= capacity;
  };
  const bool loses = too_many();
  // Every so many costs are usually enough to find the threshold. It leaves room for more chunks.
  for (size_t every = 1 + capacity / 4096; too_many(); every = 1) {
    Buffer<int> ranked;
    for (size_t i = 0; i < costs.size(); i += every)
      ranked.push_back(costs[every > 1 ? probe_row(i, costs.size()) : i]);
    const auto dearest_merged = ranked.end() - std::ptrdiff_t(capacity * 2 / 3 / every);
    std::nth_element(ranked.begin(), dearest_merged, ranked.end());
    threshold = *dearest_merged;
  }
  size_t kept = 0;
  for (size_t first = 0, last = 1; first < cells.size(); first = last++) {
    while (last < cells.size() && costs[last - 1] <= threshold) ++last;
    cells[kept++] = last - first > 1 ? merged(&cells[first], &cells[0] + last) : cells[first];
  }
  cells.resize(kept);
  return loses;
}

template bool compress(Cells<1>&, size_t);
template bool compress(Cells<2>&, size_t);
template bool compress(Cells<3>&, size_t);

}  // namespace parzen
