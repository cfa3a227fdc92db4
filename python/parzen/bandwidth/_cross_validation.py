"""Selectors that score each bandwidth on the observations left out."""

from functools import partial

from .. import _core
from .._sample import Sample
from .._types import Data, Floats
from ._line import line_root
from ._observations import joint_observations, warn_of_fallback
from ._reference import scott_root, silverman_root
from ._selection import Boundary, select


def _cross_validated(sample: Sample, name: str) -> Floats:
    if sample.d == 1:
        return line_root(sample, name)
    reference, seen = silverman_root(sample), joint_observations(sample, spread=True)
    likelihood, refine = name == "mlcv", name != "lscv grid"
    factor = _core.cross_validation_factor(seen, reference, likelihood, refine) if seen else None
    if factor is None:
        warn_of_fallback(name, "scott")
    return scott_root(sample) if factor is None else reference * factor


lscv_root = partial(_cross_validated, name="lscv")
mlcv_root = partial(_cross_validated, name="mlcv")


def lscv(
    data: Data,
    *,
    weights: Data = None,
    counts: Data = None,
    bounds: Data = None,
    boundary: Boundary = None,
    refine: bool = True,
) -> float | Floats:
    """Least-squares cross-validation: the least unbiased estimate of integrated squared error.

    Parameters
    ----------
    data, weights, counts, bounds, boundary
        As for `parzen.KDE`.
    refine : bool
        False returns the best of 60 log-spaced candidates from 0.2 to 5 times Silverman's
        bandwidth. True searches on past either end, and refines the minimum.

    Returns
    -------
    float or (d, d) ndarray
        The Gaussian kernel's standard deviation in 1-D; otherwise its covariance H, a multiple of
        the data's.

    Examples
    --------
    >>> import numpy as np, parzen
    >>> rng = np.random.default_rng
    >>> x = np.r_[rng(0).normal(size=150), rng(1).normal(80, 1, 150)]
    >>> round(parzen.bandwidth.lscv(x), 3)
    0.394
    """
    rule = partial(_cross_validated, name="lscv" if refine else "lscv grid")
    return select(rule, data, weights, counts, bounds, boundary)


def mlcv(
    data: Data,
    *,
    weights: Data = None,
    counts: Data = None,
    bounds: Data = None,
    boundary: Boundary = None,
) -> float | Floats:
    """Likelihood cross-validation: the highest mean of `KDE.loo_logpdf`.

    An isolated point pulls the result up, so it oversmooths heavy tails.

    Parameters
    ----------
    data, weights, counts, bounds, boundary
        As for `parzen.KDE`.

    Returns
    -------
    float or (d, d) ndarray
        The Gaussian kernel's standard deviation in 1-D; otherwise its covariance H, a multiple of
        the data's.

    Examples
    --------
    >>> import parzen
    >>> round(parzen.bandwidth.mlcv([0, 3]), 4)
    3.0
    """
    return select(mlcv_root, data, weights, counts, bounds, boundary)
