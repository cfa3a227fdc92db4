#include "parzen/estimate/box_rules.hpp"

#include <stdexcept>

#include "parzen/kernels/norms.hpp"
#include "parzen/kernels/profiles.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// The 12-point Gauss-Legendre rule's positive half.
constexpr double kGaussNodes[] = {0.1252334085114689, 0.3678314989981802, 0.5873179542866175,
                                  0.7699026741943047, 0.9041172563704749, 0.9815606342467192};
constexpr double kGaussWeights[] = {0.2491470458134028, 0.2334925365383548, 0.2031674267230659,
                                    0.1600783285433462, 0.1069393259953184, 0.0471753363865118};

// Coordinate `axis` of kLanes lattice points from `first`, in (0, 1). Point i is the bit reversal
// of i times (1, a, a^2, ...), Korobov's form, with a fixed shift.
Vec lattice(size_t axis, size_t first) {
  // Never freed, since a daemon thread may still use it as the process exits.
  static const auto& reversed = *new auto([] {
    Buffer<double> all(BoxRule::kPoints, 0.0);
    for (size_t i = 1; i < all.size(); ++i) all[i] = (all[i / 2] + double(i % 2)) / 2;
    return all;
  }());
  std::uint16_t multiplier = 1;
  for (size_t j = 0; j < axis; ++j) multiplier = std::uint16_t(multiplier * 17797u);
  const double shift = (double(probe_row(axis, BoxRule::kPoints)) + 0.5) / BoxRule::kPoints;
  const Vec x = xsimd::fma(load(&reversed[first]), Vec(double(multiplier)), Vec(shift));
  return x - xsimd::floor(x);
}

// Makes a function on [0, 1] periodic, which lattice rules need.
Vec tent(Vec x) { return 1.0 - xsimd::abs(x + x - 1.0); }

// Replaces each p by the u with P(Z > u) = p.
template <size_t N>
void normal_above_inverse_each(Vec (&p)[N], size_t count) {
  Vec u[N];
  for (size_t v = 0; v < count; ++v)
    u[v] = xsimd::max(xsimd::min(p[v], 1.0 - p[v]), Vec(kSmallestNormal));
  normal_tail_inverse_each(u, count);
  for (size_t v = 0; v < count; ++v) p[v] = xsimd::select(p[v] > Vec(0.5), -u[v], u[v]);
}

// For a point uniform in a p-norm's ball, coordinate k over the length of the k before it has the
// density |(1, t)|^-(k + 1), whatever they are. These are its quantiles at the values of tent().
Buffer<double> ratio_quantiles(double p, size_t k) {
  constexpr size_t kHalf = BoxRule::kPoints / 4, kCells = 1 << 13;
  const double scale = std::pow(double(k + 1), -1 / p);
  const auto ratio_at = [=](auto place) { return scale * place / (double(kCells) - place); };
  Buffer<double> masses(kCells), quantiles(2 * kHalf);
  Vec total(0.0);
  for (size_t i = 0; i < kCells; i += kLanes) {
    const Vec t = ratio_at(lane_numbers() + (double(i) + 0.5));
    const Vec square = squared_norm(p, 2, [&](size_t j) { return j ? t : Vec(1.0); });
    const Vec mass = integer_power(1.0 / xsimd::sqrt(square), k + 1) * (t + scale) * (t + scale);
    store(&masses[i], mass), total += mass;
  }
  const double step = xsimd::reduce_add(total) / kHalf;
  double ahead = step / 2;  // of the cell's start
  for (size_t q = 0, cell = 0; q < kHalf; ++q, ahead += step) {
    while (ahead > masses[cell]) ahead -= masses[cell++];
    quantiles[kHalf + q] = ratio_at(double(cell) + ahead / masses[cell]);
    quantiles[kHalf - 1 - q] = -quantiles[kHalf + q];
  }
  return quantiles;
}

}  // namespace

// With correlation cos t, the density times its differential is
//   exp(-(h - k)^2 / (2 sin^2 t) - h k / (1 + cos t)) dt / (2 pi),
// which is sharp near t = 0; so the panels shrink towards it.
BivariateNormal::BivariateNormal(double correlation) : sign_(correlation < 0 ? -1 : 1) {
  const double last = std::max(std::acos(std::min(std::abs(correlation), 1.0)), 1e-8);
  for (double high = kPi / 2, low; high > last; high = low) {
    low = std::max({last, high / 2, high - 0.35});
    for (size_t k = 0; k < 12; ++k) {
      const double t = (high + low) / 2 + (k % 2 ? 1 : -1) * kGaussNodes[k / 2] * (high - low) / 2;
      nodes_.push_back({-kLog2E / (2 * std::sin(t) * std::sin(t)), -kLog2E / (1 + std::cos(t)),
                        kGaussWeights[k / 2] * (high - low) / (4 * kPi)});
    }
  }
}

