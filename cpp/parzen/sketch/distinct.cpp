#include "parzen/data/numbering.hpp"
#include "parzen/sketch/chunk.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

template <size_t Dim>
using Numbers = Numbering<std::conditional_t<Dim == 1, std::int64_t, KeyTriple>>;

template <size_t Dim>
PARZEN_INLINE auto key(const Chunk& chunk, size_t row) {
  KeyTriple bits{};
  for (size_t j = 0; j < Dim; ++j) bits[j] = key_of(chunk.sample.points(row, j));
  if constexpr (Dim == 1) {
    return bits[0];
  } else {
    return bits;
  }
}

// If the distinct points fitted, these probes would repeat a point 100 times or more on average.
template <size_t Dim>
bool surely_too_many(const Chunk& chunk, size_t most) {
  const auto probes = size_t(std::sqrt(200 * double(most)));
  const size_t n = chunk.sample.size();
  if (n < 2 * most + probes) return false;
  Numbers<Dim> numbers(probes);
  for (size_t k = 0; k < probes; ++k) numbers(key<Dim>(chunk, probe_row(k, n)), [] {});
  return probes - numbers.keys().size() < 25;
}

// Whether none of some rows spread over the chunk repeats another.
template <size_t Dim>
bool seems_distinct(const Chunk& chunk) {
  const size_t n = chunk.sample.size(), step = 1 + n / 1024;
  Numbers<Dim> numbers(n / step + 1);
  for (size_t row = 0; row < n; row += step) numbers(key<Dim>(chunk, row), [] {});
  return numbers.keys().size() == ceil_div(n, step);
}

// Stops once there are over `most`.
template <size_t Dim>
Cells<Dim> tally(const Chunk& chunk, size_t begin, size_t end, size_t most) {
  Numbers<Dim> numbers;
  Cells<Dim> cells;
  std::vector<RowIndex> copies;  // of plain rows
  for (size_t at = begin; at < end && cells.size() <= most; at += 1 << 12) {
    for (size_t row = at, stop = std::min(end, at + (1 << 12)); row < stop; ++row) {
      const RowIndex number = numbers(key<Dim>(chunk, row), [&] {
        cells.push_back(chunk.point<Dim>(row));
        cells.back().count = cells.back().weight = 0;
        copies.push_back(0);
      });
      if (chunk.is_plain()) {
        ++copies[number];
      } else {
        cells[number].count += chunk.count(row), cells[number].weight += chunk.sample.weight(row);
      }
    }
    checkpoint();
  }
  for (size_t i = 0; i < cells.size(); ++i) {
    cells[i].count += copies[i];
    cells[i].weight = (cells[i].weight + copies[i]) * chunk.scale;
  }
  return cells;
}

}  // namespace

template <size_t Dim>
std::optional<Cells<Dim>> distinct_points(const Chunk& chunk, size_t most) {
  if (surely_too_many<Dim>(chunk, most)) return std::nullopt;
  const size_t n = chunk.sample.size();
  if (n <= most && seems_distinct<Dim>(chunk)) {
    Cells<Dim> cells(n);
    for (size_t row = 0; row < n; ++row) cells[row] = chunk.point<Dim>(row);
    return cells;
  }
  const Partition cut(n, std::max<size_t>(1 << 17, 2 * most), 8);
  std::vector<Cells<Dim>> parts(cut.parts());
  parallel_for(cut.parts(), 1.5 * double(n), [&](size_t part) {
    parts[part] = tally<Dim>(chunk, cut.begin(part), cut.end(part), most);
  });
  for (size_t part = 0; part < parts.size(); ++part) {
    if (parts[part].size() > most) return std::nullopt;
  }
  for (size_t part = 1; part < parts.size(); ++part)
    parts[0].insert(parts[0].end(), parts[part].begin(), parts[part].end());
  return std::move(parts[0]);
}

template std::optional<Cells<1>> distinct_points(const Chunk&, size_t);
template std::optional<Cells<2>> distinct_points(const Chunk&, size_t);
template std::optional<Cells<3>> distinct_points(const Chunk&, size_t);

}  // namespace parzen
