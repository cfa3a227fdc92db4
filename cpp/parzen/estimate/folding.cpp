#include "parzen/estimate/folding.hpp"

#include <stdexcept>

#include "parzen/data/fetch.hpp"
#include "parzen/estimate/product_sum.hpp"
#include "parzen/kernels/profiles.hpp"
#include "parzen/sum/scale.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

[[noreturn]] void refuse_images() {
  throw std::invalid_argument(
      "a point has over 1,000,000 mirror or periodic images within the kernel's reach; use a "
      "smaller bandwidth, a Gaussian with one bandwidth per axis, or boundary='truncate'");
}

// Images are found and summed a part of the rows at a time, which keeps them in cache.
template <class Body>
void for_each_part(Rows rows, const Body& body) {
  const Partition cut(rows.count, 1 << 16, 1 << 12);
  parallel_for(cut.parts(), 5.0 * double(rows.count),
               [&](size_t part) { body(rows.slice(cut.begin(part), cut.part_size)); });
}

// The radius at which the profile has fallen to 2^log2_level.
Vec radius_at(Profile profile, Vec log2_level) {
  return with_profile(profile, [&](auto k) {
    if constexpr (k.kCompact) {
      return Vec(kReachSlack);
    } else {
      return xsimd::sqrt(k.squared_radius(xsimd::max(-log2_level, Vec(0.0))));
    }
  });
}

}  // namespace

// Finds the images of one request's points that are near enough to the sample to matter, and adds
// their sums in large batches.
class Folding::Images {
 public:
  // `radii` has each row's reach in bandwidths.
  Images(const Folding& folding, const DensityRequest& request, const Unbounded& unbounded,
         const double* radii)
      : folding_(folding),
        request_(request),
        unbounded_(unbounded),
        radii_(radii),
        dim_(folding.domain_.size()),
        copies_(dim_),
        allowance_(kMostImages * double(request.rows.count)) {}

  void add_all() {
    choose_copies(0, request_.rows);
    flush();
  }

 private:
  void choose_copies(size_t axis, Rows rows) {
    if (axis == dim_) return queue(rows);
    copies_[axis] = 0;
    choose_copies(axis + 1, rows);
    const Axis along = folding_.domain_[axis];
    if (!along.folds()) return;
    const Mixture& mixture = folding_.mixture_;
    const double extent = mixture.extent(axis), last = folding_.last_relevant(axis);
    const Table x = request_.points.column(axis);
    Buffer<RowIndex> near(rows.count);
    for (const long step : {1, -1}) {
      const double edge = step > 0 ? mixture.sample.high[axis] : mixture.sample.low[axis];
      Rows left = rows;
      for (long copy = step; left.count && along.has_copy(copy); copy += step) {
        if (std::abs(copy) > 1 && double(std::abs(copy) - 1) * along.length() > last) break;
        // An image lies this far past the sample, plus its point's distance from one bound.
        const bool from_high = (copy > 0) == along.mirrors(copy);
        const double bound = from_high ? along.high : along.low;
        const double gap = (along.image(bound, copy) - edge) * double(step);
        size_t kept = 0;
        for (size_t at = 0; at < left.count; at += kBlock) {
          const Rows block = left.slice(at, kBlock);
          double scratch[2][kBlock];
          const double* places = fetch(x, 0, block, scratch[0]);
          const double* radii = fetch(Table::packed(radii_, 0), 0, block, scratch[1]);
          std::uint64_t is_near = 0;
          for (size_t i = 0; i < block.count; i += kLanes) {
            const Vec distance = xsimd::abs(load(places + i) - bound) + gap;
            is_near |= std::uint64_t((distance <= load(radii + i) * extent).mask()) << i;
          }
          for_each_set_bit(is_near, block.count,
                           [&](size_t i) { near[kept++] = RowIndex(block[i]); });
        }
        left = {kept, near.data()};
        copies_[axis] = copy;
        if (kept) choose_copies(axis + 1, left);
      }
    }
    copies_[axis] = 0;
  }

