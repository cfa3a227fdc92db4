// Along evenly spaced nodes, the 1-D box and exponential kernels are running sums: each point adds
// to two nodes only, and one sweep carries that to the rest.
#include "parzen/data/fetch.hpp"
#include "parzen/grid/costs.hpp"
#include "parzen/grid/method.hpp"
#include "parzen/grid/scatter.hpp"
#include "parzen/simd/exp.hpp"

namespace parzen {
namespace {

// Ascending images, each within `slack` steps of its even place.
struct EvenRun {
  std::vector<Image> images;
  double step, slack = 0;

  EvenRun(const Image* first, const Image* last, double lone_step) : images(first, last) {
    if (images.front().position > images.back().position)
      std::reverse(images.begin(), images.end());
    const double length = images.back().position - start();
    step = length > 0 ? length / double(size() - 1) : lone_step;
    for (size_t i = 0; i < size(); ++i)
      slack = std::max(slack, std::abs((images[i].position - start()) / step - double(i)));
    slack += 8 * kEpsilon * double(size());
  }
  size_t size() const { return images.size(); }
  double start() const { return images.front().position; }
};

// Folding breaks the nodes into a few such runs. None if there are many.
std::vector<EvenRun> even_runs(const std::vector<Image>& images, double h) {
  std::vector<EvenRun> runs;
  const auto gap = [&](size_t i) { return images[i].position - images[i - 1].position; };
  for (size_t first = 0, last; first < images.size(); first = last) {
    last = std::min(first + 2, images.size());
    while (last < images.size() &&
           std::abs(gap(last) - gap(first + 1)) < 1e-6 * std::abs(gap(last)))
      ++last;
    if (runs.size() == 8) return {};
    runs.emplace_back(&images[first], images.data() + last, h);
  }
  return runs;
}

// Adds values[i] to sums[places[i]], for a block padded to whole vectors.
PARZEN_INLINE void add_at(double* sums, const double* places, const double* values, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    // Sorted rows would each wait for the last one's addition.
    if (xsimd::all(load(places + i) == Vec(places[i]))) {
      sums[std::ptrdiff_t(places[i])] += xsimd::reduce_add(load(values + i));
      continue;
    }
    for (size_t k = i; k < i + kLanes; ++k) sums[std::ptrdiff_t(places[k])] += values[k];
  }
}

// For each row of a block, two places from 0 to the run's size, and what it adds at each.
struct Additions {
  alignas(64) double places[2][kBlock], values[2][kBlock];
};

// A point counts from the first node within h of it, and no longer from the first one past those.
struct BoxSweep {
  const EvenRun& run;
  double h, terms;  // the most in one sum that can round

  void place(const double* x, const double* weights, size_t count, Additions& found) const {
    const double reach = h / run.step, doubt = run.slack + 8 * kEpsilon * reach;
    for (size_t side = 0; side < 2; ++side) {
      std::uint64_t doubtful = 0;
      for (size_t i = 0; i < count; i += kLanes) {
        const Vec t =
            xsimd::clip((load(x + i) - run.start()) * (1 / run.step) + (side ? reach : -reach),
                        Vec(-0.5), Vec(double(run.size()) - 0.5));
        const Vec place = xsimd::ceil(t);
        doubtful |= std::uint64_t((xsimd::abs(place - t - 0.5) > Vec(0.5 - doubt)).mask()) << i;
        store(found.places[side] + i, place);
        store(found.values[side] + i, load(weights + i));
      }
      for_each_set_bit(doubtful, count, [&](size_t i) {
        const auto is_before = [&](const Image& node) {
          return side ? node.position - x[i] <= h : x[i] - node.position > h;
        };
        found.places[side][i] =
            double(std::partition_point(run.images.begin(), run.images.end(), is_before) -
                   run.images.begin());
      });
    }
  }

  // Returns a bound on the error, for sources of this weight.
  double sweep(const double* entering, const double* leaving, double weight, double* values) const {
    CompensatedSum<double> sum;
    for (size_t i = 0; i < run.size(); ++i) {
      sum.add(entering[i]), sum.add(-leaving[i]);
      values[i] = sum.total;
    }
    // Weights that enter and leave were each summed plainly, and in different groups.
    return kEpsilon * weight * terms;
  }
};

// A point adds its kernel to the nodes on either side of it, from which it decays step by step.
struct ExponentialSweep {
  const EvenRun& run;
  double h;

