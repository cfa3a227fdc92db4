// A column's distinct values and their counts, in no useful order. Rows are dealt by hash into
// groups whose tables fit in cache, so the time per row hardly depends on how many are distinct.
#pragma once

#include "parzen/support/buffer.hpp"
#include "parzen/support/table.hpp"

namespace parzen {

class DistinctValues {
 public:
  // One row of each value has the value's count, and its other rows have 0.
  struct Group {
    const double* values;
    const RowIndex* counts;
    size_t rows;
    size_t before;  // distinct values in earlier groups
  };

  explicit DistinctValues(const Table& column);

  size_t size() const { return before_.back(); }
  size_t groups() const { return before_.size() - 1; }
  Group group(size_t k) const {
    return {values_.data() + starts_[k], counts_.data() + starts_[k], starts_[k + 1] - starts_[k],
            before_[k]};
  }

 private:
  void deal(const Table& column);

  const int group_bits_;
  Buffer<double> values_;
  Buffer<RowIndex> counts_;
  std::vector<size_t> starts_, before_;
};

}  // namespace parzen
