#include "parzen/sum/points.hpp"

namespace parzen {

Points::Points(size_t count, size_t dim, Columns columns)
    : count_(count), dim_(dim), stride_(round_up(count, 8)), columns_(columns) {
  // An odd number of cache lines apart, the columns do not evict each other.
  if (stride_ >= 64 && stride_ % 16 == 0) stride_ += 8;
  column_count_ = axes();
  const auto claim = [&](bool wanted, size_t how_many = 1) {
    return wanted ? int(std::exchange(column_count_, column_count_ + how_many)) : -1;
  };
  low_ = claim(columns.low, dim);
  weight_ = claim(columns.weight);
  height_ = columns.sharpness ? claim(true) : weight_;
  square_ = claim(columns.square);
  row_ = claim(columns.row);
  storage_.resize(column_count_ * stride_ + kPadding);
  for (size_t c = 0; c < column_count_; ++c) std::fill(column(c) + count, column(c + 1), 0.0);
  std::fill_n(column(column_count_), kPadding, 0.0);
}

void Points::set_heights(size_t begin, size_t end) {
  if (!columns_.sharpness) return;
  for (size_t i = begin; i < end; i += kLanes) {
    const Vec weights = columns_.weight ? load(weight() + i) : Vec(1.0);
    store(optional(height_) + i, weights * integer_power(load(sharpness() + i), dim_));
  }
}

Run Points::run(size_t begin, size_t end) const {
  const auto from = [&](int index) { return index < 0 ? nullptr : column(size_t(index)) + begin; };
  return {from(0),       from(low_),    from(columns_.sharpness ? int(dim_) : -1),
          from(weight_), from(square_), from(row_),
          from(height_), stride_,       end - begin};
}

}  // namespace parzen
