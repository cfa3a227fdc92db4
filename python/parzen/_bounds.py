"""Bounds, and the working coordinates in which a transformed axis has none."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._inputs import as_floats, choose
from ._sample import Sample
from ._types import Data, Floats

BOUNDARIES = ("reflect", "truncate", "periodic", "transform")


class Axis(NamedTuple):
    """One axis's bounds, relative to the sample's origin. `boundary` is None without any."""

    low: float = -math.inf
    high: float = math.inf
    boundary: str | None = None

    def fold(self, x: Floats) -> Floats:
        """The points of the axis that those of the whole line reflect or wrap onto."""
        low, high, length = self.low, self.high, self.high - self.low
        if self.boundary == "periodic":
            folded = low + (x - low) % length
        elif self.boundary != "reflect":
            return x
        elif length < math.inf:
            folded = high - abs((x - low) % (2 * length) - length)
        else:
            folded = low + (low - x) if low > -math.inf else high - (x - high)
        return np.where((x >= low) & (x <= high), x, np.clip(folded, low, high))

    def pieces(self, low: float, high: float) -> list[tuple[float, float]]:
        """The parts of the axis that an interval covers, after wrapping if it is periodic."""
        if self.boundary != "periodic":
            return [(low, high)]
        start = float(self.fold(np.array(low)))
        stop = start + min(high - low, self.high - self.low)
        return [(start, stop), (self.low, self.low + max(0, stop - self.high))]

    def mirrors(self, x: Floats) -> NDArray[np.bool_]:
        """Whether reflection turns each point over an odd number of times."""
        if self.high - self.low == math.inf:
            return (x < self.low) | (x > self.high)
        return (x - self.low) % (2 * (self.high - self.low)) > self.high - self.low


_OPEN = Axis()


def _with_column(points: Floats, axis: int, column: Floats) -> Floats:
    if points.shape[1] == 1:
        return column[:, None]
    points = points.copy(order="F")
    points[:, axis] = column
    return points


def _is_plain_pair(pair: Data) -> bool:
    if type(pair) not in (tuple, list) or len(pair) != 2:
        return False
    low, high = pair
    return isinstance(low, (int, float)) and isinstance(high, (int, float)) and low < high


def as_limits(given: Data, name: str, d: int, origin: Floats | None) -> list[tuple[float, float]]:
    """One (low, high) for each axis, from one pair or a pair each. None leaves a side infinite."""
    listed = given if type(given) is list and len(given) == d else [given] * d
    if origin is None and all(map(_is_plain_pair, listed)):
        return [(float(low), float(high)) for low, high in listed]

    def is_sequence(value: Data) -> bool:
        return isinstance(value, list | tuple) or np.ndim(value) > 0

    def end(value: Data, axis: int, default: float) -> float:
        shift = None if origin is None else origin[axis : axis + 1]
        return default if value is None else float(as_floats(value, name, shift))

    pairs = list(given) if is_sequence(given) else []
    if len(pairs) == 2 and not any(map(is_sequence, pairs)):
        pairs = [pairs] * d
    pairs = [(None, None) if pair is None else pair for pair in pairs]
    if len(pairs) != d or not all(
        is_sequence(pair) and len(pair) == 2 and not any(map(is_sequence, pair)) for pair in pairs
    ):
        raise ValueError(f"{name} must be (low, high), or {d} such pairs, not {given!r}")
    limits = []
    for axis, (low, high) in enumerate(pairs):
        limits.append((end(low, axis, -math.inf), end(high, axis, math.inf)))
        if not limits[-1][0] < limits[-1][1]:
            raise ValueError(f"{name} must have low < high, not ({low}, {high})")
    return limits


class Bounds(tuple[Axis, ...]):
    """The axes of an estimate."""

    @staticmethod
    @lru_cache(64)
    def none(d: int) -> Bounds:
        return Bounds((_OPEN,) * d)

    @classmethod
    def checked(
        cls,
        sample: Sample,
        bounds: Data,
        boundary: str | Sequence[str | None] | None,
        default: str = "reflect",
    ) -> Bounds:
        if bounds is None and boundary is None:
            return cls.none(sample.d)
        axes = cls.parsed(sample.d, sample.origin, bounds, boundary, default)
        axes.check_data(sample)
        return axes

    @classmethod
    def parsed(
        cls,
        d: int,
        origin: Floats | None,
        bounds: Data,
        boundary: str | Sequence[str | None] | None,
        default: str,
    ) -> Bounds:
        per_axis = isinstance(boundary, list | tuple | np.ndarray)
        kinds: list[Any] = list(boundary) if per_axis else [boundary] * d  # type: ignore[arg-type]
        if len(kinds) != d:
            raise ValueError(f"boundary must be one name, or one for each of {d} axes")
        for kind in kinds:
            if kind is not None:
                choose("boundary", kind, BOUNDARIES)
        limits = as_limits((None, None) if bounds is None else bounds, "bounds", d, origin)
        axes = []
        for (low, high), kind in zip(limits, kinds, strict=True):
            bounded = low > -math.inf or high < math.inf
            if kind == "periodic" and (bounded or per_axis) and high - low == math.inf:
                raise ValueError("boundary='periodic' needs two finite bounds")
            axes.append(Axis(low, high, str(kind or default)) if bounded else Axis())
        if any(kinds) and not any(axis.boundary for axis in axes):
            raise ValueError(f"boundary={boundary!r} needs finite bounds")
        return cls(axes)

    def check_data(self, sample: Sample) -> None:
        extremes = zip(self, sample.core.low, sample.core.high, strict=True)
        for j, (axis, least, most) in enumerate(extremes):
            for value, bound, past in (
                (least, axis.low, axis.low - least),
                (most, axis.high, most - axis.high),
            ):
                if axis.boundary == "periodic" or past < 0:
                    continue
                if past == 0 and axis.boundary != "transform":
                    continue
                shift = 0.0 if sample.origin is None else float(sample.origin[j])
                where = f"column {j}"
                if not sample.is_merged:
                    row = sample.input_row(int(np.argmax(sample.points[:, j] == value)))
                    where = f"row {row}" + f", {where}" * (len(self) > 1)
                raise ValueError(
                    f"the data has {value + shift!r} ({where}), "
                    + (
                        f"outside the bound {bound + shift!r}"
                        if past
                        else f"on the bound {bound + shift!r}, which boundary='transform' sends "
                        "to infinity; widen the bounds, or use 'reflect'"
                    )
                )

    def having(self, boundary: str) -> list[int]:
        """The axes with this boundary."""
        if self.count(_OPEN) == len(self):
            return []
        return [j for j, axis in enumerate(self) if axis.boundary == boundary]

    @cached_property
    def transformed(self) -> list[int]:
        return self.having("transform")

    @cached_property
    def for_core(self) -> list[tuple[float, float, int]]:
        """The bounds in working coordinates, or an empty list if there are none."""
        if self.count(_OPEN) == len(self):
            return []
        return [
            (axis.low, axis.high, BOUNDARIES.index(axis.boundary))
            if axis.boundary and axis.boundary != "transform"
            else (-math.inf, math.inf, 0)
            for axis in self
        ]

    def to_working(
        self, x: Floats, log_slope: bool | None = None
    ) -> tuple[Floats, dict[int, Floats]]:
        """(m, d) points in working coordinates; and dy/dx or its log on each transformed axis."""
        slopes = {}
        for j in self.transformed:
            column, slopes[j] = _core.to_line(x[:, j], self[j].low, self[j].high, log_slope)
            x = _with_column(x, j, column)
        return x, slopes

    def from_working(self, y: Floats) -> Floats:
        """Moves (m, d) points back from working coordinates, in place."""
        for j in self.transformed:
            y[:, j] = _core.from_line(y[:, j], self[j].low, self[j].high)
        return y

    def working_sample(self, sample: Sample) -> Sample:
        """The sample transformed, and wrapped into periodic bounds."""
        points = self.to_working(sample.points)[0]
        for j in self.having("periodic"):
            if sample.core.low[j] < self[j].low or sample.core.high[j] > self[j].high:
                points = _with_column(points, j, self[j].fold(points[:, j]))
        return sample if points is sample.points else sample.with_points(points)

    def unrolled(self, sample: Sample) -> Sample:
        """A working sample with each periodic axis cut open at its widest gap."""
        for j in self.having("periodic"):
            column = _core.unroll(sample.points[:, j], self[j].low, self[j].high)
            sample = sample.with_points(_with_column(sample.points, j, column))
        return sample
