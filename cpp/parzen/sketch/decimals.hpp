// Values with a few decimals, as files hold them, are counted by their digits with no hashing.
#pragma once

#include <optional>

#include "parzen/sketch/chunk.hpp"

namespace parzen {

class DecimalCounts {
 public:
  // Of a 1-D chunk; nothing unless it is plain, and its values are decimals in a short range.
  static std::optional<DecimalCounts> of(const Chunk& chunk, size_t most);

  // A cell for each distinct value; nothing if there are over `most`.
  std::optional<Cells<1>> cells(double weight, size_t most) const;

 private:
  // counts_[k] is that of (first_ + k) / power_, perhaps rounded to single precision.
  double power_, first_;
  bool is_single_;
  Buffer<RowIndex> counts_;

  bool add(const Table& points, Rows rows);
};

}  // namespace parzen
