// Sorts the points into the cells between evenly spaced nodes, and stamps a cell at a time.
#include "parzen/grid/cell_stamper.hpp"
#include "parzen/grid/costs.hpp"
#include "parzen/grid/method.hpp"
#include "parzen/grid/readout.hpp"

namespace parzen {
namespace {

constexpr size_t kBatch = 1 << 19;     // rows that are sorted at a time
constexpr double kFloatsShare = 0.06;  // of the accuracy

template <size_t Dim>
class CellStamping final : public GridFiller {
 public:
  CellStamping(const GridJob& job, const std::optional<Cusp>& cusp, double limit)
      : job_(job), cusp_(cusp) {
    const Sample& sample = job.mixture.sample;
    const double misplacement = lay_lattice(), n = double(sample.size());
    if (!(misplacement < 1) || lattice_.cells() > costs::kMostSortedCells) return;
    const double nodes = stamp_nodes(), batches = std::ceil(n / kBatch),
                 fitting = costs::kCellFit[Dim - 2] / 2;
    const double sorting =
        costs::kCellSetup + 2 * costs::kCellSort * n + 3 * lattice_.cells() * batches;
    if (nodes > costs::kMostStencilNodes || 2 * sorting + fitting * nodes / 4 > limit) return;

    all_.emplace(sample, Rows{sample.size()}, job.sources().data(), lattice_, batches == 1);
    if (!all_->inside) return;
    const auto is_lighter = [](const Cell& a, const Cell& b) { return a.weight < b.weight; };
    heaviest_ = *std::max_element(all_->cells.begin(), all_->cells.end(), is_lighter);
    const Budget budget = budget_for(misplacement);
    if (!(budget.allowed.each > 0)) return;

    const double rows = double(all_->inside);
    const double visits = std::min(double(all_->cells.size()) * batches, rows);
    const double level = budget.allowed.each + budget.allowed.excess / nodes;
    const double radius = std::min(job.mixture.kernel.reach(level) / job.reach, 1.0);
    const double node_cost = costs::kCellTerm * costs::kCellAdding / Floats::size;
    if (nodes * std::pow(0.85 * radius, Dim) * (fitting + visits * node_cost) > limit) return;

    const double pair = costs::stamp_node(job.mixture, costs::kGroupPair);
    stencil_.emplace(job, cusp, lattice_, budget.allowed, rows / visits * pair / costs::kCellTerm);
    error_ = budget.fixed + heaviest_.weight * stencil_->excess;
    set_unit_costs(pair);
    cost_ = visits * cell_cost_ + rows * row_cost_ + 2 * lattice_.cells() + (batches > 1) * sorting;
  }

  double cost() const override { return cost_; }

  double fill(double* out) const override {
    const Sample& sample = job_.mixture.sample;
    Buffer<double> sums(size_t(lattice_.cells()) + kLanes, 0.0);
    const Partition batches(sample.size(), 1, ceil_div(sample.size(), kBatch));
    if (batches.parts() == 1) stamp(*all_, sums);
    for (size_t k = 0; batches.parts() > 1 && k < batches.parts(); ++k) {
      const Rows batch = Rows{sample.size()}.slice(batches.begin(k), batches.part_size);
      stamp(CellRows(sample, batch, job_.sources().data(), lattice_, true), sums);
    }
    std::vector<AxisReadout> readouts;
    const auto nearest = [](double, size_t, double* weights) { store(weights, Vec(1.0)); };
    for (size_t j = 0; j < Dim; ++j) readouts.emplace_back(job_, lattice_, j, 0.25, 1, nearest);
    read_out(readouts, lattice_.size, sums.data(), out);
    const double error = job_.at_any_node(error_);
    return error + float_rounding() * (largest_of(out, job_.nodes()) + 2 * error);
  }

 private:
  using Cell = CellRows::Cell;

  // Consecutive sorted rows, and the stretch of the lattice's array that they reach.
  struct Band {
    const Cell *first_cell, *last_cell;
    size_t first_row, end_row, begin = 0;
    Buffer<double> sums{};
  };

  // What the stencil may err by, and the error at a node apart from the stencil's excess.
  struct Budget {
    typename CellStencil<Dim>::Allowance allowed;
    double fixed;
  };

