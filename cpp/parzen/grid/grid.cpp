#include "parzen/grid/grid.hpp"

#include <stdexcept>

#include "parzen/grid/costs.hpp"
#include "parzen/grid/method.hpp"
#include "parzen/sum/scale.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

constexpr int kTries = 5;
// Raw sums below this have lost digits to underflow.
constexpr double kLeastRawSum = 1e-280;

double cost_of_sums(const GridJob& job) {
  const Mixture& mixture = job.mixture;
  const Footprint each = footprint(job);
  double pairs = 1.5 * each.points * each.rows * each.length * costs::pair(mixture);
  double nodes = 1;
  for (size_t j = 0; j < job.dim(); ++j) {
    nodes *= double(std::max(job.axes[j].size, job.images[j].images.size()));
  }
  const bool summarises = job.dim() == 1 || (job.dim() == 2 && mixture.kernel.is_normal());
  if (summarises) pairs = std::min(pairs, nodes * costs::kSumsNodeAtMost[job.dim() - 1]);
  return costs::kSumsCall + costs::kSumsPoint * double(mixture.sample.size()) +
         costs::kSumsNode * nodes + pairs;
}

bool blends(const Mixture& mixture) {
  return mixture.kernel.profile == Profile::kExponential && mixture.dim() > 1 &&
         mixture.kernel.euclidean() && !mixture.sharpness;
}

bool suits_cells(const Mixture& mixture) {
  const Profile profile = mixture.kernel.profile;
  return (mixture.dim() == 2 || mixture.dim() == 3) && mixture.kernel.euclidean() &&
         profile != Profile::kGaussian && profile != Profile::kBox;
}

// Null if no method is cheaper than `limit`.
std::unique_ptr<GridFiller> cheapest(const GridJob& job, GridMethod method, double limit) {
  std::unique_ptr<GridFiller> best;
  const auto consider = [&](std::unique_ptr<GridFiller> filler) {
    if (filler->cost() < limit) limit = filler->cost(), best = std::move(filler);
  };
  const Mixture& mixture = job.mixture;
  if (method == GridMethod::kAuto) {
    consider(stamping(job));
    if (mixture.sharpness) return best;  // a convolution for each of hundreds of levels never pays
    const Profile profile = mixture.kernel.profile;
    if (job.dim() == 1 && profile != Profile::kGaussian && profile != Profile::kBox)
      consider(filtered_line(job));
    // Looking at the nodes' spacing would itself cost a small Gaussian grid too much.
    const bool may_sweep =
        job.dim() == 1 && !job.axes[0].slopes &&
        (profile != Profile::kGaussian || job.node_spacing(0) > 2 * job.reach * mixture.scale(0));
    if (may_sweep && limit > costs::kSweepNode * double(job.nodes())) consider(sweeping(job));
  }
  if (blends(mixture) && method != GridMethod::kDirect && limit > 30 * costs::kConvolution)
    consider(blended_convolution(job));
  const bool separates = mixture.kernel.is_normal() && mixture.shape.diagonal();
  if (separates && method != GridMethod::kFft) {
    consider(gaussian_convolution(job, false));
  } else if (mixture.kernel.is_normal() && method != GridMethod::kDirect) {
    consider(gaussian_convolution(job, true));
  } else {
    if (method != GridMethod::kDirect) consider(sampled_convolution(job, true));
    if (method != GridMethod::kFft) consider(sampled_convolution(job, false));
  }
  if (method == GridMethod::kAuto && suits_cells(mixture)) {
    consider(cell_stamping(job, std::nullopt, limit));
    if (blends(mixture) && limit > 30 * costs::kConvolution) consider(blended_by_cells(job, limit));
  }
  return best;
}

void normalise(const Scale& scale, size_t count, double* out) {
  parallel_ranges(count, 0.2, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; i += kLanes) {
      store_some(out + i, end - i,
                 scale.times(xsimd::max(load_some(out + i, end - i, 0), Vec(0.0))));
    }
  });
}

}  // namespace

bool density_on_grid(const Estimate& estimate, const std::vector<GridAxis>& axes, double tolerance,
                     GridMethod method, double* out) {
  const Mixture& mixture = estimate.mixture();
  const double total = mixture.sample.total_weight;
  // Of the tolerance, binning may take 0.75 and the cut-off 0.1. Rounding, which ties make
  // systematic, is left the rest.
  const bool above_rounding = tolerance > kEpsilon * (1e3 + double(mixture.sample.size()));
  double accuracy = 0.75 * tolerance;
  const Dispersion dispersion(mixture);
  // A kernel may be cut off along each axis and where a transform wraps, and so may its cusp.
  const double cuts = double(axes.size() + 1 + blends(mixture));
  double level = 0.1 * tolerance * dispersion.peak / cuts;
  for (const Axis& axis : estimate.domain()) level /= axis.folds() ? 5 : 1;
  double images = 1;
  for (size_t j = 0; j < axes.size(); ++j) {
    const Axis& axis = estimate.domain()[j];
    const double copies =
        axis.repeats() ? 3 + 2 * mixture.kernel.reach(level) * mixture.extent(j) / axis.length()
                       : 1;
    images = std::max(images, copies * double(axes[j].size));
  }
  for (int tries = 0; above_rounding && images <= Lattice::kMostCells && tries < kTries; ++tries) {
    const GridJob job(estimate, axes, dispersion, accuracy, mixture.kernel.reach(level));
    const size_t nodes = job.nodes();
    parallel_ranges(nodes, 0.2,
                    [&](size_t begin, size_t end) { std::fill(out + begin, out + end, 0.0); });
    double binning = 0;
    if (!job.out_of_reach()) {
      const auto filler = cheapest(
          job, method, method == GridMethod::kAuto ? cost_of_sums(job) : costs::kLongestGrid);
      if (!filler) break;
      binning = filler->fill(out);
    }
    const double per_level = mixture.kernel.compact() ? 0 : job.at_any_node(total * cuts);
    const Sample found(Table::packed(out, nodes), nullptr);
    const double error = binning + per_level * level, least_peak = found.high[0] - error;
    if (!found.finite) break;
    if (error <= 0.9 * tolerance * least_peak) {
      if (least_peak < kLeastRawSum && !mixture.kernel.compact()) break;
      normalise(estimate.sums().scales().density, nodes, out);
      return true;
    }
    // Try again with what is now known of the peak, or if nothing is, with much less error.
    const double peak =
        least_peak > 0 ? least_peak : std::max(found.high[0] / 100, per_level * level * 1e-30);
    if (level <= kSmallestNormal && per_level > 0 && least_peak <= 0) break;
    if (binning > 0.75 * tolerance * peak) accuracy *= 0.6 * tolerance * peak / binning;
    if (per_level > 0)
      level = std::clamp(0.05 * tolerance * peak / per_level, kSmallestNormal, level);
    if (!(accuracy > 1e-15) && method != GridMethod::kAuto) break;
    accuracy = std::max(accuracy, 1e-15);
  }
  if (method == GridMethod::kAuto) return false;
  throw std::invalid_argument(
      std::string("method='") + (method == GridMethod::kFft ? "fft" : "direct") +
      "' cannot meet tol for this kernel, data and window within its limits (a mesh of 67,108,864 "
      "cells, and about 100 seconds); use method='auto', or a larger tol");
}

}  // namespace parzen
