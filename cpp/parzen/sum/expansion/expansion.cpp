#include "parzen/sum/expansion/expansion.hpp"

#include <cstring>

#include "parzen/data/fetch.hpp"
#include "parzen/sum/costs.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// The band whose squared sharpness is in (2^-(band + 1), 2^-band].
int band_of(double sharpness) {
  const double square = sharpness * sharpness;
  std::uint64_t bits;
  std::memcpy(&bits, &square, sizeof bits);
  return 1022 - int((bits - 1) >> 52);
}

struct BlockReadings {
  alignas(64) double value[kBlock], error[kBlock];

  Readings cleared() {
    std::fill_n(value, kBlock, 0.0);
    std::fill_n(error, kBlock, 0.0);
    return {value, error};
  }
};

// Runs a worker over the rows in blocks; make_worker() gives a function (block, unresolved).
template <class MakeWorker>
std::vector<RowIndex> for_blocks(Rows rows, double nanoseconds_each,
                                 const MakeWorker& make_worker) {
  const Partition cut(rows.count, 1 << 14, 1 << 12);
  std::vector<std::vector<RowIndex>> unresolved(cut.parts());
  parallel_workers(cut.parts(), nanoseconds_each * double(rows.count), [&](TaskQueue& tasks) {
    auto worker = make_worker();
    for (size_t part; tasks.next(part);) {
      for (size_t at = cut.begin(part); at < cut.end(part); at += kBlock) {
        worker(rows.slice(at, kBlock), unresolved[part]);
      }
    }
  });
  std::vector<RowIndex> all;
  for (const auto& part : unresolved) all.insert(all.end(), part.begin(), part.end());
  return all;
}

// Writes lanes of `result` to out[row * width], for rows i .. of the block.
PARZEN_INLINE void write(Vec result, Rows block, size_t i, double* out, size_t width = 1) {
  if (!block.list && width == 1) return store_some(out + block[i], block.count - i, result);
  const auto lanes = lanes_of(result);
  for (size_t k = i; k < std::min(block.count, i + kLanes); ++k)
    out[block[k] * width] = lanes[k - i];
}

PARZEN_INLINE void note_failures(Mask accurate, Rows block, size_t i, std::vector<RowIndex>& rows) {
  if (xsimd::all(accurate)) return;
  for (size_t k = i; k < std::min(block.count, i + kLanes); ++k) {
    if (!(accurate.mask() >> (k - i) & 1)) rows.push_back(RowIndex(block[k]));
  }
}

const double* fetch_column(const double* values, Rows block, double* scratch) {
  return values ? fetch(Table::packed(values, 0), 0, block, scratch) : nullptr;
}

}  // namespace

class Expansion::LineReaders {
 public:
  LineReaders(const Expansion& expansion, Reading reading) : credit_(reading.credit) {
    readers_.reserve(expansion.bands_.size());
    for (const Band& band : expansion.bands_) readers_.emplace_back(band, reading);
  }
  Readings read(const Table& points, Rows block, BlockReadings& space) {
    const Readings readings = space.cleared();
    for (Band::LineReader& reader : readers_) reader.read(points, block, readings);
    return readings;
  }

  double credit() const { return credit_; }

 private:
  double credit_;
  std::vector<Band::LineReader> readers_;
};

bool Expansion::keeps_line(const Mesh& mesh, size_t queries) {
  return mesh.order == 8 && queries < costs::kManyQueries;
}

// Calls use(readers, block, unresolved).
template <class Use>
std::vector<RowIndex> Expansion::for_line_blocks(Rows rows, Reading reading, const Use& use) const {
  if (!keeps_line(mesh_, rows.count)) {
    return for_blocks(rows, 2.5 * double(bands_.size()), [&] {
      return [&, readers = LineReaders(*this, reading)](Rows block, auto& unresolved) mutable {
        use(readers, block, unresolved);
      };
    });
  }
  std::unique_ptr<LineReaders> readers;
  const auto swap_with_kept = [&] {
    const std::lock_guard lock(mutex_);
    readers.swap(kept_readers_[size_t(reading.shape)]);
  };
  swap_with_kept();
  if (!readers || readers->credit() != reading.credit)
    readers = std::make_unique<LineReaders>(*this, reading);
  std::vector<RowIndex> unresolved;
  for (size_t at = 0; at < rows.count; at += kBlock)
    use(*readers, rows.slice(at, kBlock), unresolved);
  swap_with_kept();
  return unresolved;
}

Expansion::~Expansion() = default;

bool Expansion::applies(const Mixture& mixture) {
  // No mesh has cells under 1/32 of a bandwidth.
  return mixture.kernel.is_normal() &&
         mixture.dim() + (mixture.sharpness != nullptr) <= kMaxExpansionDim &&
         mixture.radius < double(kLastCell) / 256;
}

