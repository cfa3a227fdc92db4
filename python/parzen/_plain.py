"""A short way to the commonest small estimate, where checking options would outlast the sum.

Whatever it does not take goes the usual way, which gives the same bits.
"""

# mypy takes a cached property for a read-only one.
# mypy: disable-error-code="override"

import math
from functools import cached_property

import numpy as np

from . import _core
from ._bounds import Bounds
from ._density import Density
from ._inputs import FLOAT64, plain_pandas
from ._kernel import NAMES, Kernel
from ._root import root_of
from ._sample import Sample
from ._types import Data, Floats

_MOST_VALUES = 2048
# KDE's defaults, which are quickest to know by identity.
_EUCLIDEAN, _RAISE = 2, "raise"
_PROFILES = {name: profile for profile, name in enumerate(NAMES)}
_FLOAT32 = np.dtype(np.float32)


class _PlainDensity(Density):
    """The core's estimate comes first, and what describes it follows on first need."""

    factors = rotation = origin = None
    transformed = Bounds.none(1).transformed

    def __init__(self, core: _core.Estimate, d: int, h: float, name: str, rtol: float) -> None:
        self.core, self.d, self._h, self._name, self.rtol = core, d, h, name, rtol

    @cached_property
    def sample(self) -> Sample:
        return Sample(self.core.points, copy=False)

    @cached_property
    def root(self) -> Floats:
        return root_of(self._h, self.d)

    @cached_property
    def kernel(self) -> Kernel:
        return Kernel.checked(self._name, 2, self.d)

    @cached_property
    def bounds(self) -> Bounds:
        return Bounds.none(self.d)


def fit_plainly(
    data: Data, h: Data, kernel: Data, norm: Data, nan_policy: Data, rtol: Data
) -> Density | None:
    """The estimate of a few finite floats with a number for their bandwidth, or None."""
    if not (
        isinstance(h, float)
        and norm is _EUCLIDEAN
        and nan_policy is _RAISE
        and type(kernel) is str
        and (profile := _PROFILES.get(kernel)) is not None
        and type(rtol) is float
        and 1e-16 < rtol < 1.0
        and 0.0 < h < math.inf
    ):
        return None
    if type(data) is not np.ndarray:  # a frame may have to be copied to tell
        data = plain_pandas(data) if getattr(data, "ndim", 0) == 1 else None
    if data is None or not 0 < (size := data.size) <= _MOST_VALUES:
        return None
    if data.dtype is _FLOAT32:
        data = data.astype(FLOAT64)
    core = _core.plain_estimate(data, h, rtol, profile)
    return None if core is None else _PlainDensity(core, size // len(data), h, kernel, rtol)
