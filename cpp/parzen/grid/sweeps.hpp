// Along evenly spaced nodes, some 1-D kernels need only a few sums for each node: each point adds
// to one or two places, and one sweep turns those sums into the nodes' values. A sweep has
//   kPlaces, kTerms   how many places a point adds to, and how many terms at each
//   places()          how many there are
//   place(...)        finds a block's additions, or returns false if there are none
//   sweep(...)        writes the values, and returns a bound on their error
#pragma once

#include <numeric>

#include "parzen/grid/job.hpp"
#include "parzen/grid/kernel_values.hpp"
#include "parzen/support/buffer.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {

// Ascending images, each within `slack` steps of its even place.
struct EvenRun {
  std::vector<Image> images;
  double step, slack;

  EvenRun(const Image* first, const Image* last, double lone_step) : images(first, last) {
    if (images.front().position > images.back().position)
      std::reverse(images.begin(), images.end());
    const double length = images.back().position - start();
    step = length > 0 ? length / double(size() - 1) : lone_step;
    double most = 0;
    for (size_t i = 0; i < size(); ++i)
      most =
          std::max(most, std::abs(images[i].position - start() - double(std::int64_t(i)) * step));
    slack = most / step + 8 * kEpsilon * double(size());
  }
  size_t size() const { return images.size(); }
  double start() const { return images.front().position; }
};

template <size_t Places, size_t Terms>
struct Additions {
  alignas(64) std::uint64_t places[Places][kBlock];
  alignas(64) double terms[Terms][kBlock];

  PARZEN_INLINE void set_place(size_t k, size_t i, Vec whole) {
    as_integers(whole).store_aligned(places[k] + i);
  }
};

// A point counts from the first node within h of it, and no longer from the first one past those.
struct BoxSweep {
  static constexpr size_t kPlaces = 2, kTerms = 1;
  const EvenRun& run;
  double h, addends;  // the most in one sum that can round

  size_t places() const { return 2 * run.size() + 2; }

  bool place(const double* x, const double* weights, size_t count, Additions<2, 1>& found) const {
    const double reach = h / run.step, doubt = run.slack + 8 * kEpsilon * reach;
    const Vec start(run.start()), scale(1 / run.step), last(double(run.size()) - 0.5);
    std::uint64_t doubtful = 0;
    for (size_t i = 0; i < count; i += kLanes) {
      Vec off(0.0);
      for (size_t side = 0; side < 2; ++side) {
        const Vec end = xsimd::fma(load(x + i) - start, scale, Vec(side ? reach : -reach));
        const Vec t = xsimd::min(xsimd::max(end, Vec(-0.5)), last), node = xsimd::ceil(t);
        off = xsimd::max(off, xsimd::abs(node - t - 0.5));
        found.set_place(side, i, xsimd::fma(node, Vec(2.0), Vec(double(side))));
      }
      doubtful |= std::uint64_t((off > Vec(0.5 - doubt)).mask()) << i;
      store(found.terms[0] + i, load(weights + i));
    }
    for_each_set_bit(doubtful, count, [&](size_t i) {
      for (size_t side = 0; side < 2; ++side) {
        const auto is_before = [&](size_t node) {
          const double position = run.images[node].position;
          return side ? position - x[i] <= h : x[i] - position > h;
        };
        size_t node = found.places[side][i] / 2;
        while (node > 0 && !is_before(node - 1)) --node;
        while (node < run.size() && is_before(node)) ++node;
        found.places[side][i] = 2 * node + side;
      }
    });
    return true;
  }

  double sweep(const double* sums, double* values) const {
    CompensatedSum<double> sum;
    for (size_t i = 0; i < run.size(); ++i) {
      sum.add(sums[2 * i]), sum.add(-sums[2 * i + 1]);
      values[i] = sum.total;
    }
    // Weights that enter and leave were each summed plainly, and in different groups.
    return kEpsilon * sum_of(sums, places()) / 2 * addends;
  }
};

