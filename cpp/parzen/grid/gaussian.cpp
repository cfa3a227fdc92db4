#include "parzen/grid/binning.hpp"
#include "parzen/grid/costs.hpp"
#include "parzen/grid/fft.hpp"
#include "parzen/grid/method.hpp"
#include "parzen/grid/readout.hpp"
#include "parzen/simd/exp.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// Binning at spacing s bandwidths and filtering as below gives each point's exp(-t^2 / 2) to within
// binning_error(order, s) times its binned envelope exp(-t^2 / 4). What is left is aliasing, of
// size s^order; the constants bound its maximum over t and the point's place in a cell, for s <=
// 0.7.
struct Spline {
  size_t order;
  double size, growth;

  double error(double s) const {
    return size * std::pow(s, double(order)) * std::exp(growth * s * s);
  }
  double spacing_for(double error) const {
    const double widest = std::pow(error / size, 1 / double(order));
    const double capped = std::min(widest, 0.7), shrink = growth / double(order);
    const double low = widest * std::exp(-shrink * capped * capped);
    const double middle = std::min(0.7, (low + capped) / 2);
    return std::min(middle, widest * std::exp(-shrink * middle * middle));
  }
};
constexpr Spline kSplines[] = {{2, 0.1, 0}, {4, 0.0054, 1}, {6, 0.00068, 3.1}, {8, 0.00013, 6}};

// The Gaussian deconvolved by the B-spline: the spline's variance is taken off, and its cumulants
// of order 4, 6 and 8 are undone by Hermite polynomials.
AxisReadout::Filter deconvolved_gaussian(size_t order, double s) {
  const double q = double(order), variance = 1 - q * s * s / 12, p = s * s / variance;
  const double a = q * p * p / 2880, b = -q * p * p * p / 181440,
               c = a * a / 2 + q * p * p * p * p / 9676800;
  const double height = 1 / std::sqrt(variance);
  return [=](double offset, size_t count, double* weights) {
    const double series[] = {1 + 3 * a - 15 * b + 105 * c, -6 * a + 45 * b - 420 * c,
                             a - 15 * b + 210 * c, b - 28 * c, c};
    for (size_t k = 0; k < count; k += kLanes) {
      const Vec u2 = integer_power(lane_numbers() + (offset + double(k)), 2) * p;
      store(weights + k, exp2(u2 * (-kLog2E / 2)) * polynomial(u2, series) * height);
    }
  };
}

AxisReadout::Filter envelope(double s) {
  return [=](double offset, size_t count, double* weights) {
    for (size_t k = 0; k < count; k += kLanes) {
      store(weights + k,
            exp2(integer_power((lane_numbers() + (offset + double(k))) * s, 2) * (-kLog2E / 4)));
    }
  };
}

// H = D + R, with D diagonal and R positive semidefinite.
struct Split {
  std::array<double, kMaxGridDim> widths;  // the roots of D
  Matrix rest;                             // R in units of them
  double height = 1;                       // sqrt(det H / det D)

  Split(const Mixture& mixture, bool has_rest) : rest(mixture.dim()) {
    const size_t d = mixture.dim();
    std::vector<size_t> axes;
    for (size_t j = 0; j < d; ++j) axes.push_back(j);
    const Matrix correlation = mixture.correlations(axes);
    double share = 1;  // of diag(H) that goes to D: at most the least eigenvalue
    if (has_rest) {
      const auto fits = [&](double trial) {
        Matrix left = correlation;
        for (size_t j = 0; j < d; ++j) left(j, j) -= trial;
        return cholesky(left).has_value();
      };
      for (share = 0.97; share > 1e-12 && !fits(share);) share *= 0.9;
    }
    for (size_t j = 0; j < d; ++j) {
      widths[j] = mixture.scale(j) * std::sqrt(share);
      height *= mixture.shape(j, j) / widths[j];
      for (size_t k = 0; k < d; ++k) rest(j, k) = correlation(j, k) / share - (j == k);
    }
  }
};

