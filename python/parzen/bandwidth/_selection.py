"""What all selectors share: the sample that they see, and its spread."""

from collections.abc import Callable, Sequence

import numpy as np

from .. import _core
from .._bounds import Bounds
from .._root import bandwidth_of
from .._sample import Sample
from .._types import Data, Floats

# A rule maps a sample, already transformed and unrolled, to the root of H.
type Rule = Callable[[Sample], Floats]
type Boundary = str | Sequence[str | None] | None

# An effective size this near 1 is one dominant weight.
LEAST_EXCESS_SIZE = 1e-6


def select(
    rule: Rule, data: Data, weights: Data, counts: Data, bounds: Data, boundary: Boundary
) -> float | Floats:
    """A public selector's result."""
    sample = Sample.for_selector(data, weights, counts)
    if bounds is not None or boundary is not None:
        axes = Bounds.checked(sample, bounds, boundary)
        sample = axes.unrolled(axes.working_sample(sample))
    bandwidth = bandwidth_of(rule(sample))
    if isinstance(bandwidth, float):
        _core.check_bandwidth(bandwidth)
    return bandwidth


def _no_spread(sample: Sample) -> str:
    rows, d = sample.points.shape
    if d > 1 and (sample.n if sample.is_summary else rows) <= d:
        return (
            f"data of shape {(rows, d)} has too few rows for its columns "
            "(if the columns are the points, transpose it)"
        )
    if sample.n == 1:
        return "there is only one point"
    if sample.effective_size < 1 + LEAST_EXCESS_SIZE:
        return "one weight dominates, so the effective size is 1"
    if constant := [j for j, spread in enumerate(_core.deviations(sample.core)) if spread == 0]:
        return "all values are equal" + (f" in column {constant[0]}" if d > 1 else "")
    return "the columns are collinear (their correlation matrix is singular to within 1e-12)"


def covariance_root(sample: Sample, factor: float = 1.0) -> Floats:
    """`factor` times the Cholesky factor of the covariance, with NumPy's `aweights` divisor."""
    size = sample.effective_size
    if size >= 1 + LEAST_EXCESS_SIZE and len(sample.points) > sample.d:
        root = _core.covariance_root(sample.core, factor * (size / (size - 1)) ** 0.5)
        if root is not None:
            return root
    raise np.linalg.LinAlgError(
        f"there is no spread to measure: {_no_spread(sample)}; pass a bandwidth to parzen.KDE"
    )


def require_spread(sample: Sample) -> None:
    """Refuse what `covariance_root` refuses, without a pass over 1-D data that is fine."""
    is_fine = sample.d == 1 and sample.effective_size >= 1 + LEAST_EXCESS_SIZE
    if not (is_fine and sample.core.low != sample.core.high):
        covariance_root(sample)
