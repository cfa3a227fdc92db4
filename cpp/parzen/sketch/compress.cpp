// Space is halved again and again at multiples of powers of two, so that cells from any chunks,
// merged in any order, fall into the same boxes. Merging a box costs its weight times its
// width^1.5, which makes cells narrow where points are many and wide where they are few, and leaves
// an outlier alone.
#include "parzen/sketch/compress.hpp"

#include <cstring>

#include "parzen/sketch/cell_maker.hpp"
#include "parzen/sketch/halving.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

constexpr int kFree = 100 * kSame;  // the cost of a cut between cells at one place

template <size_t Dim>
using Line = Buffer<const Cell<Dim>*>;

// Two sorted lists as one.
template <size_t Dim>
Line<Dim> lined_up(const Cell<Dim>* a, size_t a_size, const Cell<Dim>* b, size_t b_size,
                   const Halving<Dim>& order) {
  if (a_size < b_size) std::swap(a, b), std::swap(a_size, b_size);
  Line<Dim> line(a_size + b_size);
  const auto match = [&](size_t i) {
    return i == 0        ? 0
           : i == a_size ? b_size
                         : size_t(std::lower_bound(b, b + b_size, a[i], order) - b);
  };
  parallel_ranges(a_size, 8, [&](size_t i, size_t a_end) {
    size_t j = match(i);
    const size_t b_end = match(a_end);
    while (i < a_end && j < b_end) {
      const bool is_b = order(b[j], a[i]);
      line[i + j] = is_b ? b + j : a + i;
      j += is_b, i += !is_b;
    }
    for (; i < a_end; ++i) line[i + j] = a + i;
    for (; j < b_end; ++j) line[i + j] = b + j;
  });
  return line;
}

// For the cut after each cell, about 16 log2 of the cost of the least box that spans it. So that
// ranges are independent, no box reaches past the end of one.
template <size_t Dim>
Buffer<int> cut_costs(const Line<Dim>& line, const Halving<Dim>& order, size_t capacity) {
  struct Open {
    size_t cut;
    int depth;
    double left_weight;
  };
  Buffer<int> costs(line.size());
  const Partition cut(line.size(), 1 << 14, 1 + capacity / 1024);
  parallel_for(cut.parts(), 8.0 * double(line.size()), [&](size_t part) {
    std::vector<Open> open;
    const size_t last = cut.end(part) - 1;
    for (size_t i = cut.begin(part); i <= last; ++i) {
      const int depth = i < last ? order.cut(*line[i], *line[i + 1]).first : -kSame;
      double weight = line[i]->weight;
      for (; !open.empty() && open.back().depth <= depth; open.pop_back()) {
        weight += open.back().left_weight;
        std::uint64_t bits;
        std::memcpy(&bits, &weight, sizeof bits);
        costs[open.back().cut] = open.back().depth == kSame
                                     ? kFree
                                     : int(bits >> 48) + 24 * open.back().depth / int(Dim);
      }
      open.push_back({i, depth, weight});
    }
    const bool is_tied =
        last + 1 < line.size() && order.cut(*line[last], *line[last + 1]).first == kSame;
    costs[last] = is_tied ? kFree : -kFree;
  });
  return costs;
}

// The dearest cut to merge across. If any detail must go, it leaves room for more chunks.
int threshold_for(const Buffer<int>& costs, size_t capacity) {
  int threshold = kFree;
  const auto too_many = [&] {
    return size_t(std::count_if(costs.begin(), costs.end(),
                                [&](int cost) { return cost > threshold; })) > capacity;
  };
  // Every so many costs are usually enough.
  for (size_t every = 1 + capacity / 2048; too_many(); every = 1) {
    Buffer<int> ranked;
    for (size_t i = 0; i < costs.size(); i += every)
      ranked.push_back(costs[every > 1 ? probe_row(i, costs.size()) : i]);
    const auto dearest_merged = ranked.end() - std::ptrdiff_t(capacity * 2 / 3 / every);
    std::nth_element(ranked.begin(), dearest_merged, ranked.end());
    threshold = *dearest_merged;
  }
  return threshold;
}

template <size_t Dim>
void merge(const Cell<Dim>* const* cells, size_t count, CellMaker<Dim>& maker, Cell<Dim>& out) {
  if (count == 1) {
    out = *cells[0];
    return;
  }
  const Cell<Dim>* heaviest = cells[0];
  for (size_t i = 1; i < count; ++i)
    heaviest = cells[i]->weight > heaviest->weight ? cells[i] : heaviest;
  double unit[Dim], per_unit[Dim];
  for (size_t j = 0; j < Dim; ++j) {
    unit[j] = kSmallestNormal;
    for (size_t i = 0; i < count; ++i) {
      unit[j] = std::max(
          {unit[j], cells[i]->deviation[j], std::abs(cells[i]->mean[j] - heaviest->mean[j])});
    }
    per_unit[j] = 1 / unit[j];
  }
  PowerSums<Dim> sums{};
  double copies = 0;
  for (size_t i = 0; i < count; ++i) {
    sums.add_cell(*cells[i], heaviest->mean, per_unit);
    copies += cells[i]->count;
  }
  maker.add(out, copies, sums, 1, heaviest->mean, unit);
}

}  // namespace

template <size_t Dim>
Compressed<Dim> compress(const Cell<Dim>* held, size_t count, Cells<Dim> fresh, size_t capacity) {
  if (count + fresh.size() == 0) return {};
  const Halving<Dim> order(held, count, fresh);
  const Cell<Dim>* unsorted = std::is_sorted_until(held, held + count, order);
  fresh.insert(fresh.begin(), unsorted, held + count);
  order.sort(fresh);
  const Line<Dim> line = lined_up(held, size_t(unsorted - held), fresh.data(), fresh.size(), order);
  const Buffer<int> costs = cut_costs(line, order, capacity);
  const int threshold = threshold_for(costs, capacity);

  Buffer<size_t> starts(capacity < line.size() ? capacity + 2 : line.size() + 2);
  size_t kept = starts[0] = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    starts[kept + 1] = i + 1;
    kept += costs[i] > threshold;
  }
  Cells<Dim> cells(kept);
  parallel_ranges(kept, 15, [&](size_t begin, size_t end) {
    CellMaker<Dim> maker;
    for (size_t k = begin; k < end; ++k)
      merge(&line[starts[k]], starts[k + 1] - starts[k], maker, cells[k]);
  });
  return {std::move(cells), threshold > kFree};
}

template Compressed<1> compress(const Cell<1>*, size_t, Cells<1>, size_t);
template Compressed<2> compress(const Cell<2>*, size_t, Cells<2>, size_t);
template Compressed<3> compress(const Cell<3>*, size_t, Cells<3>, size_t);

}  // namespace parzen
