#include "parzen/grid/costs.hpp"
#include "parzen/grid/method.hpp"
#include "parzen/grid/scatter.hpp"
#include "parzen/grid/window_sweep.hpp"

namespace parzen {
namespace {

// Folding breaks the nodes into a few even runs. None if there are many.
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

// The room for one place's sums: whole vectors, if the terms fill most of them.
constexpr size_t room_for(size_t terms) {
  return terms > 2 && 2 * terms > kLanes ? round_up(terms, kLanes) : terms;
}

// The block is padded to whole vectors with terms of 0.
template <size_t Places, size_t Terms>
PARZEN_INLINE void add_to(double* sums, const Additions<Places, Terms>& found, size_t count) {
  constexpr size_t kRoom = room_for(Terms);
  for (const std::uint64_t* places : found.places) {
    for (size_t i = 0; i < count; i += kLanes) {
      // Sorted rows would each wait for the last one's addition.
      if (xsimd::all(Bits::load_aligned(places + i) == Bits(places[i]))) {
        for (size_t k = 0; k < Terms; ++k)
          sums[places[i] * kRoom + k] += xsimd::reduce_add(load(found.terms[k] + i));
      } else if constexpr (kRoom > Terms) {
        Vec turned[kRoom];
        for (size_t k = 0; k < kRoom; ++k)
          turned[k] = k < Terms ? load(found.terms[k] + i) : Vec(0.0);
        for (size_t k = 0; k < kRoom; k += kLanes) transpose(turned + k);
        for (size_t lane = 0; lane < kLanes; ++lane) {
          double* to = sums + places[i + lane] * kRoom;
          for (size_t k = 0; k < kRoom; k += kLanes) store(to + k, load(to + k) + turned[k + lane]);
        }
      } else {
        for (size_t row = i; row < i + kLanes; ++row) {
          double *to = sums + places[row] * Terms, updated[Terms];
          for (size_t k = 0; k < Terms; ++k) updated[k] = to[k] + found.terms[k][row];
          std::copy_n(updated, Terms, to);
        }
      }
    }
  }
}

class Sweeping final : public GridFiller {
 public:
  explicit Sweeping(const GridJob& job)
      : job_(job), h_(job.mixture.scale(0)), runs_(even_runs(job.images[0].images, h_)) {
    const double n = double(job.mixture.sample.size());
    double most = runs_.empty() ? kInfinity : 0;
    for (const EvenRun& run : runs_) {
      const bool is_even =
          run.slack + 8 * kEpsilon * h_ / run.step < 1e-3 && std::isnormal(1 / run.step);
      const double each = !is_even ? kInfinity : with_sweep(run, [&](const auto& sweep) {
        cost_ += 0.1 * n + costs::kSweepNode * double(run.size()) + cost_of_stretches(sweep);
        return cost_each(sweep);
      });
      most = std::max(most, each);
    }
    cost_ += n * most;
  }

  double cost() const override { return cost_; }

  double fill(double* out) const override {
    double error = 0;
    for (const EvenRun& run : runs_)
      error += with_sweep(run, [&](const auto& sweep) { return add_run(sweep, out); });
    return error;
  }

 private:
  // What `action` returns for the sweep that suits the run, or infinity if none does.
  template <class Action>
  double with_sweep(const EvenRun& run, const Action& action) const {
    const Sample& sample = job_.mixture.sample;
    return with_profile(job_.mixture.kernel.profile, [&](auto k) -> double {
      using K = decltype(k);
      if constexpr (std::is_same_v<K, profiles::Box>) {
        return action(BoxSweep{run, h_, sample.weights ? double(sample.size() + 4) : 0});
      } else if (job_.reach * h_ < 0.49 * run.step) {
        return action(NearestSweep<K>{run, h_, job_.reach});
      } else if constexpr (std::is_same_v<K, profiles::Exponential>) {
        return action(ExponentialSweep{run, h_});
      } else if constexpr (K::kCompact) {
        if (h_ < 0.5 * run.step || h_ > 1e5 * run.step) return kInfinity;
        const WindowSweep<K> sweep{run, h_, sample.total_weight, double(sample.size())};
        return sweep.error_each() < 4e-3 * job_.accuracy ? action(sweep) : kInfinity;
      }
      return kInfinity;
    });
  }

  template <class Sweep>
  static double cost_each(const Sweep&) {
    return costs::kSweepPoint + costs::kSweepTerm * double(Sweep::kPlaces * Sweep::kTerms);
  }
  double cost_each(const ExponentialSweep& sweep) const {
    return cost_each<ExponentialSweep>(sweep) + 2 * costs::pair(job_.mixture);
  }
  template <class Sweep>
  static double cost_of_stretches(const Sweep&) {
    return 0;
  }
  template <class K>
  static double cost_of_stretches(const WindowSweep<K>& sweep) {
    return costs::kSweepStretchTerm * double(sweep.places() * sweep.kTerms) * (K::kEven ? 1 : 2);
  }

  template <class Sweep>
  double add_run(const Sweep& method, double* out) const {
    const EvenRun& run = method.run;
    const Sample& sample = job_.mixture.sample;
    const double reach = job_.reach * h_ * kReachSlack;
    const Interval sources{run.start() - reach, run.images.back().position + reach};
    const auto add = [&](Rows rows, Slab slab) {
      double weights[kBlock];
      std::fill_n(weights, kBlock, 1.0);
      for_rows_in(sample, rows, &sources, [&](Rows block) {
        double scratch[kBlock];
        if (sample.weights || block.count < kBlock) fetch_weights(sample.weights, block, weights);
        Additions<Sweep::kPlaces, Sweep::kTerms> found;
        if (method.place(fetch(sample.points, 0, block, scratch), weights, block.count, found))
          add_to(slab.array, found, block.count);
        if (block.count < kBlock) std::fill_n(weights, kBlock, 1.0);
      });
    };
    // The plan counts on most blocks reaching no node, and favours a sweep since ties never make it
    // try again. The threads must allow for the whole cost.
    const bool has_exponentials = std::is_same_v<Sweep, NearestSweep<profiles::Gaussian>>;
    const double each = cost_each(method) + has_exponentials * 3 * costs::pair(job_.mixture) +
                        (Sweep::kTerms > 1) * costs::kSweepBasis;
    constexpr size_t kTerms = Sweep::kTerms, kRoom = room_for(kTerms);
    Buffer<double> sums = scatter(sample.size(), 1, method.places() * kRoom, 1, each, add);
    for (size_t place = 1; kRoom > kTerms && place < method.places(); ++place) {
      for (size_t k = 0; k < kTerms; ++k) sums[place * kTerms + k] = sums[place * kRoom + k];
    }
    Buffer<double> values(run.size());
    const double error = method.sweep(sums.data(), values.data());
    for (size_t i = 0; i < run.size(); ++i) out[run.images[i].node] += values[i];
    return error;
  }

  const GridJob& job_;
  const double h_;
  const std::vector<EvenRun> runs_;
  double cost_ = costs::kConvolution;
};

}  // namespace

std::unique_ptr<GridFiller> sweeping(const GridJob& job) { return std::make_unique<Sweeping>(job); }

}  // namespace parzen
