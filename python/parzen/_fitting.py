"""From a checked sample and KDE's other arguments to an estimate."""

from ._bounds import Bounds
from ._density import Density
from ._inputs import checked_rtol
from ._kernel import Kernel
from ._root import root_of
from ._sample import Sample
from ._smoothing import select_smoothing, with_local_factors
from ._types import Data
from .bandwidth._amortized import default_boundary


def fit_density(
    sample: Sample,
    bandwidth: Data,
    kernel: str = "gaussian",
    norm: float = 2,
    bounds: Data = None,
    boundary: Data = None,
    adaptive: Data = None,
    rtol: float = 1e-10,
) -> Density:
    rtol, shape = checked_rtol(rtol), Kernel.checked(kernel, norm, sample.d)
    if bounds is None and boundary is None:
        axes, working = Bounds.none(sample.d), sample
    else:
        axes = Bounds.checked(sample, bounds, boundary, default_boundary(bandwidth))
        working = axes.working_sample(sample)
    if isinstance(bandwidth, str) or callable(bandwidth):
        root, factors = select_smoothing(bandwidth, sample, working, shape, axes, boundary)
    else:
        root, factors = root_of(bandwidth, sample.d), None
    density = Density(working, root, shape, axes, factors, rtol)
    return density if adaptive is None else with_local_factors(density, adaptive)
