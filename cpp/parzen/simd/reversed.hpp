// A vector's lanes in the opposite order.
#pragma once

#include "parzen/simd/vec.hpp"

namespace parzen {
namespace detail {
template <class Index>
struct Reverse {
  static constexpr Index get(size_t i, size_t n) { return Index(n - 1 - i); }
};
}  // namespace detail

template <class T>
PARZEN_INLINE xsimd::batch<T> reversed(xsimd::batch<T> x) {
  using Index = xsimd::as_unsigned_integer_t<T>;
  return xsimd::swizzle(x, xsimd::make_batch_constant<Index, detail::Reverse<Index>>());
}

}  // namespace parzen
