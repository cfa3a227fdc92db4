// The running sum of kernels, or of their gradients, at a few queries.
#pragma once

#include "parzen/sum/layout.hpp"
#include "parzen/sum/proxies.hpp"
#include "parzen/sum/screen.hpp"

namespace parzen {

template <class Layout>
class DensitySum {
 public:
  static constexpr size_t kQueries = Layout::kQueries, kSourcesPerStep = Layout::kSourcesPerStep;

  // `dot_products` allows |q|^2 + |z|^2 - 2 q.z at any queries, for runs that have squares.
  DensitySum(const Space& space, const DensityRequest& request, bool dot_products);

  void start(const Run& queries);
  void add(Run sources);
  // Adds the sum over other sources at the same queries.
  void merge(const DensitySum& other);
  // Writes the answers.
  void finish() const;

  // What a tree needs. Squared distances from the queries to a node's box:
  Pair nearness(const Node& node) const;
  // whether the node is too far to matter to any query, as of the last tighten();
  bool negligible(const Node& node, const Pair& nearness) const;
  void tighten();
  // and a try at adding the node without its points.
  bool add_summary(const Node& node, const Pair& nearness, const ProxyRule& rule);

 private:
  struct Axis {
    Pair high, low, doubled;  // the queries; doubled = -2 high
    std::array<CompensatedSum<Vec>, 2> gradient;
    Pair magnitude;  // of the gradient's terms
  };
  using Block = Pair[kSteps];

  template <class Action>
  void with_difference(const Run& run, const Action& action) const;
  void add_block(const Run& run, bool counts_magnitude);
  void measure(const Run& run, size_t steps, StepGroups groups, Block& r2) const;
  void adjust(const Run& run, size_t steps, Block& r2) const;
  template <class K>
  void follow_nearest(const Block& r2, size_t steps);
  template <class K, class Use>
  void for_each_term(const Block& r2, size_t steps, const Use& use) const;
  void add_gradient(const Run& run, size_t steps, const Block& r2, Block& slopes,
                    bool counts_magnitude);
  void lower_shift(const Pair& shift);
  Pair exponent() const;
  Vec gap(const Interval& extent, size_t axis, size_t half) const;

  const Space& space_;
  const DensityRequest& request_;
  const size_t dim_;
  const bool dot_products_, is_gradient_, is_compact_;
  const double norm_, log2_budget_;

  const double* rows_ = nullptr;
  size_t count_ = 0;
  bool needs_low_ = false, uses_squares_ = false;
  Buffer<Axis> axes_;
  Pair square_, skip_;
  Screen<Layout> screen_;
  // Terms are held as k(r) 2^(shift + headroom), the shift following the nearest source so far.
  Pair shift_;
  std::array<CompensatedSum<Vec>, 2> sum_;
  // log2 of raw sums that the error may be relative to: as given, and now.
  Pair floor_, level_;
  Pair cutoff_;  // squared distance
};

}  // namespace parzen