  void queue(Rows rows) {
    if (std::all_of(copies_.begin(), copies_.end(), [](long copy) { return copy == 0; })) return;
    if ((allowance_ -= double(rows.count)) < 0) refuse_images();
    const size_t first = rows_.size(), count = first + rows.count;
    rows_.resize(count);
    floors_.resize(count);
    points_.resize(count * dim_);
    mirrored_.resize(request_.quantity == Quantity::kGradient ? count * dim_ : 0);
    // An image's sum need only be accurate relative to its share of the total so far.
    const size_t width = mirrored_.empty() ? 1 : dim_;
    const bool is_log = request_.quantity == Quantity::kLogDensity;
    const double share = 1 / folding_.images_, log_share = std::log(share);
    for (size_t i = 0; i < rows.count; ++i) {
      const double* total = request_.out + rows[i] * width;
      double size = std::abs(total[0]);
      for (size_t j = 1; j < width; ++j) size = std::min(size, std::abs(total[j]));
      rows_[first + i] = RowIndex(rows[i]);
      floors_[first + i] = is_log ? total[0] + log_share : size * share;
    }
    for (size_t j = 0; j < dim_; ++j) {
      const Axis along = folding_.domain_[j];
      const long copy = copies_[j];
      for (size_t i = first; i < count; ++i) {
        const double x = request_.points(rows_[i], j);
        points_[i * dim_ + j] = copy ? along.image(x, copy) : x;
        if (!mirrored_.empty()) mirrored_[i * dim_ + j] = along.mirrors(copy);
      }
    }
    if (count >= 1 << 16) flush();
  }

  void flush() {
    const size_t count = rows_.size(), width = mirrored_.empty() ? 1 : dim_;
    if (count == 0) return;
    checkpoint();
    sums_.resize(count * width);
    Buffer<RowIndex> skip(request_.skip ? count : 0);
    for (size_t i = 0; i < skip.size(); ++i) skip[i] = request_.skip[rows_[i]];
    unbounded_({Table::packed(points_.data(), count, dim_), Rows{count}, request_.quantity,
                request_.tolerance, sums_.data(), floors_.data(),
                request_.skip ? skip.data() : nullptr});
    const bool is_log = request_.quantity == Quantity::kLogDensity;
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = 0; j < width; ++j) {
        double& total = request_.out[rows_[i] * width + j];
        const double sum = sums_[i * width + j];
        const bool reversed = !mirrored_.empty() && mirrored_[i * width + j];
        total = is_log ? log_add(total, sum) : reversed ? total - sum : total + sum;
      }
    }
    rows_.clear();
  }

  const Folding& folding_;
  const DensityRequest& request_;
  const Unbounded& unbounded_;
  const double* radii_;
  const size_t dim_;
  std::vector<long> copies_;
  double allowance_;
  Buffer<RowIndex> rows_;
  Buffer<double> points_, floors_, sums_;
  Buffer<char> mirrored_;
};

Folding::Folding(const Mixture& mixture, const Domain& domain, const Sums& sums)
    : mixture_(mixture), domain_(domain), sums_(sums) {
  double typical_images = 1, per_axis_images = 0;
  for (size_t j = 0; j < domain.size(); ++j) {
    if (!domain[j].folds()) continue;
    folds_ = true;
    const double reach = mixture.kernel.reach(kEpsilon) * mixture.extent(j);
    const double copies = 2 * reach / domain[j].length();
    const double spread = mixture.sample.high[j] - mixture.sample.low[j];
    images_ *= 2 + copies;
    typical_images *= 1 + (domain[j].repeats() ? copies : reach / (reach + spread));
    per_axis_images += 3 + copies;
  }
  // A fast route for each of many images can still beat one slow pass over every pair.
  const double routes_gain = domain.size() <= 3 ? 1 + double(mixture.sample.size()) / 300 : 1;
  by_products_ = folds_ && mixture.kernel.is_normal() && mixture.whitening.diagonal() &&
                 typical_images > 4 * per_axis_images * routes_gain;
  if ((by_products_ ? per_axis_images : typical_images) > kMostImages) refuse_images();
}