Vec BivariateNormal::operator()(Ends x, Ends y) const {
  const auto marginal = [](Ends ends) {
    return interval_mass<profiles::Gaussian>(ends.low, ends.high, ends.high - ends.low);
  };
  const Vec marginals[] = {marginal(x), marginal(y)};
  const Vec most = xsimd::min(marginals[0], marginals[1]);
  Vec mass = marginals[0] * marginals[1];
  for (size_t corner = 0; corner < 4; ++corner) {
    const Vec h = xsimd::clip(corner % 2 ? x.high : x.low, Vec(-50.0), Vec(50.0));
    const Vec k = xsimd::clip(corner / 2 ? y.high : y.low, Vec(-50.0), Vec(50.0)) * sign_;
    const Vec log2_term = xsimd::max(h * h, k * k) * (-kLog2E / 2);  // at any correlation
    if (xsimd::all(log2_term < rough_log2(most) - 56.0)) continue;
    const Vec square = (h - k) * (h - k), product = h * k;
    Vec sum(0.0);
    for (const Node& node : nodes_) {
      sum += exp2(square * node.square + product * node.product) * node.weight;
    }
    mass += sum * (corner == 0 || corner == 3 ? sign_ : -sign_);
  }
  return xsimd::clip(mass, Vec(0.0), most);
}

size_t BoxRule::points_for(double share) const {
  return size_t{1} << std::ilogb(std::clamp(2 * budget_ * share, 16.0, most_points_));
}

NormalRule::NormalRule(const Matrix& correlation) {
  const std::optional<Matrix> root = cholesky(correlation);
  if (!root)
    throw std::invalid_argument("the bandwidth is too near singular to integrate over a box");
  root_ = *root;
  reach_ = 8.5, last_radius_ = 39;
  budget_ = 1 << 18, most_points_ = 1 << 14;
}

double NormalRule::mass(const Interval* box, size_t first, size_t count) const {
  constexpr size_t kTogether = 16;  // vectors, whose long chains of steps then overlap
  Buffer<Vec> draws(root_.dim * kTogether);
  Vec sum(0.0);
  for (size_t i = first; i < first + count; i += kTogether * kLanes) {
    const size_t vectors = std::min(kTogether, (first + count - i) / kLanes);
    Vec products[kTogether], ends[kTogether][2], places[kTogether];
    Mask flips[kTogether];
    for (size_t j = 0; j < root_.dim; ++j) {
      const size_t distinct = j ? vectors : 1;  // the first axis depends on no draw
      const double unit = 1 / root_(j, j);
      for (size_t v = 0; v < distinct; ++v) {
        Vec mean(0.0);
        for (size_t k = 0; k < j; ++k)
          mean = xsimd::fma(draws[k * kTogether + v], Vec(root_(j, k)), mean);
        const Vec low = (box[j].low - mean) * unit, high = (box[j].high - mean) * unit;
        // Work in the upper tail, where probabilities keep their digits.
        flips[v] = -low > high;
        ends[v][0] = xsimd::select(flips[v], low, -high);
        ends[v][1] = xsimd::select(flips[v], high, -low);
      }
      for (size_t v = 0; v < distinct; ++v) {
        for (Vec& end : ends[v]) end = normal_cdf(end);
      }
      for (size_t v = 0; v < vectors; ++v) {
        const Vec beyond = ends[j ? v : 0][0], inside = ends[j ? v : 0][1] - beyond;
        products[v] = j ? products[v] * inside : inside;
        if (j + 1 == root_.dim) continue;
        const Vec u = tent(lattice(j, i + v * kLanes));
        places[v] = beyond + inside * xsimd::select(flips[j ? v : 0], 1.0 - u, u);
      }
      if (j + 1 == root_.dim) break;
      normal_above_inverse_each(places, vectors);
      for (size_t v = 0; v < vectors; ++v)
        draws[j * kTogether + v] = xsimd::select(flips[j ? v : 0], -places[v], places[v]);
    }
    for (size_t v = 0; v < vectors; ++v) sum += products[v];
  }
  return xsimd::reduce_add(sum) / double(count);
}

