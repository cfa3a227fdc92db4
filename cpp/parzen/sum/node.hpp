// A node of the k-d tree.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "parzen/sum/split.hpp"

namespace parzen {

struct Node {
  size_t begin = 0, end = 0;
  double weight = 0;
  // Per axis of the points: the coordinates, then the sharpness.
  std::unique_ptr<Interval[]> box;
  Interval sharpness{1, 1};

  // The rest is set when the node is first opened.
  std::atomic<bool> is_open{false};
  std::mutex mutex;
  std::unique_ptr<Node[]> children;  // two, or none
  // The node's points as one, if they coincide.
  std::unique_ptr<Points> merged;
  // A few weighted points that any smooth function sums over as it does over the node's own.
  std::unique_ptr<Points> proxies;

  size_t size() const { return end - begin; }
};

}  // namespace parzen
