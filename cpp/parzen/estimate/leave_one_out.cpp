// A row's own term is subtracted where that loses at most two bits. Elsewhere, as at an outlier,
// the sum is redone without it.
#include <numeric>

#include "parzen/data/fetch.hpp"
#include "parzen/estimate/estimate.hpp"
#include "parzen/kernels/norms.hpp"
#include "parzen/kernels/profiles.hpp"
#include "parzen/sum/scale.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// Answers a request with the one term that it would skip.
void own_terms(const Estimate& estimate, const DensityRequest& request) {
  const Mixture& mixture = estimate.mixture();
  const Scale& scale = estimate.sums().scales().density;
  const size_t dim = mixture.dim();
  const bool at_sources = request.points.data == mixture.sample.points.data;
  parallel_ranges(request.rows.count, 1, [&](size_t begin, size_t end) {
    Buffer<double> offsets(dim * kBlock);
    for (size_t at = begin; at < end; at += kBlock) {
      const Rows block = request.rows.slice(at, kBlock);
      RowIndex own[kBlock];
      for (size_t i = 0; !at_sources && i < block.count; ++i) {
        own[i] = request.skip[block[i]];
        for (size_t j = 0; j < dim; ++j) {
          offsets[j * kBlock + i] = request.points(block[i], j) - mixture.sample.points(own[i], j);
        }
      }
      const Rows sources = at_sources ? block : Rows{block.count, own};
      double weights[kBlock], sharpness[kBlock], terms[kBlock];
      fetch_weights(mixture.sample.weights, sources, weights);
      fetch_weights(mixture.sharpness, sources, sharpness);
      for (size_t i = 0; i < block.count; i += kLanes) {
        const auto whitened = [&](size_t j) {
          if (dim == 1) return load(&offsets[i]) / mixture.shape(0, 0);
          Vec z(0.0);
          for (size_t k = 0; k < dim; ++k)
            z += load(&offsets[k * kBlock + i]) * mixture.whitening(j, k);
          return z;
        };
        const Vec s = load(sharpness + i);
        Vec term = load(weights + i) * integer_power(s, dim);
        if (!at_sources) {
          const Vec r2 = squared_norm(mixture.kernel.norm, dim, whitened) * s * s;
          term *= with_profile(mixture.kernel.profile, [&](auto k) { return k.value(r2); });
        }
        store(terms + i,
              request.quantity == Quantity::kDensity ? scale.times(term) : scale.log_times(term));
      }
      for (size_t i = 0; i < block.count; ++i) request.out[block[i]] = terms[i];
    }
  });
}

}  // namespace

void leave_one_out(const Estimate& estimate, const double* counts, double* out) {
  const Mixture& mixture = estimate.mixture();
  const Folding& folding = estimate.folding();
  const size_t n = mixture.sample.size();
  Buffer<RowIndex> rows(n);
  std::iota(rows.begin(), rows.end(), 0);
  Buffer<double> own(n);
  const auto find_own = [&](Rows chosen, Quantity quantity) {
    folding.evaluate_skipped({mixture.sample.points, chosen, quantity, mixture.rtol / 8, own.data(),
                              nullptr, rows.data()},
                             [&](const DensityRequest& request) { own_terms(estimate, request); });
  };
  folding.evaluate({mixture.sample.points, Rows{n}, Quantity::kDensity, mixture.rtol / 4, out});
  find_own(Rows{n}, Quantity::kDensity);

  // What the estimate is divided by: the weight within the domain.
  Buffer<double> truncated;
  if (mixture.factor != 1) truncated = estimate.retained_weights();
  const double* retained = truncated.empty() ? mixture.sample.weights : truncated.data();
  const double total = mixture.sample.total_weight / mixture.factor;
  parallel_ranges(n, 1.5, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; i += kLanes) {
      const auto column = [&](const double* values) {
        return values ? load_some(values + i, end - i, 1) : Vec(1.0);
      };
      const Vec copy = counts ? 1.0 / column(counts) : Vec(1.0), all = column(out);
      const Vec rest = all - column(own.data()) * copy,
                kept = 1.0 - column(retained) * copy * (1 / total);
      const Mask accurate =
          (rest * 4.0 >= all) & (kept >= Vec(0.25)) & (all > Vec(1e-290)) & (all < Vec(1e290));
      store_some(out + i, end - i, xsimd::select(accurate, xsimd::log(rest / kept), Vec(kNaN)));
    }
  });

  std::vector<RowIndex> redo;
  for (RowIndex row = 0; row < n; ++row) {
    if (std::isnan(out[row])) redo.push_back(row);
  }
  folding.evaluate({mixture.sample.points, Rows::of(redo), Quantity::kLogDensity, mixture.rtol / 2,
                    out, nullptr, rows.data()});
  if (counts) find_own(Rows::of(redo), Quantity::kLogDensity);
  for (const RowIndex row : redo) {
    const double copy = counts ? 1 / counts[row] : 1, weight = retained ? retained[row] : 1;
    if (copy < 1) out[row] = log_add(out[row], own[row] + std::log1p(-copy));
    double rest = total - weight * copy;
    if (retained && rest < total / 4) {  // one dominant row at most
      rest = sum_of(retained, row) + sum_of(retained + row + 1, n - row - 1);
    }
    out[row] -= std::log(rest / total);
  }
}

}  // namespace parzen