RayRule::RayRule(const Kernel& kernel, const Matrix& shape, size_t axes)
    : axes_(axes), slowness_(axes * kPoints, 1e-300) {
  tabulate_radii(kernel);
  budget_ = 1 << 22, most_points_ = kPoints;
  // Each direction's cone holds the same mass, so that any stretch of them is unbiased.
  Buffer<double> z(kPoints), lengths(kPoints, 1.0);
  const auto add_coordinate = [&](size_t k) {
    for (size_t a = 0; a < axes; ++a) {
      double* speeds = &slowness_[a * kPoints];
      for (size_t i = 0; shape(a, k) != 0 && i < kPoints; i += kLanes)
        store(speeds + i, load(speeds + i) + load(&z[i]) * shape(a, k));
    }
    checkpoint();
  };
  // The first two coordinates go once around the circle together.
  for (size_t i = 0; i < kPoints; i += kLanes) store(&z[i], xsimd::sign(lattice(0, i) - 0.5));
  add_coordinate(0);
  for (size_t k = 1; k < kernel.dim; ++k) {
    const Buffer<double> ratios = ratio_quantiles(kernel.norm, k);
    for (size_t i = 0; i < kPoints; i += kLanes) {
      const auto index = xsimd::to_int(tent(lattice(k - 1, i)) * double(ratios.size()));
      const Vec pair[] = {load(&lengths[i]), pair[0] * Vec::gather(ratios.data(), index)};
      store(&z[i], pair[1]);
      store(&lengths[i],
            xsimd::sqrt(squared_norm(kernel.norm, 2, [&](size_t j) { return pair[j]; })));
    }
    add_coordinate(k);
  }
  for (size_t i = 0; i < slowness_.size(); i += kLanes)
    store(&slowness_[i], load(&lengths[i % kPoints]) / load(&slowness_[i]));
}

// The mass beyond each radius: the midpoint rule on r^(d - 1) k(r), from the outside in.
void RayRule::tabulate_radii(const Kernel& kernel) {
  const double d = double(kernel.dim);
  const double spread = kernel.profile == Profile::kGaussian ? std::sqrt(d) : 3 * d;
  reach_ = last_radius_ = kernel.reach(1e-10) + (kernel.compact() ? 0 : spread);
  beyond_.assign(kRadii + 2, 0.0);
  Buffer<double> shells(kRadii);
  for (size_t i = 0; i < kRadii; ++i) shells[i] = (double(i) + 0.5) / kRadii;
  for (size_t i = 0; i < kRadii; i += kLanes) {
    const Vec share = load(&shells[i]), r2 = integer_power(share * reach_, 2);
    const Vec value = with_profile(kernel.profile, [&](auto k) { return k.value(r2); });
    store(&shells[i], value * integer_power(share, kernel.dim - 1));
  }
  for (size_t i = kRadii; i-- > 0;) beyond_[i] = beyond_[i + 1] + shells[i];
  const double total = beyond_[0];
  for (double& mass : beyond_) mass /= total;
}

Vec RayRule::mass_beyond(Vec radius) const {
  const Vec place = xsimd::clip(radius * (kRadii / reach_), Vec(0.0), Vec(double(kRadii)));
  const Vec node = xsimd::floor(place);
  const auto index = xsimd::to_int(node);
  const Vec inner = Vec::gather(beyond_.data(), index), outer = Vec::gather(&beyond_[1], index);
  return xsimd::fma(outer - inner, place - node, inner);
}

double RayRule::mass(const Interval* box, size_t first, size_t count) const {
  Vec sum(0.0);
  for (size_t i = first; i < first + count; i += kLanes) {
    Vec enter(0.0), leave(reach_);
    for (size_t a = 0; a < axes_; ++a) {
      const Vec slowness = load(&slowness_[a * kPoints + i]);
      const Vec low = slowness * box[a].low, high = slowness * box[a].high;
      enter = xsimd::max(enter, xsimd::min(low, high));
      leave = xsimd::min(leave, xsimd::max(low, high));
    }
    if (xsimd::none(enter < leave)) continue;
    const Vec past_entry = xsimd::all(enter == Vec(0.0)) ? Vec(1.0) : mass_beyond(enter);
    sum += xsimd::max(past_entry - mass_beyond(leave), Vec(0.0));
  }
  return xsimd::reduce_add(sum) / double(count);
}

}  // namespace parzen
