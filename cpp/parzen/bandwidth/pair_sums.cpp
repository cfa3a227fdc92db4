#include "parzen/bandwidth/pair_sums.hpp"

#include "parzen/bandwidth/quartiles.hpp"
#include "parzen/simd/chebyshev.hpp"
#include "parzen/sum/expansion/moments.hpp"
#include "parzen/sum/expansion/product.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

constexpr size_t kNodes = 8, kGroup = 4 * kLanes;
constexpr std::int64_t kLags = 36;
using NodeMatrix = std::array<double, kNodes * kNodes>;

// From a cell's Chebyshev moments to its nodes' weights.
const NodeMatrix& moments_to_nodes() {
  static const NodeMatrix matrix = [] {
    NodeMatrix made;
    for (size_t i = 0; i < made.size(); ++i) {
      const double k = double(i / kNodes), node = double(i % kNodes);
      made[i] = std::cos(k * kPi * (node + 0.5) / kNodes) * (k > 0 ? 2.0 : 1.0) / kNodes;
    }
    return made;
  }();
  return matrix;
}

// From the nodes of a cell's left or right half to its own.
const NodeMatrix& half_to_whole(size_t side) {
  static const auto matrices = [] {
    const ChebyshevNodes& nodes = ChebyshevNodes::of_order(kNodes);
    std::array<NodeMatrix, 2> made;
    for (size_t i = 0; i < 2 * kNodes; ++i) {
      Vec basis[kNodes];
      nodes.lagrange_basis(Vec((nodes[i % kNodes] + (i < kNodes ? -1 : 1)) / 2), Vec(1.0), basis,
                           1);
      for (size_t k = 0; k < kNodes; ++k)
        made[i / kNodes][i % kNodes * kNodes + k] = basis[k].get(0);
    }
    return made;
  }();
  return matrices[side];
}

// The nodes are symmetric, so the pairs (i, j) and (7 - j, 7 - i) are equally far apart, as are all
// pairs (i, i). Calls use(k, i, j) for one pair at each distance, starting with (0, 0).
constexpr size_t kDistancesPerLag = kNodes * kNodes / 2 + 1;
template <class Use>
PARZEN_INLINE void for_each_distance(const Use& use) {
  size_t k = 0;
  use(k++, 0, 0);
  for (size_t i = 0; i < kNodes; ++i) {
    for (size_t j = 0; i + j < kNodes; ++j) {
      if (i != j) use(k++, i, j);
    }
  }
}

// Those distances squared, in cells, lag by lag.
const Buffer<double>& node_squares() {
  static const auto squares = [] {
    const ChebyshevNodes& nodes = ChebyshevNodes::of_order(kNodes);
    Buffer<double> made(round_up((kLags + 1) * kDistancesPerLag, kGroup), 0.0);
    for (size_t lag = 0; lag <= kLags; ++lag) {
      for_each_distance([&](size_t k, size_t i, size_t j) {
        made[lag * kDistancesPerLag + k] = std::pow(double(lag) + (nodes[j] - nodes[i]) / 2, 2);
      });
    }
    return made;
  }();
  return squares;
}

// He_order as a polynomial in u^2.
std::array<double, 8> hermite_series(size_t order) {
  std::array<double, 8> series{};
  series[order / 2] = 1;
  for (size_t k = order / 2; k > 0; --k) {
    series[k - 1] = -series[k] * double(2 * k * (2 * k - 1)) / double(order - 2 * k + 2);
  }
  return series;
}

}  // namespace

PairSums::PairSums(const Sample& sample, double unit, double finest, size_t calls)
    : sample_(sample), unit_(unit) {
  // The cells cost as much to set up as 40,000 pairs, and then 800 for each sum.
  const size_t n = sample.size();
  n <= kMostListed && calls * n* n / 2 < 40'000 + calls * 800 ? list_pairs() : scan(finest);
}

