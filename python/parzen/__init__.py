"""Kernel density estimation: SciPy's exact answers at FFT speed.

Examples
--------
>>> import parzen
>>> kde = parzen.KDE([1.0, 2.0, 4.0], bandwidth=1.0)
>>> round(float(kde.pdf(2.0)), 4)
0.2316
"""

from . import bandwidth
from ._batch.batch import KDEBatch
from ._config import __version__, show_config
from ._grid import Grid
from ._hdr import Region
from ._kde import KDE

# Lazy, since scipy.stats alone takes several times as long to load as all the rest.
lazy from . import dask as dask
lazy from . import sklearn as sklearn
lazy from ._comparison import plot_selectors
lazy from ._patch import patch_scipy
lazy from ._scipy import gaussian_kde
lazy from ._sketch.sketch import Sketch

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


def __dir__() -> list[str]:
    return __all__
