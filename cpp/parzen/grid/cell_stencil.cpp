#include "parzen/grid/cell_stencil.hpp"

#include "parzen/grid/costs.hpp"
#include "parzen/kernels/norms.hpp"
#include "parzen/simd/chebyshev.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {
namespace {

// The series at kLanes nodes in a row.
template <size_t Dim>
struct Fit {
  using Stencil = CellStencil<Dim>;

  std::array<Vec, Dim> places;
  Mask is_real, is_rough;
  Vec errors[Stencil::kOrders + 1];  // by order; in the end, only their excess
  Vec coefficients[Stencil::terms(Stencil::kOrders)];
};

// The nodes that share an order.
template <size_t Dim>
struct Piece {
  using Stencil = CellStencil<Dim>;

  std::int32_t offset;
  Fit<Dim> halves[2];

  struct Choice {
    Mask is_exact[2], is_fitted[2];
    size_t order = 0;
    double error = 0;
  };
  static double cost_of(size_t order) {
    return order ? double(Stencil::terms(order)) + costs::kCellAdding : 0;
  }
  // Spends a term wherever it spares more error than `price`.
  Choice choose(double price, double exact_cost) const {
    Choice best;
    for (size_t h = 0; h < 2; ++h) {
      const Fit<Dim>& fit = halves[h];
      const Mask matters = fit.is_real & (fit.errors[0] > Vec(0.0));
      const Mask fails = fit.is_rough | (fit.errors[Stencil::kOrders] > Vec(price * exact_cost));
      best.is_exact[h] = matters & fails, best.is_fitted[h] = matters & ~fails;
    }
    double least = kInfinity;
    for (size_t order = 0; order <= Stencil::kOrders && price * cost_of(order) < least; ++order) {
      const double error = xsimd::reduce_add(where(best.is_fitted[0], halves[0].errors[order]) +
                                             where(best.is_fitted[1], halves[1].errors[order]));
      const double total = error + price * cost_of(order);
      if (total < least) least = total, best.order = order, best.error = error;
    }
    return best;
  }
};

template <size_t Dim>
class Fitter {
 public:
  using Stencil = CellStencil<Dim>;

  Fitter(const GridJob& job, const std::optional<Cusp>& cusp, const double (&axes)[Dim][Dim])
      : job_(job), cusp_(cusp), axes_(axes) {
    const ChebyshevNodes& nodes = ChebyshevNodes::of_order(kSamples);
    for (size_t q = 0; q < kSamples; ++q) {
      Vec basis[kSamples];
      chebyshev_basis(Vec(nodes[q]), Vec(2.0 / kSamples), kSamples, basis);
      for (size_t k = 0; k < kSamples; ++k) transform_[k][q] = basis[k].get(0) / (k ? 1 : 2);
    }
    for (size_t s = 0; s < kSize; ++s) {
      for (size_t k = Dim, left = s; k-- > 0; left /= kSamples) {
        totals_[s] += left % kSamples;
        for (size_t j = 0; j < Dim; ++j) samples_[s][j] += axes[j][k] * nodes[left % kSamples];
      }
    }
    for (size_t corner = 0; corner < 1 << Dim; ++corner) {
      double r2 = 0;
      for (size_t j = 0; j < Dim; ++j) {
        double z = 0;
        for (size_t k = 0; k < Dim; ++k) z += corner >> k & 1 ? axes[j][k] : -axes[j][k];
        r2 += z * z;
      }
      radius_ = std::max(radius_, std::sqrt(r2));
    }
  }

  double radius() const { return radius_; }  // of a cell

  // Sets what needs no samples: the roughness, and the error of order 0.
  void bound(Fit<Dim>& fit) const {
    const Vec r2 = squared_norm(2, Dim, [&](size_t j) { return fit.places[j]; });
    Vec along(0.0);  // the cell's half width toward the node, times the distance
    for (size_t k = 0; k < Dim; ++k) {
      Vec product(0.0);
      for (size_t j = 0; j < Dim; ++j) product += fit.places[j] * axes_[j][k];
      along += xsimd::abs(product);
    }
    const Vec near = xsimd::max(r2 - along, Vec(0.0)) / xsimd::sqrt(r2);
    with_profile_or_cusp(job_.mixture.kernel.profile, cusp_, [&](const auto& k) {
      Vec highest[] = {near * near};
      values_each(k, highest);
      fit.errors[0] = where(near < Vec(job_.reach), highest[0]);
      // Farther than this from a corner, the terms fall by 1 + sqrt(2) or more with each degree.
      fit.is_rough = Mask(!k.kEven) & (near < Vec(radius_));
      if (k.kCompact) {
        const Vec far2 = r2 + 2.0 * along + radius_ * radius_;
        fit.is_rough = fit.is_rough | ((near < Vec(1.0)) & (far2 > Vec(1.0)));
      }
    });
  }

