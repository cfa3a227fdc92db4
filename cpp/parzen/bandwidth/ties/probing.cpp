#include "parzen/bandwidth/ties.hpp"
#include "parzen/data/numbering.hpp"
#include "parzen/data/probes.hpp"

namespace parzen {
namespace {

// Whether probed rows have more tied pairs, or more copies of one value, than given.
bool probes_exceed(const Sample& sample, size_t axis, size_t probes, size_t pairs, size_t copies) {
  const size_t n = sample.size();
  Numbering<std::int64_t> numbers(probes);
  std::vector<std::pair<size_t, size_t>> seen;  // each value's last row, and its copies
  seen.reserve(probes);
  for (size_t k = 0, found = 0; k < probes; ++k) {
    const size_t row = probes == n ? k : probe_row(k, n);
    const RowIndex number =
        numbers(key_of(sample.points(row, axis)), [&] { seen.emplace_back(n, 0); });
    auto& [last, count] = seen[number];
    if (std::exchange(last, row) == row) continue;
    found += count++;
    if (found > pairs || count > copies) return true;
  }
  return false;
}

}  // namespace

// Among k sqrt(n) probes, one tied pair per observation shows as k^2 / 2 pairs, and the least atom
// as k copies.
bool may_have_ties(const Sample& sample, size_t axis, Detail detail) {
  const size_t n = sample.size(), root = size_t(std::sqrt(double(n)));
  if (!probes_exceed(sample, axis, n <= 110 ? n : 10 * root, 0, 1)) return false;
  // Millions of float32 values have scattered ties. At k = 40, 140 pairs are safely under the 200
  // that kHarmlessTies gives, and a smooth selector bears 2 pairs per observation.
  const bool is_smooth = detail == Detail::kSmooth;
  return root < 256 ||
         probes_exceed(sample, axis, 40 * root, is_smooth ? 1600 : 140, is_smooth ? 12 : 6);
}

}  // namespace parzen
