// The expansion route, for the Gaussian kernel in up to three dimensions. Each answer comes with a
// bound on its error, and is kept only if that is within the tolerance.
#pragma once

#include <deque>
#include <memory>

#include "parzen/sum/expansion/band.hpp"
#include "parzen/sum/scale.hpp"

namespace parzen {

class Expansion {
 public:
  // The rows of one Band: those listed, or without local bandwidths all of them.
  struct Members {
    int band;
    std::vector<RowIndex> list;
    double cells = 0;  // about how many they occupy
    Rows rows(const Mixture& mixture) const {
      return mixture.sharpness ? Rows::of(list) : Rows{mixture.sample.size()};
    }
  };

  static bool applies(const Mixture& mixture);
  static std::vector<Members> bands_of(const Mixture& mixture);
  // Whether a 1-D call leaves its polynomials for the next. Small calls come in loops, and on the
  // finest mesh each polynomial takes hundreds of cells.
  static bool keeps_line(const Mesh& mesh, size_t queries);

  Expansion(const Mixture& mixture, const Scales& scales, const Mesh& mesh,
            const std::vector<Members>& bands);
  ~Expansion();

  // Each answers what it can, and returns the rows that it could not. For a gradient's, it may fill
  // `floors` with higher ones than the request's.
  std::vector<RowIndex> evaluate(const DensityRequest& request, Buffer<double>& floors) const;
  std::vector<RowIndex> evaluate(const MassRequest& request) const;

 private:
  class LineReaders;
  template <class Use>
  std::vector<RowIndex> for_line_blocks(Rows rows, Reading reading, const Use& use) const;

  // Calls use(block, a reading for each component, unresolved), and returns the unresolved rows.
  template <class Use>
  std::vector<RowIndex> read(const Table& points, Rows rows, Reading reading, const Use& use) const;
  template <class Use>
  std::vector<RowIndex> read_by_cell(const Table& points, Rows rows, Reading reading,
                                     const Use& use) const;
  void settle(const DensityRequest& request, Rows block, const Readings* readings, double* needed,
              std::vector<RowIndex>& unresolved) const;
  // The rows whose terms' magnitudes are not known to sum to what settle() found `needed`.
  std::vector<RowIndex> short_of(const double* needed, const DensityRequest& request, Rows rows,
                                 double* floors) const;
  std::vector<RowIndex> evaluate_mass(const MassRequest& request, Shape shape) const;

  const Mixture& mixture_;
  const Scales& scales_;
  const Mesh mesh_;
  std::deque<Band> bands_;
  mutable std::mutex mutex_;
  mutable std::array<std::unique_ptr<LineReaders>, kShapeCount> kept_readers_;  // by Shape
};

}  // namespace parzen
