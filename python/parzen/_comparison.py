"""A picture of one sample under several selectors."""

from collections.abc import Sequence
from typing import Any

from ._kde import KDE
from ._plots import axes_or_current
from ._types import Data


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
    ax, window = axes_or_current(ax), tuple(kdes[0].grid(2).axes[0])
    for name, kde in zip(selectors, kdes, strict=True):
        kde.plot(ax, limits=window, hist=kde is kdes[0], label=f"{name}: h = {kde.bandwidth:.3g}")
    ax.legend(frameon=False)
    return ax
