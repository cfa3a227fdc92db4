// The exponential kernel beyond 1-D: its smooth part is convolved, and its cusp is stamped. A wider
// cusp makes the stamps dearer and the lattice cheaper.
#include "parzen/grid/costs.hpp"
#include "parzen/grid/method.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// Of the job's accuracy: for the cusp's series, and for stamping it by cells.
constexpr double kCuspShare = 0.25, kCellsShare = 0.25;

class BlendedConvolution final : public GridFiller {
 public:
  explicit BlendedConvolution(const GridJob& job)
      : smooth_job_(job),
        cusp_job_(job),
        cusp_share_(kCuspShare * job.accuracy),
        cut_level_(std::exp(-job.reach)) {
    smooth_job_.accuracy -= cusp_share_;
  }

  void stamp_by_points() {
    for (const auto& [cost, width] : choices([&] { return stamping(cusp_job_)->cost(); })) {
      const std::optional<Cusp> cusp = cusp_of({width}, 0);
      if (cusp) return use({width}, stamping(cusp_job_, cusp));
    }
  }

  void stamp_by_cells(double limit) {
    smooth_job_.accuracy -= cusp_job_.accuracy *= kCellsShare;
    const Mixture& mixture = cusp_job_.mixture;
    const Matrix steps = cusp_job_.node_steps();
    double diameter = 0;  // of a cell, at most
    for (size_t k = 0; k < mixture.dim(); ++k) {
      double squares = 0;
      for (size_t j = 0; j < mixture.dim(); ++j) squares += steps(j, k) * steps(j, k);
      diameter += std::sqrt(squares);
    }
    if (!(diameter < 2)) return;  // the whole kernel then spans few cells
    const double n = double(mixture.sample.size());
    const double cells = std::min(n, double(cusp_job_.nodes())) / 2;
    const auto ranked = choices([&] {
      const Footprint each = footprint(cusp_job_);
      return costs::kCuspByCellsPoint * n +
             costs::kCuspByCellsNode * cells * each.rows * each.length;
    });
    if (ranked.empty() || ranked[0].first * costs::kDoubtOfGuess > limit) return;
    const Blend blend{ranked[0].second};
    if (const std::optional<Cusp> cusp = cusp_of(blend, diameter))
      use(blend, cell_stamping(cusp_job_, cusp, limit));
  }

  double cost() const override { return stamps_ ? stamps_->cost() + smooth_->cost() : kInfinity; }

  double fill(double* out) const override {
    const double error = are_side_by_side() ? fill_side_by_side(out) : fill_in_turn(out);
    return error + cusp_share_ / (1 - cusp_share_) * (largest_of(out, smooth_job_.nodes()) + error);
  }

 private:
  double fill_in_turn(double* out) const {
    const double error = stamps_->fill(out);
    return error + smooth_->fill(out);
  }

  // Each part's arrays then stay in one core's cache.
  bool are_side_by_side() const {
    const double ratio = stamps_->cost() / smooth_->cost();
    return cost() < costs::kShortBlend && ratio > 0.5 && ratio < 2;
  }
  double fill_side_by_side(double* out) const {
    Buffer<double> stamped(smooth_job_.nodes(), 0.0);
    double errors[2];
    // More threads do better to share each part in turn, which gives the same bits.
    parallel_for(2, thread_count() == 2 ? cost() : 0, [&](size_t part) {
      errors[part] = part ? stamps_->fill(stamped.data()) : smooth_->fill(out);
    });
    for (size_t i = 0; i < stamped.size(); ++i) out[i] += stamped[i];
    return errors[0] + errors[1];
  }

  void set_reach(Blend blend) { cusp_job_.reach = blend.cusp_radius(cusp_share_, cut_level_); }

  // Costs and widths, cheapest first.
  template <class CuspCost>
  std::vector<std::pair<double, double>> choices(const CuspCost& cusp_cost) {
    std::vector<std::pair<double, double>> found;
    double least = kInfinity;
    for (Blend blend{2}; blend.width > 1e-3; blend = {blend.width / 1.15}) {
      set_reach(blend);
      const double smooth = smooth_part_convolution(smooth_job_, blend)->cost();
      if (smooth >= least) break;  // narrower ones cost more still
      const double stamps = cusp_cost(), both = smooth + stamps;
      const double waiting = both < costs::kShortBlend ? std::abs(smooth - stamps) / 2 : 0;
      found.emplace_back(both + waiting, blend.width);
      least = std::min(least, found.back().first);
    }
    std::sort(found.begin(), found.end());
    return found;
  }

  // Sets the reach. The cusp holds `margin` past it, or there is none.
  std::optional<Cusp> cusp_of(Blend blend, double margin) {
    set_reach(blend);
    const Cusp cusp(blend, cusp_job_.reach + margin, cusp_share_);
    return cusp.error() <= cusp_share_ ? std::optional(cusp) : std::nullopt;
  }

  void use(Blend blend, std::unique_ptr<GridFiller> stamps) {
    smooth_ = smooth_part_convolution(smooth_job_, blend);
    stamps_ = std::move(stamps);
  }

  GridJob smooth_job_, cusp_job_;
  const double cusp_share_, cut_level_;  // the latter is the kernel's at the job's reach
  std::unique_ptr<GridFiller> smooth_, stamps_;
};

}  // namespace

std::unique_ptr<GridFiller> blended_convolution(const GridJob& job) {
  auto filler = std::make_unique<BlendedConvolution>(job);
  filler->stamp_by_points();
  return filler;
}

std::unique_ptr<GridFiller> blended_by_cells(const GridJob& job, double limit) {
  auto filler = std::make_unique<BlendedConvolution>(job);
  filler->stamp_by_cells(limit);
  return filler;
}

}  // namespace parzen