// In 1-D, how many times the highest node the density can reach anywhere, if that is known and near
// 1. The peak lies among the sources, and falls no faster than one kernel does.
std::optional<double> overshoot(const GridJob& job) {
  const Sample& sample = job.mixture.sample;
  const AxisImages& axis = job.images[0];
  const double rounding = 2 * kEpsilon * std::max(-axis.hull.low, axis.hull.high);
  const double apart = (job.node_spacing(0) + rounding) / job.mixture.scale(0);
  if (job.dim() > 1 || job.mixture.sharpness || axis.folds || !(apart < 1.5) ||
      axis.hull.low > sample.low[0] || axis.hull.high < sample.high[0])
    return std::nullopt;
  return std::exp(apart * apart / 8);
}

class GaussianConvolution final : public GridFiller {
 public:
  // With a blend, the Gaussian is its narrowest, and the transform applies all the others too.
  GaussianConvolution(const GridJob& job, bool by_fft, std::optional<Blend> blend = std::nullopt)
      : job_(job),
        by_fft_(by_fft),
        blend_(blend),
        split_(job.mixture, by_fft && !(blend && job.mixture.shape.diagonal())),
        reach_(blend ? std::sqrt(2 * job.reach) : job.reach),
        overshoot_(by_fft ? std::nullopt : overshoot(job)) {
    const double d = double(job.dim());
    // The envelope sums to 2^(d / 2) times a smooth density.
    const double allowed = job.accuracy / std::exp2(d / 2) / (job.mixture.sharpness ? 2 : 1) /
                           kSlack / overshoot_.value_or(1);
    levels_ = levels_of(job.mixture, std::sqrt(8 * allowed / level_curvature()));
    if (blend) levels_[0].width = blend->width;
    for (const Spline& spline : kSplines) {
      double s = spline.spacing_for(allowed / d / axis_factor());
      // Ringing may cost a few times what the cut-off does.
      while (by_fft && s > 0.2 && ringing(spline, s) > 8 * std::exp(-reach_ * reach_ / 2))
        s *= 0.96;
      double cost = 0;
      for (const Level& level : levels_)
        cost += cost_of(lattice_for(spline, s, level), spline, level);
      if (cost < cost_) cost_ = cost, spline_ = spline, spacing_ = s;
    }
  }

  double cost() const override { return cost_; }

  double fill(double* out) const override {
    // A sum of envelopes exceeds its values at nodes 1/2 apart by under 2%, so those suffice.
    const size_t d = job_.dim();
    size_t every[kMaxGridDim], checked = 1;
    for (size_t j = 0; j < d; ++j) {
      const GridAxis& axis = job_.axes[j];
      const double nodes_apart = 0.5 * split_.widths[j] / job_.node_spacing(j);
      every[j] =
          axis.slopes || !(nodes_apart >= 2) ? 1 : size_t(std::min(nodes_apart, double(axis.size)));
      checked *= ceil_div(axis.size - 1, every[j]) + 1;
    }
    Buffer<double> envelopes(checked, 0.0);
    double share = 0, rounding = 0;
    for (const Level& level : levels_) {
      const Lattice lattice = lattice_for(spline_, spacing_, level);
      Buffer<double> cells =
          bin(job_.mixture.sample, job_.sources().data(), lattice, spline_.order, level);
      if (by_fft_) rounding += apply_rest(cells, lattice, level);
      std::vector<AxisReadout> values, bounds;
      double error = level.spacing * level.spacing / 8 * level_curvature(), spacings[kMaxGridDim];
      double crude = largest_of(cells.data(), size_t(lattice.cells()));  // no envelopes sum to more
      for (size_t j = 0; j < d; ++j) {
        const double s = spacings[j] = lattice.step[j] / (split_.widths[j] * level.width);
        values.emplace_back(job_, lattice, j, reach_ / s, 1,
                            deconvolved_gaussian(spline_.order, s));
        error +=
            spline_.error(s) * axis_factor() + (d == 1 && spline_.order == 2) * kPlaceError * s;
        crude *= 2 * std::sqrt(kPi) / s;
      }
      share = std::max(share, error);
      read_out(values, lattice.size, cells.data(), out);
      const double peak = levels_.size() == 1 ? largest_of(out, job_.nodes()) : 0;
      // The envelopes sum to the density smoothed again, times sqrt(2). Both have binning errors.
      if (overshoot_)
        crude = std::min(crude, std::sqrt(2) * *overshoot_ * peak * (1.02 + 6 * job_.accuracy));
      const double bound = job_.at_any_node(share * crude + rounding);
      if (levels_.size() == 1 && bound <= job_.accuracy * peak) return bound;
      for (size_t j = 0; j < d; ++j) {
        bounds.emplace_back(job_, lattice, j, reach_ / spacings[j] + double(spline_.order),
                            every[j], envelope(spacings[j]));
      }
      read_out(bounds, lattice.size, cells.data(), envelopes.data());
    }
    const double most = largest_of(envelopes.data(), checked) * std::pow(1.02, double(d));
    return share * most + job_.at_any_node(rounding);
  }