  Budget budget_for(double misplacement) const {
    const Sample& sample = job_.mixture.sample;
    // The most weight around one node. No profile is steeper than 3.
    const double crowded = heaviest_.weight * stamp_nodes(),
                 weight = std::min(sample.total_weight, crowded);
    const double slack = weight * (3 * misplacement + kEpsilon * (1e3 + double(sample.size())));
    const double allowed =
        (job_.accuracy - float_rounding()) * likely_peak() / job_.at_any_node(1) - slack;
    // Errors are weighed by all of that, which suits a few crowded cells, or each by the heaviest.
    const double share = 0.8 / (1 + 8 * weight / crowded);
    return {{share * allowed / weight, (1 - share) * allowed / heaviest_.weight,
             cells_together() > CellStencil<Dim>::kExactRoundings,
             sample.total_weight / heaviest_.weight},
            slack + share * allowed};
  }

  // Series add up in single precision, for as many cells at a time as the accuracy allows.
  size_t cells_together() const {
    return size_t(std::clamp(kFloatsShare * job_.accuracy * 0x1p24, 1.0, 256.0));
  }
  // As a share of a node's sum.
  double float_rounding() const { return double(cells_together() - 1) * 0x1p-24; }

  void set_unit_costs(double pair) {
    const double moments = double(CellStencil<Dim>::terms(stencil_->highest_order));
    cell_cost_ = costs::kCellVisit + double(stencil_->exact.size()) / 2 +
                 (stencil_->cost_in_terms + 4 * moments) * costs::kCellTerm +
                 costs::kCellWiden * 2 * double(margin()) / double(cells_together());
    row_cost_ =
        costs::kCellPoint * Dim + moments * costs::kCellTerm / kLanes +
        pair * double(round_up(stencil_->exact.size(), kLanes)) / (1 + stencil_->has_floats());
  }

  double stamp_nodes() const {
    double nodes = 1;
    for (size_t j = 0; j < Dim; ++j) nodes *= 2 * double(lattice_.before[j]);
    return nodes;
  }

  // Returns how far, in kernel units, a node or a point may lie from where the lattice has it.
  double lay_lattice() {
    double misplacement = 0;
    for (size_t j = 0; j < Dim; ++j) {
      const AxisImages& axis = job_.images[j];
      const double step = job_.node_spacing(j), reach = job_.reach * job_.mixture.scale(j);
      const double start = std::floor((axis.sources.low - axis.hull.low) / step - 0.01) * step;
      const Interval span{axis.hull.low + start, axis.sources.high};
      if (!(std::isfinite(span.high - span.low) && span.low <= axis.sources.low)) return kInfinity;
      lattice_.add_axis(span, step, reach / step + 0.01, false);
      double off = 0;
      for (const Image& image : axis.images) {
        const double place = lattice_.coordinate(j, image.position);
        off = std::max(off, std::abs(place - std::rint(place)));
      }
      if (!(off < 0.01 && std::isfinite(1 / step))) return kInfinity;
      off += 4 * kEpsilon * double(lattice_.size[j]);
      for (size_t k = 0; k < Dim; ++k) misplacement += std::abs(steps_(k, j)) * off;
    }
    return misplacement;
  }

  // How far a stamp reaches in the lattice's array.
  size_t margin() const {
    size_t cells = 0;
    for (size_t j = 0; j < Dim; ++j) cells += lattice_.before[j] * lattice_.stride(j);
    return cells;
  }

  // Roughly the sum at the node nearest the heaviest cell.
  double likely_peak() const {
    const auto position = [&](const Cell& cell, size_t j) {
      return double(cell.place / RowIndex(lattice_.stride(j)) % RowIndex(lattice_.size[j]));
    };
    double node[Dim], sum = 0;
    for (size_t j = 0; j < Dim; ++j) {
      const Interval hull = job_.images[j].hull;
      node[j] = std::clamp(position(heaviest_, j), lattice_.coordinate(j, hull.low),
                           lattice_.coordinate(j, hull.high));
    }
    const size_t first = heaviest_.place - margin(), span = 2 * margin();
    for (const Cell& cell : all_->cells) {
      if (cell.weight < heaviest_.weight / 8 || cell.place - first > span) continue;
      double z[Dim] = {};
      for (size_t k = 0; k < Dim; ++k) {
        const double offset = position(cell, k) + 0.5 - node[k];
        for (size_t j = 0; j < Dim; ++j) z[j] += steps_(j, k) * offset;
      }
      const Vec r2 = squared_norm(2, Dim, [&](size_t j) { return Vec(z[j]); });
      sum += cell.weight *
             with_profile(job_.mixture.kernel.profile, [&](auto k) { return k.value(r2).get(0); });
    }
    return sum;
  }

