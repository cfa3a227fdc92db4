// Where the points of a 1-D sample fall on an endless lattice. Crowded stretches have their cells
// side by side in one array, and the strays outside them are placed by their gaps.
#pragma once

#include "parzen/data/probes.hpp"
#include "parzen/data/sample.hpp"
#include "parzen/simd/vec.hpp"
#include "parzen/support/interval.hpp"

namespace parzen {

class Crowds {
 public:
  // Crowds start and end at multiples of this many cells, and have as many spare after them.
  static constexpr size_t kGroup = 8;

  struct Crowd {
    double low;          // where its first cell starts
    std::int64_t first;  // that cell's number; gaps may be cut to a length that is still immense
    size_t size, at;     // in the array
  };
  struct Stray {
    double value, weight;
  };
  struct Places {
    alignas(64) std::uint64_t cells[kBlock];  // in the array
    alignas(64) double fractions[kBlock];
  };

  Crowds(const Sample& sample, double step);
  // What a sample of this size would cost, with each stray counted as so many cells.
  static double cells_per_point(const Probes& probes, size_t size, double step);

  // Ascending, and at least one.
  const std::vector<Crowd>& all() const { return crowds_; }
  // The array's size, with a last group for strays to be thrown in.
  size_t cells() const { return crowds_.back().at + crowds_.back().size + 2 * kGroup; }
  // Returns the strays among at most kBlock values, as bits.
  std::uint64_t locate(const double* values, size_t count, Places& found) const;
  // For the sorted strays that lie just before a crowd, or with its index past the last, after all.
  void place(size_t next, const Stray* strays, size_t count, std::int64_t* cells,
             double* fractions) const;

 private:
  void add(Interval stretch, double step);

  double per_cell_, least_;
  std::vector<Crowd> crowds_;
};

}  // namespace parzen