  void expand(Fit<Dim>& fit) const {
    Buffer<Vec> storage(2 * kSize);
    Vec *values = storage.data(), *spare = values + kSize;
    with_profile_or_cusp(job_.mixture.kernel.profile, cusp_, [&](const auto& k) {
      for (size_t s = 0; s < kSize; s += 4) {
        Vec four[4];
        for (size_t i = 0; i < 4; ++i)
          four[i] =
              squared_norm(2, Dim, [&](size_t j) { return fit.places[j] - samples_[s + i][j]; });
        values_each(k, four);
        std::copy_n(four, 4, values + s);
      }
    });
    // Each round transforms the first axis, and makes it the last.
    for (size_t round = 0; round < Dim; ++round, std::swap(values, spare)) {
      for (size_t rest = 0; rest < kSize / kSamples; ++rest) {
        Vec folded[2][kSamples / 2];  // T_k is even or odd
        for (size_t q = 0; q < kSamples / 2; ++q) {
          const Vec a = values[q * (kSize / kSamples) + rest],
                    b = values[(kSamples - 1 - q) * (kSize / kSamples) + rest];
          folded[0][q] = a + b, folded[1][q] = a - b;
        }
        for (size_t k = 0; k < kSamples; ++k) {
          Vec sum(0.0);
          for (size_t q = 0; q < kSamples / 2; ++q)
            sum = xsimd::fma(folded[k % 2][q], Vec(transform_[k][q]), sum);
          spare[rest * kSamples + k] = sum;
        }
      }
    }
    Vec left_out(0.0);  // starts with the rounding: a term passes through at most term + 4 steps
    for (size_t term = 0; term < Stencil::kDegrees.size(); ++term) {
      size_t s = 0;
      for (size_t j = 0; j < Dim; ++j) s = s * kSamples + Stencil::kDegrees[term][j];
      fit.coefficients[term] = values[s];
      left_out += xsimd::abs(values[s]) * (double(term + 4) * 0x1p-24);
    }
    std::array<Vec, Dim * kSamples> sizes;
    sizes.fill(Vec(0.0));
    for (size_t s = 0; s < kSize; ++s) sizes[totals_[s]] += xsimd::abs(values[s]);
    for (size_t total = sizes.size(); total-- > 1;) {
      // The highest terms stand for those past the samples' degree too.
      left_out += sizes[total] * (total >= Stencil::kOrders ? 1.5 : 1);
      if (total <= Stencil::kOrders) fit.errors[total] = left_out;
    }
  }

 private:
  static constexpr size_t kSamples = Stencil::kOrders + 2;  // along each axis of a cell
  static constexpr size_t kSize = kSamples * kSamples * (Dim == 3 ? kSamples : 1);

  const GridJob& job_;
  const std::optional<Cusp>& cusp_;
  const double (&axes_)[Dim][Dim];
  double radius_ = 0, transform_[kSamples][kSamples], samples_[kSize][Dim] = {};
  size_t totals_[kSize] = {};
};

}  // namespace

