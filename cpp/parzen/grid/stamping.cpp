#include "parzen/grid/costs.hpp"
#include "parzen/grid/groups.hpp"
#include "parzen/grid/kernel_values.hpp"
#include "parzen/grid/method.hpp"
#include "parzen/grid/scatter.hpp"
#include "parzen/grid/sorted_axis.hpp"
#include "parzen/kernels/norms.hpp"
#include "parzen/kernels/profiles.hpp"

namespace parzen {
namespace {

using Range = std::pair<size_t, size_t>;

// Adds a kernel's values to vectors of nodes, in order. Those with an exponential wait in line.
template <class K>
class StampQueue {
 public:
  StampQueue(const K& kernel, double reach) : kernel_(kernel), reached_(reach * reach) {}

  // For every `step`th i in the range, at array + i * stride.
  template <class SquaredDistance>
  PARZEN_INLINE void add(double* array, size_t stride, Range range, size_t step, double height,
                         const SquaredDistance& squared_distance) {
    size_t count = count_;  // a copy, which the stores cannot alias
    for (size_t i = range.first; i < range.second; i += step) {
      double* to = array + i * stride;
      const Vec r2 = squared_distance(i);
      if constexpr (K::kCompact) {
        store(to, xsimd::fma(kernel_.value(r2), Vec(height), load(to)));
      } else {
        squares_[count] = r2, places_[count] = to, heights_[count] = height;
        count += xsimd::any(r2 <= reached_);  // in 3-D, half of a ball's box is out of reach
        if (count == kRoom) count_ = std::exchange(count, 0), drain();
      }
    }
    count_ = count;
  }

  void drain() {
    for (size_t k = count_; k % kTogether; ++k) squares_[k] = reached_;
    for (size_t at = 0; at < count_; at += kTogether) {
      Vec values[kTogether];
      for (size_t k = 0; k < kTogether; ++k) values[k] = squares_[at + k];
      values_each(kernel_, values);
      for (size_t k = 0; k < kTogether; ++k) squares_[at + k] = values[k];
    }
    for (size_t k = 0, count = std::exchange(count_, 0); k < count; ++k)
      store(places_[k], xsimd::fma(squares_[k], Vec(heights_[k]), load(places_[k])));
  }

 private:
  static constexpr size_t kTogether = 8, kRoom = 12 * kTogether;

  const K& kernel_;
  const Vec reached_;
  size_t count_ = 0;
  Vec squares_[kRoom];
  double *places_[kRoom], heights_[kRoom];
};

template <class K, class Norm>
class Stamper {
 public:
  Stamper(const GridJob& job, const std::vector<SortedAxis>& axes, const size_t* strides, Slab slab,
          K kernel, Norm norm)
      : mixture_(job.mixture),
        axes_(axes),
        strides_(strides),
        slab_(slab),
        kernel_(kernel),
        norm_(norm),
        dim_(job.dim()),
        reach_(job.reach * kReachSlack),
        is_wide_(reach_ * mixture_.scale(dim_ - 1) > 7 * job.node_spacing(dim_ - 1)) {
    for (size_t j = 0; j < dim_; ++j) {
      extents_[j] = reach_ * mixture_.scale(j);
      for (size_t k = 0; k < dim_; ++k) {
        columns_[k][j] = mixture_.whitening(j, k);
        diagonal_ &= k == j || columns_[k][j] == 0;
        triangular_ &= k <= j || columns_[k][j] == 0;
      }
    }
  }

  void add(Rows block, bool is_slow) const {
    dim_ == 1   ? add<1>(block, is_slow)
    : dim_ == 2 ? add<2>(block, is_slow)
                : add<0>(block, is_slow);
  }

