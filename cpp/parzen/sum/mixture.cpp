#include "parzen/sum/mixture.hpp"

#include "parzen/kernels/norms.hpp"

namespace parzen {

// The dual norm of the shape's row.
double Mixture::extent(size_t axis) const {
  double top = 0;
  for (size_t k = 0; k < dim(); ++k) top = std::max(top, std::abs(shape(axis, k)));
  const double dual = kernel.norm == kInfinity ? 1 : kernel.norm / (kernel.norm - 1);
  const Vec r2 = squared_norm(dual, dim(), [&](size_t k) { return Vec(shape(axis, k) / top); });
  return top * std::sqrt(r2.get(0)) / least_sharpness;
}

}  // namespace parzen
