#include "parzen/bandwidth/product_means.hpp"

#include "parzen/data/fetch.hpp"
#include "parzen/simd/unrolled.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// For few axes: vectors run down the columns, and `Side` columns meet as many at a time.
template <size_t Side>
class DotProducts {
 public:
  static constexpr size_t kRows = 4 * kBlock;

  DotProducts(const Sample& sample, const Standardising& by)
      : sample_(sample),
        by_(by),
        size_(sample.dim() + 1),
        y_(round_up(size_, Side) * kColumn),
        weighted_(sample.weights ? y_.size() : 0),
        sums_(size_ * size_) {
    std::fill(y_.begin() + std::ptrdiff_t(size_ * kColumn), y_.end(), 0.0);
  }

  void add(Rows rows) {
    const size_t d = sample_.dim(), padded = round_up(rows.count, kLanes);
    if (std::exchange(ones_, rows.count) != rows.count)
      fetch_weights(nullptr, rows, &y_[d * kColumn]);
    for_each_axis(sample_.points, rows, y_.data(), kColumn, [&](size_t j, const double* x) {
      double* to = &y_[j * kColumn];
      const Vec scale(by_.unit[j]), shift(by_.centre[j] * by_.unit[j]);
      for (size_t i = 0; i < padded; i += kLanes) store(to + i, load(x + i) * scale - shift);
      std::fill(to + rows.count, to + padded, 0.0);
    });
    double weights[kRows];
    if (sample_.weights) fetch_weights(sample_.weights, rows, weights);
    for (size_t j = 0; j < weighted_.size(); j += kColumn) {
      for (size_t i = 0; i < padded; i += kLanes)
        store(&weighted_[j + i], load(&y_[j + i]) * load(weights + i));
    }
    for (size_t j = 0; j < d; j += Side) {
      for (size_t k = j; k < size_; k += Side) add_tile(j, k, padded);
    }
  }

  // The sums since the last call.
  Matrix take() {
    Matrix totals(size_);
    for (size_t i = 0; i < sums_.size(); ++i) totals.entries[i] = std::exchange(sums_[i], {}).total;
    return totals;
  }

 private:
  static constexpr size_t kColumn = kRows + 8;  // keeps the columns in different cache sets

