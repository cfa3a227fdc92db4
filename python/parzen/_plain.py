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
from ._inputs import FLOAT64
from ._kernel import NAMES, Kernel
from ._root import root_of
from ._sample import Sample
from ._types import Data, Floats

_MOST_VALUES = 2048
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
    """The estimate of a small array of finite floats with a number for its bandwidth, or None."""
    if not (
        isinstance(h, float)
        and type(data) is np.ndarray
        and type(kernel) is type(nan_policy) is str
        and type(norm) is int
        and type(rtol) is float
        and 0.0 < h < math.inf
        and 0 < (size := data.size) <= _MOST_VALUES
        and kernel in NAMES
        and norm == 2
        and nan_policy == "raise"
        and 1e-16 < rtol < 1.0
    ):
        return None
    if data.dtype is _FLOAT32:
        data = data.astype(FLOAT64)
    core = _core.plain_estimate(data, h, rtol, NAMES.index(kernel))
    return None if core is None else _PlainDensity(core, size // len(data), h, kernel, rtol)
