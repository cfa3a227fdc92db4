#include <utility>

#include "parzen/data/choose.hpp"
#include "parzen/data/distinct_values.hpp"
#include "parzen/data/fetch.hpp"
#include "parzen/data/numbering.hpp"
#include "parzen/sketch/chunk.hpp"
#include "parzen/sketch/decimals.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

template <size_t Dim>
using Key = std::conditional_t<Dim == 1, std::int64_t, KeyTriple>;
template <size_t Dim>
using Numbers = Numbering<Key<Dim>>;

template <size_t Dim>
PARZEN_INLINE Key<Dim> key(const Table& points, size_t row) {
  KeyTriple bits{};
  for (size_t j = 0; j < Dim; ++j) bits[j] = key_of(points(row, j));
  if constexpr (Dim == 1) {
    return bits[0];
  } else {
    return bits;
  }
}

// Words with up to three bits set.
constexpr auto kMarks = [] {
  std::array<std::uint64_t, 512> marks{};
  for (size_t k = 0; k < 3 * marks.size(); ++k)
    marks[k / 3] |= std::uint64_t{1} << probe_row(k, 64);
  return marks;
}();

// A Bloom filter: a set that may wrongly claim a point, a few times in 100,000.
template <size_t Dim>
class Filter {
 public:
  Filter(const Chunk& chunk, size_t points)
      : chunk_(chunk), bits_(std::ilogb(double(points + 64))), words_(size_t{1} << bits_, 0) {}

  size_t words() const { return words_.size(); }

  // Returns which of at most 64 rows were in it already, as bits, and notes each one's word.
  std::uint64_t add(Rows block, RowIndex* word_of) {
    alignas(64) std::uint64_t hashes[kBlock];
    double scratch[Dim][kBlock];
    const double* x[Dim];
    for (size_t j = 0; j < Dim; ++j) x[j] = fetch(chunk_.sample.points, j, block, scratch[j]);
    for (size_t i = 0; i < block.count; i += kLanes) {
      Bits hash(0);
      for (size_t j = 0; j <= Dim; ++j) {
        if (j < Dim) hash ^= bits_of(load(x[j] + i) + 0.0);  // -0 is 0
        hash = (hash ^ hash >> 32) * Bits(0x9E3779B97F4A7C15u);
      }
      hash.store_aligned(hashes + i);
    }
    std::uint64_t found = 0, *words = words_.data();
    const int shift = 64 - bits_;
    for (size_t i = 0; i < block.count; ++i) {
      word_of[i] = RowIndex(hashes[i] >> shift);
      prefetch(words + word_of[i]);
    }
    for (size_t i = 0; i < block.count; ++i) {
      std::uint64_t& word = words[word_of[i]];
      const std::uint64_t marked =
          word | kMarks[hashes[i] >> 16 & 511] | kMarks[hashes[i] >> 25 & 511];
      if (marked == word) found |= std::uint64_t{1} << i;
      word = marked;
    }
    return found;
  }

 private:
  const Chunk& chunk_;
  const int bits_;
  Buffer<std::uint64_t> words_;
};

// Stops once there are over `most`.
template <size_t Dim>
Cells<Dim> tally(const Chunk& chunk, Rows rows, size_t most, size_t expected = 32) {
  Numbers<Dim> numbers(expected);
  Cells<Dim> cells;
  std::vector<RowIndex> copies;  // of plain rows
  cells.reserve(expected), copies.reserve(expected);
  const Table points = chunk.sample.points;
  for (size_t at = 0; at < rows.count && cells.size() <= most; at += kBlock) {
    const Rows block = rows.slice(at, kBlock);
    Key<Dim> keys[kBlock];
    RowIndex found[kBlock];
    for (size_t i = 0; i < block.count; ++i) keys[i] = key<Dim>(points, block[i]);
    for (size_t i = 0; expected > 1 << 12 && i < block.count; ++i)
      prefetch(numbers.home_of(keys[i]));
    numbers.number_all(keys, block.count, found, [&](size_t i) {
      chunk.put(block[i], cells.emplace_back());
      cells.back().count = cells.back().weight = 0;
      copies.push_back(0);
    });
    if (chunk.is_plain()) {
      for (size_t i = 0; i < block.count; ++i) ++copies[found[i]];
    } else {
      for (size_t i = 0; i < block.count; ++i) {
        cells[found[i]].count += chunk.count(block[i]);
        cells[found[i]].weight += chunk.sample.weight(block[i]);
      }
    }
    if (at % (1 << 12) == 0) checkpoint();
  }
  for (size_t i = 0; i < cells.size(); ++i) {
    cells[i].count += copies[i];
    cells[i].weight = (cells[i].weight + copies[i]) * chunk.scale;
  }
  return cells;
}

