#include "parzen/bandwidth/pair_distances.hpp"

#include "parzen/simd/exp.hpp"
#include "parzen/sum/frame.hpp"
#include "parzen/sum/points.hpp"
#include "parzen/support/interval.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// Beyond so many rows in 2-D and 3-D, an expansion for each of a search's widths is quicker.
constexpr double kMostRows[] = {3e4, 3e5};

using Bin = xsimd::make_sized_batch_t<double, 2>;  // pairs' weight, and that times their squares

// A bin is a square's exponent and the first eight bits of its fraction.
struct Bins {
  Interval squares;  // smaller ones share the first bin

  static Bits code(Vec square) { return bits_of(square) >> 44; }
  Bits of(Vec square) const {
    return code(xsimd::clip(square, Vec(squares.low), Vec(squares.high))) - code(squares.low);
  }
  size_t size() const { return of(squares.high).first() + 1; }
};

constexpr size_t kVectors = 8, kStrip = kVectors * kLanes;

// The pairs of each row in the strip from `first` with every later row.
void add_strip(const Run& rows, size_t dim, size_t first, const Bins bins, Bin* sums) {
  for (size_t row = first + 1; row < rows.count; ++row) {
    Vec r2[kVectors];
    std::fill_n(r2, kVectors, Vec(0.0));
    for (const double* z = rows.high; z < rows.high + dim * rows.stride; z += rows.stride) {
      for (size_t v = 0; v < kVectors; ++v) {
        const Vec offset = load(z + first + v * kLanes) - z[row];
        r2[v] = xsimd::fma(offset, offset, r2[v]);
      }
    }
    alignas(64) std::uint64_t places[kStrip];
    alignas(64) double terms[2 * kStrip];
    for (size_t v = 0; v < kVectors; ++v) {
      bins.of(r2[v]).store_aligned(places + v * kLanes);
      const Vec weight = load(rows.weight + first + v * kLanes) * rows.weight[row];
      const auto [front, back] = interleaved(weight, weight * r2[v]);
      store(terms + 2 * v * kLanes, front), store(terms + (2 * v + 1) * kLanes, back);
    }
    for (size_t i = 0, count = std::min(kStrip, row - first); i < count; ++i)
      sums[places[i]] += Bin::load_aligned(terms + 2 * i);
    if (row % 4096 == 0) checkpoint();
  }
}

Buffer<Bin> all_pairs(const Points& points, Bins bins) {
  const double n = double(points.size());
  const double nanoseconds = n * n / 2 * (1 + 0.3 * double(points.dim()) / kLanes);
  const auto parts = size_t(std::clamp(nanoseconds / 4e5, 0.5, 8.0) * 2);
  std::vector<Buffer<Bin>> sums(parts);
  parallel_for(parts, nanoseconds, [&](size_t part) {
    sums[part].assign(bins.size(), Bin(0.0));
    for (size_t first = part * kStrip; first < points.size(); first += parts * kStrip)
      add_strip(points.all(), points.dim(), first, bins, sums[part].data());
  });
  for (size_t part = 1; part < parts; ++part) {
    for (size_t k = 0; k < sums[0].size(); ++k) sums[0][k] += sums[part][k];
  }
  return std::move(sums[0]);
}

// Weighted by their shares of the whole.
Points whitened(const Sample& sample, const Matrix& whitening) {
  Columns columns;
  columns.weight = true;
  Points points(sample.size(), sample.dim(), columns);
  const Frame frame(whitening, sample, false);
  for (size_t at = 0; at < sample.size(); at += kBlock) {
    frame.map(sample.points, Rows{sample.size()}.slice(at, kBlock), points.column(0) + at, nullptr,
              points.stride());
  }
  for (size_t row = 0; row < sample.size(); ++row)
    points.weight()[row] = sample.weight(row) / sample.total_weight;
  return points;
}

}  // namespace

PairDistances::PairDistances(const Observations& data, const Matrix& reference)
    : least_width_(kInfinity) {
  const size_t dim = reference.dim, n = data.sample.size();
  const Matrix whitening = invert_lower(reference);
  const double radius = Frame::radius(whitening, data.sample);
  if ((dim <= 3 && double(n) > kMostRows[dim - 2]) || !(radius > 0 && radius < 1e8)) return;
  least_width_ = 0x1p-26 * radius;
  const Points points = whitened(data.sample, whitening);
  const Bins bins{{std::pow(least_width_ / 32, 2), 4 * double(dim) * radius * radius}};
  Buffer<Bin> sums = all_pairs(points, bins);
  for (size_t row = 0; data.counts && row < n; ++row)
    sums[0] += Bin(std::pow(points.all().weight[row], 2) * (1 - 1 / data.counts[row]) / 2, 0.0);
  for (const Bin& bin : sums) {
    if (bin.first() > 0)
      shares_.push_back(2 * bin.first()), squares_.push_back(bin.get(1) / bin.first());
  }
  shares_.resize(round_up(shares_.size() + 1, kLanes), 0.0);
  squares_.resize(shares_.size(), kLargest);
}

double PairDistances::log_sum(double width) const {
  const double rate = 1 / (2 * width * width), nearest = squares_[0];
  Vec sum(0.0);
  for (size_t k = 0; k < squares_.size() && (squares_[k] - nearest) * rate < 700; k += kLanes) {
    const Vec value = exp2((nearest - load(&squares_[k])) * (rate * kLog2E));
    sum = xsimd::fma(value, load(&shares_[k]), sum);
  }
  return std::log(xsimd::reduce_add(sum)) - nearest * rate;
}

}  // namespace parzen