void PairSums::list_pairs() {
  const size_t n = sample_.size(), pairs = n * (n - 1) / 2;
  double x[kMostListed + 2 * kLanes] = {}, weights[kMostListed + 2 * kLanes] = {}, own = 0;
  for (size_t i = 0; i < n; ++i) {
    x[i] = sample_.points(i, 0);
    weights[i] = sample_.weight(i);
    own += weights[i] * weights[i];
  }
  listed_.squares.resize(round_up(pairs + 1, kGroup) + kLanes);
  listed_.weights.resize(listed_.squares.size());
  double *squares = listed_.squares.data(), *products = listed_.weights.data();
  const double per_unit = 1 / unit_;
  for (size_t i = 1; i < n; squares += i, products += i, ++i) {
    for (size_t j = 0; j < i; j += kLanes) {
      store(squares + j, xsimd::min(integer_power((load(x + j) - x[i]) * per_unit, 2), Vec(1e200)));
      store(products + j, load(weights + j) * (2 * weights[i]));
    }
  }
  for (Buffer<double>* column : {&listed_.squares, &listed_.weights}) {
    column->resize(pairs);
    column->resize(round_up(pairs + 1, kGroup), 0.0);
  }
  listed_.weights[pairs] = own;
}

void PairSums::scan(double finest) {
  cell_ = finest / 2;
  Matrix per_cell(1);
  per_cell(0, 0) = 1 / (cell_ * unit_);
  // Cells count from a typical point, so only wild outliers can run out of them.
  Sample centred = sample_;
  centred.low[0] = centred.high[0] = typical_value(sample_, 0);
  const Mixture mixture{sample_, {}, per_cell, per_cell, 0, nullptr, 1, 0};
  const CellLayer moments = cell_moments(mixture, Rows{sample_.size()},
                                         Frame(per_cell, centred, true), {kNodes, 1, 1}, 1);
  levels_.assign(1, {});
  Level& level = levels_[0];
  for (const CellKey& key : moments.keys) level.cells.push_back(key[0]);
  level.node_weights.assign(level.cells.size() * kNodes, 0.0);
  add_product<kNodes>(level.node_weights.data(), level.cells.size(), {moments.of(0), kNodes, 1},
                      moments_to_nodes().data(), kNodes);
}

PairSums::Level PairSums::coarsen(const Level& fine) const {
  Level coarse;
  for (const std::int64_t cell : fine.cells) {
    if (coarse.cells.empty() || coarse.cells.back() != cell >> 1) coarse.cells.push_back(cell >> 1);
  }
  coarse.node_weights.assign(coarse.cells.size() * kNodes, 0.0);
  const NodeMatrix* halves[] = {&half_to_whole(0), &half_to_whole(1)};
  for (size_t i = 0, whole = 0; i < fine.cells.size(); ++i) {
    whole += coarse.cells[whole] != fine.cells[i] >> 1;
    add_product<kNodes>(&coarse.node_weights[whole * kNodes], 1,
                        {&fine.node_weights[i * kNodes], kNodes, 1},
                        halves[fine.cells[i] & 1]->data(), kNodes);
  }
  return coarse;
}

