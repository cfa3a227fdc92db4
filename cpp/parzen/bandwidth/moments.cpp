#include "parzen/bandwidth/moments.hpp"

#include "parzen/bandwidth/quartiles.hpp"
#include "parzen/simd/vec.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

constexpr size_t kStretch = 4 * kBlock;

// For y = (x - centre) * unit and y_d = 1, the weighted means of y_j y_k at [j][k], j <= k.
Matrix product_means(const Sample& sample, const std::vector<double>& centre,
                     const std::vector<double>& unit) {
  const size_t n = sample.size(), d = sample.dim(), size = d + 1;
  const Partition cut(n, std::max(kStretch, (1 << 17) / (d * d)), d > 256 ? 4 : 32);
  std::vector<CompensatedSum<double>> sums(cut.parts() * size * size);
  parallel_workers(cut.parts(), 0.1 * double(n * size * size), [&](TaskQueue& tasks) {
    Buffer<double> y((size + 1) * kStretch);
    double *weights = &y[d * kStretch], *weighted = &y[size * kStretch];
    for (size_t part; tasks.next(part);) {
      for (size_t at = cut.begin(part); at < cut.end(part); at += kStretch) {
        const Rows rows = Rows{cut.end(part)}.slice(at, kStretch);
        const size_t padded = round_up(rows.count, kLanes);
        fetch_weights(sample.weights, rows, weights);
        for (size_t j = 0; j < d; ++j) {
          double* to = &y[j * kStretch];
          const double* x = fetch(sample.points, j, rows, to);
          const Vec scale(unit[j]), shift(centre[j] * unit[j]);  // exact: a power of two
          for (size_t i = 0; i < padded; i += kLanes) store(to + i, load(x + i) * scale - shift);
        }
        for (size_t j = 0; j < d; ++j) {
          CompensatedSum<double>* row = &sums[(part * size + j) * size];
          Vec first(0.0);
          for (size_t i = 0; i < padded; i += kLanes) {
            store(weighted + i, load(&y[j * kStretch + i]) * load(weights + i));
            first += load(weighted + i);
          }
          row[d].add(xsimd::reduce_add(first));
          size_t k = j;
          const auto in_groups = [&](auto group) {  // so that no sum waits for its last term
            for (; k + group <= d; k += group) {
              std::array<Vec, group> seconds;
              seconds.fill(Vec(0.0));
              for (size_t i = 0; i < padded; i += kLanes) {
                for (size_t g = 0; g < group; ++g)
                  seconds[g] =
                      xsimd::fma(load(weighted + i), load(&y[(k + g) * kStretch + i]), seconds[g]);
              }
              for (size_t g = 0; g < group; ++g) row[k + g].add(xsimd::reduce_add(seconds[g]));
            }
          };
          in_groups(std::integral_constant<size_t, 8>{});
          in_groups(std::integral_constant<size_t, 2>{});
          in_groups(std::integral_constant<size_t, 1>{});
          if (d > 64) checkpoint();
        }
      }
    }
  });
  Matrix means(size);
  for (size_t i = 0; i < sums.size(); ++i) means.entries[i % (size * size)] += sums[i].total;
  for (double& mean : means.entries) mean /= sample.total_weight;
  return means;
}

}  // namespace

Moments moments(const Sample& sample) {
  const size_t d = sample.dim();
  Moments result{std::vector<double>(d), std::vector<double>(d), Matrix(d)};
  std::vector<double> unit(d);
  for (size_t j = 0; j < d; ++j) {
    const double half_range = std::max(sample.high[j] / 2 - sample.low[j] / 2, kSmallestNormal);
    unit[j] = sample.low[j] == sample.high[j] ? 0 : std::ldexp(1.0, -std::ilogb(half_range));
    result.mean[j] = typical_value(sample, j);
  }
  // A typical point is near enough to the mean to avoid cancellation. If not, the mean itself is.
  Matrix means;
  for (int pass = 0; pass < 3; ++pass) {
    means = product_means(sample, result.mean, unit);
    bool centred = true;
    for (size_t j = 0; j < d; ++j) {
      centred &= means(j, d) * means(j, d) <= 0.95 * means(j, j);
      if (unit[j] > 0) result.mean[j] += means(j, d) / unit[j];
    }
    if (centred) break;
  }
  const auto covariance = [&](size_t j, size_t k) {
    return means(j, k) - means(j, d) * means(k, d);
  };
  std::vector<double> spread(d);
  for (size_t k = 0; k < d; ++k) {
    spread[k] = std::sqrt(std::max(covariance(k, k), 0.0));
    result.deviation[k] = unit[k] > 0 ? spread[k] / unit[k] : 0;
    result.correlation(k, k) = 1;
    for (size_t j = 0; j < k && spread[k] > 0; ++j) {
      const double correlation = spread[j] > 0 ? covariance(j, k) / spread[j] / spread[k] : 0;
      result.correlation(j, k) = result.correlation(k, j) = correlation;
    }
  }
  return result;
}

std::optional<Matrix> covariance_root(const Moments& moments) {
  // The correlations are rounded already.
  std::optional<Matrix> root = cholesky(moments.correlation, Precision::kDouble);
  if (!root) return root;
  const Matrix inverse = invert_lower(*root, Precision::kDouble);
  for (size_t j = 0; j < root->dim; ++j) {
    double inflation = 0;  // 1 / the unexplained share
    for (size_t k = j; k < root->dim; ++k) inflation += inverse(k, j) * inverse(k, j);
    if (moments.deviation[j] == 0 || !(inflation * kSingularShare < 1)) return std::nullopt;
    for (size_t k = 0; k <= j; ++k) (*root)(j, k) *= moments.deviation[j];
  }
  return root;
}

}  // namespace parzen
