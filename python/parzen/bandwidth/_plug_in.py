"""Selectors that estimate the density's roughness from the sample."""

from functools import partial

import numpy as np

from .. import _core
from .._inputs import choose
from .._root import scales_of
from .._sample import Sample
from .._types import Data, Floats
from ._line import line_root
from ._observations import joint_observations, warn_of_fallback
from ._reference import scott_root
from ._selection import Boundary, covariance_root, select


def require_dimension(name: str, sample: Sample, most: int) -> None:
    if sample.d > most:
        covariance_root(sample)  # a transposed array is the likelier mistake
        raise ValueError(
            f"{name} is for {'1-D' if most == 1 else '1-D and 2-D'} data, not d = {sample.d}; "
            "use 'scott', 'silverman', 'lscv' or 'mlcv'"
        )


def sheather_jones_root(sample: Sample, name: str = "sj") -> Floats:
    require_dimension("Sheather-Jones", sample, 1)
    return line_root(sample, name)


def auto_root(sample: Sample) -> Floats:
    return line_root(sample, "auto") if sample.d == 1 else scott_root(sample)


def isj_root(sample: Sample) -> Floats:
    if sample.d == 1:
        return line_root(sample, "isj")
    require_dimension("ISJ", sample, 2)
    fallback = scales_of(scott_root(sample))
    seen = joint_observations(sample, spread=False)
    if not (scales := _core.improved_sheather_jones_2d(seen) if seen else None):
        warn_of_fallback("isj", "scott")
    return np.diag(scales or fallback)


def sheather_jones(
    data: Data,
    *,
    weights: Data = None,
    counts: Data = None,
    bounds: Data = None,
    boundary: Boundary = None,
    method: str = "ste",
) -> float:
    """The Sheather-Jones bandwidth of 1-D data: the equations of R's ``bw.SJ``, without binning.

    Rounding, atoms and duplicates are allowed for, and the result is never below half a rounding
    step.

    Parameters
    ----------
    data, weights, counts, bounds, boundary
        As for `parzen.KDE`.
    method : {"ste", "dpi"}
        Solve the equation, for its largest root; or plug in directly.

    Returns
    -------
    float
        The Gaussian kernel's standard deviation.

    Examples
    --------
    >>> import numpy as np, parzen
    >>> x = np.random.default_rng(0).lognormal(0, 2, 1000)
    >>> round(parzen.bandwidth.sheather_jones(x), 6)
    0.098099
    """
    rule = partial(
        sheather_jones_root, name=("sj", "dpi")[choose("method", method, ("ste", "dpi"))]
    )
    return float(select(rule, data, weights, counts, bounds, boundary))


def isj(
    data: Data,
    *,
    weights: Data = None,
    counts: Data = None,
    bounds: Data = None,
    boundary: Boundary = None,
) -> float | Floats:
    """Botev's improved Sheather-Jones, which assumes no normal reference, in 1-D and 2-D.

    Small samples often give its equation no root. It then warns, and returns the Sheather-Jones
    bandwidth in 1-D or the diagonal of Scott's in 2-D.

    Parameters
    ----------
    data, weights, counts, bounds, boundary
        As for `parzen.KDE`.

    Returns
    -------
    float or (2, 2) ndarray
        The Gaussian kernel's standard deviation in 1-D, and its diagonal covariance H in 2-D.

    Examples
    --------
    >>> import numpy as np, parzen
    >>> x = np.random.default_rng(0).normal(size=100_000)
    >>> round(parzen.bandwidth.isj(x), 2)
    0.11
    """
    return select(isj_root, data, weights, counts, bounds, boundary)