  PARZEN_INLINE void add_tile(size_t j, size_t k, size_t length) {
    const double* left = (sample_.weights ? weighted_ : y_).data() + j * kColumn;
    const double* right = y_.data() + k * kColumn;
    // A small tile would wait for its own sums, so it takes two halves side by side.
    constexpr size_t kHalves = Side == 2 ? 2 : 1;
    Vec tiles[kHalves][Side * Side];
    for (auto& tile : tiles) std::fill_n(tile, Side * Side, Vec(0.0));
    const auto add = [&](Vec* tile, size_t i) {
      for (size_t a = 0; a < Side; ++a) {
        for (size_t b = 0; b < Side; ++b) {
          tile[a * Side + b] = xsimd::fma(load(left + a * kColumn + i),
                                          load(right + b * kColumn + i), tile[a * Side + b]);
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
    for (size_t a = 0; a < Side && j + a < size_; ++a) {
      for (size_t b = 0; b < Side && k + b < size_; ++b)
        sums_[(j + a) * size_ + k + b].add(totals[a * Side + b]);
    }
  }

  const Sample& sample_;
  const Standardising& by_;
  const size_t size_;
  size_t ones_ = 0;  // in the last column of y
  Buffer<double> y_, weighted_;
  std::vector<CompensatedSum<double>> sums_;
};

// For many axes: vectors run along the rows, so that nothing is summed across lanes. A panel is
// one vector of each row.
class OuterProducts {
 public:
  static constexpr size_t kRows = 2 * kBlock;

  OuterProducts(const Sample& sample, const Standardising& by)
      : sample_(sample),
        panels_(ceil_div(sample.dim(), kLanes)),
        y_(panels_ * kPanel),
        firsts_(panels_),
        seconds_(panels_ * (panels_ + 1) / 2 * kLanes) {
    for (size_t j = 0, d = sample.dim(); j < d; j += kLanes) {
      const Vec scale = load_some(&by.unit[j], d - j, 0);
      maps_.emplace_back(scale, load_some(&by.centre[j], d - j, 0) * scale);
    }
  }

  void add(Rows rows) {
    for (size_t p = fill_along(rows); p < panels_; ++p) fill_across(p, rows);
    double weights[kRows];
    if (sample_.weights) fetch_weights(sample_.weights, rows, weights);
    Vec weighted[kRows];
    CompensatedSum<Vec>* sums = seconds_.data();
    for (size_t p = 0; p < panels_; ++p) {
      const Vec* left = &y_[p * kPanel];
      if (sample_.weights) {
        for (size_t i = 0; i < rows.count; ++i) weighted[i] = left[i] * weights[i];
        left = weighted;
      }
      firsts_[p].add(total_of(left, rows.count));
      for (size_t q = p, width; q < panels_; q += width, sums += width * kLanes) {
        const size_t rest = panels_ - q;
        width = rest == 4 ? 2 : std::min<size_t>(rest, 3);  // a tile of one would wait for itself
        const auto tile = width == 3 ? add_tile<3> : width == 2 ? add_tile<2> : add_tile<1>;
        tile(reinterpret_cast<const double*>(left), &y_[q * kPanel], rows.count, sums);
      }
      if (panels_ > 16) checkpoint();
    }
  }

  // The sums since the last call.
  Matrix take() {
    const size_t d = sample_.dim();
    Matrix totals(d + 1);
    CompensatedSum<Vec>* sum = seconds_.data();
    for (size_t j = 0; j < d; j += kLanes) {
      const auto firsts = lanes_of(std::exchange(firsts_[j / kLanes], {}).total);
      for (size_t a = 0; a < kLanes && j + a < d; ++a) totals(j + a, d) = firsts[a];
      for (size_t k = j; k < d; k += kLanes) {
        for (size_t a = 0; a < kLanes; ++a) {
          const Vec total = std::exchange(*sum++, {}).total;
          if (j + a < d) store_some(&totals(j + a, k), d - k, total);
        }
      }
    }
    return totals;
  }

 private:
  static constexpr size_t kPanel = kRows + 2;  // keeps the panels in different cache sets

  // Whole vectors of rows that lie along memory. Returns how many panels that fills.
  size_t fill_along(Rows rows) {
    const Table points = sample_.points;
    const size_t panels = points.axis_stride == 1 ? points.dim / kLanes : 0;
    for (size_t i = 0; panels && i < rows.count; i += kRowsTogether) {
      const auto starts = row_starts(points, rows, i);
      for (size_t p = 0; p < panels; ++p) {
        const Vec scale = maps_[p].first, shift = maps_[p].second;
        Vec* y = &y_[p * kPanel + i];
        for (size_t k = 0; k < kRowsTogether; ++k)
          y[k] = xsimd::fms(load(starts[k] + p * kLanes), scale, shift);
      }
    }
    return panels;
  }

  void fill_across(size_t panel, Rows rows) {
    const Table& points = sample_.points;
    const size_t first = panel * kLanes, axes = std::min(kLanes, points.dim - first);
    const Vec scale = maps_[panel].first, shift = maps_[panel].second;
    Vec* y = &y_[panel * kPanel];
    double scratch[kLanes][kRows];
    const double* columns[kLanes];
    for (size_t a = 0; a < kLanes; ++a)
      columns[a] = a < axes ? fetch(points, first + a, rows, scratch[a]) : columns[0];
    for (size_t i = 0; i < rows.count; i += kLanes) {
      Vec square[kLanes];
      for (size_t a = 0; a < kLanes; ++a) square[a] = load(columns[a] + i);
      transpose(square);
      for (size_t k = 0; k < kLanes; ++k) y[i + k] = xsimd::fms(square[k], scale, shift);
    }
  }

  static Vec total_of(const Vec* values, size_t count) {
    Vec totals[4] = {0.0, 0.0, 0.0, 0.0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
      for (size_t k = 0; k < 4; ++k) totals[k] += values[i + k];
    }
    for (; i < count; ++i) totals[0] += values[i];
    return (totals[0] + totals[1]) + (totals[2] + totals[3]);
  }

  // Adds the products of each lane of one panel with `Width` whole panels.
  template <size_t Width>
  static void add_tile(const double* left, const Vec* right, size_t rows,
                       CompensatedSum<Vec>* sums) {
    Vec tile[Width * kLanes];
    unrolled<Width * kLanes>([&](auto t) { tile[t] = 0.0; });
    for (size_t i = 0; i < rows; ++i) {
      Vec y[Width];
      unrolled<Width>([&](auto b) { y[b] = right[b * kPanel + i]; });
      unrolled<kLanes>([&](auto a) {
        const Vec factor(left[i * kLanes + a]);
        unrolled<Width>(
            [&](auto b) { tile[b * kLanes + a] = xsimd::fma(factor, y[b], tile[b * kLanes + a]); });
      });
    }
    unrolled<Width * kLanes>([&](auto t) { sums[t].add(tile[t]); });
  }

  const Sample& sample_;
  const size_t panels_;
  Buffer<std::pair<Vec, Vec>> maps_;  // y = first * x - second
  Buffer<Vec> y_;
  Buffer<CompensatedSum<Vec>> firsts_, seconds_;
};

template <class Products>
Matrix means_by(const Sample& sample, const Standardising& by) {
  const size_t n = sample.size(), d = sample.dim();
  const Partition cut(n, std::max<size_t>(d > 128 ? 256 : 1024, (1 << 17) / (d * d)),
                      d > 256 ? 4 : 32);
  std::vector<Matrix> parts(cut.parts());
  parallel_workers(cut.parts(), 0.1 * double(n * (d + 1) * (d + 1)), [&](TaskQueue& tasks) {
    Products products(sample, by);
    for (size_t part; tasks.next(part);) {
      for (size_t at = cut.begin(part); at < cut.end(part); at += Products::kRows)
        products.add(Rows{cut.end(part)}.slice(at, Products::kRows));
      parts[part] = products.take();
    }
  });
  Matrix means = std::move(parts[0]);
  for (size_t part = 1; part < parts.size(); ++part) {
    for (size_t i = 0; i < means.entries.size(); ++i) means.entries[i] += parts[part].entries[i];
  }
  for (double& mean : means.entries) mean /= sample.total_weight;
  return means;
}

}  // namespace

Matrix product_means(const Sample& sample, const Standardising& by) {
  if (sample.dim() < 6) return means_by<DotProducts<2>>(sample, by);
  return sample.dim() < 4 * kLanes ? means_by<DotProducts<3>>(sample, by)
                                   : means_by<OuterProducts>(sample, by);
}

}  // namespace parzen
