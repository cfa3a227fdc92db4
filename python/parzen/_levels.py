"""Beyond 1-D, the level above which a density has a given mass."""

import itertools
import math

import numpy as np

from ._density import Density
from ._grid import Grid, values_on
from ._level_draws import LevelDraws
from ._types import Data, Floats

_DRAWS = 1 << 20
_MASS_ERROR = 3e-4  # one standard error, relative, up to 3-D
_CELLS, _TOL = {2: 800, 3: 160}, 1e-6


class _Heights:
    """A grid's values in order, and the mass that each encloses if every cell has this volume."""

    def __init__(self, values: Floats, volume: float) -> None:
        self.ordered = np.sort(values, axis=None)
        self.masses = np.cumsum(self.ordered[::-1]) * volume

    def holding(self, masses: Data) -> Floats:
        return np.asarray(
            self.ordered[::-1].take(np.searchsorted(self.masses, masses), mode="clip")
        )


class _Midpoints(_Heights):
    """The midpoint rule on a window, with each side cut into `size` cells."""

    def __init__(self, density: Density, window: Floats, size: int) -> None:
        self.edges = [np.linspace(low, high, size + 1) for low, high in window]
        self.volume = float(np.prod(np.diff(window) / size))
        self.values = values_on(density, [(at[1:] + at[:-1]) / 2 for at in self.edges], _TOL)
        super().__init__(self.values, self.volume)

    def window_over(self, level: float) -> Floats:
        """With a cell to spare, and two at one end, so that no data is symmetric in it."""
        inside, sides = self.values >= level, []
        for j, edges in enumerate(self.edges):
            cells = np.flatnonzero(inside.any(axis=tuple(np.delete(range(inside.ndim), j))))
            sides.append(edges.take([cells[0] - 1, cells[-1] + 3], mode="clip"))
        return np.array(sides)

    def error(self, level: float) -> float:
        """Of the mass above a level. Interleaved coarser grids err about independently."""
        d, above = self.values.ndim, self.values * (self.values >= level)
        parts = itertools.product([slice(0, None, 2), slice(1, None, 2)], repeat=d)
        spread = np.std([above[part].sum() for part in parts], ddof=1) * 2 ** (d / 2)
        doubt = _TOL * self.ordered[-1]
        first, last = np.searchsorted(self.ordered, [level - doubt, level + doubt])
        return float(max(spread, (last - first - 1) * level) * self.volume)


def _half_widths_across(density: Density, window: Floats) -> float:
    """Of the narrowest kernel, along the side of a window that has most."""
    per_unit = np.linalg.norm(np.linalg.inv(density.narrowest_root()), axis=0)
    return 2 * float((np.diff(window).ravel() * per_unit).max()) * density.kernel.equivalent_width()


def _log_level_from_grids(density: Density, mass: float) -> float | None:
    """One grid finds the region and a second measures it. None if they are not fine enough."""
    core, rows, size = density.core, density.sample.core, _CELLS[density.d]
    pads = [core.reach(_TOL) * core.extent(j) for j in range(density.d)]
    window = np.array(
        [
            axis[:2]
            if axis.boundary == "periodic"
            else (max(axis.low, low - pad), min(axis.high, high + pad))
            for axis, low, high, pad in zip(density.bounds, rows.low, rows.high, pads, strict=True)
        ]
    )
    needed = _half_widths_across(density, window)
    if not needed < size:
        return None
    # At half a kernel's width apart, some node has most of each peak's height.
    rough = _Midpoints(density, window, max(size // 4, int(needed)))
    fine = _Midpoints(density, rough.window_over(float(rough.holding(mass)) / 2), size)
    level = float(fine.holding(mass))
    is_accurate = fine.masses[-1] > mass and fine.error(level) < _MASS_ERROR * mass
    return math.log(level) if is_accurate and level > 100 * _TOL * fine.ordered[-1] else None


def _holding(logs: Floats, masses: Data) -> Floats:
    return np.asarray(np.quantile(logs, 1 - masses, method="lower"))


def _log_level_from_draws(density: Density, mass: float) -> float:
    """The spread among some small batches tells how many more draws the accuracy needs."""
    most, error = (4 * _DRAWS, _MASS_ERROR) if density.d <= 3 else (_DRAWS // 8, 5 * _MASS_ERROR)
    draws = LevelDraws(density, most)
    batches = [draws.logs(most // 256) for _ in range(16)]
    logs = np.concatenate(batches)
    level = _holding(logs, mass)
    variance = np.var([(batch > level).mean() for batch in batches], ddof=1) / len(batches)
    variance += 1 / len(logs) ** 2  # where no batch has a hit
    # Half as many again, since that variance is itself uncertain. A thin tail keeps its digits too.
    allowed = max(error * min(mass, 20 * (1 - mass)), 1e-12)
    needed = 1.5 * len(logs) * variance / allowed**2
    more = draws.logs(int(min(needed, draws.most)) - len(logs))
    return float(_holding(np.r_[logs, more], mass))


def log_level_of(density: Density, mass: float) -> float:
    """For a mass below 1."""
    found = None
    if density.d in _CELLS and not density.transformed and density.kernel.name != "box":
        units = density.bandwidth_units()
        found = _log_level_from_grids(density.rescaled(1 / units), mass)
    if found is None:
        return _log_level_from_draws(density, mass)
    return found - float(np.log(units).sum())


def contour_levels(density: Density, grid: Grid, masses: Floats) -> Floats:
    """To about 1% of the mass: from the grid, if it resolves the kernel and holds nearly all."""
    window = np.array([at[[0, -1]] for at in grid.axes])
    is_fine = _half_widths_across(density, window) < min(grid.density.shape)
    if density.transformed or not is_fine or grid.mass < max(0.99, masses.max()):
        draws = LevelDraws(density.replace(rtol=1e-4), 1 << 13)
        return np.exp(_holding(draws.logs(draws.most), masses))
    return _Heights(grid.density, grid.mass / grid.density.sum()).holding(masses)
