#include "parzen/sketch/sketch.hpp"

#include "parzen/sketch/compress.hpp"
#include "parzen/sum/expansion/cells.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

template <class Action>
auto with_dim(size_t dim, const Action& action) {
  if (dim == 1) return action(std::integral_constant<size_t, 1>{});
  if (dim == 2) return action(std::integral_constant<size_t, 2>{});
  return action(std::integral_constant<size_t, 3>{});
}

template <size_t Dim>
Cells<Dim> cells_of(const Sketch& sketch, size_t spare = 0) {
  Cells<Dim> cells;
  cells.reserve(sketch.cells.rows + spare);
  cells.resize(sketch.cells.rows);
  if (!cells.empty())
    std::memcpy(cells.data(), sketch.cells.data, cells.size() * sizeof(Cell<Dim>));
  return cells;
}

template <size_t Dim>
Sketch with_cells(Sketch sketch, Cells<Dim> cells) {
  if (cells.capacity() > sketch.capacity) cells = Cells<Dim>(cells.begin(), cells.end());
  const auto held = std::make_shared<Cells<Dim>>(std::move(cells));
  sketch.cells = Table::packed(reinterpret_cast<const double*>(held->data()), held->size(),
                               Sketch::fields_per_cell(Dim));
  sketch.storage = held;
  return sketch;
}

template <size_t Dim>
class Intake {
 public:
  Intake(const Sketch& sketch, const Sample& chunk, const double* counts, double scale)
      : sketch_(sketch),
        chunk_(chunk),
        counts_(counts),
        scale_(scale),
        cells_(cells_of<Dim>(sketch, std::min(chunk.size(), sketch.capacity / 6))) {}

  Sketch run() {
    Rows rows{chunk_.size()};
    if (sketch_.exact && !surely_too_many() && tally(rows)) rows = {};
    // Each window takes the densest part of what is left. Dense windows are too coarse in 3-D.
    Buffer<RowIndex> left;
    for (int round = 0; Dim < 3 && round < 12 && rows.count > window_cells(); ++round) {
      const size_t before = rows.count;
      left = bin_window(rows);
      rows = Rows::of(left);
      if (rows.count > before - before / 16) break;
    }
    for (size_t i = 0; i < rows.count; ++i) append(point(rows[i]));
    if (cells_.size() > sketch_.capacity) squeeze();
    return with_cells(sketch_, std::move(cells_));
  }

 private:
  Cell<Dim> point(size_t row) const {
    Cell<Dim> cell{counts_ ? counts_[row] : 1, chunk_.weight(row) * scale_, {}, {}, {}};
    for (size_t j = 0; j < Dim; ++j) cell.mean[j] = chunk_.points(row, j) + 0.0;  // -0 is 0
    return cell;
  }
  void append(const Cell<Dim>& cell) {
    if (cell.weight > 0) cells_.push_back(cell);
    if (cells_.size() >= 2 * sketch_.capacity) squeeze();
  }
  void squeeze() { sketch_.exact &= !compress(cells_, sketch_.capacity); }

  // Inverted bits, since no finite number's are then the table's mark for a vacancy.
  auto key(size_t row) const {
    CellKey bits{};
    for (size_t j = 0; j < Dim; ++j) {
      const double x = chunk_.points(row, j) + 0.0;
      std::memcpy(&bits[j], &x, sizeof x);
      bits[j] = ~(bits[j] ^ std::int64_t(std::uint64_t(bits[j]) >> 32));
    }
    if constexpr (Dim == 1) {
      return bits[0];
    } else {
      return bits;
    }
  }
  using Numbers = CellNumbers<std::conditional_t<Dim == 1, std::int64_t, CellKey>>;

  // If the distinct points fitted, these probes would repeat a point 100 times or more on average.
  bool surely_too_many() const {
    const auto probes = size_t(std::sqrt(200 * double(sketch_.capacity)));
    if (chunk_.size() < 2 * sketch_.capacity + probes) return false;
    Numbers numbers;
    for (size_t k = 0; k < probes; ++k) numbers(key(probe_row(k, chunk_.size())), [] {});
    return probes - numbers.keys().size() < 25;
  }

  // Adds the distinct points, unless there are too many.
  bool tally(Rows rows) {
    Numbers numbers;
    std::vector<RowIndex> firsts;
    std::vector<std::pair<double, double>> totals;
    for (size_t row = 0; row < rows.count; ++row) {
      const RowIndex number =
          numbers(key(row), [&] { firsts.push_back(RowIndex(row)), totals.emplace_back(); });
      totals[number].first += counts_ ? counts_[row] : 1;
      totals[number].second += chunk_.weight(row);
      if (firsts.size() > sketch_.capacity) return false;
      if (row % (1 << 20) == 0) checkpoint();
    }
    for (size_t i = 0; i < firsts.size(); ++i) {
      Cell<Dim> cell = point(firsts[i]);
      cell.count = totals[i].first, cell.weight = totals[i].second * scale_;
      append(cell);
    }
    return true;
  }

