"""The rises and falls of a 1-D estimate: where it turns, and where it crosses a level."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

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
    widths = np.full(len(y), h) if density.factors is None else h * density.factors
    octaves = np.ceil(np.log2(widths / widths.min()))
    parts = []
    for octave in np.unique(octaves):
        width = widths.min() * 2**octave
        reach = 1.25 * width
        if axis.boundary == "transform":  # its slope moves a Gaussian's peak by up to h^2 y
            reach = width * min(density.core.reach(1e-300), 3 + width * (2 + abs(y).max()))
        elif axis.boundary:
            width = min(width, axis.high - axis.low)
            reach = 1.25 * width
        parts.append(_mesh_near(np.sort(y[octaves == octave]), width, reach))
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


def bisect(is_past: Callable[[Floats], NDArray[np.bool_]], before: Floats, past: Floats) -> Floats:
    """Where a test first turns true on the way from `before` to `past`."""
    for _ in range(52):
        middle = before / 2 + past / 2
        if ((middle == before) | (middle == past)).all():
            break
        passed = is_past(middle)
        before, past = np.where(passed, before, middle), np.where(passed, middle, past)
    return past


def turning_points(density: Density, nodes: Floats) -> tuple[Floats, Floats]:
    """The local maxima and minima, each in order. A bound counts if the density falls from it."""
    axis = density.bounds[0]
    unit = float(density.root[0, 0])
    if not 1e-100 < unit < 1e100 and not density.transformed:  # the gradient would overflow
        maxima, minima = turning_points(density.rescaled(np.array([1 / unit])), nodes / unit)
        return maxima * unit, minima * unit

    def slope(x: Floats) -> Floats:
        return density.gradient(x[:, None])[:, 0]

    heights, slopes = density.pdf(nodes[:, None]), slope(nodes)
    # Slopes within rounding of 0 are level ground, not turns.
    stretch = density.bounds.to_working(nodes[:, None], log_slope=False)[1].get(0, 1.0)
    with np.errstate(over="ignore", invalid="ignore"):
        clear = abs(slopes) > heights * stretch * (1e-12 / density.core.extent(0))
    x, rising = nodes[clear], slopes[clear] > 0
    period = axis.high - axis.low if axis.boundary == "periodic" else None
    # Only rounding at a corner can make a circle slope one way.
    if not x.size or (period and rising.all() == rising.any()):
        return nodes[[np.argmax(heights)]], x[:0]
    if period:
        x, rising = np.r_[x, x[0] + period], np.r_[rising, rising[0]]
    turns = np.flatnonzero(rising[:-1] != rising[1:])
    sense = np.where(rising[turns], 1.0, -1.0)
    found = axis.fold(bisect(lambda at: slope(at) * sense <= 0, x[turns], x[turns + 1]))
    maxima, minima = found[sense > 0], found[sense < 0]
    if not period:
        maxima = np.r_[nodes[:1][~rising[:1]], maxima, nodes[-1:][rising[-1:]]]
    return np.sort(maxima), np.sort(minima)
