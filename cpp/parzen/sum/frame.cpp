#include "parzen/sum/frame.hpp"

#include <cmath>

#include "parzen/data/fetch.hpp"

namespace parzen {
namespace {

PARZEN_INLINE Mask in_range(Vec z) { return xsimd::abs(z) < Vec(kFarthest); }

}  // namespace

Frame::Frame(const Matrix& whitening, const Sample& sample, bool wide, double narrow_radius)
    : whitening_(whitening), spans_(dim()), centre_(dim()), wide_(wide) {
  for (size_t j = 0; j < dim(); ++j) {
    // Nearest to 0, no point is smaller than its distance from the centre, so none loses digits.
    centre_[j] = wide ? std::clamp(0.0, sample.low[j], sample.high[j])
                      : sample.low[j] / 2 + sample.high[j] / 2;
    Span& span = spans_[j] = {0, dim() - 1};
    while (span.first < span.last && whitening(j, span.first) == 0) ++span.first;
    while (span.first < span.last && whitening(j, span.last) == 0) --span.last;
  }
  for (size_t k = 0; wide && narrow_radius > 0 && k < dim(); ++k) {
    double& top = steepest_.emplace_back(0);
    for (size_t j = 0; j < dim(); ++j)
      top = std::max(top, std::abs(whitening(j, k)) / narrow_radius);
  }
}

double Frame::radius(const Matrix& whitening, const Sample& sample) {
  double radius = 0;
  for (size_t j = 0; j < whitening.dim; ++j) {
    double extent = 0;
    for (size_t k = 0; k < whitening.dim; ++k) {
      extent += std::abs(whitening(j, k)) * (sample.high[k] / 2 - sample.low[k] / 2);
    }
    radius = std::max(radius, extent);
  }
  return radius;
}

void Frame::map(const Table& table, Rows rows, double* high, double* low, size_t stride) const {
  const auto run = [&](double* scratch, const double** columns) {
    for_each_axis(table, rows, scratch, kBlock, [&](size_t k, const double* x) { columns[k] = x; });
    if (wide_ && !is_central(columns, rows.count))
      return map_wide(columns, rows.count, high, low, stride);
    map_narrow(columns, rows.count, high, stride);
    for (size_t j = 0; wide_ && j < dim(); ++j)
      std::fill_n(low + j * stride, round_up(rows.count, kLanes), 0.0);
  };
  constexpr size_t kOnStack = 16;
  if (dim() <= kOnStack) {
    alignas(64) double scratch[kOnStack * kBlock];
    const double* columns[kOnStack];
    run(scratch, columns);
  } else {
    run(Buffer<double>(dim() * kBlock).data(), Buffer<const double*>(dim()).data());
  }
}

bool Frame::is_central(const double* const* columns, size_t count) const {
  if (steepest_.empty()) return false;
  for (size_t i = 0; i < count; i += kLanes) {
    Vec bound(0.0);
    for (size_t k = 0; k < dim(); ++k)
      bound = xsimd::fma(xsimd::abs(load(columns[k] + i) - centre_[k]), Vec(steepest_[k]), bound);
    if (!xsimd::all(bound <= Vec(1.0))) return false;
  }
  return true;
}

void Frame::map_narrow(const double* const* columns, size_t count, double* high,
                       size_t stride) const {
  const auto map_tile = [&](size_t j, size_t i, auto axes, auto vectors) {
    Vec z[axes][vectors];
    for (auto& row : z) std::fill_n(row, vectors, Vec(0.0));
    for (size_t k = spans_[j].first; k <= spans_[j + axes - 1].last; ++k) {
      for (size_t v = 0; v < vectors; ++v) {
        const Vec offset = load(columns[k] + i + v * kLanes) - centre_[k];
        for (size_t a = 0; a < axes; ++a)
          z[a][v] = xsimd::fma(offset, Vec(whitening_(j + a, k)), z[a][v]);
      }
    }
    for (size_t a = 0; a < axes; ++a) {
      for (size_t v = 0; v < vectors; ++v) {
        store(high + (j + a) * stride + i + v * kLanes,
              xsimd::select(in_range(z[a][v]), z[a][v], Vec(kFarthest)));
      }
    }
  };
  const auto map_axes = [&](size_t j, auto axes, auto vectors) {
    size_t i = 0;
    for (; i + vectors * kLanes <= count; i += vectors * kLanes) map_tile(j, i, axes, vectors);
    for (; i < count; i += kLanes) map_tile(j, i, axes, Fixed<1>{});
    return size_t{axes};
  };
  for (size_t j = 0; j < dim();) {
    // Long rows of a triangle or a square share their loads.
    const auto [first, last] = spans_[j];
    const bool shares = last - first >= 8 && j + 4 <= dim() &&
                        std::all_of(&spans_[j], &spans_[j] + 4, [&](const Span& span) {
                          return span.first == spans_[j].first && span.last <= spans_[j + 3].last;
                        });
    j += shares ? map_axes(j, Fixed<4>{}, Fixed<2>{}) : map_axes(j, Fixed<1>{}, Fixed<8>{});
  }
}

void Frame::map_wide(const double* const* columns, size_t count, double* high, double* low,
                     size_t stride) const {
  for (size_t j = 0; j < dim(); ++j) {
    const auto [first, last] = spans_[j];
    double *z = high + j * stride, *error = low + j * stride;
    for (size_t k = first; k <= last; ++k) {
      const Vec shift(-centre_[k]), w(whitening_(j, k));
      const double* column = columns[k];
      const bool is_first = k == first, is_last = k == last, is_shifted = centre_[k] != 0;
      for (size_t i = 0; i < count; i += kLanes) {
        const Vec x = load(column + i), offset = x + shift;
        Vec sum = offset * w, rest = product_error(offset, w, sum);
        if (is_shifted) rest = xsimd::fma(sum_error(x, shift, offset), w, rest);
        if (!is_first) {
          const Vec before = load(z + i), term = std::exchange(sum, sum + before);
          rest += load(error + i) + sum_error(before, term, sum);
          // Terms may cancel, so renormalise: the rest stays within an ulp of the sum.
          const Vec rounded = sum + rest;
          rest -= rounded - std::exchange(sum, rounded);
        }
        const Mask usable = is_last ? in_range(sum) : Mask(true);
        store(z + i, xsimd::select(usable, sum, Vec(kFarthest)));
        store(error + i, where(usable, rest));
      }
    }
  }
}

}  // namespace parzen