 private:
  // `Dim` is 0 for three axes or more.
  template <size_t Dim>
  void add(Rows block, bool is_slow) const {
    const size_t dim = Dim ? Dim : dim_;
    double scratch[kMaxGridDim][kBlock], heights[kBlock], sharpness[kBlock];
    fetch_weights(mixture_.sample.weights, block, heights);
    fetch_weights(mixture_.sharpness, block, sharpness);
    const double* x[kMaxGridDim];
    alignas(64) std::uint64_t slices[kMaxGridDim][2][kBlock];
    for (size_t j = 0; j < dim; ++j) {
      x[j] = fetch(mixture_.sample.points, j, block, scratch[j]);
      for (size_t i = 0; i < block.count; i += kLanes) {
        const Vec extent =
            mixture_.sharpness ? extents_[j] / load(sharpness + i) : Vec(extents_[j]);
        axes_[j].slices(load(x[j] + i) - extent).store_aligned(slices[j][0] + i);
        axes_[j].slices(load(x[j] + i) + extent).store_aligned(slices[j][1] + i);
        store(heights + i, load(heights + i) * load(sharpness + i));
      }
    }
    StampQueue<K> queue(kernel_, reach_);
    for (size_t i = 0; i < block.count; ++i) {
      Source source{{}, {}, sharpness[i], heights[i], queue};
      for (size_t j = 0; j < dim; ++j) {
        source.x[j] = x[j][i];
        source.ranges[j] = axes_[j].covering_slices(slices[j][0][i], slices[j][1][i]);
      }
      auto& [first, end] = source.ranges[0];
      if (Dim != 1) first = std::max(first, slab_.begin), end = std::min(end, slab_.end);
      if (Dim == 1) add_line(source);
      if (Dim == 2) add_plane(source, 0, slab_.array, {});
      if (Dim == 0) add_planes(source, 0, slab_.array, {});
      if (is_slow) checkpoint();
    }
    if constexpr (!K::kCompact) queue.drain();
  }

  using Offset = std::array<double, kMaxGridDim>;
  struct Source {
    Offset x;
    Range ranges[kMaxGridDim];
    double sharpness, height;
    StampQueue<K>& queue;
  };

  PARZEN_INLINE void add_line(const Source& source) const {
    source.queue.add(slab_.array, 1, source.ranges[0], kLanes, source.height, [&](size_t i) {
      const Vec offset = (load(&axes_[0].positions[i]) - source.x[0]) * source.sharpness;
      // By division for the box, as in the sums.
      const Vec z = std::is_same_v<K, profiles::Box> ? offset / mixture_.shape(0, 0)
                                                     : offset * columns_[0][0];
      return z * z;
    });
  }

  // `z` is the offset in kernel units from the axes before this one.
  void add_planes(const Source& source, size_t axis, double* to, const Offset& z) const {
    for (size_t i = source.ranges[axis].first; i < source.ranges[axis].second; ++i) {
      const double offset = (axes_[axis].positions[i] - source.x[axis]) * source.sharpness;
      Offset moved;
      for (size_t j = 0; j < kMaxGridDim; ++j) moved[j] = z[j] + columns_[axis][j] * offset;
      double* plane = to + i * strides_[axis];
      const auto add_rest = [&](const Source& part) {
        axis == 0 && dim_ == 4 ? add_planes(part, 1, plane, moved)
                               : add_plane(part, dim_ - 2, plane, moved);
      };
      if (!(is_wide_ && diagonal_ && std::is_same_v<Norm, norms::Two>)) {
        add_rest(source);
        continue;
      }
      // A slice of a ball is narrower than the ball.
      double left = 1;
      for (size_t j = 0; j <= axis; ++j) left -= moved[j] * moved[j] * (1 / (reach_ * reach_));
      Source slice = source;
      for (size_t j = axis + 1; left >= 0 && j < dim_; ++j) {
        const double extent = extents_[j] * std::sqrt(left) / source.sharpness;
        slice.ranges[j] = axes_[j].covering(source.x[j] - extent, source.x[j] + extent);
      }
      if (left >= 0) add_rest(slice);
    }
  }

  // The last two axes, from `across`.
  PARZEN_INLINE void add_plane(const Source& source, size_t across, double* to,
                               const Offset& z) const {
    const size_t last = across + 1, stride = strides_[across];
    const double *rows = axes_[across].positions.data(), x = source.x[across];
    const double sharpness = source.sharpness;
    // With a triangular W, the earlier components are the same over the whole plane.
    auto fixed = norm_.start(Vec(0.0));
    for (size_t j = 0; triangular_ && j < across; ++j) fixed = norm_.fold(fixed, Vec(z[j]));
    auto [first, end] = source.ranges[last];
    if (is_wide_) first -= first % kLanes;  // whole cache lines are quicker to update
    const Vec most(2 * extents_[last]);
    for (size_t i = first; i < end; i += kLanes) {
      const Vec along = xsimd::min(
          xsimd::max((load(&axes_[last].positions[i]) - source.x[last]) * sharpness, -most), most);
      const auto start = [&](size_t j) {
        return xsimd::fma(along, Vec(columns_[last][j]), Vec(z[j]));
      };
      const Vec starts[] = {start(across), start(last)};
      const Vec slopes[] = {columns_[across][across] * sharpness,
                            columns_[across][last] * sharpness};
      const Range column = source.ranges[across];
      if (diagonal_) {
        source.queue.add(
            to + i, stride, column, 1, source.height,
            [&, others = norm_.fold(fixed, starts[1])](size_t row) {
              return norm_.squared(norm_.fold(others, (Vec(rows[row]) - x) * slopes[0]));
            });
        continue;
      }
      source.queue.add(to + i, stride, column, 1, source.height, [&](size_t row) {
        const Vec offset = Vec(rows[row]) - x;
        auto partial = fixed;
        for (size_t k = 0; k < 2; ++k)
          partial = norm_.fold(partial, xsimd::fma(offset, slopes[k], starts[k]));
        for (size_t j = 0; !triangular_ && j < across; ++j)
          partial = norm_.fold(partial, start(j) + offset * (columns_[across][j] * sharpness));
        return norm_.squared(partial);
      });
    }
  }

