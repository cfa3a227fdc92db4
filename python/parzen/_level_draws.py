"""Seeded draws from a density, whose log densities tell the level that holds a mass."""

import functools
import math
from collections.abc import Callable

import numpy as np

from ._density import Density
from ._draws import directions, draw, place, rows_at
from ._types import LOG_DENSITY, Floats

_AT_ONCE = 1 << 20
_GOLDEN = (math.sqrt(5) - 1) / 2


class _Strata:
    """By the row's density and the offset's radius, which explain most of a draw's variance."""

    def __init__(self, density: Density) -> None:
        self.density, sample = density, density.sample
        self.order = np.argsort(density.core.density(sample.points, LOG_DENSITY), kind="stable")
        self.weights = np.ones(len(self.order)) if sample.mass is None else sample.mass[self.order]
        reach = density.core.reach(1e-12) * (1 if density.core.compact else 1 + density.d / 8)
        self.radii = np.linspace(0, reach, 1 << 12)
        middles = (self.radii[1:] + self.radii[:-1]) / 2
        profile = Density.of_one_kernel(density.kernel._replace(d=1, norm=2.0), np.eye(1))
        shells = profile.logpdf(middles[:, None]) + (density.d - 1) * np.log(middles)
        self.within = np.r_[0, np.cumsum(np.exp(shells - shells.max()))]

    def draw(self, wanted: int, rng: np.random.Generator) -> Floats:
        """About this many, after any truncation."""
        density = self.density
        count = math.ceil(1.02 * wanted / density.core.retained_mass)
        rows = rows_at(self.weights, np.modf(np.arange(count) * _GOLDEN + rng.random())[0])
        inside = (np.arange(count) + rng.random()) / count * self.within[-1]
        radii = np.interp(inside, self.within, self.radii)
        offsets = directions(density.kernel, rng, count) * radii[:, None]
        return density.bounds.from_working(place(density, self.order[rows], offsets))


class LevelDraws:
    """Of which about `most` may be needed if they are stratified."""

    def __init__(self, density: Density, most: int) -> None:
        self.density, self.rng = density, np.random.default_rng(0)
        self.draw: Callable[[int, np.random.Generator], Floats]
        # Twice as many plain draws are quicker than ranking very many rows, or dropping most draws.
        if len(density.sample.points) > 4 * most or density.core.retained_mass < 0.1:
            self.draw, self.most = functools.partial(draw, density), 2 * most
        else:
            self.draw, self.most = _Strata(density).draw, most

    def logs(self, wanted: int) -> Floats:
        """The log density at this many draws or more, independent of any before."""
        density, logs = self.density, [np.empty(0)]
        at_once = int(min(1, 4 / density.d) * _AT_ONCE * max(density.core.retained_mass, 0.1))
        while (missing := wanted - sum(map(len, logs))) > 0:
            logs.append(density.logpdf(self.draw(min(missing, at_once), self.rng)))
        return np.concatenate(logs)
