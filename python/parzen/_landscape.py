"""The rises and falls of a 1-D estimate: where it turns, and where it crosses a level."""

import math

import numpy as np

from . import _core
from ._density import Density
from ._types import Floats

_NODES_PER_BANDWIDTH = 16
# In transformed units, as far as the least float from a bound.
_OUTWARD = np.geomspace(0.01, 1500, 600)


def _mesh_near(points: Floats, width: float, reach: float) -> Floats:
    """Evenly spaced nodes over every stretch within `reach` of sorted points."""
    breaks = np.flatnonzero(np.diff(points) > 2 * reach)
    starts, stops = points[np.r_[0, breaks + 1]] - reach, points[np.r_[breaks, -1]] + reach
    steps = np.ceil((stops - starts) / width * _NODES_PER_BANDWIDTH).astype(np.intp) + 1
    within = np.arange(steps.sum() + len(steps)) - np.repeat(
        np.cumsum(steps + 1) - steps - 1, steps + 1
    )
    mesh: Floats = np.repeat(starts, steps + 1) + within * np.repeat(
        (stops - starts) / steps, steps + 1
    )
    return mesh


def _followed_outward(density: Density, nodes: Floats) -> Floats:
    """With more nodes past an end where a transform's slope keeps the density rising."""
    if len(nodes) < 2:
        return nodes
    axis, logs = density.bounds[0], density.logpdf(nodes[[0, 1, -1, -2], None])
    ends = density.bounds.to_working(nodes[[0, -1], None])[0]
    y = (ends + np.outer([-1, 1], _OUTWARD))[logs[::2] > logs[1::2]]
    x = density.bounds.from_working(y.reshape(-1, 1))[:, 0]
    return np.union1d(nodes, x[(x > axis.low) & (x < axis.high)])


def mesh(density: Density) -> Floats:
    """Sorted nodes with at most one turning point between neighbours, short of a near tie.

    They cover the stretches where the density can be concave, and both sides of each corner.
    """
    axis, y, name = density.bounds[0], density.sample.points[:, 0], density.kernel.name
    h = float(density.root[0, 0])
    widths = np.array([h]) if density.factors is None else h * density.factors
    octaves = np.ceil(np.log2(widths / widths.min()))
    parts = []
    for octave in np.unique(octaves):
        width = float(widths.min() * 2**octave)
        own = y if density.factors is None else y[octaves == octave]
        reach = 1.25 * width
        if axis.boundary == "transform":  # its slope moves a Gaussian's peak by up to h^2 y
            reach = width * min(density.core.reach(1e-300), 3 + width * (2 + abs(y).max()))
        elif axis.boundary:
            width = min(width, axis.high - axis.low)
            reach = 1.25 * width
        parts.append(_mesh_near(np.sort(own), width, reach))
    if name != "gaussian":
        corners = [y] if name == "exponential" else [y - widths, y, y + widths]
        nudge = np.maximum(widths * 1e-9, 4 * np.spacing(abs(y) + widths))
        parts += [corner + side for corner in corners for side in (-nudge, nudge)]
    nodes = density.bounds.from_working(axis.fold(np.concatenate(parts))[:, None])[:, 0]
    # A reflected density is level at its bound, and a transformed one is undefined there.
    ends = np.array([end for end in axis[:2] if math.isfinite(end)])
    inside = nodes[(nodes > axis.low) & (nodes < axis.high)]
    if axis.boundary == "transform":
        return _followed_outward(density, np.unique(inside))
    return np.unique(np.r_[inside, ends])


def turning_points(density: Density, nodes: Floats, with_minima: bool) -> Floats:
    """Local maxima, and perhaps minima, in order. A bound counts if the density falls from it."""
    axis = density.bounds[0]
    unit = float(density.root[0, 0])
    if not 1e-100 < unit < 1e100 and not density.transformed:  # the gradient would overflow
        rescaled = density.rescaled(np.array([1 / unit]))
        return turning_points(rescaled, nodes / unit, with_minima) * unit

    def survey(x: Floats) -> tuple[Floats, Floats]:
        """The density, and its logarithm's slope, which does not fade in a gap."""
        heights = density.pdf(x)
        with np.errstate(all="ignore"):
            slopes = density.gradient(x)[:, 0] / heights
        return heights, np.where(np.isnan(slopes), 0, slopes)

    heights, slopes = survey(nodes[:, None])
    # Slopes within rounding of 0 are level ground, not turns.
    stretch = density.bounds.to_working(nodes[:, None], log_slope=False)[1].get(0, 1.0)
    with np.errstate(over="ignore"):
        clear = abs(slopes) > stretch * (1e-12 / density.core.extent(0))
    x, slopes = nodes[clear], slopes[clear]
    rising = slopes > 0
    period = axis.high - axis.low if axis.boundary == "periodic" else None
    # Only rounding at a corner can make a circle slope one way.
    if not x.size or (period and rising.all() == rising.any()):
        return nodes[[np.argmax(heights)]]
    if period:
        x, slopes = np.r_[x, x[0] + period], np.r_[slopes, slopes[0]]
        rising = slopes > 0
    turns = np.flatnonzero((rising[:-1] != rising[1:]) & (rising[:-1] | with_minima))
    sense, ends = np.where(rising[turns], -1.0, 1.0), turns[:, None] + [0, 1]
    found = _core.crossings(
        lambda at, k: survey(at)[1] * sense[k], x[ends], slopes[ends] * sense[:, None]
    )
    found = axis.fold(found)
    if not period:
        found = np.r_[nodes[:1][~rising[:1]], found, nodes[-1:][rising[-1:]]]
    return np.sort(found)
