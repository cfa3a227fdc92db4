// Convolving with a bound on the error of interpolating between the kernel's samples bounds the
// error at every node, for the data in hand.
#include "parzen/grid/binning.hpp"
#include "parzen/grid/costs.hpp"
#include "parzen/grid/fft.hpp"
#include "parzen/grid/method.hpp"
#include "parzen/grid/readout.hpp"
#include "parzen/kernels/norms.hpp"
#include "parzen/kernels/profiles.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// Values at the offsets from -radius to radius on each axis.
struct Stencil {
  Lattice shape;  // `before` is the radius
  Buffer<double> values;

  size_t row_length() const { return shape.size[shape.dim - 1]; }

  // Calls use(row's values, its offsets along the leading axes).
  template <class Use>
  void for_each_row(const Use& use) {
    for (size_t at = 0; at + kLanes < values.size(); at += row_length()) {
      std::ptrdiff_t offsets[kMaxGridDim];
      for (size_t j = 0; j + 1 < shape.dim; ++j) {
        offsets[j] = std::ptrdiff_t(at / shape.stride(j) % shape.size[j] - shape.before[j]);
      }
      use(&values[at], offsets);
    }
  }
};

Stencil sample_kernel(const Mixture& mixture, const Lattice& shape, double width) {
  Stencil stencil{shape, Buffer<double>(size_t(shape.cells()) + kLanes)};
  const size_t d = shape.dim, last = d - 1;
  with_profile(mixture.kernel.profile, [&](auto k) {
    stencil.for_each_row([&](double* row, const std::ptrdiff_t* offsets) {
      for (size_t i = 0; i < stencil.row_length(); i += kLanes) {
        const Vec along = lane_numbers() + (double(i) - double(shape.before[last]));
        const Vec r2 = squared_norm(mixture.kernel.norm, d, [&](size_t j) {
          double z = 0;
          for (size_t a = 0; a < last; ++a)
            z += mixture.whitening(j, a) * shape.step[a] * double(offsets[a]);
          return (along * (mixture.whitening(j, last) * shape.step[last]) + z) / width;
        });
        store(row + i, k.value(r2));
      }
    });
  });
  return stencil;
}

void add_linear_weights(double offset, size_t count, double* weights) {
  for (size_t k = 0; k < round_up(count, kLanes); ++k) {
    weights[k] = std::max(0.0, 1 - std::abs(offset + double(k)));
  }
}

class SampledConvolution final : public GridFiller {
 public:
  SampledConvolution(const GridJob& job, bool by_fft)
      : job_(job), by_fft_(by_fft), jumps_(job.mixture.kernel.profile == Profile::kBox) {
    const double d = double(job.dim()), bend = total_bend(job.mixture.kernel);
    const double allowed = job.accuracy / d / (job.mixture.sharpness ? 2 : 1);
    spacing_ = std::min(0.25, jumps_ ? allowed / (4 * d) : std::sqrt(allowed / bend));
    const double level_spacing = jumps_ ? spacing_ : spacing_ / std::sqrt(d);
    if (job.mixture.sharpness && -std::log(job.mixture.least_sharpness) / level_spacing > 1e6)
      return;
    levels_ = levels_of(job.mixture, level_spacing);
    cost_ = 0;
    for (const Level& level : levels_) {
      const Lattice lattice = lattice_for(level);
      const double cells = lattice.cells(), samples = stencil_for(lattice, level).cells();
      const double n = double(job.mixture.sample.size());
      cost_ += cells > Lattice::kMostCells ? kInfinity : 4 * costs::kConvolution;
      cost_ += n * costs::binning(job.dim(), 2) + 3 * samples * costs::kWeight +
               10 * double(job.nodes());
      cost_ += by_fft ? 6 * cells * costs::transform_cell(job.dim(), cells)
                      : 6 * std::min(cells, n * std::exp2(d)) * samples * costs::kTap + cells;
    }
  }

  double cost() const override { return cost_; }

  double fill(double* out) const override {
    Buffer<double> errors(job_.nodes(), 0.0);
    double rounding = 0;
    for (const Level& level : levels_) {
      const Lattice lattice = lattice_for(level);
      const Buffer<double> cells =
          bin(job_.mixture.sample, job_.sources().data(), lattice, 2, level);
      std::vector<AxisReadout> readouts;
      for (size_t j = 0; j < job_.dim(); ++j)
        readouts.emplace_back(job_, lattice, j, 1, 1, add_linear_weights);
      Stencil kernel = sample_kernel(job_.mixture, stencil_for(lattice, level), level.width);
      Stencil error = error_of(kernel, level);
      const std::vector<size_t> shape(lattice.size.begin(), lattice.size.begin() + lattice.dim);
      std::optional<Spectrum> spectrum;
      if (by_fft_) rounding += 32 * kEpsilon * spectrum.emplace(cells.data(), shape).total();
      for (const auto& [stencil, to] :
           {std::pair(&kernel, out), std::pair(&error, errors.data())}) {
        Buffer<double> result(cells.size(), 0.0);
        if (by_fft_) {
          add_stencil(*stencil, lattice, nullptr, 1, result.data());
          Spectrum product(result.data(), shape);
          // The stencil is even, so its spectrum is real.
          for (size_t i = 0; i < product.waves.size(); ++i)
            product.waves[i] = spectrum->waves[i] * product.waves[i].real;
          product.invert_into(result.data());
        } else {
          convolve_directly(*stencil, lattice, cells, result.data());
        }
        read_out(readouts, lattice.size, result.data(), to);
      }
    }
    return largest_of(errors.data(), job_.nodes()) + job_.at_any_node(rounding);
  }

