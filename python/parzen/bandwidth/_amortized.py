"""Selectors that were learned, once, from many random densities."""

import functools
import math
from collections.abc import Callable

from .._bounds import Axis, Bounds
from .._sample import Sample
from .._types import Data, Floats
from ._networks import ModelName, global_network, local_network
from ._observations import SMOOTH, line_observations
from ._plug_in import require_dimension
from ._selection import Boundary, require_spread

_UNBOUNDED = Axis()


def _checked_limits(name: str, sample: Sample, axis: Axis) -> tuple[float, float]:
    """The bounds that a network sees. A transformed or unrolled sample has none."""
    require_dimension(name, sample, 1)
    require_spread(sample)
    return axis[:2] if axis.boundary in ("reflect", "truncate") else (-math.inf, math.inf)


def global_bandwidth(sample: Sample, axis: Axis = _UNBOUNDED, model: ModelName = "gmm") -> float:
    """One bandwidth for a sample that is already transformed and unrolled."""
    network, size = global_network(model), sample.effective_size
    h = network.bandwidth(sample.core, size, *_checked_limits("amortized", sample, axis))
    if (excess := size / network.largest_trained_size) > 1:
        # The n^(-1/5) scaling stops where it would start to show rounded values as spikes.
        half_step = line_observations(sample, SMOOTH).steps[0] / 2
        h = max(h, min(half_step, h * math.pow(excess, 0.2)))
    return h


def local_bandwidths(sample: Sample, axis: Axis = _UNBOUNDED) -> Floats:
    """A bandwidth for each kept row of a sample that is already transformed and unrolled."""
    limits = _checked_limits("amortized_local", sample, axis)
    return local_network().bandwidths(sample.core, sample.counts, sample.effective_size, *limits)


def _seen(
    data: Data, weights: Data, counts: Data, bounds: Data, boundary: Boundary
) -> tuple[Sample, Axis]:
    sample = Sample.for_selector(data, weights, counts)
    if bounds is None and boundary is None:
        return sample, _UNBOUNDED
    axes = Bounds.checked(sample, bounds, boundary, "truncate")
    return axes.unrolled(axes.working_sample(sample)) if boundary else sample, axes[0]


def amortized(
    data: Data,
    *,
    weights: Data = None,
    counts: Data = None,
    bounds: Data = None,
    boundary: Boundary = None,
    model: ModelName = "gmm",
) -> float:
    """Liang and Du's learned bandwidth for 1-D data (arXiv:2608.20445).

    A small network maps the sample's size and first four moments to the bandwidth with the best
    expected log score. It smooths more than is best for a picture.

    Parameters
    ----------
    data, weights, counts, bounds, boundary
        As for `parzen.KDE`, except that `boundary` defaults to "truncate".
    model : {"gmm", "multifamily", "gaussian"} or path
        What the network was trained on: Gaussian mixtures, ten families of densities, or normal
        samples. A path names a file from `parzen.training.train`.

    Returns
    -------
    float
        The Gaussian kernel's standard deviation.

    Examples
    --------
    >>> import parzen
    >>> h = parzen.bandwidth.amortized([0.12, 0.2, 0.23, 0.31, 0.8], bounds=(0, 1))
    >>> round(h, 2)
    0.09
    """
    return global_bandwidth(*_seen(data, weights, counts, bounds, boundary), model)


def amortized_local(
    data: Data,
    *,
    weights: Data = None,
    counts: Data = None,
    bounds: Data = None,
    boundary: Boundary = None,
) -> Floats:
    """A learned bandwidth for each row of 1-D data: narrow in clusters, and wide in the tails.

    Parameters
    ----------
    data, weights, counts, bounds, boundary
        As for `parzen.KDE`, except that `boundary` defaults to "truncate".

    Returns
    -------
    (n,) ndarray
        Each row's Gaussian standard deviation; NaN for a row that is masked or has no weight.

    Examples
    --------
    >>> import parzen
    >>> h = parzen.bandwidth.amortized_local([1.0, 1.1, 1.15, 1.2, 1.3, 1.35, 9.0])
    >>> bool(h[-1] > 5 * h[2])
    True
    """
    sample, axis = _seen(data, weights, counts, bounds, boundary)
    return sample.to_input_rows(local_bandwidths(sample, axis))


# The selectors by the names that KDE takes. Unlike a classical rule, each also sees the bounds.
LEARNED: dict[str, Callable[[Sample, Axis], float | Floats]] = {
    "amortized": global_bandwidth,
    "amortized-local": local_bandwidths,
}


def default_boundary(bandwidth: Data) -> str:
    """The networks were trained for the truncated estimate."""
    while isinstance(bandwidth, functools.partial):
        bandwidth = bandwidth.func
    if isinstance(bandwidth, str):
        return "truncate" if bandwidth in LEARNED else "reflect"
    return "truncate" if bandwidth is amortized or bandwidth is amortized_local else "reflect"
