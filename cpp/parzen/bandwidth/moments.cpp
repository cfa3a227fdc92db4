#include "parzen/bandwidth/moments.hpp"

#include "parzen/bandwidth/quartiles.hpp"
#include "parzen/data/fetch.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// Rows at a time, and the distance between their columns, which keeps those in different cache
// sets.
constexpr size_t kStretch = 4 * kBlock, kColumn = kStretch + 8;

// Adds the products of `Side` columns of `left`, from the jth, with as many of `right`, from the
// kth.
template <size_t Side>
PARZEN_INLINE void add_tile(const double* left, const double* right, size_t j, size_t k,
                            size_t length, size_t size, CompensatedSum<double>* sums) {
  // A small tile would wait for its own sums, so it takes two halves side by side.
  constexpr size_t kHalves = Side == 2 ? 2 : 1;
  Vec tiles[kHalves][Side * Side];
  for (auto& tile : tiles) std::fill_n(tile, Side * Side, Vec(0.0));
  const auto add = [&](Vec* tile, size_t i) {
    for (size_t a = 0; a < Side; ++a) {
      for (size_t b = 0; b < Side; ++b) {
        tile[a * Side + b] = xsimd::fma(load(left + (j + a) * kColumn + i),
                                        load(right + (k + b) * kColumn + i), tile[a * Side + b]);
      }
    }
  };
  size_t i = 0;
  for (; i + kHalves * kLanes <= length; i += kHalves * kLanes) {
    for (size_t half = 0; half < kHalves; ++half) add(tiles[half], i + half * kLanes);
  }
  if constexpr (kHalves > 1) {
    if (i < length) add(tiles[0], i);
    for (size_t t = 0; t < Side * Side; ++t) tiles[0][t] += tiles[1][t];
  }
  Vec vectors[round_up(Side * Side, kLanes)];
  double totals[std::size(vectors)];
  for (size_t t = 0; t < std::size(vectors); ++t) vectors[t] = tiles[0][t % (Side * Side)];
  for (size_t t = 0; t < std::size(vectors); t += kLanes)
    store(totals + t, sums_across(vectors + t));
  for (size_t a = 0; a < Side && j + a < size; ++a) {
    for (size_t b = 0; b < Side && k + b < size; ++b)
      sums[(j + a) * size + k + b].add(totals[a * Side + b]);
  }
}

// For y = (x - centre) * unit and y_d = 1, the weighted means of y_j y_k at [j][k], j <= k.
template <size_t Side>
Matrix product_means(const Sample& sample, const std::vector<double>& centre,
                     const std::vector<double>& unit) {
  const size_t n = sample.size(), d = sample.dim(), size = d + 1, columns = round_up(size, Side);
  const Partition cut(n, std::max(d > 128 ? kStretch : 4 * kStretch, (1 << 17) / (d * d)),
                      d > 256 ? 4 : 32);
  std::vector<CompensatedSum<double>> sums(cut.parts() * size * size);
  parallel_workers(cut.parts(), 0.1 * double(n * size * size), [&](TaskQueue& tasks) {
    Buffer<double> y(columns * kColumn), weighted(sample.weights ? y.size() : 0);
    std::fill(y.begin() + std::ptrdiff_t(size * kColumn), y.end(), 0.0);
    for (size_t part, ones = 0; tasks.next(part);) {
      for (size_t at = cut.begin(part); at < cut.end(part); at += kStretch) {
        const Rows rows = Rows{cut.end(part)}.slice(at, kStretch);
        const size_t padded = round_up(rows.count, kLanes);
        if (std::exchange(ones, rows.count) != rows.count)
          fetch_weights(nullptr, rows, &y[d * kColumn]);
        for_each_axis(sample.points, rows, y.data(), kColumn, [&](size_t j, const double* x) {
          double* to = &y[j * kColumn];
          const Vec scale(unit[j]), shift(centre[j] * unit[j]);  // exact: a power of two
          for (size_t i = 0; i < padded; i += kLanes) store(to + i, load(x + i) * scale - shift);
          std::fill(to + rows.count, to + padded, 0.0);
        });
        double weights[kStretch];
        if (sample.weights) fetch_weights(sample.weights, rows, weights);
        for (size_t j = 0; j < weighted.size(); j += kColumn) {
          for (size_t i = 0; i < padded; i += kLanes)
            store(&weighted[j + i], load(&y[j + i]) * load(weights + i));
        }
        const double* left = sample.weights ? weighted.data() : y.data();
        for (size_t j = 0; j < d; j += Side) {
          for (size_t k = j; k < size; k += Side)
            add_tile<Side>(left, y.data(), j, k, padded, size, &sums[part * size * size]);
          if (d > 64) checkpoint();
        }
      }
    }
  });
  Matrix means(size);
  for (size_t at = 0; at < sums.size(); at += size * size) {
    for (size_t i = 0; i < size * size; ++i) means.entries[i] += sums[at + i].total;
  }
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
  constexpr size_t kWideTile = kLanes == 8 ? 5 : 3;  // what the registers hold
  const auto means_about = d < 6    ? &product_means<2>
                           : d < 24 ? &product_means<3>
                                    : &product_means<kWideTile>;
  Matrix means;
  for (int pass = 0; pass < 3; ++pass) {
    means = means_about(sample, result.mean, unit);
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
  // No eigenvalue is under the determinant over e, since the others' sum is at most the dimension.
  double determinant = 1;
  for (size_t j = 0; j < root->dim; ++j) determinant *= (*root)(j, j) * (*root)(j, j);
  const Matrix inverse =
      determinant > 3 * kSingularShare ? Matrix() : invert_lower(*root, Precision::kDouble);
  for (size_t j = 0; j < root->dim; ++j) {
    double inflation = 0;  // 1 / the unexplained share
    for (size_t k = j; k < inverse.dim; ++k) inflation += inverse(k, j) * inverse(k, j);
    if (moments.deviation[j] == 0 || !(inflation * kSingularShare < 1)) return std::nullopt;
    for (size_t k = 0; k <= j; ++k) (*root)(j, k) *= moments.deviation[j];
  }
  return root;
}

}  // namespace parzen
