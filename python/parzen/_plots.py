"""Pictures, on matplotlib."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy import matplotlib.pyplot as plt
lazy from matplotlib.patheffects import withStroke

from ._density import Density
from ._grid import Grid
from ._levels import contour_levels
from ._root import scales_of
from ._types import Data, Floats
lazy from ._batch.batch import KDEBatch
lazy from ._kde import KDE

_MOST_RUG_MARKS, _MOST_RIDGES = 5000, 200


def axes_or_current(ax: Any) -> Any:
    return plt.gca() if ax is None else ax


def _label(axis: Any, text: object) -> None:
    """Column names are text, whatever dollar signs they have."""
    if not axis.get_label_text():
        axis.set_label_text(str(text), parse_math=False, usetex=False)


class Rows(NamedTuple):
    """An estimate's rows, and the ways between its numbers and the caller's positions."""

    density: Density
    to_numbers: Callable[[Data], Floats]
    to_positions: Callable[[Floats], Any]
    are_times: bool

    def numbers(self) -> Floats:
        if self.density.sample.is_merged:
            raise ValueError("this estimate's sketch has merged points, so it has no rows to draw")
        return self.density.bounds.from_working(self.density.sample.points.copy())

    def marks(self) -> Any:
        rows = self.numbers()
        if len(rows) > _MOST_RUG_MARKS:  # every kth row could miss a whole group
            rows = np.random.default_rng(0).choice(rows, _MOST_RUG_MARKS, replace=False)
        return self.to_positions(rows)


def _draw_histogram(rows: Rows, ax: Any, bins: int | bool, ends: Data) -> None:
    x, sample = rows.numbers()[:, 0], rows.density.sample
    count = int(np.clip(2 * sample.n ** (1 / 3), 10, 100)) if bins is True else bins
    low, high = rows.to_numbers(ends)[:, 0]
    totals, edges = np.histogram(x, count, (low, high), weights=sample.mass)
    heights = totals / (len(x) if sample.mass is None else sample.mass.sum()) / np.diff(edges)
    steps = rows.to_positions(edges[:, None]), np.r_[heights, 0]
    ax.fill_between(*steps, step="post", color="0.87", lw=0, zorder=0)


def draw_curve(
    kde: KDE,
    rows: Rows,
    ax: Any,
    limits: Data,
    rug: bool,
    hist: int | bool,
    shade: float | None,
    style: dict[str, Any],
) -> Any:
    ax, grid = axes_or_current(ax), kde.grid(limits=limits)
    (line,) = ax.plot(*grid.plot_args, **style)
    line.sticky_edges.y.append(0)
    color, (x,) = line.get_color(), grid.axes
    if hist:
        _draw_histogram(rows, ax, hist, x[[0, -1]])
    for low, high in kde.hdr(shade).intervals if shade else ():
        if low < x[-1] and high > x[0]:
            ends = np.array([max(low, x[0]), min(high, x[-1])])
            inside = np.concatenate([ends[:1], x[(x > low) & (x < high)], ends[1:]])
            ax.fill_between(inside, kde.pdf(inside), color=color, alpha=0.25, lw=0)
    if rug:
        marks = rows.marks()
        marks = marks[(marks >= x[0]) & (marks <= x[-1])]
        ax.vlines(
            marks, 0, 0.03, transform=ax.get_xaxis_transform(), color=color, lw=0.6, alpha=0.6
        )
    if kde.names:
        _label(ax.xaxis, kde.names[0])
    _label(ax.yaxis, "density per second" if rows.are_times else "density")
    return ax


def _thinned(grid: Grid, density: Density) -> tuple[Any, ...]:
    """Contouring takes time for every node, and five to a Gaussian's width draw smooth lines."""
    if not density.kernel.is_normal or density.transformed:
        return grid.plot_args
    widths = 1 / scales_of(np.linalg.inv(density.narrowest_root()).T)
    x, y = grid.axes
    across, along = (
        np.r_[: len(at) - 1 : int(np.clip(width / 5 * len(at) / max(np.ptp(at), width), 1, 3)), -1]
        for at, width in zip(grid.axes, widths, strict=True)
    )
    return x[across], y[along], grid.density[across][:, along].T


