// The ties that a large sample can be rid of without a sort.
#include "parzen/bandwidth/ties/atoms.hpp"
#include "parzen/bandwidth/ties/copies.hpp"
#include "parzen/bandwidth/ties/probing.hpp"
#include "parzen/data/choose.hpp"

namespace parzen {
namespace {

constexpr size_t kLeastRows = 1 << 15;

// The atom is cut to one row, if the rest has no ties.
std::optional<Shortcut> beside_a_lone_atom(const Sample& sample, double atom) {
  const size_t n = sample.size();
  Buffer<double> rest = values_where(sample.points, [=](Vec x) { return x != Vec(atom); });
  if (double(n - rest.size()) < least_atom(double(n)) || rest.size() < n / 100) return std::nullopt;
  rest.push_back(atom);
  if (may_have_ties(Table::packed(rest.data(), rest.size()), Detail::kOneAxis)) return std::nullopt;
  return Shortcut{double(rest.size()), std::move(rest)};
}

// Sums over pairs are the same whether copies are joined or not. Only the effective size changes.
std::optional<Shortcut> as_copies(const Sample& sample, double probed, Detail detail) {
  // Probes may find somewhat fewer ties than there are.
  if (detail == Detail::kEachRow || 1.5 * probed < kHarmlessTies ||
      !is_sensitive(detail, 1.5 * probed))
    return std::nullopt;
  const std::optional<double> tied = plain_copies_per_observation(sample, probed);
  if (!tied) return std::nullopt;
  const bool are_joined = *tied >= kHarmlessTies && is_sensitive(detail, *tied);
  return Shortcut{double(sample.size()) / (are_joined ? 1 + *tied : 1), {}};
}

}  // namespace

std::optional<Shortcut> untie_unsorted(const Sample& sample, double size, Detail detail) {
  const Glimpse glimpse(sample.points);
  std::optional<Shortcut> found;
  if (!sample.weights && sample.size() >= kLeastRows) {
    if (glimpse.repeats.copies > 2 && glimpse.repeats.are_of_one_value()) {
      found = beside_a_lone_atom(sample, glimpse.repeats.commonest);
    } else if (!glimpse.is_cut_short) {
      found = as_copies(sample, glimpse.tied(), detail);
    }
  }
  if (!found && !may_have_ties(sample.points, detail, glimpse)) found = Shortcut{size, {}};
  return found;
}

}  // namespace parzen
