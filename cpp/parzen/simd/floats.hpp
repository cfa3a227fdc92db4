// Single precision, for grids whose tolerance has room for its rounding.
#pragma once

#include "parzen/simd/vec.hpp"

namespace parzen {

using Floats = xsimd::batch<float>;

// The opposite of xsimd::widen.
PARZEN_INLINE Floats narrowed(Vec first, Vec second) {
  double wide[Floats::size];
  float narrow[Floats::size];
  store(wide, first), store(wide + kLanes, second);
  for (size_t i = 0; i < Floats::size; ++i) narrow[i] = float(wide[i]);
  return Floats::load_unaligned(narrow);
}

}  // namespace parzen