  // Of equal cost, so that a crowded cell may be in several.
  std::vector<Band> cut_into_bands(const CellRows& sorted, double cost) const {
    const double share = std::max({cost / 16, 1e5, std::min(50 * double(margin()), cost / 2)});
    std::vector<Band> bands;
    double room = 0;
    for (const Cell& cell : sorted.cells) {
      for (size_t row = cell.first, end = row + cell.count; row < end;) {
        if (room <= 0) bands.push_back({&cell, &cell, row, row}), room = share;
        const auto taken = size_t(std::min(double(end - row), room / row_cost_ + kBlock));
        bands.back().last_cell = &cell, bands.back().end_row = row += taken;
        room -= cell_cost_ + row_cost_ * double(taken);
      }
    }
    return bands;
  }

  void stamp_band(const CellRows& sorted, Band& band) const {
    const Rows rows{band.end_row - band.first_row, sorted.rows.data(), band.first_row};
    CellStamper<Dim> stamper(job_.mixture, cusp_, lattice_, *stencil_, heaviest_.weight, rows);
    const size_t before = margin(), after = before + Floats::size, together = cells_together();
    band.begin = band.first_cell->place - before;
    band.sums.assign(band.last_cell->place + after - band.begin, 0.0);
    Buffer<float> padded(Floats::size + band.sums.size(), 0.0f);
    float* const series = &padded[Floats::size];
    Buffer<typename CellStamper<Dim>::Moments> waiting;
    waiting.reserve(together);
    for (const Cell* cell = band.first_cell; cell <= band.last_cell; ++cell) {
      const size_t first = std::max<size_t>(cell->first, band.first_row);
      const size_t end = std::min<size_t>(cell->first + cell->count, band.end_row);
      const size_t corner = waiting.emplace_back().corner = cell->place - band.begin;
      stamper.add(end - first, &band.sums[corner], waiting.back().values);
      if (waiting.size() < together && cell < band.last_cell) continue;
      stamper.add_series(waiting, series);
      for (size_t i = waiting[0].corner - before; i < corner + after; ++i)
        band.sums[i] += heaviest_.weight * std::exchange(series[i], 0.0f);
      waiting.clear();
      checkpoint();
    }
  }

  void stamp(const CellRows& sorted, Buffer<double>& sums) const {
    const double cost =
        double(sorted.cells.size()) * cell_cost_ + double(sorted.inside) * row_cost_;
    std::vector<Band> bands = cut_into_bands(sorted, cost);
    parallel_for(bands.size(), cost, [&](size_t task) { stamp_band(sorted, bands[task]); });
    parallel_ranges(sums.size(), 1, [&](size_t begin, size_t end) {
      for (const Band& band : bands) {
        const size_t last = std::min(end, band.begin + band.sums.size());
        for (size_t i = std::max(begin, band.begin); i < last; ++i)
          sums[i] += band.sums[i - band.begin];
      }
    });
  }

  const GridJob& job_;
  const std::optional<Cusp> cusp_;  // in place of the kernel
  const Matrix steps_ = job_.node_steps();
  Lattice lattice_;
  std::optional<CellRows> all_;
  std::optional<CellStencil<Dim>> stencil_;
  Cell heaviest_{};
  double error_ = 0, cell_cost_ = 0, row_cost_ = 0, cost_ = kInfinity;
};

}  // namespace

std::unique_ptr<GridFiller> cell_stamping(const GridJob& job, const std::optional<Cusp>& cusp,
                                          double limit) {
  if (job.dim() == 2) return std::make_unique<CellStamping<2>>(job, cusp, limit);
  return std::make_unique<CellStamping<3>>(job, cusp, limit);
}

}  // namespace parzen
