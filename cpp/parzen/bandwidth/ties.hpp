// Ties make data-driven selectors collapse: to them, equal values are a spike in the density. Ties
// come in four kinds, and each is undone in its own way.
// - Heaps on a coarser lattice than the rest are cut down, or the rest is rounded to that lattice.
// - An atom, such as the zeros of zero-inflated data, is cut down to its neighbours' count.
// - Duplicates of continuous values become one weighted observation; of rounded values, fewer.
// - Rounding is measured, as a step that the selector then respects.
#pragma once

#include <optional>

#include "parzen/bandwidth/observations.hpp"
#include "parzen/support/buffer.hpp"

namespace parzen {

struct Untied {
  std::vector<double> values, weights, counts;
  std::vector<double> kept;  // the share of each value's observations that was not cut
  double size;
  // As in Observations.
  double step = 0, spread = 0, thinning = 1;
  bool heaped = false;

  Sample sample() const { return {Table::packed(values.data(), values.size()), weights.data()}; }
  // Over these values and weights, and these counts, wherever they are now kept.
  Observations observations(const Sample& rows, const double* row_counts) const {
    return {rows, row_counts, size, {step}, spread, thinning, heaped};
  }
};

// How fine the detail is that a selector looks at. From kFine, fewer duplicates are merged; at
// kFinest, rounded values are also spread over their step. kAtomsOnly is for a sketch's stand-ins,
// whose counts are no sign of rounding or copying. kOneAxis is kFine for one of several
// columns, and cuts its heaps down too. kEachRow is kFinest for a selector that needs each row's
// own copies.
enum class Detail { kSmooth, kFine, kFinest, kAtomsOnly, kOneAxis, kEachRow };

// False only if the column has too few ties to matter, or they all come of rounding too fine to
// matter, as judged from some sqrt(n) rows. For kOneAxis any rounding matters: it explains tied
// rows.
bool may_have_ties(const Table& column, Detail detail);

struct Shortcut {
  double size;          // effective
  Buffer<double> rows;  // that take the sample's place, or none if it stays
};

// For a 1-D sample with no counts, of this effective size. Gives nothing if it needs `untie`.
std::optional<Shortcut> untie_unsorted(const Sample& sample, double size, Detail detail);

// Takes a 1-D sample, and gives nothing if its ties are too few to matter. `squares` sums
// the squared weights of each row's copies; it is null if those weigh alike.
std::optional<Untied> untie(const Sample& sample, const double* counts, const double* squares,
                            Detail detail);

// For rows that are rounded along every axis, and most finely along this one: the tied pairs per
// observation that are of copies, and how many copies at most make one observation.
std::pair<double, double> copies_of_rows(const Table& points, const double* counts, size_t axis);

}  // namespace parzen
