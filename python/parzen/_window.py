"""The default window and size of a grid: the bulk of the mass, with the kernel resolved."""

import functools
import math

import numpy as np

from ._density import Density
from ._draws import rows_at
from ._types import Floats

# Nodes per axis by dimension: the usual number, and the most that resolving the kernel may take.
_SIZES = {1: (1024, 16384), 2: (256, 1024), 3: (64, 160), 4: (24, 48)}
_PROBES = 8192
_TAIL = 0.005


@functools.cache
def _probed_shares() -> Floats:
    return (np.arange(_PROBES) + np.random.default_rng(0).random(_PROBES)) / _PROBES


def _probes(density: Density) -> Floats:
    """Points that stand for equal shares of the weight."""
    points, mass, shares = density.sample.points, density.sample.mass, _probed_shares()
    if mass is None and len(points) <= _PROBES:
        return points
    rows = (shares * len(points)).astype(np.intp) if mass is None else rows_at(mass, shares)
    return np.stack([column[rows] for column in points.T]).T


def _has_long_tails(density: Density, axis: int, span: float) -> bool:
    """A quick look at a few rows, which is enough to clear most data."""
    points = density.sample.points
    few = np.sort(points[:: len(points) // 64 + 1, axis])
    return density.sample.mass is not None or len(few) < 4 or bool(span > 3.5 * (few[-2] - few[1]))


def _bulk(
    values: Floats, low: float, high: float, pad: float, longest: float
) -> tuple[float, float]:
    """The data's range, less tails that would take most of it, and at most `longest`."""
    ordered = np.sort(values)
    cut = int(_TAIL * len(ordered))
    first, last = ordered[cut], ordered[-1 - cut]
    if high - low > 2 * (last - first) + 4 * pad:
        spare = (last - first) / 4 + pad
        inside = ordered[(ordered >= first - spare) & (ordered <= last + spare)]
        low, high = inside[0], inside[-1]
    if high - low > longest:
        starts = np.arange(0, len(ordered), len(ordered) // 1024 + 1)
        ends = np.searchsorted(ordered, ordered[starts] + longest, side="right")
        best = np.argmax(ends - starts)
        low, high = ordered[starts[best]], ordered[ends[best] - 1]
    return float(low), float(high)


def default_limits(density: Density) -> list[tuple[float, float]]:
    """In data units, relative to the sample's origin."""
    most = _SIZES[density.d][1]
    sample, core = density.sample, density.core
    # Padding by where the profile falls to 1% leaves out under 0.5% of a kernel.
    reach = core.reach(0.01)
    typical = 1.0
    if density.factors is not None:
        typical = min(1.0, 2 * float(np.median(density.factors) / density.factors.max()))
    limits, probes = [], None
    for j, (axis, low, high) in enumerate(
        zip(density.bounds, sample.core.low, sample.core.high, strict=True)
    ):
        pad = reach * core.extent(j) * typical
        longest = most * _resolution(density, j) - 2 * pad
        if high - low > longest or (
            high - low > 16 * pad and _has_long_tails(density, j, high - low)
        ):
            probes = _probes(density) if probes is None else probes
            low, high = _bulk(probes[:, j], low, high, pad, max(longest, 2 * pad))
            inside = (probes[:, j] >= low) & (probes[:, j] <= high)
            probes = probes.compress(inside, axis=0) if inside.any() else probes
        low, high = low - pad, high + pad
        if axis.boundary == "transform":
            low, high = _transformed_limits(density, j, low, high)
        elif axis.boundary == "periodic" and axis.high - axis.low < max(longest, 2 * (high - low)):
            low, high = axis.low, axis.high
        elif axis.boundary and axis.boundary != "periodic":
            # A bound that is nearly in view is shown.
            near = (high - low) / 4
            low, high = (
                axis.low if low - near < axis.low else low,
                axis.high if high + near > axis.high else high,
            )
        limits.append((low, max(high, math.nextafter(low, math.inf))))
    return limits


def _transformed_limits(
    density: Density, axis: int, low: float, high: float
) -> tuple[float, float]:
    """The window on a transformed axis, whose long side would otherwise hide the rest."""
    y = np.zeros((4, density.d))
    y[:, axis] = low, high, *np.quantile(_probes(density)[:, axis], [_TAIL * 2, 1 - _TAIL * 2])
    low, high, first, last = density.bounds.from_working(y)[:, axis].tolist()
    if density.bounds[axis].high - density.bounds[axis].low < math.inf:
        return low, high
    spare = (last - first) * (2 * density.core.extent(axis) + 0.25) or math.inf
    return max(low, first - spare), min(high, last + spare)


def _resolution(density: Density, axis: int) -> float:
    """The node spacing that just resolves the kernel, in working coordinates."""
    narrowest = (
        1.0 if density.factors is None else float(density.factors.min() / density.factors.max())
    )
    return density.core.extent(axis) * narrowest / density.kernel.equivalent_width()


def default_sizes(density: Density, limits: list[tuple[float, float]]) -> list[int]:
    """Two nodes to each width of the kernel, within the usual and the largest size."""
    usual, most = _SIZES[density.d]
    sizes = []
    for j, (low, high) in enumerate(limits):
        wanted = (
            most if j in density.transformed else 2 * (high - low) / _resolution(density, j) + 1
        )
        sizes.append(max(usual, math.ceil(min(wanted, most))))
    return sizes
