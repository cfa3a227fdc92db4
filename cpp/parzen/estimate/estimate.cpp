#include "parzen/estimate/estimate.hpp"

#include <stdexcept>

#include "parzen/estimate/box_mass.hpp"
#include "parzen/sum/frame.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

Domain full_domain(Domain domain, size_t dim) {
  domain.resize(dim);
  return domain;
}

Region truncation(const Domain& domain) {
  Region region;
  for (const Axis& axis : domain) {
    region.push_back(
        {axis.folds() ? Interval{-kInfinity, kInfinity} : Interval{axis.low, axis.high}});
  }
  return region;
}

double mass_of(const Mixture& mixture, const Region& region) {
  const Buffer<double> masses = weighted_masses(mixture, region);
  return sum_of(masses.data(), masses.size()) / mixture.sample.total_weight;
}

// A Gaussian this many times as wide as an axis folds to within 1e-19 of uniform along it, as does
// every wider one. Using it for them bounds the number of images.
void cap_folded_widths(Matrix& root, const Domain& domain) {
  constexpr double kUniformWidth = 3;
  for (size_t j = 0; j < root.dim; ++j) {
    bool alone = domain[j].repeats();
    for (size_t k = 0; alone && k < root.dim; ++k)
      alone = k == j || (root(j, k) == 0 && root(k, j) == 0);
    if (alone) root(j, j) = std::min(root(j, j), kUniformWidth * domain[j].length());
  }
}

}  // namespace

Mixture Estimate::make_mixture(const Sample& sample, Settings& settings) {
  const Kernel kernel{settings.profile, sample.dim() == 1 ? 2 : settings.norm, sample.dim()};
  Matrix& root = settings.root;
  for (size_t j = 0; j < root.dim; ++j) {
    for (size_t k = j + 1; k < root.dim; ++k) root(j, k) = 0;
  }
  double least_sharpness = 1;
  if (settings.local_factors) {
    // The base bandwidth becomes the narrowest, to within a power of two, which rounds nothing.
    const Sample factors(Table::packed(settings.local_factors, sample.size()), nullptr);
    const double base = std::exp2(std::ilogb(factors.low[0]));
    for (double& entry : root.entries) entry *= base;
    sharpness_.resize(sample.size());
    for (size_t i = 0; i < sample.size(); ++i) sharpness_[i] = base / settings.local_factors[i];
    least_sharpness = base / factors.high[0];
    if (std::pow(least_sharpness, double(kernel.dim + 2)) < 1e-200) {
      throw std::invalid_argument(
          "the adaptive factors vary too much: (largest / smallest)^(d + 2) must be under 1e200");
    }
  }
  if (kernel.is_normal()) cap_folded_widths(root, domain_);

  long double log_determinant = 0, product = 1;
  for (size_t j = 0; j < root.dim; ++j) {
    check_bandwidth(root(j, j));
    product *= root(j, j);
    if (j + 1 == root.dim || product < 1e-7 || product > 1e7)
      log_determinant -= std::log(std::exchange(product, 1));
  }
  Matrix whitening = invert_lower(root);
  if (settings.rotation) {
    whitening = *settings.rotation * whitening;
    root = root * transposed(*settings.rotation);
  }
  const double radius = Frame::radius(whitening, sample);
  if (!(radius < kFarthest / 1e10)) {
    throw std::invalid_argument("the data spans over 1e290 bandwidths; use a larger bandwidth");
  }
  Mixture mixture{sample,
                  kernel,
                  std::move(whitening),
                  std::move(root),
                  log_determinant,
                  radius,
                  settings.local_factors ? sharpness_.data() : nullptr,
                  least_sharpness,
                  settings.rtol};
  if (std::any_of(domain_.begin(), domain_.end(),
                  [](const Axis& axis) { return axis.bounded() && !axis.folds(); })) {
    mixture.factor = 1 / mass_of(mixture, truncation(domain_));
    if (!std::isfinite(mixture.factor)) {
      throw std::invalid_argument(
          "the bandwidth is so wide that no mass is left within the bounds");
    }
  }
  return mixture;
}

