"""The choice of kernel and norm."""

import math
import numbers
from functools import lru_cache
from typing import NamedTuple

from . import _core
from ._inputs import choose

NAMES = (
    "gaussian",
    "exponential",
    "box",
    "triangle",
    "epanechnikov",
    "biweight",
    "triweight",
    "tricube",
    "cosine",
)


class Kernel(NamedTuple):
    name: str
    norm: float
    d: int

    @classmethod
    def checked(cls, name: str, norm: object, d: int) -> Kernel:
        if type(name) is str and type(norm) is int:
            return _checked_once(name, norm, d)
        choose("kernel", name, NAMES)
        if isinstance(norm, str) and norm == "inf":
            norm = math.inf
        if not isinstance(norm, int | float | numbers.Real) or not float(norm) >= 1:
            raise ValueError(f"norm must be a number of at least 1, or inf, not {norm!r}")
        return cls(name, float(norm) if d > 1 else 2.0, d)

    @property
    def profile(self) -> int:
        return NAMES.index(self.name)

    @property
    def is_normal(self) -> bool:
        return self.name == "gaussian" and self.norm == 2

    def equivalent_width(self) -> float:
        """The bandwidth that smooths as much as a Gaussian of bandwidth 1."""
        if self.is_normal:
            return 1.0
        own = _core.log_canonical_bandwidth(self.profile, self.norm, self.d)
        return math.exp(own - _core.log_canonical_bandwidth(0, 2.0, self.d))


@lru_cache(256)
def _checked_once(name: str, norm: int, d: int) -> Kernel:
    return Kernel.checked(name, float(norm), d)