template <size_t Dim>
CellStencil<Dim>::CellStencil(const GridJob& job, const std::optional<Cusp>& cusp,
                              const Lattice& lattice, Allowance allowed, double exact_cost) {
  const Matrix steps = job.node_steps();
  size_t nodes = 1;
  for (size_t k = 0; k < Dim; ++k) {
    nodes *= 2 * lattice.before[k];
    opposite += std::int32_t(lattice.stride(k));
    for (size_t j = 0; j < Dim; ++j) axes[j][k] = steps(j, k) / 2;
  }
  nodes /= 2, allowed.excess /= 2, exact_cost *= 2;  // each stands for its opposite too
  const Fitter<Dim> fitter(job, cusp, axes);
  const size_t length = 2 * lattice.before[Dim - 1];
  const double negligible = allowed.excess / double(2 * nodes);
  Buffer<Piece<Dim>> pieces;
  pieces.reserve(nodes / length * ceil_div(length, Floats::size) + 1);
  for (size_t node = 0; node < nodes;) {
    Piece<Dim>& piece = pieces.emplace_back();
    const size_t real = std::min(Floats::size, length - node % length);
    std::uint64_t matters = 0;
    for (size_t h = 0; h < 2; ++h) {
      Fit<Dim>& fit = piece.halves[h];
      piece.offset = 0, fit.places.fill(Vec(0.0));
      const Vec lanes = lane_numbers() + double(h * kLanes);
      for (size_t k = Dim, left = node; k-- > 0; left /= 2 * lattice.before[k]) {
        const auto steps = std::int32_t(left % (2 * lattice.before[k]) + 1 - lattice.before[k]);
        piece.offset += steps * std::int32_t(lattice.stride(k));
        const Vec half_cells = lanes * (k + 1 == Dim ? 2.0 : 0.0) + double(2 * steps - 1);
        for (size_t j = 0; j < Dim; ++j) fit.places[j] += half_cells * axes[j][k];
      }
      fitter.bound(fit);
      fit.is_real = lanes < Vec(double(real));
      matters |= (fit.errors[0] > Vec(allowed.each + negligible)).mask() << h * kLanes;
    }
    // A piece starts at a node that matters.
    const size_t skipped = lowest_set_bit(matters | 1u << real);
    node += skipped ? skipped : real;
    for (size_t i = 0; i < skipped; ++i)
      excess += std::max(piece.halves[i / kLanes].errors[0].get(i % kLanes) - allowed.each, 0.0);
    if (skipped) pieces.pop_back();
  }
  parallel_for(pieces.size(), double(pieces.size()) * Floats::size * costs::kCellFit[Dim - 2],
               [&](size_t i) {
                 for (Fit<Dim>& fit : pieces[i].halves) {
                   fitter.expand(fit);
                   for (Vec& error : fit.errors) error = xsimd::max(error - allowed.each, Vec(0.0));
                 }
               });

  double price = allowed.excess * 0x1p-24;  // the highest that is within the allowance
  for (double factor = 0x1p12; factor > 1.1; factor = std::sqrt(factor)) {
    double trial = excess;
    for (const Piece<Dim>& piece : pieces) trial += piece.choose(price * factor, exact_cost).error;
    if (trial <= allowed.excess) price *= factor;
  }
  Places<double>& places = std::get<0>(exact_places);
  for (const Piece<Dim>& piece : pieces) {
    const auto choice = piece.choose(price, exact_cost);
    excess += choice.error, cost_in_terms += piece.cost_of(choice.order);
    highest_order = std::max(highest_order, choice.order);
    for (size_t h = 0; h < 2; ++h) {
      for_each_set_bit(choice.is_exact[h].mask(), kLanes, [&](size_t lane) {
        const std::int32_t offset = piece.offset + std::int32_t(h * kLanes + lane);
        exact.insert(exact.end(), {offset, opposite - offset});
        for (size_t j = 0; j < Dim; ++j) {
          const double place = piece.halves[h].places[j].get(lane);
          places[j].insert(places[j].end(), {place, -place});
        }
      });
    }
    if (!choice.order) continue;
    Series& own = series[choice.order - 1];
    own.offsets.push_back(piece.offset);
    for (size_t term = 0; term < terms(choice.order); ++term) {
      const auto half = [&](size_t h) {
        return where(choice.is_fitted[h], piece.halves[h].coefficients[term]);
      };
      own.coefficients.push_back(narrowed(half(0), half(1)));
    }
  }
  excess *= 2;
  for (auto& axis : places) axis.resize(round_up(exact.size(), Floats::size));
  // A distance under 1 rounds by (4 + 4 radius) 2^-24, and no slope is over 2.1. Then the profile.
  const double rounding = std::min(double(exact.size()), allowed.full_cells) *
                          (8.4 * (1 + fitter.radius()) + 12) * 0x1p-24;
  if (job.mixture.kernel.compact() && allowed.has_room_for_floats &&
      rounding < allowed.excess / 4) {
    excess += rounding;
    for (size_t j = 0; j < Dim; ++j)
      std::get<1>(exact_places)[j].assign(places[j].begin(), places[j].end());
  }
}

template struct CellStencil<2>;
template struct CellStencil<3>;

}  // namespace parzen
