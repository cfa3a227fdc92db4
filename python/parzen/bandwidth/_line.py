"""The classical selectors for a 1-D sample, which the core runs."""

import numpy as np

from .. import _core
from .._sample import Sample
from .._types import Floats
from ._observations import as_given, line_observations, warn_of_fallback
from ._selection import require_spread

# The core's code for each of KDE's names, and for two variants that only functions offer.
CODES = ("scott", "silverman", "sj", "dpi", "isj", "lscv", "lscv grid", "mlcv")
CORE_SELECTORS = {name: code for code, name in enumerate(CODES)} | {"auto": CODES.index("sj")}


def line_root(sample: Sample, name: str) -> Floats:
    require_spread(sample)
    code = CORE_SELECTORS[name]
    detail = _core.detail_of(code)
    h, used = _core.select_bandwidth(
        code, as_given(sample, [0.0]) if detail is None else line_observations(sample, detail)
    )
    if used != code and name != "auto":
        warn_of_fallback(name, CODES[used])
    return np.array(h, ndmin=2)
