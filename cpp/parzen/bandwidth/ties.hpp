// Ties make data-driven selectors collapse: to them, equal values are a spike in the density. Ties
// come in four kinds, and each is undone in its own way.
//   Heaps on a coarser lattice than the rest are cut down, or the rest is rounded to that lattice.
//   An atom, such as the zeros of zero-inflated data, is cut down to its neighbours' count.
//   Duplicates of continuous values become one weighted observation.
//   Rounding is measured, as a step that the selector then respects.
#pragma once

#include <optional>

#include "parzen/bandwidth/observations.hpp"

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
// columns, and cuts its heaps down too.
enum class Detail { kSmooth, kFine, kFinest, kAtomsOnly, kOneAxis };

// False only if the axis has too few ties to matter, or they all come of rounding too fine to
// matter, as judged from some sqrt(n) rows. For kOneAxis any rounding matters: it explains tied
// rows.
bool may_have_ties(const Sample& sample, size_t axis, Detail detail);

// Takes a 1-D sample, and gives nothing if its ties are too few to matter. `squares` sums
// the squared weights of each row's copies; it is null if those weigh alike.
std::optional<Untied> untie(const Sample& sample, const double* counts, const double* squares,
                            Detail detail);

}  // namespace parzen
