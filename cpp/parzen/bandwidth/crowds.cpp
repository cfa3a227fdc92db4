#include "parzen/bandwidth/crowds.hpp"

#include "parzen/simd/exp.hpp"

namespace parzen {
namespace {

// Sorting a stray costs about as much as this many empty cells.
constexpr double kCellsPerPoint = 12;
// In cells. Up to 256 crowds then fit 63 bits, and the strays between two take half a gap at most.
constexpr double kLongestGap = 0x1p54;

}  // namespace

Crowds::Crowds(const Sample& sample, double step) : per_cell_(1 / step), least_(sample.low[0]) {
  const size_t n = sample.size();
  const Interval range{sample.low[0], sample.high[0]};
  if ((range.high - range.low) * per_cell_ < 2048 + std::min(double(n) / 4, 1e5)) {
    add(range, step);
    return;
  }
  const size_t count = std::clamp<size_t>(size_t(std::sqrt(double(n))), 4, 768);
  const std::vector<double> probed = Probes(sample.points, 0, Rows{n}, count).values;
  const double widest = kCellsPerPoint * double(n) / double(count) * step;
  for (size_t first = 0, end = 1; first < count; first = end++) {
    while (end < count && probed[end] - probed[end - 1] < widest) ++end;
    if (end - first < 3) continue;
    add({std::max(probed[first] - widest / 3, range.low),
         std::min(probed[end - 1] + widest / 3, range.high)},
        step);
  }
  if (crowds_.empty()) add({range.low, range.low}, step);
}

double Crowds::cells_per_point(const Probes& probes, size_t size, double step) {
  const double most = kCellsPerPoint / double(probes.values.size());
  double cells = 0;
  for (size_t i = 1; i < probes.values.size(); ++i)
    cells += std::min((probes.values[i] - probes.values[i - 1]) / step / double(size), most);
  return cells;
}

// Cells count from the least point, whatever the rows' order, unless that would cost digits.
void Crowds::add(Interval stretch, double step) {
  const Crowd last = crowds_.empty() ? Crowd{least_, 0, 0, 0} : crowds_.back();
  const size_t taken = crowds_.empty() ? 0 : last.size + kGroup;
  const double gap =
      std::floor(std::min((stretch.low - last.low) * per_cell_, kLongestGap) / kGroup) * kGroup;
  const double low = gap < 0x1p40 ? last.low + gap * step : stretch.low;
  if (gap < double(taken)) return;
  const auto size = size_t(std::clamp(stretch.high - low, 0.0, kLargest) * per_cell_) + 1;
  crowds_.push_back({low, last.first + std::int64_t(gap), round_up(size, kGroup), last.at + taken});
}

std::uint64_t Crowds::locate(const double* values, size_t count, Places& found) const {
  const Crowd &lowest = crowds_[0], *end = &crowds_.back() + 1;
  const Vec per_cell(per_cell_);
  const Bits bin(cells() - kGroup);
  std::uint64_t strays = 0;
  for (size_t i = 0; i < count; i += kLanes) {
    const Vec x = load(values + i);
    Vec low(lowest.low), size(double(lowest.size)), at(0.0);
    for (const Crowd* crowd = &lowest + 1; crowd < end; ++crowd) {
      const Mask is_past = x >= Vec(crowd->low);
      low = xsimd::select(is_past, Vec(crowd->low), low);
      size = xsimd::select(is_past, Vec(double(std::int64_t(crowd->size))), size);
      at = xsimd::select(is_past, Vec(double(std::int64_t(crowd->at))), at);
    }
    const Vec t = (x - low) * per_cell, cell = xsimd::floor(t);
    const Mask inside = (t >= Vec(0.0)) & (t < size);
    strays |= std::uint64_t((~inside).mask()) << i;
    xsimd::select(xsimd::batch_bool_cast<std::uint64_t>(inside), as_integers(cell + at), bin)
        .store_aligned(found.cells + i);
    store(found.fractions + i, where(inside, t - cell));
  }
  return strays;
}

// Those before the widest gap are measured from the crowd before, and the rest from the one after.
void Crowds::place(size_t next, const Stray* strays, size_t count, std::int64_t* cells,
                   double* fractions) const {
  const Crowd* before = next > 0 ? &crowds_[next - 1] : nullptr;
  const Crowd* after = next < crowds_.size() ? &crowds_[next] : nullptr;
  const auto gap_before = [&](size_t i) {
    const double gap =
        ((i < count ? strays[i].value : after->low) - (i ? strays[i - 1].value : before->low)) *
        per_cell_;
    return i ? gap : gap - double(before->size);
  };
  size_t split = before ? count : 0;
  for (size_t i = 0; before && after && i < count; ++i) {
    if (gap_before(i) > gap_before(split)) split = i;
  }
  const std::int64_t least = before ? before->first + std::int64_t(before->size) : INT64_MIN;
  const std::int64_t most = after ? after->first - 1 : INT64_MAX;
  const double longest = kLongestGap / 2 / double(count + 1);
  std::int64_t cell = least;
  double fraction = 0;
  const auto move_to = [&](size_t i, double gap) {
    const double moved = fraction + std::clamp(gap, -longest, longest), whole = std::floor(moved);
    cell += std::int64_t(whole), fraction = moved - whole;
    cells[i] = std::clamp(cell, least, most), fractions[i] = cell > most ? 1 : fraction;
  };
  for (size_t i = 0; i < split; ++i) move_to(i, std::max(gap_before(i), 0.0));
  if (after) cell = after->first, fraction = 0;
  for (size_t i = count; i-- > split;) move_to(i, -gap_before(i + 1));
}

}  // namespace parzen