double Folding::last_relevant(size_t axis) const {
  const bool is_product =
      mixture_.dim() == 1 || (mixture_.kernel.is_normal() && mixture_.whitening.diagonal());
  if (!is_product) return kInfinity;
  // Each source has an image of the point within the axis's length.
  return domain_[axis].length() + mixture_.kernel.reach(kEpsilon / images_) * mixture_.extent(axis);
}

void Folding::add_images(const DensityRequest& request, const Unbounded& unbounded) const {
  const bool is_log = request.quantity == Quantity::kLogDensity;
  const bool is_gradient = request.quantity == Quantity::kGradient;
  Buffer<double> radii(request.points.rows);
  const double* densities = request.out;
  // An image is dropped if even the sample's whole weight at its distance would not matter.
  double log2_share = std::log2(request.tolerance / images_ / mixture_.sample.total_weight) - 2;
  if (is_gradient) {
    unbounded({request.points, request.rows, Quantity::kDensity, request.tolerance, radii.data()});
    densities = radii.data();
    log2_share -= 30;  // the terms' slopes can be far smaller than their values
  }
  for_each_part(request.rows, [&](Rows rows) {
    for (size_t at = 0; at < rows.count; at += kBlock) {
      const Rows block = rows.slice(at, kBlock);
      double scratch[kBlock], radius[kBlock];
      const double* density = fetch(Table::packed(densities, 0), 0, block, scratch);
      for (size_t i = 0; i < block.count; i += kLanes) {
        const Vec level = sums_.scales().density.raw_level(load(density + i), is_log);
        const Vec reach = radius_at(mixture_.kernel.profile, level + log2_share);
        // A smooth kernel's logarithm is infinite only past all reach of every image.
        store(radius + i, where(reach < Vec(kInfinity), reach));
      }
      for (size_t i = 0; i < block.count; ++i) radii[block[i]] = radius[i];
    }
    DensityRequest part = request;
    part.rows = rows;
    Images(*this, part, unbounded, radii.data()).add_all();
  });
}

void Folding::evaluate(const DensityRequest& request) const {
  if (!folds_) return sums_.evaluate(request);
  if (by_products_)
    return sum_folded_products(*this, mixture_, domain_, sums_.scales(), request, false);
  fold(request, [&](const DensityRequest& part) { sums_.evaluate(part); });
}

void Folding::evaluate_skipped(const DensityRequest& request, const Unbounded& unbounded) const {
  if (by_products_)
    return sum_folded_products(*this, mixture_, domain_, sums_.scales(), request, true);
  folds_ ? fold(request, unbounded) : unbounded(request);
}

void Folding::fold(const DensityRequest& request, const Unbounded& unbounded) const {
  DensityRequest part = request;
  part.tolerance /= 2;
  std::vector<RowIndex> extreme;
  if (request.quantity == Quantity::kLogDensity) {
    // Adding logarithms is slow, so it is kept for densities that a double cannot hold.
    DensityRequest plain = request;
    plain.quantity = Quantity::kDensity;
    fold(plain, unbounded);
    for (size_t at = 0; at < request.rows.count; at += kBlock) {
      const Rows block = request.rows.slice(at, kBlock);
      double scratch[kBlock], logs[kBlock];
      const double* density = fetch(Table::packed(request.out, 0), 0, block, scratch);
      for (size_t i = 0; i < block.count; i += kLanes)
        store(logs + i, xsimd::log(load(density + i)));
      for (size_t i = 0; i < block.count; ++i) {
        if (!(std::abs(request.out[block[i]] = logs[i]) < 700))
          extreme.push_back(RowIndex(block[i]));
      }
    }
    part.rows = Rows::of(extreme);
  }
  if (part.rows.count == 0) return;
  unbounded(part);
  add_images(part, unbounded);
}

