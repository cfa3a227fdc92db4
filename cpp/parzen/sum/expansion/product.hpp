// The small matrix product behind moments and translations.
#pragma once

#include "parzen/simd/vec.hpp"

namespace parzen {

// A matrix read with any strides.
struct Strided {
  const double* data;
  size_t row_stride, inner_stride;
};

namespace detail {

template <size_t Width, size_t TileRows>
PARZEN_INLINE void add_tile(double* out, Strided a, const double* b, size_t inner) {
  constexpr size_t kTileVectors = kLanes == 8 ? Width / kLanes : 2;  // what the registers hold
  for (size_t column = 0; column < Width; column += kTileVectors * kLanes) {
    Vec sum[TileRows][kTileVectors];
    for (auto& row : sum) std::fill_n(row, kTileVectors, Vec(0.0));
    for (size_t k = 0; k < inner; ++k) {
      for (size_t r = 0; r < TileRows; ++r) {
        const Vec factor(a.data[r * a.row_stride + k * a.inner_stride]);
        for (size_t v = 0; v < kTileVectors; ++v) {
          sum[r][v] = xsimd::fma(factor, load(b + k * Width + column + v * kLanes), sum[r][v]);
        }
      }
    }
    for (size_t r = 0; r < TileRows; ++r) {
      for (size_t v = 0; v < kTileVectors; ++v) {
        double* to = out + r * Width + column + v * kLanes;
        store(to, load(to) + sum[r][v]);
      }
    }
  }
}

}  // namespace detail

// out[rows][Width] += a[rows][inner] b[inner][Width]
template <size_t Width>
PARZEN_INLINE void add_product(double* out, size_t rows, Strided a, const double* b, size_t inner) {
  const auto tiles = [&](auto height) {
    for (; rows >= height; rows -= height, out += height * Width, a.data += height * a.row_stride) {
      detail::add_tile<Width, height>(out, a, b, inner);
    }
  };
  if constexpr (kLanes == 8) tiles(Fixed<8>{});
  tiles(Fixed<4>{});
  tiles(Fixed<1>{});
}

}  // namespace parzen
