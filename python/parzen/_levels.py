"""Beyond 1-D, the level above which a density has a given mass."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ._density import Density
from ._draws import directions, draw, place, rows_at
from ._grid import Grid, values_on
from ._types import LOG_DENSITY, Data, Floats

_DRAWS = 1 << 20
_GOLDEN = (math.sqrt(5) - 1) / 2
_CELLS, _TOL = {2: 800, 3: 160}, 1e-6


class _Midpoints:
    """The midpoint rule on a window, with each side cut into `size` cells."""

    def __init__(self, density: Density, window: Floats, size: int) -> None:
        self.edges = [np.linspace(low, high, size + 1) for low, high in window]
        self.volume = float(np.prod(np.diff(window) / size))
        self.values = values_on(density, [(at[1:] + at[:-1]) / 2 for at in self.edges], _TOL)
        self.ordered = np.sort(self.values, axis=None)
        self.masses = np.cumsum(self.ordered[::-1]) * self.volume

    def level(self, mass: float) -> float:
        return float(self.ordered[::-1].take(np.searchsorted(self.masses, mass), mode="clip"))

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
    fine = _Midpoints(density, rough.window_over(rough.level(mass) / 2), size)
    level = fine.level(mass)
    is_accurate = fine.masses[-1] > mass and fine.error(level) < 3e-4 * mass
    return math.log(level) if is_accurate and level > 100 * _TOL * fine.ordered[-1] else None


def _stratified_draws(density: Density, count: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Batches of at most `count` draws, without end.

    They are stratified by the row's own density and by the offset's radius, which between them
    explain most of the variance of the density at a draw.
    """
    d, kernel, sample = density.d, density.kernel, density.sample
    order = np.argsort(density.core.density(sample.points, LOG_DENSITY), kind="stable")
    reach = density.core.reach(1e-12) * (1 if density.core.compact else 1 + d / 8)
    radii = np.linspace(0, reach, 1 << 12)
    middles = (radii[1:] + radii[:-1]) / 2
    profile = Density.of_one_kernel(kernel._replace(d=1, norm=2.0), np.eye(1))
    shells = profile.logpdf(middles[:, None]) + (d - 1) * np.log(middles)
    within = np.r_[0, np.cumsum(np.exp(shells - shells.max()))]
    weights = np.ones(len(order)) if sample.mass is None else sample.mass[order]
    while True:
        shares = np.modf(np.arange(count) * _GOLDEN + rng.random())[0]
        radius = np.interp((np.arange(count) + rng.random()) / count * within[-1], within, radii)
        offsets = directions(kernel, rng, count) * radius[:, None]
        y = place(density, order[rows_at(weights, shares)], offsets)
        yield density.bounds.from_working(y)


def _log_levels_from_draws(density: Density, masses: Data, wanted: int) -> Floats:
    """Quantiles of the density at draws from it."""
    rng, logs = np.random.default_rng(0), list[Floats]()
    count = min(wanted, _DRAWS, 4 * _DRAWS // density.d)  # at a time
    # Twice as many plain draws are quicker than ranking very many rows, or dropping most draws.
    if len(density.sample.points) > 4 * wanted or density.core.retained_mass < 0.1:
        logs = [density.logpdf(draw(density, count, rng)) for _ in range(2 * wanted // count)]
    batches = _stratified_draws(density, count, rng)
    while sum(map(len, logs)) < wanted:
        logs.append(density.logpdf(next(batches)))
    return np.asarray(np.quantile(np.concatenate(logs), 1 - np.asarray(masses), method="lower"))


def log_level_of(density: Density, mass: float) -> float:
    """For a mass below 1."""
    found = None
    if density.d in _CELLS and not density.transformed and density.kernel.name != "box":
        units = density.bandwidth_units()
        found = _log_level_from_grids(density.rescaled(1 / units), mass)
    if found is None:
        wanted = 4 * _DRAWS if density.d <= 3 else _DRAWS // 8
        return float(_log_levels_from_draws(density, mass, wanted))
    return found - float(np.log(units).sum())


def contour_levels(density: Density, grid: Grid, masses: Floats) -> Floats:
    """To about 1% of the mass: from the grid, if it resolves the kernel and holds nearly all."""
    window = np.array([at[[0, -1]] for at in grid.axes])
    is_fine = _half_widths_across(density, window) < min(grid.density.shape)
    if density.transformed or not is_fine or grid.mass < max(0.99, masses.max()):
        return np.exp(_log_levels_from_draws(density.replace(rtol=1e-4), masses, 1 << 13))
    heights = np.sort(grid.density, axis=None)[::-1]
    enclosed = np.cumsum(heights) / heights.sum() * grid.mass
    return heights.take(np.searchsorted(enclosed, masses), mode="clip")