  void place(const double* x, const double* weights, size_t count, Additions& found) const {
    const double rate = run.step / h * kLog2E;
    for (size_t i = 0; i < count; i += kLanes) {
      const Vec t = (load(x + i) - run.start()) * (1 / run.step);
      const Vec next = xsimd::clip(xsimd::ceil(t), Vec(0.0), Vec(double(run.size())));
      Vec terms[] = {xsimd::min(t - next, Vec(0.0)) * rate,
                     xsimd::min(next - 1.0 - t, Vec(0.0)) * rate};
      exp2_each<0>(terms);
      for (size_t side = 0; side < 2; ++side) {
        store(found.places[side] + i, next);
        store(found.values[side] + i, terms[side] * load(weights + i));
      }
    }
  }

  double sweep(const double* forward, const double* backward, double, double* values) const {
    const double decay = std::exp(-run.step / h);
    double sum = 0, peak = 0;
    for (size_t i = 0; i < run.size(); ++i) values[i] = sum = sum * decay + forward[i];
    sum = 0;
    for (size_t i = run.size(); i-- > 0;) {
      peak = std::max(peak, values[i] += sum = sum * decay + backward[i + 1]);
    }
    return peak *
           (std::expm1(2 * run.slack * run.step / h) + 4 * kEpsilon * (double(run.size()) + 1e3));
  }
};

class RunningSums final : public GridFiller {
 public:
  explicit RunningSums(const GridJob& job)
      : job_(job), h_(job.mixture.scale(0)), runs_(even_runs(job.images[0].images, h_)) {
    const double n = double(job.mixture.sample.size());
    cost_ = costs::kConvolution + n * costs::kRunningPoint;
    for (const EvenRun& run : runs_) {
      const bool is_even =
          run.slack + 8 * kEpsilon * h_ / run.step < 1e-3 && std::isnormal(1 / run.step);
      cost_ += is_even ? 0.2 * n + costs::kRunningNode * double(run.size()) : kInfinity;
    }
    if (runs_.empty()) cost_ = kInfinity;
  }

  double cost() const override { return cost_; }

  double fill(double* out) const override {
    const Sample& sample = job_.mixture.sample;
    double error = 0;
    for (const EvenRun& run : runs_) {
      error += job_.mixture.kernel.compact()
                   ? add_run(BoxSweep{run, h_, sample.weights ? double(sample.size() + 4) : 0}, out)
                   : add_run(ExponentialSweep{run, h_}, out);
    }
    return error;
  }

 private:
  template <class Sweep>
  double add_run(const Sweep& method, double* out) const {
    const EvenRun& run = method.run;
    const Sample& sample = job_.mixture.sample;
    const double reach = job_.reach * h_ * kReachSlack;
    const Interval sources{run.start() - reach, run.images.back().position + reach};
    const size_t each = run.size() + 1;
    const Buffer<double> sums =
        scatter(sample.size(), 1, 2 * each, 1, costs::kRunningPoint, [&](Rows rows, Slab slab) {
          for_rows_in(sample, rows, &sources, [&](Rows block) {
            double scratch[kBlock], weights[kBlock];
            fetch_weights(sample.weights, block, weights);
            Additions found;
            method.place(fetch(sample.points, 0, block, scratch), weights, block.count, found);
            for (size_t side = 0; side < 2; ++side)
              add_at(slab.array + side * each, found.places[side], found.values[side], block.count);
          });
        });
    Buffer<double> values(run.size());
    const double error =
        method.sweep(sums.data(), &sums[each], sum_of(sums.data(), each), values.data());
    for (size_t i = 0; i < run.size(); ++i) out[run.images[i].node] += values[i];
    return error;
  }

  const GridJob& job_;
  const double h_;
  const std::vector<EvenRun> runs_;
  double cost_;
};

}  // namespace

std::unique_ptr<GridFiller> running_sums(const GridJob& job) {
  return std::make_unique<RunningSums>(job);
}

}  // namespace parzen