// For a chunk in which only the `tied` rows, in ascending order, may equal another.
template <size_t Dim>
Cells<Dim> tally_few(const Chunk& chunk, Rows tied) {
  Cells<Dim> cells(chunk.sample.size());
  parallel_ranges(cells.size(), 2 * Dim, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) chunk.put(row, cells[row]);
  });
  // The ties take the first of their rows' places, and the last cells take the others.
  const Cells<Dim> ties = tally<Dim>(chunk, tied, tied.count);
  for (size_t k = 0; k < ties.size(); ++k) cells[tied[k]] = ties[k];
  for (size_t k = tied.count; k-- > ties.size(); cells.pop_back()) cells[tied[k]] = cells.back();
  return cells;
}

std::optional<Cells<1>> cells_of(const DistinctValues& values, double weight, size_t most) {
  if (values.size() > most) return std::nullopt;
  Cells<1> cells(values.size());
  parallel_for(values.groups(), 4.0 * double(cells.size()), [&](size_t k) {
    const DistinctValues::Group group = values.group(k);
    Cell<1>* cell = cells.data() + group.before;
    for_each_where(
        group.rows, [&](size_t i) { return group.counts[i] > 0; },
        [&](size_t i) {
          const double count = group.counts[i];
          *cell++ = {count, count * weight, {group.values[i] + 0.0}, {}, {}};
        });
  });
  return cells;
}

// Among some rows spread over the chunk.
template <size_t Dim>
double distinct_share(const Chunk& chunk) {
  const size_t n = chunk.sample.size(), step = 1 + n / 1024;
  Numbers<Dim> numbers(n / step + 1);
  for (size_t row = 0; row < n; row += step) numbers(key<Dim>(chunk.sample.points, row), [] {});
  return double(numbers.keys().size()) / double(ceil_div(n, step));
}

}  // namespace

template <size_t Dim>
bool seems_distinct(const Chunk& chunk) {
  return distinct_share<Dim>(chunk) == 1;
}

template <size_t Dim>
std::optional<Cells<Dim>> distinct_points(const Chunk& chunk, size_t most) {
  const size_t n = chunk.sample.size();
  const double share = n <= 4 * most ? distinct_share<Dim>(chunk) : 0;
  if (n <= most && share == 1) return tally_few<Dim>(chunk, Rows{0});
  if constexpr (Dim == 1) {
    if (const auto counts = DecimalCounts::of(chunk, most)) return counts->cells(chunk.scale, most);
    // With many repeats and many values, a filter is no use and one table would not fit in cache.
    if (chunk.is_plain() && n > 1 << 13 && share > 0.4 && share < 0.999)
      return cells_of(DistinctValues(chunk.sample.points), chunk.scale, most);
  }
  // Rows that a filter has not seen are surely new. While nearly all are, that is the quicker way.
  Filter<Dim> seen(chunk, std::min(n, most));
  Buffer<RowIndex> word_of(std::min(n, 3 * most + 1024));
  Buffer<std::uint8_t> has_repeat(seen.words(), 0);
  size_t at = 0, repeats = 0, repeated = 0;  // rows, and about how many points
  const auto are_mostly_new = [&] {
    const bool has_only_atoms = repeated < 16 + at / 256 && 8 * (at - repeats) > at;
    return repeats < 256 + at / 4 || has_only_atoms;
  };
  for (; at < n && std::min(at + kBlock, n) <= word_of.size() && are_mostly_new(); at += kBlock) {
    const Rows block = Rows{n}.slice(at, kBlock);
    for_each_set_bit(seen.add(block, &word_of[at]), block.count, [&](size_t i) {
      repeated += !std::exchange(has_repeat[word_of[at + i]], 1), ++repeats;
    });
    if (at + block.count - repeats > most) return std::nullopt;
  }
  if (at >= n) {
    Buffer<RowIndex> tied;
    for (RowIndex row = 0; row < n; ++row) {
      if (has_repeat[word_of[row]]) tied.push_back(row);
    }
    return tally_few<Dim>(chunk, Rows::of(tied));
  }

  const Partition cut(n, std::max<size_t>(1 << 17, 2 * most), 8);
  // Among D equally likely points, `at` rows repeat about at^2 / 2 D. Growing a table is dear.
  const double likely = std::pow(double(at - repeats), 2) / 2 / double(repeats + 1);
  const size_t expected = 32 + std::min({size_t(likely), std::min(n, cut.part_size) / 2, most});
  std::vector<Cells<Dim>> parts(cut.parts());
  parallel_for(cut.parts(), 1.5 * double(n), [&](size_t part) {
    parts[part] = tally<Dim>(chunk, Rows{n}.slice(cut.begin(part), cut.part_size), most, expected);
  });
  for (size_t part = 0; part < parts.size(); ++part) {
    if (parts[part].size() > most) return std::nullopt;
  }
  for (size_t part = 1; part < parts.size(); ++part)
    parts[0].insert(parts[0].end(), parts[part].begin(), parts[part].end());
  return std::move(parts[0]);
}

template bool seems_distinct<1>(const Chunk&);
template bool seems_distinct<2>(const Chunk&);
template std::optional<Cells<1>> distinct_points(const Chunk&, size_t);
template std::optional<Cells<2>> distinct_points(const Chunk&, size_t);
template std::optional<Cells<3>> distinct_points(const Chunk&, size_t);

}  // namespace parzen