  const Mixture& mixture_;
  const std::vector<SortedAxis>& axes_;
  const size_t* strides_;
  const Slab slab_;
  const K kernel_;
  const Norm norm_;
  const size_t dim_;
  const double reach_;
  const bool is_wide_;
  bool triangular_ = true, diagonal_ = true;
  Offset extents_{}, columns_[kMaxGridDim] = {};
};

class Stamping final : public GridFiller {
 public:
  Stamping(const GridJob& job, const std::optional<Cusp>& cusp) : job_(job), cusp_(cusp) {
    const Footprint each = footprint(job);
    const double node = costs::stamp_node(job.mixture, costs::kStampNode[job.dim() > 1]);
    cost_each_ = costs::kStampPoint +
                 each.rows * (costs::kStampRow + round_up(size_t(each.length) + 1, kLanes) * node);
    const double in_groups = GroupStamper::cost(job, each);
    is_grouped_ = in_groups < cost_each_;
    if (is_grouped_) cost_each_ = in_groups;
    depth_ = size_t(each.depth) + 1;
    cost_ =
        costs::kConvolution + cost_each_ * each.points + 0.2 * double(job.mixture.sample.size());
    double cells = 1;
    for (const AxisImages& axis : job.images) {
      cells *= double(axis.images.size());
      cost_ += 6 * double(axis.images.size());
    }
    cost_ += cells > 2 * Lattice::kMostCells ? kInfinity : 2 * cells;
  }

  double cost() const override { return cost_; }

  double fill(double* out) const override {
    const size_t d = job_.dim();
    std::vector<SortedAxis> axes;
    std::array<size_t, kMaxGridDim> shape{};
    for (size_t j = 0; j < d; ++j) shape[j] = axes.emplace_back(job_, j).size;
    shape[d - 1] = round_up(shape[d - 1], kLanes) +
                   kLanes;  // so that a vector at a row's end stays in the row
    size_t strides[kMaxGridDim + 1], cells = 1;
    for (size_t j = d; j-- > 0;) strides[j] = std::exchange(cells, cells * shape[j]);

    const size_t planes = d > 1 ? shape[0] : 1;
    const Sample& sample = job_.mixture.sample;
    const auto stamp = [&](Rows rows, Slab slab) {
      auto box = job_.sources();
      if (d > 1) {
        const double reach = job_.reach * kReachSlack * job_.mixture.extent(0);
        box[0] = {axes[0].positions[slab.begin] - reach, axes[0].positions[slab.end - 1] + reach};
      }
      if (is_grouped_) {
        GroupStamper groups(job_, axes, strides, slab, cusp_);
        for_rows_in(sample, rows, box.data(), [&](Rows block) { groups.take(block); });
        return groups.drain();
      }
      with_norm(job_.mixture.kernel.norm, [&](auto norm) {
        with_profile_or_cusp(job_.mixture.kernel.profile, cusp_, norm, [&](const auto& kernel) {
          const Stamper stamper(job_, axes, strides, slab, kernel, norm);
          for_rows_in(sample, rows, box.data(),
                      [&](Rows block) { stamper.add(block, cost_each_ > 1e3); });
        });
      });
    };
    const Buffer<double> sums =
        scatter(sample.size(), planes, cells / planes, depth_, cost_each_, stamp,
                is_grouped_ ? GroupStamper::parts_for(sample.size()) : kMostParts);
    std::vector<AxisReadout> readouts;
    for (SortedAxis& axis : axes) readouts.push_back(std::move(axis.readout));
    read_out(readouts, shape, sums.data(), out);
    return is_grouped_ ? GroupStamper::rounding(job_, largest_of(sums.data(), cells)) : 0;
  }

 private:
  const GridJob& job_;
  const std::optional<Cusp> cusp_;  // in place of the kernel
  bool is_grouped_;
  size_t depth_;
  double cost_each_, cost_;
};

}  // namespace

std::unique_ptr<GridFiller> stamping(const GridJob& job, const std::optional<Cusp>& cusp) {
  return std::make_unique<Stamping>(job, cusp);
}

}  // namespace parzen
