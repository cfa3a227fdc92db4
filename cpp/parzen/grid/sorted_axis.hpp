#pragma once

#include "parzen/grid/readout.hpp"
#include "parzen/simd/exp.hpp"

namespace parzen {

// One axis's images in order, with a guide to where each of some equal slices of them starts.
struct SortedAxis {
  Buffer<double> positions;
  size_t size;
  AxisReadout readout;  // adds each to its node

  SortedAxis(const GridJob& job, size_t axis) : size(job.images[axis].images.size()) {
    std::vector<Image> images = job.images[axis].images;
    const auto by_position = [](const Image& a, const Image& b) { return a.position < b.position; };
    if (!std::is_sorted(images.begin(), images.end(), by_position)) {
      std::stable_sort(images.begin(), images.end(), by_position);
    }
    const GridAxis& grid = job.axes[axis];
    readout.nodes = grid.size;
    readout.weights.assign(kLanes, 1.0);
    readout.taps.resize(size);
    positions.assign(size + kLanes, kLargest);
    low_ = images.front().position;
    const double length = images.back().position - low_;
    scale_ = length > 0 ? std::min(double(2 * size) / length, kLargest) : 0;
    guide_.assign(2 * size + 3, 0);
    for (std::uint32_t i = 0; i < size; ++i) {
      const auto node = std::uint32_t(images[i].node);
      positions[i] = images[i].position;
      readout.taps[i] = {node, i, 1, 0, grid.slopes ? grid.slopes[node] : 1};
      guide_[slice(positions[i]) + 1] = i + 1;
    }
    for (size_t k = 1; k < guide_.size(); ++k) guide_[k] = std::max(guide_[k], guide_[k - 1]);
    if (job.images[axis].copies > 1) readout.sort_taps();
  }

  // A range that includes every position from `low` to `high`.
  std::pair<size_t, size_t> covering(double low, double high) const {
    return covering_slices(slice(low), slice(high));
  }

  // The same in two steps, of which the first takes many ends at once.
  PARZEN_INLINE Bits slices(Vec x) const {
    const Vec place = (x - low_) * scale_, last(double(2 * size + 1));
    return as_integers(xsimd::floor(xsimd::min(where(place > Vec(0.0), place), last)));
  }
  std::pair<size_t, size_t> covering_slices(size_t first, size_t last) const {
    return {guide_[first], guide_[last + 1]};
  }

 private:
  size_t slice(double x) const { return slices(x).first(); }

  double low_, scale_;
  std::vector<std::uint32_t> guide_;
};

}  // namespace parzen