std::vector<Expansion::Members> Expansion::bands_of(const Mixture& mixture) {
  if (!mixture.sharpness) return {{0, {}}};
  std::vector<Members> bands(size_t(band_of(mixture.least_sharpness)) + 1);
  for (RowIndex row = 0; row < mixture.sample.size(); ++row) {
    const int band = band_of(mixture.sharpness[row]);
    bands[size_t(band)].band = band;
    bands[size_t(band)].list.push_back(row);
  }
  const auto is_empty = [](const Members& members) { return members.list.empty(); };
  bands.erase(std::remove_if(bands.begin(), bands.end(), is_empty), bands.end());
  return bands;
}

Expansion::Expansion(const Mixture& mixture, const Scales& scales, const Mesh& mesh,
                     const std::vector<Members>& bands)
    : mixture_(mixture), scales_(scales), mesh_(mesh) {
  for (const Members& members : bands)
    bands_.emplace_back(mixture, mesh, members.band, members.rows(mixture), members.cells);
}

// `readings` has the block's sums, one for each component of the answer. Half the tolerance is left
// for the rounding of coordinates. Any `needed` gets, at [row * dim + axis] for the unresolved
// rows, the sum of the terms' magnitudes that would excuse the error.
void Expansion::settle(const DensityRequest& request, Rows block, const Readings* readings,
                       double* needed, std::vector<RowIndex>& unresolved) const {
  const bool is_gradient = request.quantity == Quantity::kGradient;
  const size_t width = is_gradient ? mixture_.dim() : 1;
  const double share = request.tolerance / (is_gradient ? 4 : 2);
  double floors[kBlock];
  if (const double* given = fetch_column(request.floor, block, floors)) {
    for (size_t i = 0; i < block.count; i += kLanes) {
      const Vec level = scales_.raw_level(load(given + i), request.quantity);
      store(floors + i, exp2(xsimd::min(level, Vec(900.0))));
    }
  }
  for (size_t i = 0; i < block.count; i += kLanes) {
    const Vec floor = request.floor ? load(floors + i) : Vec(0.0);
    const auto is_accurate = [&](const Readings& sum) {
      return load(sum.error + i) <= xsimd::max(xsimd::abs(load(sum.value + i)), floor) * share;
    };
    Mask accurate = is_accurate(readings[0]);
    for (size_t j = 1; j < width; ++j) accurate = accurate & is_accurate(readings[j]);
    note_failures(accurate, block, i, unresolved);
    for (size_t j = 0; needed && !xsimd::all(accurate) && j < width; ++j) {
      const Vec level = load(readings[j].error + i) / share;
      write(xsimd::select(is_accurate(readings[j]), Vec(-kInfinity), level), block, i, needed + j,
            width);
    }
  }

  const auto write_all = [&, block](size_t axis, const auto& result) {
    double* out = request.out + axis;
    for (size_t i = 0; i < block.count; i += kLanes) write(result(i), block, i, out, width);
  };
  const auto sum = [values = readings[0].value](size_t i) {
    return xsimd::max(load(values + i), Vec(0.0));
  };
  const Scale scale = scales_.density;
  if (request.quantity == Quantity::kDensity) {
    write_all(0, [&](size_t i) { return scale.times(sum(i)); });
  } else if (!is_gradient) {
    write_all(0, [&](size_t i) { return scale.log_times(sum(i)); });
  }
  for (size_t axis = 0; is_gradient && axis < width; ++axis) {
    write_all(axis, [&](size_t i) {
      return scales_.gradient(axis, [&](size_t j) { return load(readings[j].value + i); });
    });
  }
}

template <class Use>
std::vector<RowIndex> Expansion::read(const Table& points, Rows rows, Reading reading,
                                      const Use& use) const {
  if (mixture_.dim() > 1) return read_by_cell(points, rows, reading, use);
  return for_line_blocks(rows, reading, [&](auto& readers, Rows block, auto& unresolved) {
    BlockReadings space;
    const Readings readings = readers.read(points, block, space);
    use(block, &readings, unresolved);
  });
}

template <class Use>
std::vector<RowIndex> Expansion::read_by_cell(const Table& points, Rows rows, Reading reading,
                                              const Use& use) const {
  const size_t width = is_sloped(reading.shape) ? mixture_.dim() : 1, m = points.rows;
  Buffer<double> sums(2 * width * m);
  parallel_ranges(sums.size(), 0.5, [&](size_t begin, size_t end) {
    std::fill(sums.data() + begin, sums.data() + end, 0.0);
  });
  const auto component = [&](size_t j) {
    return Readings{&sums[2 * j * m], &sums[(2 * j + 1) * m]};
  };
  for (const Band& band : bands_) {
    const CellGroups groups = band.group(points, rows);
    for (reading.axis = 0; reading.axis < width; ++reading.axis) {
      band.read(points, groups, reading, component(reading.axis));
    }
  }
  return for_blocks(rows, 1, [&] {
    return [&](Rows block, auto& unresolved) {
      BlockReadings space[kMaxExpansionDim];
      Readings readings[kMaxExpansionDim];
      for (size_t j = 0; j < width; ++j) {
        readings[j] = {
            const_cast<double*>(fetch_column(component(j).value, block, space[j].value)),
            const_cast<double*>(fetch_column(component(j).error, block, space[j].error))};
      }
      use(block, readings, unresolved);
    };
  });
}

