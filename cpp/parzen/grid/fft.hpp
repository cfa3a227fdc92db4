// Real transforms of a lattice, by pocketfft.
#pragma once

#include <complex>
#include <vector>

#include "parzen/support/buffer.hpp"
#include "parzen/support/table.hpp"

namespace parzen {

using Spectrum = Buffer<std::complex<double>>;

// The least size that is at least `size` and transforms quickly.
size_t fast_fft_size(size_t size);

// The spectrum's last axis has shape.back() / 2 + 1 entries.
Spectrum forward_fft(const double* values, const std::vector<size_t>& shape);
// Uses up the spectrum.
void inverse_fft(Spectrum& spectrum, const std::vector<size_t>& shape, double* values);

}  // namespace parzen
