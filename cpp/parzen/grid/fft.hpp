// Real transforms of a lattice. pocketfft transforms the lines, a vector of them at a time.
#pragma once

#include <vector>

#include "parzen/simd/vec.hpp"
#include "parzen/support/buffer.hpp"

namespace parzen {

// The least size that is at least `size` and transforms quickly.
size_t fast_fft_size(size_t size);

// Consecutive frequencies along the last axis.
struct Waves {
  Vec real, imaginary;

  Vec power() const { return real * real + imaginary * imaginary; }
  Waves operator*(Vec factor) const { return {real * factor, imaginary * factor}; }
};

struct Spectrum {
  std::vector<size_t> shape;  // of the lattice
  size_t lines, per_line;     // a line has shape.back() / 2 + 1 frequencies, padded with zeros
  Buffer<Waves> waves;

  Spectrum(const double* values, std::vector<size_t> lattice_shape);

  Waves* line(size_t index) { return &waves[index * per_line]; }
  // The values' sum.
  double total() const { return waves[0].real.first(); }
  // Uses up the spectrum.
  void invert_into(double* values);
};

}  // namespace parzen
