"""Selectors that estimate the density's roughness from the sample."""

from functools import partial

import numpy as np

from .. import _core
from .._inputs import choose
from .._sample import Sample
from .._types import Data, Floats
from ._observations import FINE, SMOOTH, observations, warn_of_fallback
from ._reference import scott_root, silverman_root
from ._selection import Boundary, covariance_root, require_spread, select


def require_dimension(name: str, sample: Sample, most: int) -> None:
    if sample.d > most:
        covariance_root(sample)  # a transposed array is the likelier mistake
        raise ValueError(
            f"{name} is for {'1-D' if most == 1 else '1-D and 2-D'} data, not d = {sample.d}; "
            "use 'scott', 'silverman', 'lscv' or 'mlcv'"
        )


def sheather_jones_root(sample: Sample, direct: bool = False, quiet: bool = False) -> Floats:
    require_dimension("Sheather-Jones", sample, 1)
    require_spread(sample)
    h = _core.sheather_jones(observations(sample, SMOOTH), direct)
    if h is not None:
        return np.array(h, ndmin=2)
    if not quiet:
        warn_of_fallback("Sheather-Jones", "root", "Silverman's rule")
    return silverman_root(sample)


def auto_root(sample: Sample) -> Floats:
    return sheather_jones_root(sample, quiet=True) if sample.d == 1 else scott_root(sample)


def isj_root(sample: Sample) -> Floats:
    require_dimension("ISJ", sample, 2)
    require_spread(sample)
    if scales := _core.improved_sheather_jones(observations(sample, FINE)):
        return np.diag(scales)
    warn_of_fallback("ISJ", "root", "Sheather-Jones" if sample.d == 1 else "Scott's rule")
    return np.diag(np.hypot.reduce(abs(auto_root(sample)), axis=1))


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
    rule = partial(sheather_jones_root, direct=bool(choose("method", method, ("ste", "dpi"))))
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
