// The sweep for a continuous compact kernel. On each side of its centre such a kernel is a short
// sum of products, k(o - u) = sum_j a_j(o) b_j(u), so the points within a node's reach act through
// their sums of each b_j.
#pragma once

#include "parzen/grid/sweeps.hpp"
#include "parzen/simd/unrolled.hpp"

namespace parzen {

// (1 - |v|^A)^B, in powers of u.
template <class K>
struct SweepBasis {
  static constexpr size_t kTerms = K::kDegree + 1;
  using Terms = std::array<double, kTerms>;

  // Calls use(j, weight * b_j(u)).
  template <class Use>
  static PARZEN_INLINE void at(Vec u, Vec weight, const Use& use) {
    for (size_t j = 0; j < kTerms; ++j, weight *= u) use(j, weight);
  }

  // Turns sums at u into sums at u + by.
  struct Shift {
    double by;

    PARZEN_INLINE void operator()(Terms& sums) const {
      if (kTerms > 4 && sums[0] == 0) return;  // as most are, for a small sample
      unrolled<kTerms - 1>([&](auto round) {
        for (size_t j = kTerms - 1; j > round; --j) sums[j] += by * sums[j - 1];
      });
    }
  };

  // The a_j(o), where o - u has the sign of `side`.
  static Terms kernel_at(double o, double side) {
    Terms series{1};
    for (int round = 0; round < K::kDegree / K::kPower; ++round) {
      Terms moved = series;
      for (int power = 0; power < K::kPower; ++power) {
        for (size_t j = kTerms; j-- > 0;) moved[j] = side * (o * moved[j] - (j ? moved[j - 1] : 0));
      }
      for (size_t j = 0; j < kTerms; ++j) series[j] -= moved[j];
    }
    return series;
  }

  // Bounds the sum of the products' sizes, for |o| + |u| up to this.
  static double gain(double reach) {
    return std::pow(1 + std::pow(reach, K::kPower), K::kDegree / K::kPower);
  }
};

// By the cosine of a difference.
template <>
struct SweepBasis<profiles::Cosine> {
  static constexpr size_t kTerms = 2;
  using Terms = std::array<double, kTerms>;

  template <class Use>
  static PARZEN_INLINE void at(Vec u, Vec weight, const Use& use) {
    use(0, weight * profiles::Cosine::sine(1.0 - xsimd::abs(u)));
    use(1, weight * profiles::Cosine::sine(u));
  }

  struct Shift {
    double by;
    Terms turn = kernel_at(by, 1);

    PARZEN_INLINE void operator()(Terms& sums) const {
      sums = {sums[0] * turn[0] - sums[1] * turn[1], sums[1] * turn[0] + sums[0] * turn[1]};
    }
  };

  static Terms kernel_at(double o, double) {
    return {std::cos(kPi / 2 * o), std::sin(kPi / 2 * o)};
  }
  static double gain(double) { return 2; }
};

// The nodes, and the places a radius to each side of them, cut each step into three stretches. A
// stretch's points all reach the same nodes, and their u is from the middle of their step.
template <class K>
struct WindowSweep {
  using Basis = SweepBasis<K>;
  using Terms = typename Basis::Terms;
  static constexpr size_t kPlaces = 1, kTerms = Basis::kTerms;
  const EvenRun& run;
  double h, total_weight, addends, radius = h / run.step;  // which is at least 1/2
  size_t whole = size_t(radius);
  double spare = radius - double(whole);

  // From the step that starts whole + 1 before the first node.
  size_t places() const { return 3 * (run.size() + 2 * whole + 2); }

  bool place(const double* x, const double* weights, size_t count,
             Additions<1, kTerms>& found) const {
    const Vec start(run.start()), scale(1 / run.step), per_radius(1 / radius);
    const Vec before(double(whole + 1)), last(double(run.size() + whole));
    for (size_t i = 0; i < count; i += kLanes) {
      const Vec t = xsimd::min(xsimd::max((load(x + i) - start) * scale, -before), last);
      const Vec step = xsimd::floor(t), part = t - step;
      const Vec stretch =
          where(part > Vec(spare), Vec(1.0)) + where(part >= Vec(1 - spare), Vec(1.0));
      found.set_place(0, i, xsimd::fma(step + before, Vec(3.0), stretch));
      Basis::at((part - 0.5) * per_radius, load(weights + i),
                [&](size_t j, Vec term) { store(found.terms[j] + i, term); });
    }
    return true;
  }

  double sweep(const double* sums, double* values) const {
    // Each side of a node has this many stretches.
    const size_t centre = 3 * (whole + 1), side = 3 * whole + 1 + (spare >= 0.5);
    std::fill_n(values, run.size(), 0.0);
    add_windows(sums, centre - side, K::kEven ? 2 * side : side, 1, values);
    if (!K::kEven) add_windows(sums, centre, side, -1, values);
    return total_weight * error_each();
  }

  // Per unit weight: for the nodes' slack, as no slope is over 2.1; and for rounding, in a
  // stretch's sums and in a block's.
  double error_each() const {
    const double in_stretch = std::pow(1 + 1 / radius, kTerms - 1) + 1;
    const double in_block = Basis::gain((K::kEven ? 3 : 1.5) + 5 / radius);
    return 5 * run.slack / radius +
           kEpsilon * (addends * in_stretch + (6 * radius + 64) * in_block);
  }

 private:
  // Node i takes `length` stretches, from first + 3 i on. They come in blocks, so that a window is
  // the end of one and the start of the next. Running sums about each block's middle then give
  // every node, and nothing is subtracted.
  void add_windows(const double* sums, size_t first, size_t length, double side,
                   double* values) const {
    const size_t period = ceil_div(length, 3), end = first + 3 * (run.size() - 1) + length;
    const double middle = double(period) / 2;
    const double ahead = double(first / 3) - double(whole + 1) + 0.5 + middle;  // of a block's node
    Buffer<typename Basis::Shift> shifts;
    for (size_t step = 0; step <= period; ++step)
      shifts.push_back({(double(step) - middle) / radius});
    // For the nodes from period - 1 before the one whose window starts with the block.
    Buffer<Terms> kernels(2 * period - 1), moved(3 * period);
    for (size_t k = 0; k < kernels.size(); ++k)
      kernels[k] = Basis::kernel_at((double(k) - double(period - 1) - ahead) / radius, side);

    for (size_t node = 0, at = first; at < end; node += period, at += moved.size()) {
      const size_t count = std::min(moved.size(), end - at);
      Terms running{};
      const auto take = [&](const Terms& terms) {
        for (size_t j = 0; j < kTerms; ++j) running[j] += terms[j];
      };
      const auto give = [&](size_t k) {
        if (const size_t to = node + k - (period - 1); to < run.size())
          values[to] += std::inner_product(running.begin(), running.end(), &kernels[k][0], 0.0);
      };
      for (size_t s = 0; s < count; ++s) {
        Terms terms;
        std::copy_n(sums + (at + s) * kTerms, kTerms, terms.begin());
        shifts[(first % 3 + s) / 3](terms);
        moved[s] = terms;
      }
      for (size_t s = 0, k = 0; k < period && 3 * k + (length - 1) % 3 < count; give(k++)) {
        while (s <= 3 * k + (length - 1) % 3) take(moved[s++]);
      }
      running = {};
      for (size_t s = count, k = period; --k > 0; give(period - 1 + k)) {
        while (s > 3 * k) take(moved[--s]);
      }
      if (node / period % 1024 == 0) checkpoint();
    }
  }
};

}  // namespace parzen
