"""The normal-reference rules."""

from .. import _core
from .._sample import Sample
from .._types import Data, Floats
from ._line import line_root
from ._selection import Boundary, covariance_root, select


def scott_root(sample: Sample) -> Floats:
    return covariance_root(sample, _core.scott_factor(sample.effective_size, sample.d))


def silverman_root(sample: Sample) -> Floats:
    n, d = sample.effective_size, sample.d
    if d > 1:
        return covariance_root(sample, (n * (d + 2) / 4) ** (-1 / (d + 4)))
    return line_root(sample, "silverman")


def scott(
    data: Data,
    *,
    weights: Data = None,
    counts: Data = None,
    bounds: Data = None,
    boundary: Boundary = None,
) -> float | Floats:
    """Scott's rule: ``sd * n**(-1/5)``, or the covariance times ``n**(-2/(d+4))``.

    Parameters
    ----------
    data, weights, counts, bounds, boundary
        As for `parzen.KDE`. With weights, n is the effective size.

    Returns
    -------
    float or (d, d) ndarray
        The Gaussian kernel's standard deviation in 1-D, and its covariance H otherwise.

    Examples
    --------
    >>> import parzen
    >>> round(parzen.bandwidth.scott([1, 2, 4, 7], counts=[100, 300, 200, 50]), 6)
    0.441108
    """
    return select(scott_root, data, weights, counts, bounds, boundary)


def silverman(
    data: Data,
    *,
    weights: Data = None,
    counts: Data = None,
    bounds: Data = None,
    boundary: Boundary = None,
) -> float | Floats:
    """Silverman's rule of thumb, which is R's ``bw.nrd0`` in 1-D.

    There it is ``0.9 * min(sd, IQR / 1.34) * n**(-1/5)``, with sd alone if the IQR is 0. Otherwise
    it is the covariance times ``(n * (d + 2) / 4)**(-2/(d+4))``.

    Parameters
    ----------
    data, weights, counts, bounds, boundary
        As for `parzen.KDE`. With weights, n is the effective size.

    Returns
    -------
    float or (d, d) ndarray
        The Gaussian kernel's standard deviation in 1-D, and its covariance H otherwise.

    Examples
    --------
    >>> import parzen
    >>> round(parzen.bandwidth.silverman([3.0] * 20 + [4, 6, 9]), 6)
    0.661461
    """
    return select(silverman_root, data, weights, counts, bounds, boundary)
