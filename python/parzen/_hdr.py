"""Highest-density regions."""

import math

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import brentq

from . import _landscape
from ._density import Density
from ._levels import log_level_of
from ._types import Data, Floats
lazy from ._kde import KDE

# Points on a plateau at the level are inside, though their densities differ by rounding.
_SLACK = 1e-9


class Region:
    """The points where an estimate's density is at least a level. `KDE.hdr` makes it.

    Attributes
    ----------
    mass : float
        The mass that was asked for.
    level : float
        The least density in the region.

    Examples
    --------
    >>> import parzen
    >>> region = parzen.KDE([0.0], bandwidth=1.0).hdr(0.95)
    >>> region.intervals.round(2)
    array([[-1.96,  1.96]])
    >>> region.contains([0.0, 2.0])
    array([ True, False])
    """

    def __init__(self, kde: KDE, mass: float, log_level: float, intervals: Floats | None) -> None:
        self._kde, self._log_level, self._intervals = kde, log_level, intervals
        self.mass = mass
        with np.errstate(over="ignore"):
            self.level = float(np.exp(log_level))

    @property
    def intervals(self) -> Floats:
        """In 1-D, the region as a (k, 2) array of disjoint (low, high), in order."""
        if self._intervals is None:
            raise AttributeError("only a 1-D region has intervals; use contains()")
        return self._intervals.copy()

    def contains(self, x: Data) -> NDArray[np.bool_]:
        """Whether each point is in the region. `x` is as for `KDE.pdf`."""
        logs = self._kde.logpdf(x)
        return (logs >= self._log_level - _SLACK) & (logs > -math.inf)

    def __repr__(self) -> str:
        return f"Region(mass={self.mass:g}, level={self.level:.6g})"


class _LevelSets:
    """A 1-D estimate's level sets, from nodes between which it is monotone."""

    def __init__(self, density: Density) -> None:
        self.density = density
        nodes = _landscape.mesh(density)
        if density.kernel.name != "box":
            nodes = np.concatenate([nodes, *_landscape.turning_points(density, nodes)])
        self.nodes = np.unique(np.r_[nodes, density.ppf(np.array([1e-300, 1 - 1e-16]))])
        self.logs = density.logpdf(self.nodes[:, None])

    def intervals(self, log_level: float) -> Floats:
        def is_inside(logs: Floats) -> NDArray[np.bool_]:
            return (logs >= log_level - _SLACK) & (logs > -math.inf)

        inside = np.r_[False, is_inside(self.logs), False]
        edges = np.flatnonzero(inside[1:] != inside[:-1]).reshape(-1, 2)
        inner = np.c_[edges[:, 0], edges[:, 1] - 1].ravel()
        outer = np.clip(np.c_[edges[:, 0] - 1, edges[:, 1]], 0, len(self.nodes) - 1).ravel()
        return _landscape.bisect(
            lambda x: is_inside(self.density.logpdf(x[:, None])),
            self.nodes[outer],
            self.nodes[inner],
        ).reshape(-1, 2)

    def mass(self, log_level: float) -> float:
        low, high = self.intervals(log_level).T
        return float(self.density.mass(low, high).sum())

    def log_level(self, mass: float) -> float:
        """The highest level whose set has `mass`, by Brent's method."""
        top = float(self.logs.max())
        if self.mass(top) >= mass:
            return top
        for depth in 2.0 ** np.arange(11):
            if self.mass(top - depth) >= mass:
                found = brentq(lambda level: self.mass(level) - mass, top - depth, top, xtol=1e-11)
                return float(found) - 2e-11  # a plateau makes the mass jump: stay below it
        return -math.inf


def highest_density(density: Density, mass: float) -> tuple[float, Floats | None]:
    """The log of the level, and in 1-D the intervals."""
    if density.d > 1:
        return (-math.inf if mass == 1 else log_level_of(density, mass)), None
    sets = _LevelSets(density)
    log_level = -math.inf if mass == 1 else sets.log_level(mass)
    if mass == 1 and not density.core.compact:
        return log_level, np.array([density.bounds[0][:2]], dtype=np.float64)
    return log_level, sets.intervals(log_level)
