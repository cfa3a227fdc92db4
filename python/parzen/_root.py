"""Bandwidths are held as a root: the lower-triangular L with H = L L^T.

Unlike H, it fits a float64 at any scale at which the data does.
"""

import math

import numpy as np

from . import _core
from ._inputs import as_floats
from ._types import Data, Floats


def root_of(bandwidth: Data, d: int) -> Floats:
    """The root for a number h, one h per axis, or a matrix H."""
    if isinstance(bandwidth, float) and 0 < bandwidth < math.inf:
        return _core.diagonal(bandwidth, d)
    given = as_floats(bandwidth, "bandwidth")
    if given.shape in ((), (d,)):
        if not (given.min() > 0 and given.max() < np.inf):
            raise ValueError(f"bandwidth must be positive and finite, not {given.tolist()}")
        return np.diag(np.broadcast_to(given, d))
    if given.shape != (d, d):
        raise ValueError(
            f"bandwidth must be a number, {d} numbers or a ({d}, {d}) matrix, "
            f"not of shape {given.shape}"
        )
    if np.isfinite(given).all():
        scales = np.sqrt(abs(np.diag(given)))
        symmetric = (abs(given - given.T) <= 1e-10 * np.outer(scales, scales)).all()
        if symmetric and (found := _core.cholesky(given / 2 + given.T / 2, True)) is not None:
            return found
    raise ValueError("a bandwidth matrix must be finite, symmetric and positive definite")


def scales_of(root: Floats) -> Floats:
    """sqrt(diag(H))."""
    scales: Floats = np.hypot.reduce(abs(root), axis=1)
    return scales


def bandwidth_of(root: Floats) -> float | Floats:
    """h in 1-D, and H otherwise."""
    if len(root) == 1:
        return float(root[0, 0])
    matrix = _core.times_transpose(root)
    variances = matrix.diagonal().tolist()
    if not (min(variances) > 2.25e-308 and max(variances) < 1.69e308):
        raise OverflowError(
            f"the bandwidth matrix H does not fit a float64, since its scales are "
            f"{scales_of(root)}; use KDE.scales, or rescale the data"
        )
    return matrix


def reordered(root: Floats, axes: list[int]) -> Floats:
    """The root of H's rows and columns `axes`."""
    scales = scales_of(root)[axes, None]
    lower = np.linalg.qr((root[axes] / scales).T).R.T
    result: Floats = lower * np.sign(np.diag(lower)) * scales
    return result


def symmetric_rotation(root: Floats) -> Floats | None:
    """The rotation Q with L = H^(1/2) Q, or None if L is diagonal."""
    if not np.tril(root, -1).any():
        return None
    left, _, right = np.linalg.svd(root / abs(root).max())
    rotation: Floats = left @ right
    return rotation