Buffer<double> PairSums::pair_nodes(const Level& level) {
  constexpr size_t kPerLag = kNodes * kNodes;
  const size_t cells = level.cells.size();
  const auto lags = size_t(std::min(kLags, level.cells.back() - level.cells.front()) + 1);
  Buffer<double> products(lags * kPerLag, 0.0);
  const double* weights = level.node_weights.data();
  // Runs of consecutive cells pair up as matrix products.
  std::vector<size_t> run_ends(cells, cells);
  for (size_t i = cells - 1; i-- > 0;) {
    run_ends[i] = level.cells[i] + 1 == level.cells[i + 1] ? run_ends[i + 1] : i + 1;
  }
  const auto add_lags = [&](std::int64_t least, std::int64_t most) {
    for (size_t a = 0, nearest = 0; a < cells; a = run_ends[a]) {
      const std::int64_t a_first = level.cells[a], a_last = level.cells[run_ends[a] - 1];
      while (nearest < cells && level.cells[run_ends[nearest] - 1] - a_first < least)
        nearest = run_ends[nearest];
      for (size_t b = nearest; b < cells && level.cells[b] - a_last <= most; b = run_ends[b]) {
        const std::int64_t b_first = level.cells[b], b_last = level.cells[run_ends[b] - 1];
        for (auto lag = std::max(b_first - a_last, least); lag <= std::min(b_last - a_first, most);
             ++lag) {
          const std::int64_t first = std::max(a_first, b_first - lag),
                             last = std::min(a_last, b_last - lag);
          add_product<kNodes>(&products[size_t(lag) * kPerLag], kNodes,
                              {weights + (a + size_t(first - a_first)) * kNodes, 1, kNodes},
                              weights + (b + size_t(first + lag - b_first)) * kNodes,
                              size_t(last - first + 1));
        }
      }
    }
  };
  // A lag's sum is the same whichever task takes it.
  const double nanoseconds = 2.0 * double(cells * lags);
  const size_t per_task = ceil_div(lags, nanoseconds > 1e7   ? 8
                                         : nanoseconds > 1e5 ? thread_count()
                                                             : 1);
  parallel_for(ceil_div(lags, per_task), 3 * nanoseconds, [&](size_t task) {
    add_lags(std::int64_t(task * per_task),
             std::int64_t(std::min(lags, (task + 1) * per_task)) - 1);
  });
  Buffer<double> folded(round_up(lags * kDistancesPerLag, kGroup), 0.0);
  for (size_t lag = 0; lag < lags; ++lag) {
    const auto at = [&](size_t i, size_t j) { return products[lag * kPerLag + i * kNodes + j]; };
    for_each_distance([&](size_t k, size_t i, size_t j) {
      double sum = at(i, j) + (i + j + 1 < kNodes && k ? at(kNodes - 1 - j, kNodes - 1 - i) : 0);
      for (size_t node = 1; k == 0 && node < kNodes; ++node) sum += at(node, node);
      folded[lag * kDistancesPerLag + k] = lag ? 2 * sum : sum;
    });
  }
  return folded;
}

double PairSums::operator()(size_t order, double width) {
  if (!(width > 1e-100 && width < 1e100)) return kNaN;
  const double *squares = listed_.squares.data(), *weights = listed_.weights.data();
  size_t count = listed_.squares.size();
  if (!levels_.empty()) {
    // Room for narrower widths spares passes over the rows, but costs cells.
    if (width < 2 * cell_) scan(width / (100 * levels_[0].cells.size() > sample_.size() ? 3 : 8));
    const auto index = size_t(std::ilogb(width / (2 * cell_)));
    while (levels_.size() <= index) levels_.push_back(coarsen(levels_.back()));
    Level& level = levels_[index];
    if (level.pair_weights.empty()) level.pair_weights = pair_nodes(level);
    squares = node_squares().data(), weights = level.pair_weights.data();
    width /= std::ldexp(cell_, int(index));
    count = std::min(level.pair_weights.size(), size_t(9 * width + 2) * kDistancesPerLag);
  }
  const std::array<double, 8> series = hermite_series(order);
  const Vec scale(1 / (width * width));
  Vec sum(0.0);
  for (size_t i = 0; i < count; i += kGroup) {
    Vec u2[4], gaussian[4], hermite[4];
    for (size_t v = 0; v < 4; ++v) {
      u2[v] = xsimd::min(load(squares + i + v * kLanes) * scale, Vec(1e4));
      gaussian[v] = u2[v] * (-kLog2E / 2);
      hermite[v] = Vec(1.0);
    }
    exp2_each<0>(gaussian);
    for (size_t k = order / 2; k-- > 0;) {
      for (size_t v = 0; v < 4; ++v) hermite[v] = xsimd::fma(hermite[v], u2[v], Vec(series[k]));
    }
    for (size_t v = 0; v < 4; ++v) hermite[v] *= gaussian[v] * load(weights + i + v * kLanes);
    sum += (hermite[0] + hermite[1]) + (hermite[2] + hermite[3]);
  }
  return xsimd::reduce_add(sum) / sample_.total_weight / sample_.total_weight;
}

double PairSums::roughness(size_t order, double width) {
  const double sum = (*this)(order, width) * (order % 4 ? -1 : 1);
  return sum / (kSqrt2Pi * std::pow(width, double(order + 1)));
}

}  // namespace parzen