// A point adds its kernel to the nodes on either side of it, from which it decays step by step.
struct ExponentialSweep {
  static constexpr size_t kPlaces = 1, kTerms = 2;
  const EvenRun& run;
  double h;

  size_t places() const { return run.size() + 1; }

  bool place(const double* x, const double* weights, size_t count, Additions<1, 2>& found) const {
    const Vec rate(run.step / h * kLog2E), start(run.start()), scale(1 / run.step);
    const Vec last(static_cast<double>(run.size()));
    for (size_t i = 0; i < count; i += kLanes) {
      const Vec t = (load(x + i) - start) * scale;
      const Vec next = xsimd::min(xsimd::max(xsimd::ceil(t), Vec(0.0)), last);
      Vec terms[] = {xsimd::min(t - next, Vec(0.0)) * rate,
                     xsimd::min(next - 1.0 - t, Vec(0.0)) * rate};
      exp2_each<0>(terms);
      found.set_place(0, i, next);
      for (size_t k = 0; k < 2; ++k) store(found.terms[k] + i, terms[k] * load(weights + i));
    }
    return true;
  }

  double sweep(const double* sums, double* values) const {
    const double decay = std::exp(-run.step / h);
    double sum = 0, peak = 0;
    for (size_t i = 0; i < run.size(); ++i) values[i] = sum = sum * decay + sums[2 * i];
    sum = 0;
    for (size_t i = run.size(); i-- > 0;)
      peak = std::max(peak, values[i] += sum = sum * decay + sums[2 * i + 3]);
    return peak *
           (std::expm1(2 * run.slack * run.step / h) + 4 * kEpsilon * (double(run.size()) + 1e3));
  }
};

// For any kernel but the box, if no point reaches two nodes.
template <class K>
struct NearestSweep {
  static constexpr size_t kPlaces = 1, kTerms = 1;
  static constexpr size_t kCopies = 4;  // of each sum, as most points may share a node
  const EvenRun& run;
  double h, reach;

  size_t places() const { return kCopies * run.size(); }

  bool place(const double* x, const double* weights, size_t count, Additions<1, 1>& found) const {
    const Vec start(run.start()), scale(1 / run.step), last(double(run.size() - 1));
    Vec nearest(kInfinity);
    for (size_t i = 0; i < count; i += kLanes) {
      const Vec t = (load(x + i) - start) * scale;
      const Vec node = xsimd::min(xsimd::max(xsimd::floor(t + 0.5), Vec(0.0)), last);
      nearest = xsimd::min(nearest, xsimd::abs(t - node));
      found.set_place(0, i, node);
    }
    if (xsimd::reduce_min(nearest) > reach * h / run.step + 2 * run.slack) return false;
    double positions[kBlock];
    for (size_t i = 0; i < round_up(count, kLanes); ++i) {
      positions[i] = run.images[found.places[0][i]].position;
      found.places[0][i] = found.places[0][i] * kCopies + i % kCopies;
    }
    const auto set_terms = [&](size_t i, auto size) {
      Vec terms[size];
      for (size_t k = 0; k < size; ++k) {
        const Vec u = (load(x + i + k * kLanes) - load(positions + i + k * kLanes)) * (1 / h);
        terms[k] = u * u;
      }
      values_each(K{}, terms);
      for (size_t k = 0; k < size; ++k)
        store(found.terms[0] + i + k * kLanes, terms[k] * load(weights + i + k * kLanes));
    };
    size_t i = 0;
    for (; i + 4 * kLanes <= count; i += 4 * kLanes) set_terms(i, Fixed<4>{});
    for (; i < count; i += kLanes) set_terms(i, Fixed<1>{});
    return true;
  }

  double sweep(const double* sums, double* values) const {
    for (size_t i = 0; i < run.size(); ++i)
      values[i] = std::accumulate(sums + i * kCopies, sums + (i + 1) * kCopies, 0.0);
    return 0;
  }
};

}  // namespace parzen
