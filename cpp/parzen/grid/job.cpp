#include "parzen/grid/job.hpp"

#include "parzen/grid/fft.hpp"

namespace parzen {
namespace {

AxisImages find_images(const Axis& axis, const GridAxis& grid, Interval data, double reach) {
  AxisImages found;
  const Interval near{data.low - reach, data.high + reach};
  const long last =
      !axis.folds() ? 0
      : axis.repeats()
          ? 1 + long(std::max(near.high - axis.high, axis.low - near.low) / axis.length())
          : 1;
  Interval hull = found.hull;
  for (long copy = -std::max(last, 0L); copy <= std::max(last, 0L); ++copy) {
    if (!axis.has_copy(copy)) continue;
    const size_t before = found.images.size();
    found.images.resize(before + grid.size);
    Image* end = &found.images[before];
    for (size_t node = 0; node < grid.size; ++node) {
      double x = grid.nodes[node];
      if (x < axis.low || x > axis.high) {
        if (axis.boundary != Boundary::kPeriodic) continue;
        x = axis.wrap(x);
      }
      if (copy) x = axis.image(x, copy);
      if (!(x >= near.low && x <= near.high)) continue;
      *end++ = {x, node};
      hull = {std::min(hull.low, x), std::max(hull.high, x)};
    }
    found.images.resize(size_t(end - found.images.data()));
    found.copies += found.images.size() > before;
  }
  found.hull = hull;
  found.folds = axis.folds();
  found.sources = {std::max(data.low, hull.low - reach), std::min(data.high, hull.high + reach)};
  return found;
}

}  // namespace

GridJob::GridJob(const Estimate& estimate, const std::vector<GridAxis>& grid,
                 const Dispersion& probed, double binning_accuracy, double cutoff)
    : mixture(estimate.mixture()),
      axes(grid),
      dispersion(probed),
      accuracy(binning_accuracy),
      reach(cutoff) {
  for (size_t j = 0; j < dim(); ++j) {
    const Interval data{mixture.sample.low[j], mixture.sample.high[j]};
    images.push_back(
        find_images(estimate.domain()[j], axes[j], data, reach * mixture.extent(j) * kReachSlack));
  }
}

size_t GridJob::nodes() const {
  size_t count = 1;
  for (const GridAxis& axis : axes) count *= axis.size;
  return count;
}

std::array<Interval, kMaxGridDim> GridJob::sources() const {
  std::array<Interval, kMaxGridDim> box{};
  for (size_t j = 0; j < dim(); ++j) box[j] = images[j].sources;
  return box;
}

bool GridJob::out_of_reach() const {
  return std::any_of(images.begin(), images.end(),
                     [](const auto& axis) { return axis.images.empty(); });
}

double GridJob::node_spacing(size_t axis) const {
  const GridAxis& grid = axes[axis];
  return grid.size > 1 && !grid.slopes
             ? std::abs(grid.nodes[grid.size - 1] - grid.nodes[0]) / double(grid.size - 1)
             : kNaN;
}

double GridJob::fitted_step(size_t axis, double step, double least) const {
  const double spacing = node_spacing(axis);
  const double whole =
      step >= spacing ? spacing * std::floor(step / spacing) : spacing / std::ceil(spacing / step);
  return whole > least * step ? whole : step;
}

double GridJob::negligible_shift(double step) const {
  const bool has_one_width = dim() == 1 && !mixture.sharpness;
  return 1e-4 * accuracy * (has_one_width ? std::max(step, mixture.scale(0)) : step);
}

double GridJob::weight_rows(size_t axis, double step) const {
  const AxisImages& along = images[axis];
  const double nodes = double(along.images.size()), period = step / node_spacing(axis);
  const double rounding = kEpsilon * std::max(-along.hull.low, along.hull.high);
  return dim() == 1 && period < nodes && rounding < negligible_shift(step)
             ? std::ceil(period) * double(along.copies)
             : nodes;
}

Matrix GridJob::node_steps() const {
  Matrix steps = mixture.whitening;
  for (size_t k = 0; k < dim(); ++k) {
    for (size_t j = 0; j < dim(); ++j) steps(j, k) *= node_spacing(k);
  }
  return steps;
}

double GridJob::at_any_node(double error) const {
  for (size_t j = 0; j < dim(); ++j) {
    // Two more for the nearest copies that were left out.
    if (images[j].folds) error *= double(images[j].copies + 2);
    if (axes[j].slopes) error *= *std::max_element(axes[j].slopes, axes[j].slopes + axes[j].size);
  }
  return error;
}

Footprint footprint(const GridJob& job) {
  const Mixture& mixture = job.mixture;
  const size_t n = mixture.sample.size(), probes = std::min<size_t>(n, 32);
  double within = 1, width = 0;
  for (size_t k = 0; k < probes; ++k) {
    const size_t row = probe_row(k, n);
    bool inside = true;
    for (size_t j = 0; j < job.dim(); ++j) {
      const double x = mixture.sample.points(row, j);
      inside &= x >= job.images[j].sources.low && x <= job.images[j].sources.high;
    }
    within += inside;
    width += (mixture.sharpness ? 1 / mixture.sharpness[row] : 1) / double(probes);
  }
  Footprint each{double(n) * within / double(probes + 1), 1, 1, 1};
  for (size_t j = 0; j < job.dim(); ++j) {
    const AxisImages& axis = job.images[j];
    const double share = job.reach * mixture.scale(j) * width / axis.hull.half_width();
    each.rows *= each.length;
    each.length = double(axis.images.size()) * std::min(share, 1.0) + 0.5;
    if (j == 0) each.depth = each.length;
  }
  return each;
}

void Lattice::add_axis(Interval span, double spacing, double margin, bool for_fft) {
  // Clamped, so that an absurd size stays a number and is refused.
  const double wanted =
      std::min((span.high - span.low) / spacing + 2 * std::ceil(margin) + 4, 2 * kMostCells);
  anchor[dim] = span.low;
  step[dim] = spacing;
  before[dim] = size_t(std::min(std::ceil(margin), kMostCells));
  size[dim++] = for_fft && wanted < kMostCells ? fast_fft_size(size_t(wanted)) : size_t(wanted);
}

void Lattice::add_periodic_axis(Interval span, double spacing, double margin, double period) {
  is_periodic = true;
  span.high = std::max(span.high, span.low + (period - (2 * margin + 3) * spacing));
  add_axis(span, spacing, margin, true);
}

double Lattice::cells() const {
  double count = 1;
  for (size_t j = 0; j < dim; ++j) count *= double(size[j]);
  return count;
}

std::vector<Level> levels_of(const Mixture& mixture, double spacing) {
  if (!mixture.sharpness) return {Level{}};
  std::vector<bool> used(size_t(-std::log(mixture.least_sharpness) / spacing) + 3);
  for (size_t row = 0, n = mixture.sample.size(); row < n; row += kLanes) {
    const Vec sharpness = load_some(mixture.sharpness + row, n - row, mixture.sharpness[row]);
    for (const double place : lanes_of(Level::places(sharpness, spacing)))
      used[size_t(place)] = used[size_t(place) + 1] = true;
  }
  std::vector<Level> levels;
  for (size_t k = 0; k < used.size(); ++k) {
    if (used[k])
      levels.push_back({std::exp(double(k) * spacing), spacing, mixture.sharpness, double(k)});
  }
  return levels;
}

}  // namespace parzen
