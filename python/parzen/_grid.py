"""An estimate on a regular grid."""

import itertools
import math
import operator
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from . import _core
from ._bounds import as_limits
from ._density import Density
from ._inputs import choose
from ._types import Data, Floats
from ._window import default_limits, default_sizes

Window = list[tuple[float, float]]

MAX_NODES = 1 << 26
_METHODS = ("auto", "fft", "direct")
_NODES_PER_CALL = 1 << 20


class Grid:
    """An estimate's values on a regular grid. `KDE.grid` makes it.

    Attributes
    ----------
    axes : tuple of d arrays
        The nodes along each axis.
    density : ndarray
        ``density[i, j]`` is the value at ``(axes[0][i], axes[1][j])``.

    Examples
    --------
    >>> import parzen
    >>> grid = parzen.KDE([0.0], bandwidth=1).grid(5, limits=(-2, 2))
    >>> grid.axes[0], grid.density.round(3)
    (array([-2., -1.,  0.,  1.,  2.]), array([0.054, 0.242, 0.399, 0.242, 0.054]))
    >>> round(grid.mass, 4)
    0.9545
    """

    def __init__(
        self, axes: tuple[Floats, ...], density: Floats, find_mass: Callable[[], Any]
    ) -> None:
        self.axes, self.density, self._find_mass = axes, density, find_mass

    @cached_property
    def mass(self) -> Any:
        """The estimate's mass inside the window, with any place on a periodic axis counted once."""
        return self._find_mass()

    @property
    def plot_args(self) -> tuple[Floats, ...]:
        """The axes and the values as matplotlib takes them.

        Use ``ax.plot(*grid.plot_args)`` in 1-D, and ``contour``, ``contourf`` or ``pcolormesh`` in
        the same way in 2-D.
        """
        return (*self.axes, self.density.T)

    def __repr__(self) -> str:
        form = ".6g" if self.axes[0].dtype.kind == "f" else ""
        spans = ", ".join(f"{len(x)} nodes from {x[0]:{form}} to {x[-1]:{form}}" for x in self.axes)
        return f"Grid({spans})"


def checked_sizes(size: Data, d: int) -> list[int]:
    try:
        sizes = [operator.index(one) for one in (size if hasattr(size, "__len__") else [size] * d)]
    except TypeError:
        raise TypeError(f"size must be an integer, or one for each axis, not {size!r}") from None
    if len(sizes) != d or min(sizes) < 1:
        raise ValueError(f"size must be positive, once or for each of {d} axes, not {size!r}")
    if math.prod(sizes) > MAX_NODES:
        raise ValueError(f"a grid of size {sizes} is over the limit of {MAX_NODES:,} nodes")
    return sizes


def checked_tol(tol: float) -> float:
    if not 0 < tol < 1:
        raise ValueError(f"tol must be between 0 and 1, not {tol!r}")
    return tol


def checked_limits(
    given: Data, d: int, origin: Floats | None, default: Callable[[], Window]
) -> Window:
    """Open sides are taken from the default window."""
    if given is None:
        return default()
    limits = as_limits(given, "limits", d, origin)
    for j, (low, high) in enumerate(limits):
        if high - low == math.inf:
            first, last = default()[j]
            if low == -math.inf:
                low = first if first < high else high - (last - first)
            if high == math.inf:
                high = last if last > low else low + (last - first)
            if not high - low < math.inf:
                raise ValueError(f"limits must span a finite length, not ({low}, {high})")
            limits[j] = low, high
    return limits


def axes_for(
    window: Window, sizes: list[int], origin: Floats | None
) -> tuple[list[Floats], list[Floats]]:
    """The nodes in the data's coordinates, and those same rounded nodes relative to the origin."""
    axes = [
        _core.linspace(low, high, count) for (low, high), count in zip(window, sizes, strict=True)
    ]
    if origin is None:
        return axes, axes
    shown = [nodes + shift for nodes, shift in zip(axes, origin, strict=True)]
    return shown, [nodes - shift for nodes, shift in zip(shown, origin, strict=True)]


def _mass_in(density: Density, window: Window) -> float:
    pieces = [axis.pieces(*limits) for axis, limits in zip(density.bounds, window, strict=True)]
    return sum(density.box_mass(*np.transpose(box)) for box in itertools.product(*pieces))


def _by_sums(density: Density, axes: list[Floats], tol: float) -> Floats:
    """Sums at each node, which are accurate relative to their own size."""
    loose = density.replace(rtol=tol / 2)
    values = np.empty([len(nodes) for nodes in axes])
    for start in range(0, values.size, _NODES_PER_CALL):
        stop = min(values.size, start + _NODES_PER_CALL)
        indices = np.unravel_index(np.arange(start, stop), values.shape)
        points = np.stack([nodes[index] for nodes, index in zip(axes, indices, strict=True)]).T
        values.reshape(-1)[start:stop] = loose.pdf(points)
    return values


def values_on(density: Density, axes: list[Floats], tol: float, method: int = 0) -> Floats:
    """The density at even nodes, relative to the sample's origin. `method` is in _METHODS."""
    working = axes.copy()
    slopes: list[Floats | None] = [None] * density.d
    for j in density.transformed:
        working[j], slopes[j] = _core.to_line(axes[j], *density.bounds[j][:2], False)
    values = _core.grid(density.core, working, slopes, tol, method)
    return _by_sums(density, axes, tol) if values is None else values


def make_grid(density: Density, size: Data, limits: Data, tol: float, method: str) -> Grid:
    d, origin = density.d, density.sample.origin
    if d > 4:
        raise ValueError(
            f"grids have at most 4 dimensions, not {d}; use marginal, or pdf at points"
        )
    tol, forced = checked_tol(tol), choose("method", method, _METHODS)
    sizes = None if size is None else checked_sizes(size, d)
    window = checked_limits(limits, d, origin, lambda: default_limits(density))
    shown, axes = axes_for(window, sizes or default_sizes(density, window), origin)
    values = values_on(density, axes, tol, forced)
    return Grid(tuple(shown), values, partial(_mass_in, density, window))
