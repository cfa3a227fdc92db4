#include "parzen/sum/expansion/band.hpp"

#include "parzen/simd/chebyshev.hpp"
#include "parzen/sum/expansion/moments.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// Rounding in moments, translation and evaluation, as a share of CellBounds::upper.
constexpr double kRounding = 32 * kEpsilon;
// Bounds the sum of the channels' Lagrange weights.
constexpr double kLebesgueConstant = 3.1;
constexpr size_t kMostKeptCoefficients = size_t{1} << 23;

}  // namespace

Frame Band::cell_frame(const Mixture& mixture, const Mesh& mesh, int index) {
  const double width = mesh.width / std::exp2(-index / 2.0);
  Matrix per_cell = mixture.whitening;
  for (double& entry : per_cell.entries) entry /= width;
  return {per_cell, mixture.sample, true};
}

double Band::radius(const Mixture& mixture) {
  // The cut-off matters only where the sum is this small a share of one source's peak. More cells
  // are cheap in 1-D.
  const double least_sum = mixture.dim() == 1 ? 1e-8 : 1e-3;
  return std::min(Translation::kRadius, mixture.kernel.reach(mixture.rtol * least_sum /
                                                             mixture.sample.total_weight / 16));
}

Band::Band(const Mixture& mixture, const Mesh& mesh, int index, Rows rows, double likely_cells)
    : dim_(mixture.dim()),
      mesh_(mesh),
      sharpness_(std::exp2(-index / 2.0)),
      far_error_(mixture.sample.total_weight * radius(mixture) *
                 std::exp(-radius(mixture) * radius(mixture) / 2)),
      reach_(Translation::reach(mesh, radius(mixture))),
      frame_(cell_frame(mixture, mesh, index)),
      moments_(cell_moments(mixture, rows, frame_, mesh, std::exp2(index), likely_cells)) {
  if (dim_ > 1) return;
  const size_t cells = moments_.keys.size();
  weight_before_.resize(cells + 1);
  weight_from_.resize(cells + 1);
  CompensatedSum<double> before, from;
  for (size_t i = 0; i < cells; ++i) {
    before.add(moments_.bounds[i].weight);
    from.add(moments_.bounds[cells - 1 - i].weight);
    weight_before_[i + 1] = before.total;
    weight_from_[cells - 1 - i] = from.total;
  }
}

Translator Band::translator(Reading reading, size_t axis) const {
  const Shape shape = axis == reading.axis ? reading.shape : Shape::kValue;
  return {mesh_, Translation::of(mesh_, shape), dim_, axis, reach_};
}

double Band::amplitude(Shape shape) const {
  if (sharpness_ == 1 || shape == Shape::kBelow || shape == Shape::kAbove) return 1;
  return std::pow(sharpness_, double(dim_ + is_sloped(shape)));
}

double Band::error_of(const CellBounds& bounds, const CellKey& key, Reading reading) const {
  // Points that are not finite, among others, were clamped to the last cell.
  for (const std::int64_t coordinate : key) {
    if (std::abs(coordinate) == kLastCell) return kInfinity;
  }
  double error = bounds.error + kRounding * bounds.upper;
  if (mesh_.channels > 1) {
    // Interpolation errs by 4 M rho^(1 - channels) / (rho - 1), with M the bound on the ellipse.
    const double on_ellipse = is_sloped(reading.shape) ? 8 : 1.5;
    error = kLebesgueConstant * error +
            5 * on_ellipse * bounds.weight / std::pow(Mesh::kChannelConvergence, mesh_.channels);
  }
  return error + far_error_ - reading.credit * bounds.lower;
}

Band::LineReader::LineReader(const Band& band, Reading reading)
    : band_(band), reading_(reading), translator_(band.translator(reading, 0)) {}

Interval Band::LineReader::void_around(std::int64_t cell) const {
  if (reading_.void_radius == kInfinity) return {kInfinity, -kInfinity};
  const auto radius = double(Translation::reach(band_.mesh_, reading_.void_radius) + 1);
  const std::vector<CellKey>& keys = band_.moments_.keys;
  const auto next = std::lower_bound(keys.begin(), keys.end(), CellKey{cell, 0, 0});
  // Points that are not finite lie in the last cells.
  return {(next == keys.begin() ? double(-kLastCell) : double(next[-1][0])) + radius,
          (next == keys.end() ? double(kLastCell) : double(next[0][0])) - radius};
}