 private:
  double radius(size_t axis, double step, const Level& level) const {
    return std::ceil(job_.reach * job_.mixture.scale(axis) * level.width * std::exp(level.spacing) /
                     step) +
           2;
  }

  Lattice lattice_for(const Level& level) const {
    Lattice lattice;
    const Mixture& mixture = job_.mixture;
    for (size_t j = 0; j < job_.dim(); ++j) {
      // A step along the axis is `spacing_` long in the kernel's own norm.
      const double steepest = std::abs(mixture.whitening(j, j));
      const Vec r2 = squared_norm(mixture.kernel.norm, job_.dim(), [&](size_t k) {
        return Vec(mixture.whitening(k, j) / steepest);
      });
      const double step = spacing_ * level.width / steepest / std::sqrt(r2.get(0));
      lattice.add_axis(job_.images[j].sources, step, radius(j, step, level) + 1, by_fft_);
    }
    return lattice;
  }

  Lattice stencil_for(const Lattice& lattice, const Level& level) const {
    Lattice shape = lattice;
    for (size_t j = 0; j < job_.dim(); ++j) {
      shape.before[j] = size_t(std::min(radius(j, lattice.step[j], level), Lattice::kMostCells));
      shape.size[j] = 2 * shape.before[j] + 1;
    }
    return shape;
  }

  Stencil error_of(const Stencil& kernel, const Level& level) const {
    const size_t size = kernel.values.size() - kLanes;
    const double* k = kernel.values.data();
    Stencil error{kernel.shape, Buffer<double>(size + kLanes, 0.0)};
    // A jump errs twice as much as a corner.
    const double share = jumps_ ? 2 : 1;
    for (size_t j = 0; j < job_.dim(); ++j) {
      const size_t stride = kernel.shape.stride(j);
      for (size_t i = stride; i + stride < size; i += kLanes) {
        // Binning and reading out each interpolate once.
        const Vec each =
            interpolation_error(load(k + i - stride), load(k + i), load(k + i + stride));
        store_some(&error.values[i], size - stride - i,
                   load(&error.values[i]) + each * (2 * share));
      }
    }
    if (level.spacing > 0) {
      const double ratio = std::exp(level.spacing), height = std::pow(ratio, double(job_.dim()));
      const Stencil narrower = sample_kernel(job_.mixture, kernel.shape, level.width / ratio);
      const Stencil wider = sample_kernel(job_.mixture, kernel.shape, level.width * ratio);
      for (size_t i = 0; i < size; ++i) {
        error.values[i] +=
            share / 2 * std::abs(narrower.values[i] * height - 2 * k[i] + wider.values[i] / height);
      }
    }
    return error;
  }

  // Adds `weight` times the stencil around the cell `centre`, or around cell 0 with wrapping.
  static void add_stencil(Stencil& stencil, const Lattice& lattice, const size_t* centre,
                          double weight, double* to) {
    const size_t last = lattice.dim - 1, radius = stencil.shape.before[last];
    stencil.for_each_row([&](const double* row, const std::ptrdiff_t* offsets) {
      size_t at = centre ? *centre : 0;
      for (size_t j = 0; j < last; ++j) {
        at += (size_t(offsets[j]) + (!centre && offsets[j] < 0 ? lattice.size[j] : 0)) *
              lattice.stride(j);
      }
      double* left = to + (at + (centre ? 0 : lattice.size[last]) - radius);
      for (size_t i = 0; i < radius; ++i) left[i] += weight * row[i];
      for (size_t i = 0; i <= radius; ++i) to[at + i] += weight * row[radius + i];
    });
  }

  static void convolve_directly(Stencil& stencil, const Lattice& lattice,
                                const Buffer<double>& cells, double* to) {
    for (size_t cell = 0, taps = 0, size = size_t(lattice.cells()); cell < size; ++cell) {
      if (cells[cell] == 0) continue;
      add_stencil(stencil, lattice, &cell, cells[cell], to);
      if ((taps += stencil.values.size()) > 1 << 16) taps = 0, checkpoint();
    }
  }

  const GridJob& job_;
  const bool by_fft_, jumps_;
  std::vector<Level> levels_;
  double spacing_, cost_ = kInfinity;
};

}  // namespace

std::unique_ptr<GridFiller> sampled_convolution(const GridJob& job, bool by_fft) {
  return std::make_unique<SampledConvolution>(job, by_fft);
}

}  // namespace parzen
