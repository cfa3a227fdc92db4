#include "parzen/estimate/product_sum.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/sum/scale.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

class ProductSum {
 public:
  ProductSum(const Folding& folding, const Mixture& mixture, const Domain& domain,
             const DensityRequest& request)
      : folding_(folding),
        mixture_(mixture),
        domain_(domain),
        request_(request),
        dim_(mixture.dim()),
        is_gradient_(request.quantity == Quantity::kGradient),
        images_(dim_),
        slopes_(dim_ * kBlock),
        sums_(dim_ + 1) {}

  void start(size_t row) {
    for (size_t j = 0; j < dim_; ++j) {
      const double x = request_.points(row, j);
      images_[j].assign(1, {x, 1});
      const long last = folding_.last_copy(j);
      for (long copy = -last; copy <= last; ++copy) {
        if (copy == 0 || !domain_[j].has_copy(copy)) continue;
        images_[j].push_back({domain_[j].image(x, copy), domain_[j].mirrors(copy) ? -1.0 : 1.0});
      }
    }
    shift_ = 1e308;
    std::fill(sums_.begin(), sums_.end(), CompensatedSum<Vec>{});
  }

  void add(Rows block, size_t skipped) {
    double weights[kBlock], sharpness[kBlock], decays[kBlock] = {};
    fetch_weights(mixture_.sample.weights, block, weights);
    fetch_weights(mixture_.sharpness, block, sharpness);
    for (size_t j = 0; j < dim_; ++j) multiply_axis(j, block, sharpness, weights, decays);
    if (skipped - block[0] < block.count) decays[skipped - block[0]] = kInfinity;
    const double least = std::floor(*std::min_element(decays, decays + block.count));
    if (least < shift_) {
      const Vec half = exp2(Vec((least - std::exchange(shift_, least)) / 2));
      for (auto& sum : sums_) sum.scale(half), sum.scale(half);
    }
    for (size_t i = 0; i < block.count; i += kLanes) {
      const Mask real = first_lanes(std::ptrdiff_t(block.count - i));
      const Vec power = where(real, exp2<kHeadroom>(shift_ - load(decays + i)));
      const Mask counts = power > Vec(0.0);
      const Vec term = where(counts, power * load(weights + i));
      sums_[dim_].add(term);
      for (size_t j = 0; is_gradient_ && j < dim_; ++j)
        sums_[j].add(where(counts, term * load(&slopes_[j * kBlock + i])));
    }
  }

  void finish(size_t row, const Scales& scales) const {
    const auto total = [&](size_t j) { return Vec(xsimd::reduce_add(sums_[j].total)); };
    const Vec exponent(-kHeadroom - shift_);
    for (size_t j = 0; is_gradient_ && j < dim_; ++j)
      request_.out[row * dim_ + j] = scales.gradient(j, total, exponent).get(0);
    if (request_.quantity == Quantity::kDensity)
      request_.out[row] = scales.density.times(total(dim_), exponent).get(0);
    if (request_.quantity == Quantity::kLogDensity)
      request_.out[row] = scales.density.log_times(total(dim_), exponent).get(0);
  }

 private:
  struct Image {
    double position, sign;
  };

  // A term is its factor times 2^-decay. This axis adds its nearest image's decay, and multiplies
  // the factor by the sum of all images relative to that one.
  void multiply_axis(size_t axis, Rows block, const double* sharpness, double* factors,
                     double* decays) {
    double scratch[kBlock];
    const double* x = fetch(mixture_.sample.points, axis, block, scratch);
    for (size_t i = 0; i < block.count; i += kLanes) {
      const Vec s = load(sharpness + i), unit = s * mixture_.whitening(axis, axis);
      const auto offset = [&](const Image& image) { return (image.position - load(x + i)) * unit; };
      const auto decay = [](Vec z) { return z * z * (kLog2E / 2); };
      Vec least(kInfinity), sum(0.0), slope(0.0);
      for (const Image& image : images_[axis]) least = xsimd::min(least, decay(offset(image)));
      for (const Image& image : images_[axis]) {
        const Vec z = offset(image), relative = least - decay(z);
        if (xsimd::none(relative > Vec(-64.0))) continue;
        sum += exp2(relative);
        if (is_gradient_) slope -= exp2(relative) * z * image.sign;
      }
      store(decays + i, load(decays + i) + least);
      store(factors + i, load(factors + i) * sum * s);
      if (is_gradient_) store(&slopes_[axis * kBlock + i], slope * s / sum);
    }
  }

  const Folding& folding_;
  const Mixture& mixture_;
  const Domain& domain_;
  const DensityRequest& request_;
  const size_t dim_;
  const bool is_gradient_;
  std::vector<std::vector<Image>> images_;
  Buffer<double> slopes_;             // of each term's logarithm
  Buffer<CompensatedSum<Vec>> sums_;  // the gradient, then the density
  double shift_ = 0;
};

}  // namespace

void sum_folded_products(const Folding& folding, const Mixture& mixture, const Domain& domain,
                         const Scales& scales, const DensityRequest& request, bool only_skipped) {
  const size_t n = mixture.sample.size();
  const double nanoseconds =
      double(request.rows.count * mixture.dim()) * (only_skipped ? 20 : 1.5 * double(n));
  parallel_workers(request.rows.count, nanoseconds, [&](TaskQueue& tasks) {
    ProductSum sum(folding, mixture, domain, request);
    for (size_t task; tasks.next(task);) {
      const size_t row = request.rows[task], skipped = request.skip ? request.skip[row] : n;
      sum.start(row);
      if (only_skipped) sum.add(Rows{n}.slice(skipped, 1), n);
      for (size_t at = 0; !only_skipped && at < n; at += kBlock) {
        sum.add(Rows{n}.slice(at, kBlock), skipped);
        if (at % (1 << 16) == 0 && at) checkpoint();
      }
      sum.finish(row, scales);
    }
  });
}

}  // namespace parzen
