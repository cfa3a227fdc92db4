// In 1-D the kernel itself can be the readout's filter, so only the nodes are convolved. The error
// is bounded as in sampled.cpp, with one interpolation and not two.
#include "parzen/grid/binning.hpp"
#include "parzen/grid/costs.hpp"
#include "parzen/grid/method.hpp"
#include "parzen/grid/readout.hpp"
#include "parzen/kernels/profiles.hpp"

namespace parzen {
namespace {

class FilteredLine final : public GridFiller {
 public:
  explicit FilteredLine(const GridJob& job) : job_(job) {
    const double h = job.mixture.scale(0);
    const double widest =
        std::min(0.25, std::sqrt(2 * job.accuracy / total_bend(job.mixture.kernel)));
    lattice_.add_axis(job.images[0].sources, job.fitted_step(0, widest * h, 0), 1, false);
    spacing_ = lattice_.step[0] / h;
    radius_ = job.reach / spacing_ + 2;
    const double nodes = double(job.images[0].images.size()), taps = 2 * radius_;
    if (lattice_.cells() > Lattice::kMostCells ||
        job.weight_rows(0, lattice_.step[0]) * taps > Lattice::kMostCells)
      return;
    cost_ = costs::kConvolution + double(job.mixture.sample.size()) * costs::binning(1, 2) +
            lattice_.cells() * costs::lattice_cell(lattice_.cells()) +
            2 * nodes * (costs::kReadNode + std::min(taps, lattice_.cells()) * costs::kTap) +
            4 * job.weight_rows(0, lattice_.step[0]) * taps * costs::kWeight;
    cost_ *= costs::kRiskOfTies;
  }

  double cost() const override { return cost_; }

  double fill(double* out) const override {
    const Buffer<double> cells = bin(job_.mixture.sample, job_.sources().data(), lattice_, 2, {});
    Buffer<double> errors(job_.nodes(), 0.0);
    with_profile(job_.mixture.kernel.profile, [&](auto k) {
      const auto kernel = [&](Vec t) { return k.value(integer_power(t * spacing_, 2)); };
      read(cells, out, kernel);
      read(cells, errors.data(),
           [&](Vec t) { return interpolation_error(kernel(t - 1.0), kernel(t), kernel(t + 1.0)); });
    });
    return largest_of(errors.data(), job_.nodes());
  }

 private:
  template <class Weight>
  void read(const Buffer<double>& cells, double* out, const Weight& weight) const {
    const auto filter = [&](double offset, size_t count, double* weights) {
      for (size_t i = 0; i < count; i += kLanes)
        store(weights + i, weight(lane_numbers() + (offset + double(i))));
    };
    std::vector<AxisReadout> readout;
    readout.emplace_back(job_, lattice_, 0, radius_, 1, filter);
    read_out(readout, lattice_.size, cells.data(), out);
  }

  const GridJob& job_;
  Lattice lattice_;
  double spacing_, radius_, cost_ = kInfinity;  // a cell in bandwidths, and the reach in cells
};

}  // namespace

std::unique_ptr<GridFiller> filtered_line(const GridJob& job) {
  return std::make_unique<FilteredLine>(job);
}

}  // namespace parzen