void Folding::evaluate(const MassRequest& request) const {
  if (!domain_[0].bounded()) return sums_.evaluate(request);
  for_each_part(request.rows, [&](Rows rows) {
    MassRequest part = request;
    part.rows = rows;
    sum_copies(part);
  });
}

void Folding::sum_copies(const MassRequest& request) const {
  const Axis axis = domain_[0];
  const size_t count = request.rows.count;
  const auto interval = [&](size_t i) {
    const size_t row = request.rows[i];
    return Interval{request.low ? request.low[row] : axis.low,
                    request.high ? request.high[row] : axis.high};
  };
  Buffer<double> low(count), high(count), width(count), floor(count), mass(count),
      total(count, 0.0);
  const Interval data{mixture_.sample.low[0], mixture_.sample.high[0]};
  const double extent = mixture_.extent(0), tolerance = request.tolerance / 2;
  // Images past the usual reach are dropped, unless the interval's mass is unusually small.
  constexpr double kLeastUsual = 1e-6;
  const double share = 1 / images_;
  const double usual_reach = mixture_.kernel.reach(tolerance * share / 4 * kLeastUsual) * extent;
  const auto add_copy = [&](long copy) {
    Buffer<RowIndex> near(count);
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i) {
      const Interval given = interval(i), image = axis.image(given, copy);
      const double gap = std::max(image.low - data.high, data.low - image.high);
      low[i] = image.low, high[i] = image.high, width[i] = given.high - given.low;
      floor[i] = total[i] * share;
      near[kept] = RowIndex(i);
      kept += (gap <= usual_reach) | !(total[i] >= kLeastUsual);
    }
    near.resize(kept);
    // An end that is infinite for every interval is cheaper left out.
    const bool open_low = !request.low && !std::isfinite(axis.low);
    const bool open_high = !request.high && !std::isfinite(axis.high);
    const bool mirrored = axis.mirrors(copy);
    sums_.evaluate({(mirrored ? open_high : open_low) ? nullptr : low.data(),
                    (mirrored ? open_low : open_high) ? nullptr : high.data(), Rows::of(near),
                    tolerance, mass.data(), floor.data(), width.data()});
    for (const RowIndex i : near) total[i] += mass[i];
    checkpoint();
  };
  add_copy(0);
  for (long copy = 1;
       copy == 1 || (axis.repeats() && double(copy - 1) * axis.length() <= last_relevant(0));
       ++copy) {
    if (axis.has_copy(copy)) add_copy(copy);
    if (axis.has_copy(-copy)) add_copy(-copy);
  }
  for (size_t i = 0; i < count; ++i) request.out[request.rows[i]] = total[i];
}

long Folding::last_copy(size_t axis) const {
  const Axis& along = domain_[axis];
  // A conditional's sources may lie outside the bounds.
  const double overhang = std::max(
      {0.0, along.low - mixture_.sample.low[axis], mixture_.sample.high[axis] - along.high});
  const double reach = mixture_.kernel.reach(kEpsilon) * mixture_.extent(axis) + overhang;
  if (along.repeats() && reach / along.length() > kMostImages) refuse_images();
  return along.repeats() ? 2 + long(reach / along.length()) : 1;
}

std::vector<Interval> Folding::unfold(size_t axis, Interval interval) const {
  const Axis& along = domain_[axis];
  if (along.folds() && interval.low <= along.low && interval.high >= along.high) {
    return {{-kInfinity, kInfinity}};
  }
  const long last = last_copy(axis);
  std::vector<Interval> images;
  for (long copy = -last; copy <= last; ++copy) {
    if (along.has_copy(copy)) images.push_back(along.image(interval, copy));
  }
  return images;
}

}  // namespace parzen
