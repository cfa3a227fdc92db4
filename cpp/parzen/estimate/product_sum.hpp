// A Gaussian with diagonal H folds one axis at a time. So where several axes fold, a pair costs the
// sum of their numbers of images, not the product.
#pragma once

#include "parzen/estimate/folding.hpp"

namespace parzen {

// Sums every pair; or with `only_skipped`, just the one that each row would skip.
void sum_folded_products(const Folding& folding, const Mixture& mixture, const Domain& domain,
                         const Scales& scales, const DensityRequest& request, bool only_skipped);

}  // namespace parzen
