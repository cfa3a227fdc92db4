// What is stamped: a kernel's profile, or a cusp in its place.
#pragma once

#include <optional>

#include "parzen/grid/blend.hpp"
#include "parzen/kernels/norms.hpp"
#include "parzen/kernels/profiles.hpp"

namespace parzen {

template <class Action>
PARZEN_INLINE void with_profile_or_cusp(Profile profile, const std::optional<Cusp>& cusp,
                                        const Action& action) {
  cusp ? action(*cusp) : with_profile(profile, action);
}

// The same under a norm. There is a cusp only under norm 2.
template <class Norm, class Action>
PARZEN_INLINE void with_profile_or_cusp(Profile profile, const std::optional<Cusp>& cusp, Norm,
                                        const Action& action) {
  if constexpr (std::is_same_v<Norm, norms::Two>) {
    with_profile_or_cusp(profile, cusp, action);
  } else {
    with_profile(profile, action);
  }
}

// Replaces each squared distance by the value there. An exponential or a cusp is a long chain of
// steps, which several vectors best take together.
template <class K, class Batch, size_t N>
PARZEN_INLINE void values_each(const K& kernel, Batch (&r2)[N]) {
  if constexpr (std::is_same_v<K, Cusp>) {
    kernel.value_each(r2);
  } else if constexpr (K::kCompact) {
    for (Batch& one : r2) one = kernel.value(one);
  } else {
    for (Vec& one : r2) one = -kernel.decay(one);
    exp2_each<0>(r2);
  }
}

}  // namespace parzen
