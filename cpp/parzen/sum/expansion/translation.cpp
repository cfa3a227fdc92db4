#include "parzen/sum/expansion/translation.hpp"

#include <map>
#include <mutex>

#include "parzen/simd/chebyshev.hpp"

namespace parzen {
namespace {

using Real = long double;

// Coefficients are computed this far past the order. Those dropped fall by more than half at each
// step, so twice their sum bounds the whole remainder.
constexpr size_t kExtraTerms = 4;

Real evaluate(Shape shape, Real t, Real sharpness) {
  const Real u = t * sharpness;
  if (shape == Shape::kValue) return sharpness * std::exp(-u * u / 2);
  if (shape == Shape::kSlope) return -u * sharpness * sharpness * std::exp(-u * u / 2);
  // |u| exp(-u^2 / 8) is at most 1.22.
  if (shape == Shape::kUnderSlope)
    return Real(0.8) * u * u * sharpness * sharpness * std::exp(-5 * u * u / 8);
  return std::erfc((shape == Shape::kBelow ? -u : u) / std::sqrt(Real(2))) / 2;
}

// The two-variable Chebyshev series of a function, from its values at the nodes.
class SeriesFit {
 public:
  explicit SeriesFit(size_t terms) : terms_(terms), nodes_(terms), cosines_(terms * terms) {
    for (size_t i = 0; i < terms; ++i) {
      const Real angle = kLongPi * (i + Real(0.5)) / terms;
      nodes_[i] = std::cos(angle);
      for (size_t k = 0; k < terms; ++k) {
        cosines_[k * terms + i] = std::cos(k * angle) * (k ? 2 : 1) / terms;
      }
    }
  }

  template <class Function>
  std::vector<Real> operator()(const Function& f) const {
    std::vector<Real> values(terms_ * terms_);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = f(nodes_[i / terms_], nodes_[i % terms_]);
    return transform_and_transpose(transform_and_transpose(values));
  }

 private:
  std::vector<Real> transform_and_transpose(const std::vector<Real>& in) const {
    std::vector<Real> out(in.size());
    for (size_t k = 0; k < terms_; ++k) {
      for (size_t row = 0; row < terms_; ++row) {
        Real sum = 0;
        for (size_t i = 0; i < terms_; ++i) sum += in[row * terms_ + i] * cosines_[k * terms_ + i];
        out[k * terms_ + row] = sum;
      }
    }
    return out;
  }

  size_t terms_;
  std::vector<Real> nodes_, cosines_;
};

// The least and greatest |g| on [low, high]: g is monotone between the ends, 0 and its two peaks.
std::pair<double, double> size_range(Shape shape, double low, double high, double sharpness) {
  double least = kInfinity, most = 0;
  const double peak = (shape == Shape::kUnderSlope ? std::sqrt(8.0 / 5) : 1) / sharpness;
  for (const double t : {low, high, 0.0, peak, -peak}) {
    const double size = std::abs(double(evaluate(shape, std::clamp(t, low, high), sharpness)));
    least = std::min(least, size);
    most = std::max(most, size);
  }
  return {least, most};
}

}  // namespace

std::ptrdiff_t Translation::reach(const Mesh& mesh, double radius) {
  const double stretch = mesh.channels > 1 ? std::sqrt(2.0) : 1;
  return std::ptrdiff_t(std::ceil(radius * stretch / mesh.width));
}

const Translation& Translation::of(const Mesh& mesh, Shape shape) {
  static std::mutex mutex;
  // Never freed, since a daemon thread may still use it as the process exits.
  static auto& made = *new std::map<std::pair<Mesh, Shape>, Translation>;
  const std::lock_guard lock(mutex);
  return made.try_emplace({mesh, shape}, mesh, shape).first->second;
}

Translation::Translation(const Mesh& mesh, Shape shape)
    : reach_(reach(mesh, kRadius)),
      matrix_size_(mesh.order * mesh.order),
      bounds_(size_t(2 * reach_ + 1), {0, kInfinity, 0}) {
  const size_t p = mesh.order, terms = p + kExtraTerms;
  const SeriesFit fit(terms);
  matrices_.resize(mesh.channels * bounds_.size() * matrix_size_);
  double* entry = matrices_.data();
  for (size_t channel = 0; channel < mesh.channels; ++channel) {
    const Real sharpness =
        mesh.channels == 1
            ? 1
            : std::sqrt((3 + Real(ChebyshevNodes::of_order(mesh.channels)[channel])) / 4);
    for (std::ptrdiff_t offset = -reach_; offset <= reach_; ++offset) {
      const std::vector<Real> series = fit([&](Real u, Real v) {
        return evaluate(shape, (offset + (v - u) / 2) * mesh.width, sharpness);
      });
      double dropped = 0;
      for (size_t i = 0; i < series.size(); ++i) {
        if (i / terms < p && i % terms < p) {
          *entry++ = double(series[i]);
        } else {
          dropped += std::abs(double(series[i]));
        }
      }
      const auto [least, most] = size_range(shape, double(offset - 1) * mesh.width,
                                            double(offset + 1) * mesh.width, double(sharpness));
      Bounds& bounds = bounds_[size_t(offset + reach_)];
      bounds = {std::max(bounds.upper, most), std::min(bounds.lower, least),
                std::max(bounds.error, 2 * dropped)};
    }
  }
}

}  // namespace parzen
