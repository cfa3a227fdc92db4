// The expansion of the sources whose bandwidths are within a factor sqrt(2) of each other: all of
// them, unless bandwidths are local.
#pragma once

#include <map>
#include <mutex>

#include "parzen/sum/expansion/layer.hpp"
#include "parzen/sum/mixture.hpp"
#include "parzen/support/interval.hpp"

namespace parzen {

// Raw sums, and bounds on their errors, to add to.
struct Readings {
  double *value, *error;
};

// Which sum to read: `shape` along `axis`, and the Gaussian itself along the others.
struct Reading {
  Shape shape = Shape::kValue;
  size_t axis = 0;
  // This share of a lower bound on the terms' magnitudes is taken off the error.
  double credit = 0;
  // In 1-D, the sum may be taken as 0 this many bandwidths from every source.
  double void_radius = kInfinity;
};

class Band {
 public:
  // In 2-D, the polynomials made for this many queries or fewer are kept.
  static constexpr size_t kFewQueries = 32;

  // Band `index` has the squared sharpness in (2^-(index + 1), 2^-index].
  Band(const Mixture& mixture, const Mesh& mesh, int index, Rows rows, double likely_cells);

  // The wide frame in which a band's cells have unit size.
  static Frame cell_frame(const Mixture& mixture, const Mesh& mesh, int index);
  // Sources farther than this many bandwidths go into the error bound, not into the sum.
  static double radius(const Mixture& mixture);

  // Reads 1-D sums in the queries' own order, keeping each cell's polynomial. One for each thread.
  class LineReader {
   public:
    LineReader(const Band& band, Reading reading);
    // Adds to out[0 .. rows.count), for at most kBlock rows.
    void read(const Table& points, Rows rows, Readings out);

   private:
    void add_cell(std::int64_t cell);
    // The cells around this one that are past the void radius, or none.
    Interval void_around(std::int64_t cell) const;
    bool is_in_last_void(std::int64_t cell) const {
      return double(cell) >= last_void_.low && double(cell) <= last_void_.high;
    }

    const Band& band_;
    Reading reading_;
    Translator translator_;
    Numbering<std::int64_t> numbers_;
    Buffer<double> polynomials_, errors_;
    Interval last_void_{kInfinity, -kInfinity};
  };

  CellGroups group(const Table& points, Rows rows) const { return {frame_, points, rows}; }
  // Reads sums in 2-D or 3-D, cell by cell, adding to out[row].
  void read(const Table& points, const CellGroups& groups, Reading reading, Readings out) const;

 private:
  class Sweep;
  struct Kept {
    Buffer<double> polynomial;
    CellBounds bounds;
  };

  Translator translator(Reading reading, size_t axis) const;
  // What the band's own sums are multiplied by.
  double amplitude(Shape shape) const;
  double error_of(const CellBounds& bounds, const CellKey& key, Reading reading) const;
  void evaluate(const double* polynomial, double error, const Table& points, Rows rows, Shape shape,
                Readings out) const;

  const size_t dim_;
  const Mesh mesh_;
  const double sharpness_, far_error_;
  const std::ptrdiff_t reach_;
  const Frame frame_;
  const CellLayer moments_;
  std::vector<double> weight_before_, weight_from_;  // of each cell, in 1-D

  // Polynomials made for calls with few queries, which tend to come in loops.
  mutable std::mutex mutex_;
  mutable std::map<std::pair<size_t, CellKey>, Kept> kept_;
};

}  // namespace parzen
