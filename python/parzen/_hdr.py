"""Highest-density regions."""

import functools
import itertools
import math
import sys

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import brentq

from . import _core, _landscape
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
            nodes = np.r_[nodes, _landscape.turning_points(density, nodes, with_minima=True)]
        self.nodes = np.unique(np.r_[nodes, density.ppf(np.array([1e-300, 1 - 1e-16]))])
        self.logs = density.logpdf(self.nodes[:, None])

    def intervals(self, log_level: float) -> Floats:
        least = max(log_level - _SLACK, -sys.float_info.max)
        inside = np.concatenate([[False], self.logs >= least, [False]])
        edges = np.flatnonzero(inside[1:] != inside[:-1]).reshape(-1, 2, 1)
        # At each start and stop, the node outside and then the one inside.
        ends = (edges - [[1, 0], [0, 1]]).reshape(-1, 2)
        return _core.crossings(
            lambda x, _: self.density.logpdf(x) - least,
            self.nodes.take(ends, mode="clip"),
            self.logs.take(ends, mode="clip") - least,
        ).reshape(-1, 2)

    def mass(self, log_level: float) -> float:
        low, high = self.intervals(log_level).T
        return float(self.density.mass(low, high).sum())

    def log_level(self, mass: float) -> float:
        """The highest level whose set has `mass`, by Brent's method."""
        top = float(self.logs.max())
        surplus = functools.cache(lambda level: self.mass(level) - mass)
        if surplus(top) >= 0:
            return top
        for high, low in itertools.pairwise(top - np.r_[0, 2.0 ** np.arange(11)]):
            if surplus(low) >= 0:
                # A plateau makes the mass jump: stay below it.
                return float(brentq(surplus, low, high, xtol=1e-11)) - 2e-11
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