 private:
  // Room for the envelope's larger share where the density is not smooth.
  static constexpr double kSlack = 1.1;

  // Along the other axes, the kernel is at most this times its binned envelope.
  double axis_factor() const { return std::pow(1.08, double(job_.dim() - 1)); }
  // Bounds the kernel's second derivative in its log width, ((r^2 - d)^2 - 2 r^2) exp(-r^2 / 2),
  // relative to the envelope.
  double level_curvature() const {
    return 1.3 * (double(job_.dim() * job_.dim()) + 6) * split_.height;
  }

  Lattice lattice_for(const Spline& spline, double s, const Level& level) const {
    Lattice lattice;
    for (size_t j = 0; j < job_.dim(); ++j) {
      const double width = split_.widths[j] * level.width;
      // Shared weights are worth a finer lattice only with no other axes to multiply the cost.
      const double step = job_.fitted_step(j, s * width, job_.dim() == 1 ? 0 : 0.95);
      const AxisImages& axis = job_.images[j];
      const double margin = double(spline.order / 2);
      if (!by_fft_) {
        lattice.add_axis(axis.sources, step, margin, false);
        continue;
      }
      // Every source's copies must be well out of every node's reach.
      const double farthest =
          std::max(axis.hull.high - axis.sources.low, axis.sources.high - axis.hull.low);
      const double reach = blend_ ? job_.reach + 2 : (job_.reach + 0.5) * level.width;
      lattice.add_periodic_axis(axis.sources, step, margin,
                                farthest + reach * job_.mixture.scale(j));
    }
    return lattice;
  }

  double cost_of(const Lattice& lattice, const Spline& spline, const Level& level) const {
    const double cells = lattice.cells();
    if (cells > Lattice::kMostCells) return kInfinity;
    const double n = double(job_.mixture.sample.size());
    double cost =
        costs::kConvolution + n * (costs::binning(job_.dim(), spline.order) + (level.spacing > 0));
    cost += cells * costs::lattice_cell(cells) + (job_.dim() == 1) * n * costs::line_miss(cells);
    if (by_fft_) cost += cells * 2.5 * costs::transform_cell(job_.dim(), cells);
    double lines = 1, plane = cells;
    for (size_t j = 0; j < job_.dim(); ++j) {
      const double taps = 2 * reach_ * split_.widths[j] * level.width / lattice.step[j];
      const double nodes = double(job_.images[j].images.size());
      if (nodes * taps > 4e9 / 2 && job_.axes[j].slopes) return kInfinity;
      lines *= nodes;
      plane /= double(lattice.size[j]);
      cost += lines * (costs::kReadNode + 1.5 * plane * taps * costs::kTap);
      cost += job_.weight_rows(j, lattice.step[j]) * taps * costs::kWeight;
    }
    return cost;
  }