void Band::LineReader::add_cell(std::int64_t cell) {
  const size_t order = band_.mesh_.order;
  polynomials_.resize(polynomials_.size() + order);
  double* polynomial = &polynomials_[polynomials_.size() - order];
  CellBounds bounds = translator_.to_polynomial(band_.moments_, cell, polynomial);
  if (reading_.shape == Shape::kBelow || reading_.shape == Shape::kAbove) {
    const auto [first, last] = translator_.window(band_.moments_, cell);
    const double whole =
        reading_.shape == Shape::kBelow ? band_.weight_before_[first] : band_.weight_from_[last];
    polynomial[0] += whole;
    bounds.upper += whole;
  }
  const double amplitude = band_.amplitude(reading_.shape);
  for (size_t k = 0; k < order; ++k) polynomial[k] *= amplitude;
  if (bounds.weight == 0) last_void_ = void_around(cell);
  errors_.push_back(
      is_in_last_void(cell) ? 0 : amplitude * band_.error_of(bounds, {cell, 0, 0}, reading_));
}

void Band::LineReader::read(const Table& points, Rows rows, Readings out) {
  if (errors_.size() > (1 << 16) + 4 * band_.moments_.keys.size()) {  // scattered queries
    numbers_ = Numbering<std::int64_t>();
    polynomials_.clear();
    errors_.clear();
  }
  const Located located(band_.frame_, points, rows);
  const auto is_void = [&](std::int64_t cell) { return is_in_last_void(cell); };
  if (std::all_of(located.cell[0], located.cell[0] + rows.count, is_void)) return;
  const size_t padded = round_up(rows.count, kLanes);
  RowIndex cells[kBlock];
  for (size_t i = 0; i < padded; ++i) {
    cells[i] = numbers_(located.cell[0][i], [&] { add_cell(located.cell[0][i]); });
    out.error[i] += errors_[cells[i]];
  }
  with_order(band_.mesh_.order, [&](auto order) {
    const double* polynomials = polynomials_.data();
    for (size_t i = 0; i < padded; i += kLanes) {
      Vec basis[order], sum = load(out.value + i);
      chebyshev_basis(load(located.place[0] + i), Vec(1.0), order, basis);
      for (size_t k = 0; k < order; k += kLanes) {
        Vec coefficients[kLanes];
        for (size_t lane = 0; lane < kLanes; ++lane) {
          coefficients[lane] = load(polynomials + cells[i + lane] * order + k);
        }
        transpose(coefficients);
        for (size_t j = 0; j < kLanes; ++j) sum = xsimd::fma(coefficients[j], basis[k + j], sum);
      }
      store(out.value + i, sum);
    }
  });
}

void Band::evaluate(const double* polynomial, double error, const Table& points, Rows rows,
                    Shape shape, Readings out) const {
  const double scale = amplitude(shape);
  with_order(mesh_.order, [&](auto order) {
    for (size_t at = 0; at < rows.count; at += kBlock) {
      const Rows block = rows.slice(at, kBlock);
      const Located located(frame_, points, block);
      double values[kBlock];
      for (size_t i = 0; i < block.count; i += kLanes) {
        Vec first[order], middle[order], last[order], sum(0.0);
        chebyshev_basis(load(located.place[dim_ - 1] + i), Vec(1.0), order, last);
        chebyshev_basis(load(located.place[dim_ - 2] + i), Vec(1.0), order, middle);
        chebyshev_basis(load(located.place[0] + i), Vec(scale), dim_ == 3 ? order : 1, first);
        const double* row = polynomial;
        for (size_t a = 0; a < (dim_ == 3 ? order : 1); ++a) {
          Vec plane(0.0);
          for (size_t b = 0; b < order; b += 4, row += 4 * order) {
            Vec line[4] = {row[0], row[order], row[2 * order], row[3 * order]};
            for (size_t c = 1; c < order; ++c) {
              for (size_t r = 0; r < 4; ++r) {
                line[r] = xsimd::fma(Vec(row[r * order + c]), last[c], line[r]);
              }
            }
            for (size_t r = 0; r < 4; ++r) plane = xsimd::fma(line[r], middle[b + r], plane);
          }
          sum = xsimd::fma(plane, first[a], sum);
        }
        store(values + i, sum);
      }
      for (size_t i = 0; i < block.count; ++i) {
        out.value[block[i]] += values[i];
        out.error[block[i]] += error * scale;
      }
      if (at % (256 * kBlock) == 255 * kBlock) checkpoint();
    }
  });
}

