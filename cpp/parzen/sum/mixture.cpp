#include "parzen/sum/mixture.hpp"

#include "parzen/kernels/norms.hpp"

namespace parzen {

// The dual norm of the shape's row.
double Mixture::scale(size_t axis) const {
  if (dim() == 1) return shape(0, 0);
  double top = 0;
  for (size_t k = 0; k < dim(); ++k) top = std::max(top, std::abs(shape(axis, k)));
  const double dual = kernel.norm == kInfinity ? 1 : kernel.norm / (kernel.norm - 1);
  const Vec r2 = squared_norm(dual, dim(), [&](size_t k) { return Vec(shape(axis, k) / top); });
  return top * std::sqrt(r2.get(0));
}

Matrix Mixture::correlations(const std::vector<size_t>& axes) const {
  Matrix rows(dim()), result(axes.size());
  for (size_t a = 0; a < axes.size(); ++a) {
    const double length = scale(axes[a]);
    for (size_t k = 0; k < dim(); ++k) rows(a, k) = shape(axes[a], k) / length;
    for (size_t b = 0; b < a; ++b) {
      for (size_t k = 0; k < dim(); ++k) result(a, b) += rows(a, k) * rows(b, k);
      result(b, a) = result(a, b);
    }
    result(a, a) = 1;
  }
  return result;
}

}  // namespace parzen
