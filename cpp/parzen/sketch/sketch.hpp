// A bounded, mergeable summary of a stream of points in up to three dimensions.
#pragma once

#include <memory>
#include <optional>

#include "parzen/data/sample.hpp"
#include "parzen/support/buffer.hpp"

namespace parzen {

struct Sketch {
  size_t dim, capacity;
  bool exact;                     // every cell is still one distinct point
  Table cells;                    // packed, each row laid out as Cell<dim>
  std::shared_ptr<void> storage;  // of the cells, in a result

  static size_t fields_per_cell(size_t dim) { return 2 + 2 * dim + (dim == 3 ? 3 : 1); }
};

// With a chunk added, whose rows have these counts (1 if null) and their weights times `scale`.
Sketch absorb(const Sketch& sketch, const Sample& chunk, const double* counts, double scale);
// A 1-D sample as rows of (value, count), perhaps with repeats; nothing if over `most`.
std::optional<Buffer<double>> value_counts(const Sample& sample, size_t most);
// With the cells sorted, those at one place joined, and all within the capacity.
Sketch tidy(Sketch sketch);

// Weighted points with each cell's moments: through the third in 1-D, and otherwise the second.
// Each row is (count, weight, position..., its cell's deviations...).
Buffer<double> stand_ins(const Sketch& sketch);

}  // namespace parzen
