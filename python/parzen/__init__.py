"""Kernel density estimation: SciPy's exact answers at FFT speed.

Examples
--------
>>> import parzen
>>> kde = parzen.KDE([1.0, 2.0, 4.0], bandwidth=1.0)
>>> round(float(kde.pdf(2.0)), 4)
0.2316
"""

from importlib import import_module
from typing import TYPE_CHECKING

from . import bandwidth
from ._batch.batch import KDEBatch
from ._config import __version__, show_config
from ._grid import Grid
from ._hdr import Region
from ._kde import KDE

if TYPE_CHECKING:
    from . import dask as dask
    from . import sklearn as sklearn
    from ._comparison import plot_selectors
    from ._patch import patch_scipy
    from ._scipy import gaussian_kde
    from ._sketch.sketch import Sketch

__all__ = [
    "KDE",
    "Grid",
    "KDEBatch",
    "Region",
    "Sketch",
    "__version__",
    "bandwidth",
    "gaussian_kde",
    "patch_scipy",
    "plot_selectors",
    "show_config",
]

# Loaded on first use: scipy.stats alone takes several times as long as everything else here.
_LAZY = {
    "gaussian_kde": "._scipy",
    "patch_scipy": "._patch",
    "plot_selectors": "._comparison",
    "Sketch": "._sketch.sketch",
}
_OPTIONAL_MODULES = ("dask", "sklearn")


def __getattr__(name: str) -> object:
    if name in _OPTIONAL_MODULES:
        return import_module(f".{name}", __name__)
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_LAZY[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return __all__
