// The ways to fill a grid.
#pragma once

#include <memory>
#include <optional>

#include "parzen/grid/blend.hpp"
#include "parzen/grid/job.hpp"

namespace parzen {

class GridFiller {
 public:
  virtual ~GridFiller() = default;
  // In nanoseconds; infinite past the memory limit.
  virtual double cost() const = 0;
  // Adds raw sums to `out`. Returns a bound on their error, apart from the kernels' cut-off.
  virtual double fill(double* out) const = 0;
};

// Bins with a high order on a coarse lattice. The Gaussian separates, so the readout is the
// convolution; with `by_fft`, a transform first applies the part of H that is not diagonal.
std::unique_ptr<GridFiller> gaussian_convolution(const GridJob& job, bool by_fft);
// For any kernel: bins linearly on a fine lattice, and convolves with the kernel's samples.
std::unique_ptr<GridFiller> sampled_convolution(const GridJob& job, bool by_fft);
// The same in 1-D with one bandwidth, but convolving at the nodes only.
std::unique_ptr<GridFiller> filtered_line(const GridJob& job);
// With one bandwidth, on a 1-D axis that is not transformed: see sweeps.hpp.
std::unique_ptr<GridFiller> sweeping(const GridJob& job);
// Adds each point's kernel, or a cusp in its place, to the nodes within its reach, with no lattice
// and so no binning error.
std::unique_ptr<GridFiller> stamping(const GridJob& job, const std::optional<Cusp>& cusp = {});
// The same for a continuous kernel with norm 2 and one bandwidth, in 2-D and 3-D: see
// cell_stencil.hpp. Finding its cost is a good part of the work, so it gives up above `limit`.
std::unique_ptr<GridFiller> cell_stamping(const GridJob& job, const std::optional<Cusp>& cusp,
                                          double limit);
// For the exponential kernel with norm 2 and one bandwidth: its smooth part, and its cusp by one or
// the other stamping.
std::unique_ptr<GridFiller> blended_convolution(const GridJob& job);
std::unique_ptr<GridFiller> blended_by_cells(const GridJob& job, double limit);
std::unique_ptr<GridFiller> smooth_part_convolution(const GridJob& job, const Blend& blend);

}  // namespace parzen