void check_bandwidth(double h) {
  if (!(h > 1e-300 && h < 1e300))
    throw std::invalid_argument("the bandwidth must be between 1e-300 and 1e300; rescale the data");
}

Estimate::Estimate(const Sample& sample, Settings settings)
    : domain_(full_domain(std::move(settings.domain), sample.dim())),
      mixture_(make_mixture(sample, settings)),
      sums_(mixture_, settings.routing),
      folding_(mixture_, domain_, sums_) {}

void Estimate::density(const Table& points, Quantity quantity, double tolerance,
                       double* out) const {
  DensityRequest request{points, Rows{points.rows}, quantity, tolerance, out};
  const size_t dim = points.dim, width = quantity == Quantity::kGradient ? dim : 1;
  const auto all_inside = [&] {
    const Sample box(points, nullptr);
    for (size_t j = 0; j < dim; ++j) {
      if (box.low[j] < domain_[j].low || box.high[j] > domain_[j].high) return false;
    }
    return box.finite;
  };
  if (std::none_of(domain_.begin(), domain_.end(), std::mem_fn(&Axis::bounded)) || all_inside()) {
    return folding_.evaluate(request);
  }

  Buffer<double> moved(points.rows * dim);
  Buffer<RowIndex> inside(points.rows);
  size_t count = 0;
  for (size_t row = 0; row < points.rows; ++row) {
    bool is_inside = true, is_nan = false;
    for (size_t j = 0; j < dim; ++j) {
      const Axis& axis = domain_[j];
      double x = points(row, j);
      is_nan |= std::isnan(x);
      is_inside &= std::isfinite(x);
      if (axis.boundary == Boundary::kPeriodic && (x < axis.low || x > axis.high)) x = axis.wrap(x);
      is_inside &= (x >= axis.low) & (x <= axis.high);
      moved[row * dim + j] = x;
    }
    inside[count] = RowIndex(row);
    count += is_inside;
    std::fill_n(out + row * width, width,
                is_nan                              ? kNaN
                : quantity == Quantity::kLogDensity ? -kInfinity
                                                    : 0);
  }
  request.points = Table::packed(moved.data(), points.rows, dim);
  request.rows = {count, inside.data()};
  folding_.evaluate(request);
}

void Estimate::mass(const double* low, const double* high, size_t count, double* out) const {
  const Axis& axis = domain_[0];
  Buffer<double> clipped[2];
  const auto clip = [&](const double* ends, Buffer<double>& to) {
    if (!ends || !axis.bounded()) return ends;
    to.resize(count);
    for (size_t i = 0; i < count; ++i) to[i] = std::clamp(ends[i], axis.low, axis.high);
    return static_cast<const double*>(to.data());
  };
  folding_.evaluate(
      MassRequest{clip(low, clipped[0]), clip(high, clipped[1]), Rows{count}, mixture_.rtol, out});
  parallel_ranges(count, 0.2, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) out[i] = out[i] > 1 ? 1 : out[i];
  });
}

double Estimate::box_mass(const std::vector<Interval>& box) const {
  Region region;
  for (size_t j = 0; j < box.size(); ++j) {
    if (std::isnan(box[j].low) || std::isnan(box[j].high)) return kNaN;
  }
  for (size_t j = 0; j < box.size(); ++j) {
    const Interval inside{std::max(box[j].low, domain_[j].low),
                          std::min(box[j].high, domain_[j].high)};
    if (!(inside.low < inside.high)) return 0;
    region.push_back(folding_.unfold(j, inside));
  }
  return std::min(1.0, mass_of(mixture_, region) * mixture_.factor);
}

Buffer<double> Estimate::retained_weights() const {
  return weighted_masses(mixture_, truncation(domain_));
}

}  // namespace parzen
