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
#include "parzen/simd/unrolled.hpp"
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

// For (1 - u^2)^Power. Points that reach the same nodes lie in one stretch, of which there are two
// to a step, and their powers' sums give those nodes' values exactly.
template <size_t Power>
struct PolynomialSweep {
  static constexpr size_t kPlaces = 1, kTerms = 2 * Power + 1;
  const EvenRun& run;
  double h, addends, radius = h / run.step;
  size_t least = size_t(2 * radius);  // a point reaches this many nodes, or one more

  // Node i takes the stretches from 2 (i + 1) to 2 (i + 1 + least).
  size_t places() const { return 2 * (run.size() + least) + 3; }

  bool place(const double* x, const double* weights, size_t count,
             Additions<1, kTerms>& found) const {
    const Vec start(run.start()), scale(1 / run.step), r(radius), per_radius(1 / radius);
    const Vec spare(2 * radius - double(least)), half(double(least) / 2);
    const Vec last(double(places() - 1)), first(2 * double(least) + 1);
    for (size_t i = 0; i < count; i += kLanes) {
      const Vec t = (load(x + i) - start) * scale, node = xsimd::ceil(t - r);
      const Vec more = where(node - (t - r) <= spare, Vec(1.0));
      const Vec place = xsimd::fma(node, Vec(2.0), first + more);
      found.set_place(0, i, xsimd::min(xsimd::max(place, Vec(0.0)), last));
      // From the middle of the nodes reached.
      const Vec offset = (t - node - half + (1.0 - more) * 0.5) * per_radius;
      const Vec u = xsimd::min(xsimd::max(offset, Vec(-1.0)), Vec(1.0));
      Vec term = load(weights + i);
      for (size_t k = 0; k < kTerms; ++k, term *= u) store(found.terms[k] + i, term);
    }
    return true;
  }

  // Stretches come in blocks, and a node takes the end of one block and the start of the next. So
  // running sums about each block's middle give every node, and nothing is subtracted.
  double sweep(const double* sums, double* values) const {
    const size_t period = least + 1, block = 2 * period;  // in nodes, and in stretches
    // For a node whose first stretch is 2 k past a block's start, from k = -least.
    Buffer<Terms> kernels(2 * period);
    for (size_t k = 0; k < kernels.size(); ++k)
      kernels[k] = kernel_at((double(k) - double(least)) / radius);
    std::fill_n(values, run.size(), 0.0);
    Buffer<Terms> moved(block);
    double weight = 0;
    for (size_t first = 0; first < places(); first += block) {
      const size_t count = std::min(block, places() - first);
      for (size_t s = 0; s < count; ++s) {
        const double by = (double(std::int64_t(s)) - double(least)) / (2 * radius);
        moved[s] = shifted(sums + (first + s) * kTerms, by);
        weight += moved[s][0];
      }
      Terms running{};
      const auto take = [&](size_t s) {
        for (size_t k = 0; k < kTerms; ++k) running[k] += moved[s][k];
      };
      const auto give = [&](size_t k) {
        if (const size_t node = first / 2 + k - period; node < run.size())
          values[node] += std::inner_product(running.begin(), running.end(), &kernels[k][0], 0.0);
      };
      for (size_t s = 0; s < count; ++s) {
        take(s);
        if (s % 2 == 0) give(s / 2);
      }
      running = {};
      for (size_t s = count; s-- > 2;) {
        take(s);
        if (s % 2 == 0) give(least + s / 2);
      }
      if (first / block % 1024 == 0) checkpoint();
    }
    return weight * error_each();
  }

  // Per unit weight. The kernel's slope is under 2, and its series magnifies the sums' rounding.
  double error_each() const {
    const double of_stretch = std::pow(1 + 1.5 / radius, double(Power));
    const double of_block = std::pow(1 + std::pow(3 + 1 / radius, 2), double(Power));
    return 2 * run.slack / radius +
           kEpsilon * (addends * of_stretch + (2 * double(least) + 64) * of_block);
  }

 private:
  using Terms = std::array<double, kTerms>;

  // Sums of powers of u + by, from those of u.
  static PARZEN_INLINE Terms shifted(const double* sums, double by) {
    Terms terms;
    std::copy_n(sums, kTerms, terms.begin());
    unrolled<kTerms - 1>([&](auto round) {
      for (size_t k = kTerms - 1; k > round; --k) terms[k] += by * terms[k - 1];
    });
    return terms;
  }

  // The kernel at o - u, as a polynomial in u.
  static Terms kernel_at(double o) {
    Terms series{1};
    for (size_t power = 0; power < Power; ++power) {
      for (size_t k = kTerms; k-- > 0;) {
        series[k] = (1 - o * o) * series[k] + (k > 0 ? 2 * o * series[k - 1] : 0) -
                    (k > 1 ? series[k - 2] : 0);
      }
    }
    return series;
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
