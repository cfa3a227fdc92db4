#pragma once

#include "parzen/simd/vec.hpp"

namespace parzen {

template <size_t... K, class Step>
PARZEN_INLINE void unrolled(std::index_sequence<K...>, const Step& step) {
  (step(Fixed<K>{}), ...);
}

// Calls step(k) for each k below Count, as a constant.
template <size_t Count, class Step>
PARZEN_INLINE void unrolled(const Step& step) {
  unrolled(std::make_index_sequence<Count>{}, step);
}

}  // namespace parzen
