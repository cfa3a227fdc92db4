// The running sum of kernels' masses in a few 1-D intervals. Its members are DensitySum's.
#pragma once

#include "parzen/sum/layout.hpp"
#include "parzen/sum/proxies.hpp"

namespace parzen {

template <class Layout>
class MassSum {
 public:
  static constexpr size_t kQueries = Layout::kQueries, kSourcesPerStep = Layout::kSourcesPerStep;

  MassSum(const Space& space, const MassRequest& request, bool /* dot_products */);

  void start(const Run& queries);
  void add(const Run& sources);
  void merge(const MassSum& other);
  void finish() const;

  Pair nearness(const Node& node) const;
  bool negligible(const Node& node, const Pair& nearness) const;
  void tighten();
  bool add_summary(const Node& node, const Pair& nearness, const ProxyRule& rule);

 private:
  Pair sum_over(const Run& block) const;
  bool add_whole(const Node& node, const Pair& nearness);

  const Space& space_;
  const MassRequest& request_;
  // Each of pruning, whole nodes and proxies may spend this; the rest is left for rounding.
  const double budget_;
  // A source this deep inside an interval has all its mass there.
  const double full_depth_;

  const double* rows_ = nullptr;
  size_t count_ = 0;
  Pair low_, high_, width_;  // the width in kernel units
  std::array<CompensatedSum<Vec>, 2> sum_;
  // Mass per unit weight that the error may be relative to: as given, and now.
  Pair floor_, level_;
  Pair cutoff_;  // squared distance
};

}  // namespace parzen