// Translates the moments to sorted target cells. Targets that agree on the first axes share the
// work along those, and only one slab of it is held at a time.
class Band::Sweep {
 public:
  Sweep(const Band& band, Reading reading)
      : band_(band), polynomial_(band.mesh_.coefficients(band.dim_)) {
    for (size_t axis = 0; axis < band.dim_; ++axis) {
      translators_.push_back(band.translator(reading, axis));
    }
  }

  // Calls use(key, polynomial, bounds) for each key from `first` to `last`.
  template <class Use>
  void run(const CellKey* first, const CellKey* last, const Use& use, size_t axis = 0) {
    const CellLayer& from = axis ? layers_[axis - 1] : band_.moments_;
    for (const CellKey* end = first; first < last; first = end) {
      while (end < last && (*end)[axis] == (*first)[axis]) ++end;
      if (axis + 1 == band_.dim_) {
        const CellBounds bounds =
            translators_[axis].to_polynomial(from, (*first)[axis], polynomial_.data());
        use(first, polynomial_, bounds);
      } else {
        translators_[axis].to_layer(from, (*first)[axis], first, size_t(end - first),
                                    layers_[axis]);
        run(first, end, use, axis + 1);
        checkpoint();
      }
    }
  }

 private:
  const Band& band_;
  std::vector<Translator> translators_;
  std::vector<CellLayer> layers_{kMaxExpansionDim - 1};
  Buffer<double> polynomial_;
};

void Band::read(const Table& points, const CellGroups& groups, Reading reading,
                Readings out) const {
  const CellKey* keys = groups.keys.data();
  const auto use = [&](const CellKey* key, const Buffer<double>& polynomial,
                       const CellBounds& bounds) {
    const Rows rows = groups.rows_of(size_t(key - keys));
    const double error = error_of(bounds, *key, reading);
    if (bounds.weight > 0)
      return evaluate(polynomial.data(), error, points, rows, reading.shape, out);
    const double scaled = error * amplitude(reading.shape);
    for (size_t i = 0; i < rows.count; ++i) out.error[rows[i]] += scaled;
  };

  if (dim_ == 2 && groups.rows.size() <= kFewQueries) {
    const size_t kind = size_t(reading.shape) * dim_ + reading.axis;
    const std::lock_guard lock(mutex_);
    if (kept_.size() * mesh_.coefficients(dim_) > kMostKeptCoefficients) kept_.clear();
    for (const CellKey& key : groups.keys) {
      if (!kept_.count({kind, key})) {
        Sweep(*this, reading).run(&key, &key + 1, [&](auto, const auto& polynomial, auto bounds) {
          kept_.emplace(std::pair(kind, key), Kept{polynomial, bounds});
        });
      }
      const Kept& kept = kept_.at({kind, key});
      use(&key, kept.polynomial, kept.bounds);
    }
    return;
  }

  std::vector<const CellKey*> slabs;
  for (const CellKey& key : groups.keys) {
    if (slabs.empty() || key[0] != (*slabs.back())[0]) slabs.push_back(&key);
  }
  slabs.push_back(keys + groups.keys.size());
  const double nanoseconds =
      double(moments_.cell_size) * 10 * double(groups.keys.size()) + double(groups.rows.size()) * 8;
  parallel_workers(slabs.size() - 1, nanoseconds, [&](TaskQueue& tasks) {
    Sweep sweep(*this, reading);
    for (size_t slab; tasks.next(slab);) sweep.run(slabs[slab], slabs[slab + 1], use);
  });
}

}  // namespace parzen
