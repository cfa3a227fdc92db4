"""Pictures, on matplotlib."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._kde import KDE
from ._types import Data, Floats

if TYPE_CHECKING:
    from ._batch.batch import KDEBatch

_MOST_RUG_MARKS, _MOST_RIDGES = 5000, 200


def _axes(ax: Any) -> Any:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.gca()


def _label(axis: Any, text: object) -> None:
    """Column names are text, whatever dollar signs they have."""
    if not axis.get_label_text():
        axis.set_label_text(str(text), parse_math=False, usetex=False)


def _rows(kde: KDE) -> Floats:
    """The kept rows, relative to the sample's origin."""
    density = kde._density
    if density.sample.is_merged:
        raise ValueError("this estimate's sketch has merged points, so it has no rows to draw")
    return density.bounds.from_working(density.sample.points.copy())


def _thinned(rows: Floats) -> Floats:
    return rows[:: len(rows) // _MOST_RUG_MARKS + 1]


def _draw_histogram(kde: KDE, ax: Any, bins: int | bool, window: Floats) -> None:
    x, mass = _rows(kde)[:, 0], kde._density.sample.mass
    count = int(np.clip(2 * kde.n ** (1 / 3), 10, 100)) if bins is True else bins
    totals, edges = np.histogram(x, count, (window[0], window[1]), weights=mass)
    heights = totals / (len(x) if mass is None else mass.sum()) / np.diff(edges)
    ax.fill_between(
        kde._positions(edges[:, None]), np.r_[heights, 0], step="post", color="0.87", lw=0, zorder=0
    )


def draw_curve(
    kde: KDE,
    ax: Any,
    limits: Data,
    rug: bool,
    hist: int | bool,
    shade: float | None,
    style: dict[str, Any],
) -> Any:
    ax, grid = _axes(ax), kde.grid(limits=limits)
    (line,) = ax.plot(*grid.plot_args, **style)
    line.sticky_edges.y.append(0)
    color, (x,) = line.get_color(), grid.axes
    if hist:
        _draw_histogram(kde, ax, hist, kde._points(x[[0, -1]])[0][:, 0])
    for low, high in kde.hdr(shade).intervals if shade else ():
        if low < x[-1] and high > x[0]:
            ends = np.array([max(low, x[0]), min(high, x[-1])])
            inside = np.concatenate([ends[:1], x[(x > low) & (x < high)], ends[1:]])
            ax.fill_between(inside, kde.pdf(inside), color=color, alpha=0.25, lw=0)
    if rug:
        marks = kde._positions(_thinned(_rows(kde)))
        marks = marks[(marks >= x[0]) & (marks <= x[-1])]
        ax.vlines(
            marks, 0, 0.03, transform=ax.get_xaxis_transform(), color=color, lw=0.6, alpha=0.6
        )
    if kde.names:
        _label(ax.xaxis, kde.names[0])
    _label(ax.yaxis, "density" if kde._labels.clock is None else "density per second")
    return ax


def draw_contours(
    kde: KDE, ax: Any, limits: Data, rug: bool, masses: Sequence[float], style: dict[str, Any]
) -> Any:
    if not len(masses) or not all(0 < mass < 1 for mass in masses):
        raise ValueError(f"masses must be between 0 and 1, not {masses!r}")
    ax, grid = _axes(ax), kde.grid(limits=limits)
    # The levels come from the whole estimate, whatever part of it is shown.
    whole = grid if limits is None else kde.grid()
    heights = np.sort(whole.density, axis=None)[::-1]
    enclosed = np.cumsum(heights) / heights.sum() * whole.mass
    found = {
        float(heights[k]): mass
        for mass in masses
        if (k := np.searchsorted(enclosed, mass)) < heights.size
    }
    levels, color = sorted(found), style.pop("color", "C0")
    shades = [(color, alpha) for alpha in np.linspace(0.12, 0.6, len(levels))]
    ax.contourf(*grid.plot_args, [*levels, 2 * heights[0]], colors=shades)
    lines = ax.contour(*grid.plot_args, levels, **{"colors": [color], "linewidths": 1} | style)
    ax.clabel(
        lines,
        fmt={level: f"{100 * mass:g}%" for level, mass in found.items()},
        fontsize=8,
        colors="0.2",
    )
    if rug:
        ax.plot(
            *kde._positions(_thinned(_rows(kde))).T,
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
    batch: "KDEBatch", ax: Any, limits: Data, overlap: float, style: dict[str, Any]
) -> Any:
    if len(batch) > _MOST_RIDGES:
        raise ValueError(
            f"a ridgeline has at most {_MOST_RIDGES} rows, not {len(batch)}; make a batch of fewer"
        )
    ax, grid = _axes(ax), batch.grid(limits=limits)
    curves = grid.density * (1 + overlap) / np.nanmax(grid.density)
    style = {"facecolor": "#9ecae1", "edgecolor": "#08519c", "lw": 1} | style
    bases = np.arange(len(batch))[::-1]
    for base, curve in zip(bases, curves, strict=True):
        ax.fill_between(grid.axes[0], base, base + curve, **style)
    ax.set_yticks(bases, [str(key) for key in batch.keys], parse_math=False, usetex=False)
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "top", "right"]].set_visible(False)
    return ax


def plot_selectors(
    data: Data,
    selectors: Sequence[str] = ("silverman", "sj", "isj", "lscv"),
    ax: Any = None,
    **options: Any,
) -> Any:
    """Draw one 1-D sample's estimate under several selectors, over its histogram.

    Parameters
    ----------
    data, **options
        As for `KDE`.
    selectors : sequence of str
        Their names.
    ax : matplotlib.axes.Axes, optional
        The default is the current axes.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import parzen
    >>> ax = parzen.plot_selectors([1, 2, 2.5, 4, 7, 8], ["scott", "sj"])
    >>> ax.figure.clear()
    """
    kdes = [KDE(data, name, **options) for name in selectors]
    if not kdes or kdes[0].d > 1:
        raise ValueError("plot_selectors needs 1-D data and at least one selector")
    ax, window = _axes(ax), tuple(kdes[0].grid(2).axes[0])
    for name, kde in zip(selectors, kdes, strict=True):
        kde.plot(ax, limits=window, hist=kde is kdes[0], label=f"{name}: h = {kde.bandwidth:.3g}")
    ax.legend(frameon=False)
    return ax