std::vector<RowIndex> Expansion::short_of(const double* needed, const DensityRequest& request,
                                          Rows rows, double* floors) const {
  const size_t dim = mixture_.dim();
  const auto check = [&](Rows block, const Readings* sums, auto& unresolved) {
    for (size_t i = 0; i < block.count; ++i) {
      const size_t row = block[i];
      bool is_enough = true;
      double least = kInfinity;
      for (size_t j = 0; j < dim; ++j) {
        const double magnitude = std::max(0.0, sums[j].value[i] - sums[j].error[i]);
        is_enough &= needed[row * dim + j] <= magnitude;
        least = std::min(least, magnitude);
      }
      if (is_enough) continue;
      unresolved.push_back(RowIndex(row));
      floors[row] = std::max(scales_.gradient_floor(least), request.floor ? request.floor[row] : 0);
    }
  };
  return read(request.points, rows, {Shape::kUnderSlope}, check);
}

std::vector<RowIndex> Expansion::evaluate(const DensityRequest& request,
                                          Buffer<double>& floors) const {
  const bool is_gradient = request.quantity == Quantity::kGradient;
  Reading reading;
  if (is_gradient) reading = {Shape::kSlope, 0, request.tolerance / 4};
  // Kept polynomials serve logarithms too, which do not underflow.
  if (mixture_.dim() == 1 && request.quantity == Quantity::kDensity &&
      !keeps_line(mesh_, request.rows.count)) {
    const double level = scales_.raw_level(Vec(0.0), request.quantity).first() +
                         std::log2(request.tolerance / 2 / mixture_.sample.total_weight);
    reading.void_radius =
        std::max(std::sqrt(2 * kLn2 * std::max(-level, 0.0)), Translation::kRadius);
  }
  // Where a component's terms cancel, only narrow cells tell how large they are.
  const bool may_read_again = is_gradient && (mixture_.dim() > 1 || mesh_.order > 8);
  Buffer<double> storage(may_read_again ? request.points.rows * mixture_.dim() : 0);
  double* needed = may_read_again ? storage.data() : nullptr;
  std::vector<RowIndex> unresolved = read(request.points, request.rows, reading,
                                          [&](Rows block, const Readings* sums, auto& failed) {
                                            settle(request, block, sums, needed, failed);
                                          });
  if (!needed || unresolved.empty()) return unresolved;
  floors.resize(request.points.rows);
  return short_of(needed, request, Rows::of(unresolved), floors.data());
}

// The mass as a difference of the masses below its ends, or of those above.
std::vector<RowIndex> Expansion::evaluate_mass(const MassRequest& request, Shape shape) const {
  const double* outer = shape == Shape::kBelow ? request.high : request.low;
  const double* inner = shape == Shape::kBelow ? request.low : request.high;
  return for_line_blocks(request.rows, {shape}, [&](auto& readers, Rows block, auto& unresolved) {
    BlockReadings space[2];
    const Readings all = readers.read(Table::packed(outer, 0), block, space[0]);
    if (inner) readers.read(Table::packed(inner, 0), block, space[1]);
    double scratch[kBlock];
    const double* floors = fetch_column(request.floor, block, scratch);
    for (size_t i = 0; i < block.count; i += kLanes) {
      Vec mass = load(all.value + i), error = load(all.error + i);
      if (inner) mass -= load(space[1].value + i), error += load(space[1].error + i);
      mass = xsimd::max(mass, Vec(0.0)) * scales_.mass;
      const Vec level = floors ? xsimd::max(mass, load(floors + i)) : mass;
      write(mass, block, i, request.out);
      note_failures(error * scales_.mass <= level * (request.tolerance / 2), block, i, unresolved);
    }
  });
}

std::vector<RowIndex> Expansion::evaluate(const MassRequest& request) const {
  std::vector<RowIndex> unresolved =
      evaluate_mass(request, request.high ? Shape::kBelow : Shape::kAbove);
  if (!request.low || !request.high || unresolved.empty()) return unresolved;
  MassRequest from_above = request;
  from_above.rows = Rows::of(unresolved);
  return evaluate_mass(from_above, Shape::kAbove);
}

}  // namespace parzen
