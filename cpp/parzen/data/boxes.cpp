#include "parzen/data/boxes.hpp"

#include "parzen/support/parallel.hpp"

namespace parzen {

Buffer<RowIndex> rows_outside(const Table& points, const Interval* box) {
  const Partition cut(points.rows, 1 << 16, 1 << 16);
  std::vector<Buffer<RowIndex>> parts(cut.parts());
  parallel_for(cut.parts(), 0.5 * double(points.rows * points.dim), [&](size_t part) {
    for (size_t at = cut.begin(part); at < cut.end(part); at += kBlock) {
      const Rows block = Rows{cut.end(part)}.slice(at, kBlock);
      std::uint64_t inside = ~std::uint64_t{0};
      for (size_t j = 0; j < points.dim; ++j) inside &= rows_within(points, j, block, box[j]);
      for_each_set_bit(~inside, block.count,
                       [&](size_t i) { parts[part].push_back(RowIndex(at + i)); });
    }
  });
  Buffer<RowIndex> rows;
  for (const auto& part : parts) rows.insert(rows.end(), part.begin(), part.end());
  return rows;
}

double probed_share(const Table& points, const Interval* box, size_t count) {
  size_t inside = 0;
  for (size_t k = 0; k < count; ++k) {
    const size_t row = probe_row(k, points.rows);
    bool is_inside = true;
    for (size_t j = 0; j < points.dim; ++j)
      is_inside &= points(row, j) >= box[j].low && points(row, j) <= box[j].high;
    inside += is_inside;
  }
  return double(inside) / double(count);
}

}  // namespace parzen