  // Along each axis: a power of two.
  size_t window_side() const {
    const double cells = double(sketch_.capacity) / (Dim == 1 ? 4 : 1);
    return size_t{1} << std::max(4, std::ilogb(cells) / int(Dim));
  }
  size_t window_cells() const { return Dim == 1 ? window_side() : window_side() * window_side(); }

  // Sums the rows in an even mesh over their densest part, and returns the rest.
  Buffer<RowIndex> bin_window(Rows rows) {
    sketch_.exact = false;
    const size_t side = window_side(), size = window_cells();
    double low[Dim], width[Dim], per_width[Dim];
    std::vector<size_t> probed(512);
    for (size_t k = 0; k < probed.size(); ++k) probed[k] = rows[probe_row(k, rows.count)];
    for (size_t j = 0; j < Dim; ++j) {
      std::vector<double> values;
      for (const size_t row : probed) values.push_back(chunk_.points(row, j));
      // The densest part sets the bandwidth. So heavy tails get finer windows, and later windows
      // may not be far coarser than the first.
      const double scale = densest_scale(values);
      const bool heavy = Dim == 1 && values[values.size() - 4] - values[3] > 32 * scale;
      const double span = std::min((heavy ? 8 : 16) * scale, widest_[j]);
      widest_[j] = std::min(widest_[j], 16 * span);
      size_t first = 0, most = 0;
      for (size_t a = 0, b = 0; a < values.size(); ++a) {
        while (b < values.size() && values[b] - values[a] < 0.9 * span) ++b;
        if (b - a > most) first = a, most = b - a;
      }
      const double least = values[first], greatest = values[first + most - 1];
      width[j] = span / double(side), per_width[j] = 1 / width[j];
      const double start = std::max(least - (span - (greatest - least)) / 2, chunk_.low[j]);
      low[j] = start - std::fmod(start, width[j]) - (start < 0 ? width[j] : 0);
      probed.erase(std::remove_if(probed.begin(), probed.end(),
                                  [&](size_t row) {
                                    return chunk_.points(row, j) < least ||
                                           chunk_.points(row, j) > greatest;
                                  }),
                   probed.end());
    }

    const Partition cut(rows.count, 12 * size, rows.count < 200 * size ? 2 : 8);
    std::vector<Buffer<PowerSums<Dim>>> sums(cut.parts());
    std::vector<Buffer<RowIndex>> outside(cut.parts());
    parallel_for(cut.parts(), 2.0 * double(rows.count), [&](size_t part) {
      sums[part].assign(size, {});
      for (size_t at = cut.begin(part); at < cut.end(part); at += kBlock) {
        bin_block(rows.slice(at, kBlock), low, per_width, side, sums[part].data(), outside[part]);
        if (at % (1 << 20) == 0) checkpoint();
      }
    });
    for (size_t part = 1; part < cut.parts(); ++part) {
      auto *to = reinterpret_cast<double*>(sums[0].data()),
           *from = reinterpret_cast<double*>(sums[part].data());
      for (size_t i = 0; i < size * sizeof(PowerSums<Dim>) / sizeof(double); ++i) to[i] += from[i];
      outside[0].insert(outside[0].end(), outside[part].begin(), outside[part].end());
    }
    for (size_t i = 0; i < size; ++i) {
      if (!(sums[0][i].weight > 0)) continue;
      double centre[Dim];
      for (size_t j = Dim, rest = i; j-- > 0; rest /= side)
        centre[j] = low[j] + (double(rest % side) + 0.5) * width[j];
      Cell<Dim> cell = sums[0][i].cell(centre, width);
      if (!counts_ && !chunk_.weights) cell.count = cell.weight;
      cell.weight *= scale_;
      append(cell);
    }
    return std::move(outside[0]);
  }