def _label_lines(ax: Any, lines: Any, masses: list[float], grid: Grid) -> None:
    """On each level's longest piece, unless that is tiny; on different sides, so that none meet."""
    low, high = np.array([at[[0, -1]] for at in grid.axes]).T
    style = {"fontsize": 8, "color": "0.2", "ha": "center", "va": "center", "clip_on": True}
    halo = [withStroke(linewidth=2.5, foreground="white")]
    for k, (path, mass) in enumerate(zip(lines.get_paths(), masses, strict=True)):
        starts = np.flatnonzero(path.codes == path.MOVETO)
        piece = max(np.split(path.vertices, starts[1:]), key=len)
        shown = (piece - low) / np.where(high > low, high - low, 1)
        if len(piece) and np.ptp(shown, axis=0).max() > 0.08:
            across, up = (shown - shown.mean(axis=0)).T
            is_clear = (abs(shown - 0.5) < 0.44).all(axis=1)  # of the window's edges
            x, y = piece[np.argmax(np.cos(np.arctan2(up, across) - 2.2 + 2.4 * k) + 3 * is_clear)]
            ax.text(x, y, f"{100 * mass:g}%", path_effects=halo, **style)


def draw_contours(
    kde: KDE,
    rows: Rows,
    ax: Any,
    limits: Data,
    rug: bool,
    masses: Sequence[float],
    style: dict[str, Any],
) -> Any:
    if not len(masses) or not all(0 < mass < 1 for mass in masses):
        raise ValueError(f"masses must be between 0 and 1, not {masses!r}")
    ax, grid = axes_or_current(ax), kde.grid(limits=limits)
    # The levels come from the whole estimate, whatever part of it is shown.
    whole = grid if limits is None else kde.grid()
    heights = contour_levels(rows.density, whole, np.array(masses))
    found = dict(zip(heights.tolist(), masses, strict=True))
    levels, color = sorted(found), style.pop("color", "C0")
    shades = [(color, alpha) for alpha in np.linspace(0.12, 0.6, len(levels))]
    surface = _thinned(grid, rows.density)
    ax.contourf(*surface, [*levels, 2 * max(levels[-1], grid.density.max())], colors=shades)
    lines = ax.contour(*surface, levels, **{"colors": [color], "linewidths": 1} | style)
    _label_lines(ax, lines, [found[level] for level in levels], grid)
    if rug:
        ax.plot(
            *rows.marks().T,
            ".",
            color="0.25",
            ms=1.5,
            scalex=False,
            scaley=False,
        )
    for axis, name in zip((ax.xaxis, ax.yaxis), kde.names or (), strict=False):
        _label(axis, name)
    return ax


def draw_ridges(
    batch: KDEBatch, ax: Any, limits: Data, overlap: float, style: dict[str, Any]
) -> Any:
    if len(batch) > _MOST_RIDGES:
        raise ValueError(
            f"a ridgeline has at most {_MOST_RIDGES} rows, not {len(batch)}; make a batch of fewer"
        )
    ax, grid = axes_or_current(ax), batch.grid(limits=limits)
    curves = grid.density * (1 + overlap) / np.nanmax(grid.density)
    style = {"facecolor": "#9ecae1", "edgecolor": "#08519c", "lw": 1} | style
    bases = np.arange(len(batch))[::-1]
    for base, curve in zip(bases, curves, strict=True):
        ax.fill_between(grid.axes[0], base, base + curve, **style)
    ax.set_yticks(bases, [str(key) for key in batch.keys], parse_math=False, usetex=False)
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "top", "right"]].set_visible(False)
    return ax