  // Convolves the lattice with the Gaussian of covariance R. Returns a bound on what rounding, and
  // the spectrum's cut at the Nyquist frequency, add to a raw sum.
  double apply_rest(Buffer<double>& cells, const Lattice& lattice, const Level& level) const {
    const size_t d = job_.dim(), last = d - 1;
    const std::vector<size_t> shape(lattice.size.begin(), lattice.size.begin() + d);
    Spectrum spectrum(cells.data(), shape);
    const double weight = spectrum.total();
    const size_t half = spectrum.per_line * kLanes;
    double unit[kMaxGridDim];  // of frequency
    for (size_t j = 0; j < d; ++j) {
      unit[j] = 2 * kPi * split_.widths[j] * level.width / (lattice.step[j] * double(shape[j]));
    }
    const size_t lines = spectrum.lines, per_task = ceil_div(8192, half);
    parallel_for(
        ceil_div(lines, per_task), (blend_ ? 2 : 1) * double(lines * half), [&](size_t task) {
          for (size_t line = task * per_task; line < std::min(lines, (task + 1) * per_task);
               ++line) {
            double k[kMaxGridDim], constant = 0, linear = 0, squares = 0;
            for (size_t j = last, left = line; j-- > 0; left /= shape[j]) {
              const size_t index = left % shape[j];
              k[j] = unit[j] *
                     (2 * index > shape[j] ? double(index) - double(shape[j]) : double(index));
            }
            for (size_t j = 0; j < last; ++j) {
              squares += k[j] * k[j];
              linear += 2 * split_.rest(j, last) * k[j];
              for (size_t i = 0; i < last; ++i) constant += split_.rest(i, j) * k[i] * k[j];
            }
            for (size_t i = 0; i < half; i += kLanes) {
              const Vec along = (lane_numbers() + double(i)) * unit[last];
              const Vec form = polynomial(along, {constant, linear, split_.rest(last, last)});
              Vec factor(split_.height);
              if (xsimd::any(form > Vec(kEpsilon))) factor *= exp2(form * (-kLog2E / 2));
              if (blend_)
                factor *= blend_->spectrum_ratio((form + squares + along * along) * 0.5, d);
              Waves& waves = spectrum.line(line)[i / kLanes];
              waves = waves * factor;
            }
          }
        });
    spectrum.invert_into(cells.data());
    return weight * (32 * kEpsilon * gain(0) + ringing(spline_, spacing_));
  }

  // The most that the transform multiplies a frequency by, at which the filter is exp(-decay).
  double gain(double decay) const {
    return split_.height * (blend_ ? blend_->spectrum_ratio(Vec(decay), job_.dim()).get(0) : 1);
  }

  // Per unit weight: the deconvolved filter's spectrum beyond the Nyquist frequency, whose
  // integral is under s times its value there, times the gain.
  double ringing(const Spline& spline, double s) const {
    const double decay = kPi * kPi / (2 * s * s);
    return double(job_.dim()) * std::pow(kPi / 2, double(spline.order)) * std::exp(-decay) * s *
           gain(decay);
  }

  const GridJob& job_;
  const bool by_fft_;
  const std::optional<Blend> blend_;
  const Split split_;
  const double reach_;  // of the Gaussian, in its own widths
  const std::optional<double> overshoot_;
  std::vector<Level> levels_;
  Spline spline_ = kSplines[0];
  double spacing_ = 0, cost_ = kInfinity;
};

}  // namespace

std::unique_ptr<GridFiller> gaussian_convolution(const GridJob& job, bool by_fft) {
  return std::make_unique<GaussianConvolution>(job, by_fft);
}

std::unique_ptr<GridFiller> smooth_part_convolution(const GridJob& job, const Blend& blend) {
  return std::make_unique<GaussianConvolution>(job, true, blend);
}

}  // namespace parzen