  void bin_block(Rows block, const double* low, const double* per_width, size_t side,
                 PowerSums<Dim>* sums, Buffer<RowIndex>& outside) const {
    double scratch[kBlock], offsets[Dim][kBlock];
    std::uint64_t places[kBlock] = {}, inside = ~std::uint64_t{0};
    for (size_t j = 0; j < Dim; ++j) {
      const double* x = fetch(chunk_.points, j, block, scratch);
      const Vec shift(kRoundingShift);
      std::uint64_t within = 0;
      for (size_t i = 0; i < block.count; i += kLanes) {
        const Vec t = (load(x + i) - low[j]) * per_width[j], cell = xsimd::floor(t);
        within |= std::uint64_t(((t >= Vec(0.0)) & (t < Vec(double(side)))).mask()) << i;
        store(offsets[j] + i, t - cell - 0.5);
        const Bits earlier = Bits::load_unaligned(places + i) << std::ilogb(double(side));
        (earlier + (bits_of(cell + shift) - bits_of(shift))).store_unaligned(places + i);
      }
      inside &= within;
    }
    for_each_set_bit(~inside, block.count,
                     [&](size_t i) { outside.push_back(RowIndex(block[i])); });
    const auto add_each = [&](const auto& weight, const auto& count) {
      for (size_t i = 0; i < block.count; ++i) {
        double u[Dim];
        for (size_t j = 0; j < Dim; ++j) u[j] = offsets[j][i];
        if (inside >> i & 1) sums[places[i]].add_point(u, weight(i), count(i));
      }
    };
    // Adding -0 changes nothing, so the compiler drops it: plain rows' counts are their weights.
    if (!counts_ && !chunk_.weights)
      return add_each([](size_t) { return 1.0; }, [](size_t) { return -0.0; });
    add_each([&](size_t i) { return chunk_.weight(block[i]); },
             [&](size_t i) { return counts_ ? counts_[block[i]] : 1; });
  }

  Sketch sketch_;
  const Sample& chunk_;
  const double* counts_;
  const double scale_;
  Cells<Dim> cells_;
  double widest_[3] = {kInfinity, kInfinity, kInfinity};
};

template <size_t Dim>
void add_stand_ins(const Cell<Dim>& cell, Buffer<double>& rows) {
  const auto add = [&](double share, const std::array<double, Dim>& offset) {
    if (!(cell.weight * share > 0)) return;
    rows.insert(rows.end(), {cell.count * share, cell.weight * share});
    for (size_t j = 0; j < Dim; ++j) rows.push_back(cell.mean[j] + offset[j] * cell.deviation[j]);
    rows.insert(rows.end(), cell.deviation, cell.deviation + Dim);
  };
  if (cell.is_point()) return add(1, {});
  if constexpr (Dim == 1) {
    // The two-point Gauss rule, whose nodes lie among the cell's points. Their product is -1.
    const double half = cell.shape[0] / 2, far = half + std::copysign(std::hypot(1.0, half), half);
    add(1 / (1 + far * far), {far});
    add(1 / (1 + 1 / (far * far)), {-1 / far});
  } else {
    // Points at +-sqrt(Dim) times each column of the correlations' Cholesky factor.
    std::array<double, 3> columns[3] = {
        {1, cell.shape[0], Dim == 3 ? cell.shape[Dim - 2] : 0}, {}, {}};
    columns[1][1] = std::sqrt(1 - cell.shape[0] * cell.shape[0]);
    if constexpr (Dim == 3) {
      const double left = std::sqrt(1 - columns[0][2] * columns[0][2]);
      const double wanted = cell.shape[2] - columns[0][1] * columns[0][2];
      columns[1][2] = columns[1][1] > 0 ? std::clamp(wanted / columns[1][1], -left, left) : 0;
      columns[2][2] = std::sqrt(std::max(left * left - columns[1][2] * columns[1][2], 0.0));
    }
    for (size_t k = 0; k < 2 * Dim; ++k) {
      std::array<double, Dim> offset;
      for (size_t j = 0; j < Dim; ++j)
        offset[j] = columns[k / 2][j] * std::sqrt(double(Dim)) * (k % 2 ? -1 : 1);
      add(0.5 / Dim, offset);
    }
  }
}

}  // namespace

Sketch absorb(const Sketch& sketch, const Sample& chunk, const double* counts, double scale) {
  return with_dim(sketch.dim,
                  [&](auto dim) { return Intake<dim>(sketch, chunk, counts, scale).run(); });
}

Sketch tidy(const Sketch& sketch) {
  return with_dim(sketch.dim, [&](auto dim) {
    Sketch tidied = sketch;
    Cells<dim> cells = cells_of<dim>(sketch);
    tidied.exact &= !compress(cells, sketch.capacity);
    return with_cells(tidied, std::move(cells));
  });
}

Buffer<double> stand_ins(const Sketch& sketch) {
  Buffer<double> rows;
  with_dim(sketch.dim, [&](auto dim) {
    for (const auto& cell : cells_of<dim>(sketch)) add_stand_ins(cell, rows);
  });
  return rows;
}

}  // namespace parzen
