#include "parzen/bandwidth/amortized/layer.hpp"

#include "parzen/simd/vec.hpp"

namespace parzen {
namespace {

using Floats = xsimd::batch<float>;
// A tile of kTileRows rows by two vectors of outputs stays in registers.
constexpr size_t kTileRows = 5, kTileWidth = 2 * Floats::size;

template <size_t Height>
void multiply_tile(const float* in, size_t in_stride, size_t inputs, const float* weights,
                   size_t stride, const Floats (&start)[2], Activation activation, float* out) {
  Floats sums[Height][2];
  for (auto& row : sums) row[0] = start[0], row[1] = start[1];
  for (size_t k = 0; k < inputs; ++k, weights += stride) {
    const Floats first = Floats::load_aligned(weights);
    const Floats second = Floats::load_aligned(weights + Floats::size);
    for (size_t i = 0; i < Height; ++i) {
      const Floats input(in[i * in_stride + k]);
      sums[i][0] = xsimd::fma(input, first, sums[i][0]);
      sums[i][1] = xsimd::fma(input, second, sums[i][1]);
    }
  }
  const Floats floor(activation == Activation::kRelu ? 0 : std::numeric_limits<float>::lowest());
  for (size_t i = 0; i < Height; ++i) {
    xsimd::max(sums[i][0], floor).store_unaligned(out + i * stride);
    xsimd::max(sums[i][1], floor).store_unaligned(out + i * stride + Floats::size);
  }
}

}  // namespace

Layer::Layer(const float* weights, const float* bias, size_t outputs, size_t inputs)
    : inputs_(inputs),
      outputs_(outputs),
      bias_(round_up(outputs, kTileWidth), 0.0f),
      weights_(inputs * stride(), 0.0f) {
  std::copy_n(bias, outputs, bias_.begin());
  for (size_t j = 0; j < outputs; ++j) {
    for (size_t k = 0; k < inputs; ++k) weights_[k * stride() + j] = weights[j * inputs + k];
  }
}

void Layer::apply(const float* in, size_t in_stride, size_t rows, Activation activation, float* out,
                  const float* shift) const {
  for (size_t j = 0; j < stride(); j += kTileWidth) {
    Floats start[2];
    for (size_t half = 0; half < 2; ++half) {
      start[half] = Floats::load_aligned(&bias_[j + half * Floats::size]);
      if (shift) start[half] += Floats::load_unaligned(shift + j + half * Floats::size);
    }
    for (size_t i = 0; i < rows;) {
      const bool whole = i + kTileRows <= rows;
      const auto multiply = whole ? multiply_tile<kTileRows> : multiply_tile<1>;
      multiply(in + i * in_stride, in_stride, inputs_, &weights_[j], stride(), start, activation,
               out + i * stride() + j);
      i += whole ? kTileRows : 1;
    }
  }
}

}  // namespace parzen
