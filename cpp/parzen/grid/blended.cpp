// The exponential kernel beyond 1-D: its smooth part is convolved, and its cusp is stamped. A wider
// cusp makes the stamps dearer and the lattice cheaper.
#include "parzen/grid/costs.hpp"
#include "parzen/grid/method.hpp"

namespace parzen {
namespace {

class BlendedConvolution final : public GridFiller {
 public:
  explicit BlendedConvolution(const GridJob& job) : smooth_job_(job), cusp_job_(job) {
    const double cusp_share = 0.25 * job.accuracy;
    smooth_job_.accuracy -= cusp_share;
    std::vector<std::pair<double, double>> choices;  // cost and width
    double least = kInfinity;
    for (Blend blend{2}; blend.width > 1e-3; blend.width /= 1.15) {
      cusp_job_.reach = blend.cusp_radius(cusp_share);
      const double smooth = smooth_part_convolution(smooth_job_, blend)->cost();
      if (smooth >= least) break;  // narrower ones cost more still
      choices.emplace_back(smooth + stamping(cusp_job_)->cost(), blend.width);
      least = std::min(least, choices.back().first);
    }
    std::sort(choices.begin(), choices.end());
    for (const auto& [cost, width] : choices) {
      blend_ = {width};
      cusp_job_.reach = blend_.cusp_radius(cusp_share);
      if (cusp_.emplace(blend_, cusp_job_.reach, cusp_share).error() > cusp_share) continue;
      cost_ = cost;
      break;
    }
  }

  double cost() const override { return cost_; }

  double fill(double* out) const override {
    double error = cusp_stamping(cusp_job_, *cusp_)->fill(out);
    error += smooth_part_convolution(smooth_job_, blend_)->fill(out);
    const double share = cusp_->error() / (1 - cusp_->error());
    return error + share * (largest_of(out, smooth_job_.nodes()) + error);
  }

 private:
  GridJob smooth_job_, cusp_job_;
  Blend blend_;
  std::optional<Cusp> cusp_;
  double cost_ = kInfinity;
};

}  // namespace

std::unique_ptr<GridFiller> blended_convolution(const GridJob& job) {
  return std::make_unique<BlendedConvolution>(job);
}

}  // namespace parzen
