#include "parzen/sum/proxies.hpp"

#include "parzen/simd/chebyshev.hpp"

namespace parzen {
namespace {

constexpr size_t kMaxAxes = 3, kVectors = kBlock / kLanes;

// sum_i w_i L_a(z_i0) L_b(z_i1) L_c(z_i2), with the first index running fastest.
std::vector<CompensatedSum<Vec>> lagrange_sums(const Run& run, size_t dim, const Node& node,
                                               const std::array<size_t, kMaxAxes>& orders) {
  std::vector<CompensatedSum<Vec>> sums(orders[0] * orders[1] * orders[2]);
  Vec basis[kMaxAxes][ChebyshevNodes::kMaxOrder][kVectors];
  for (size_t at = 0; at < run.count; at += kBlock) {
    for (size_t v = 0; v < kVectors; ++v) {
      const size_t i = std::min(at + v * kLanes, run.count);
      const Mask real = first_lanes(std::ptrdiff_t(run.count - i));
      Vec factor = where(real, run.weight ? load(run.weight + i) : Vec(1.0));
      for (size_t j = 0; j < kMaxAxes; ++j, factor = Vec(1.0)) {
        Vec offset(0.0);
        if (orders[j] > 1) {
          // From the box's low end: in a box a few ulp wide, its centre is far from any double.
          offset = load(run.high + j * run.stride + i) - node.box[j].low;
          if (run.low && j < dim) offset += load(run.low + j * run.stride + i);
          offset = where(real, offset / node.box[j].half_width() - 1.0);
        }
        ChebyshevNodes::of_order(orders[j]).lagrange_basis(offset, factor, &basis[j][0][v],
                                                           kVectors);
      }
    }
    auto sum = sums.begin();
    for (size_t c = 0; c < orders[2]; ++c) {
      for (size_t b = 0; b < orders[1]; ++b) {
        Vec outer[kVectors];
        for (size_t v = 0; v < kVectors; ++v) outer[v] = basis[2][c][v] * basis[1][b][v];
        for (size_t a = 0; a < orders[0]; ++a) {
          Vec block(0.0);
          for (size_t v = 0; v < kVectors; ++v) block = xsimd::fma(outer[v], basis[0][a][v], block);
          sum++->add(block);
        }
      }
    }
  }
  return sums;
}

}  // namespace

ProxyRule::ProxyRule(const Space& space) : dim_(space.mixture.dim()), unit_(space.unit) {
  const Kernel& kernel = space.mixture.kernel;
  const bool adaptive = space.mixture.sharpness;
  const size_t axes = dim_ + adaptive;
  with_profile(kernel.profile, [&](auto k) {
    has_cusp_ = dim_ > 1 && !k.kEven;
    largest_half_width_ = has_cusp_    ? (k.kCompact ? 0.2 : 2.5)
                          : k.kCompact ? 1
                          : k.kEven    ? (axes == 1 ? 1.25 : 0.6)
                                       : 4;
    // With three axes, too few boxes are both crowded enough and clear of a cusp.
    if (axes > kMaxAxes - has_cusp_ || !kernel.euclidean()) return;
    // A mass has one degree more than the profile, and a local density `dim` more in sharpness.
    order_ = k.kDegree == kNotPolynomial || has_cusp_
                 ? 18 - 2 * axes
                 : size_t(k.kDegree) + 1 + (dim_ == 1 || adaptive) * dim_;
  });
  // Each axis errs by 2 (a / 2)^p |p-th derivative| / p!, magnified by the Lebesgue constant (< 3)
  // of the others.
  const double order = double(order_);
  log2_error_factor_ = std::log2(2 * double(axes) * std::pow(3.0, double(axes - 1))) - order;
  log2_factorial_ = std::lgamma(order + 1) * kLog2E;
}

double ProxyRule::widest(const Node& node) const {
  double half_width = 0;
  for (size_t j = 0; j < dim_; ++j) half_width = std::max(half_width, node.box[j].half_width());
  return half_width * unit_;
}

std::unique_ptr<Points> ProxyRule::make(const Points& points, const Node& node) const {
  if (!order_ || widest(node) * node.sharpness.high > largest_half_width_ ||
      node.sharpness.high > 2 * node.sharpness.low) {
    return nullptr;
  }
  std::array<size_t, kMaxAxes> orders{1, 1, 1};
  for (size_t j = 0; j < points.axes(); ++j) orders[j] = node.box[j].half_width() > 0 ? order_ : 1;
  const size_t count = orders[0] * orders[1] * orders[2];
  if (2 * node.size() < (has_cusp_ ? 3 : 6) * count) return nullptr;

  const auto sums = lagrange_sums(points.run(node.begin, node.end), dim_, node, orders);
  Columns columns;
  columns.sharpness = points.columns().sharpness;
  columns.low = columns.weight = true;
  auto proxies = std::make_unique<Points>(count, dim_, columns);
  for (size_t k = 0; k < count; ++k) {
    proxies->weight()[k] = xsimd::reduce_add(sums[k].total);
    const size_t index[] = {k % orders[0], k / orders[0] % orders[1], k / orders[0] / orders[1]};
    for (size_t j = 0; j < points.axes(); ++j) {
      const double offset =
          node.box[j].half_width() * (1 + ChebyshevNodes::of_order(orders[j])[index[j]]);
      // End and offset stay apart, as a wide coordinate: their sum would be rounded.
      proxies->column(j)[k] = node.box[j].low + (j < dim_ ? 0 : offset);
      if (j < dim_) proxies->low()[j * proxies->stride() + k] = offset;
    }
  }
  proxies->set_heights(0, count);
  return proxies;
}

}  // namespace parzen
