"""The checked observations that every front end works from."""

import copy as _copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._inputs import as_data, as_floats, choose, mask_of
from ._types import Data, Floats, Indices

MAX_DIMENSIONS = 5000


class NoDataError(ValueError):
    """No row is left. That is an error for an estimate, but not for one chunk of a stream."""


class SummaryRows(np.ndarray[Any, Any]):
    """A sketch's rows, with the sample, weights and counts that they were passed with."""

    source: tuple[Sample, Floats | None, Floats | None] | None = None


def _per_row(values: Data, name: str, rows: int) -> Floats:
    array = as_floats(values, name)
    if array.shape != (rows,):
        raise ValueError(f"{name} must have one value per row, shape ({rows},), not {array.shape}")
    return array


def _check_amounts(values: Floats, name: str, kept: NDArray[np.bool_] | None) -> float:
    """Refuse bad weights or counts among the kept rows, and return the least."""
    scan = _core.Sample(values if kept is None else values[kept], None, False)
    whole = name == "counts"
    if scan.finite and scan.low[0] >= 0 and not (whole and (scan.points % 1).any()):
        return scan.low[0]
    bad = ~np.isfinite(values) | (values < 0) | (whole & (values != np.floor(values)))
    row = np.flatnonzero(bad if kept is None else bad & kept)[0]
    kind = "whole numbers" if whole else "finite"
    raise ValueError(f"{name} must be {kind} and not negative, but row {row} has {values[row]}")


def _at_most_one(values: Floats) -> tuple[Floats, int]:
    """A copy divided by a power of two, which rounds nothing, and that power's exponent."""
    exponent = math.frexp(values.max())[1]
    # A product is several times quicker, but its factor may be out of range.
    return values * 2.0**-exponent if exponent > -1024 else np.ldexp(values, -exponent), exponent


def _total(values: Floats) -> Floats:
    """Rounded as a batch's sums are: cross-validation's flat minimum magnifies one ulp."""
    return np.add.reduceat(values, [0])


def effective_sizes(mass: Floats, weights: Floats, total: Callable[[Floats], Floats]) -> Floats:
    """(sum w)^2 / sum w^2 with repeats, for each group that `total` sums over."""
    return total(mass) ** 2 / np.maximum(total(mass * weights), 1e-300)


class Sample:
    """Finite points with positive weights.

    Attributes
    ----------
    points : (rows kept, d) array
        Relative to `origin`, where that is not None.
    weights, counts : arrays or None
        Of the kept rows. The weights are scaled.
    mass : array or None
        Their product, divided by 2**mass_exponent to be at most 1; None if all rows count alike.
    squares : array or None
        Each row's sum of its copies' squared masses, if they differ in weight, as a sketch's may.
    kept : array or None
        Which of the `input_rows` were kept; None if all were.
    n, effective_size : int, float
        Observations with repeats, and (sum w)^2 / sum w^2 over them.
    """

    weights: Floats | None = None
    counts: Floats | None = None
    mass: Floats | None = None
    kept: Indices | None = None
    squares: Floats | None = None
    mass_exponent = 0
    is_summary = False  # the rows come from a sketch
    is_merged = False  # the rows stand in for others, so nothing can be said of each

    def __init__(
        self,
        data: Data,
        weights: Data = None,
        counts: Data = None,
        nan_policy: str = "raise",
        copy: bool = True,
    ) -> None:
        points, self.origin = as_data(data)
        if not 1 <= points.ndim <= 2:
            raise ValueError(f"data must have shape (n,) or (n, d), not {points.shape}")
        rows, d = len(points), 1 if points.ndim == 1 else points.shape[1]
        self.input_rows: int = rows
        self.d: int = d
        if not (rows and d):
            raise NoDataError(f"there is no data: its shape is {(rows, d)}")
        if d > MAX_DIMENSIONS:
            raise ValueError(
                f"data of shape {points.shape} has over {MAX_DIMENSIONS} dimensions, the limit; "
                "if its columns are the points, transpose it"
            )
        if copy and d == 1 and type(data) is np.ndarray and data.itemsize < 8:
            copy = False  # converting it has made one
        self.n, self.effective_size = rows, float(rows)
        if weights is None and counts is None and nan_policy == "raise":
            self._set_points(points, copy)
            if self.core.finite:
                return
        self._select_rows(points.reshape(rows, d), mask_of(data), weights, counts, nan_policy, copy)

    def _set_points(self, points: Floats, copy: bool) -> None:
        self.core = _core.Sample(points, self.mass, copy)
        self.points = self.core.points if copy else points[:, None] if points.ndim == 1 else points

    def _select_rows(
        self,
        points: Floats,
        mask: NDArray[np.bool_] | None,
        weights: Data,
        counts: Data,
        nan_policy: str,
        copy: bool,
    ) -> None:
        omit = choose("nan_policy", nan_policy, ("raise", "omit"))
        finite = None if _core.Sample(points, None, False).finite else np.isfinite(points).all(1)
        keep: Any = finite if omit else None if mask is None else ~mask.reshape(points.shape).any(1)
        if keep is not None and not keep.any():
            raise NoDataError("there is no data: every row is missing")
        amounts: dict[str, Floats] = {}
        for name, given in (("weights", weights), ("counts", counts)):
            if given is not None:
                values = amounts[name] = _per_row(given, name, self.input_rows)
                if _check_amounts(values, name, keep) == 0:
                    keep = values > 0 if keep is None else keep & (values > 0)
                    if not keep.any():
                        raise NoDataError(f"the {name} are all zero")
        if (
            finite is not None
            and (bad := np.flatnonzero(~finite if keep is None else ~finite & keep)).size
        ):
            raise ValueError(
                f"the data has NaN, infinite or missing values in {bad.size} of {len(points)} "
                f"rows, first in row {bad[0]}; drop them, or pass nan_policy='omit' to parzen.KDE "
                "or a sketch"
            )
        if keep is not None and not keep.all():
            self.kept = np.flatnonzero(keep)
            points = points[keep]
            amounts = {name: values[keep] for name, values in amounts.items()}
        self.counts = amounts["counts"].copy() if "counts" in amounts else None
        self._weigh(amounts.get("weights"), len(points))
        self._set_points(points, copy)

    def _weigh(self, weights: Floats | None, rows: int) -> None:
        self.weights, self.mass_exponent = (None, 0) if weights is None else _at_most_one(weights)
        self.mass, self.squares = self.weights, None
        self.n = rows if self.counts is None else int(self.counts.sum())
        self.effective_size = float(self.n)
        if self.counts is not None:
            self.mass = self.counts if self.weights is None else self.counts * self.weights
        if self.weights is not None and self.mass is not None:
            self.effective_size = float(effective_sizes(self.mass, self.weights, _total)[0])
        if self.counts is not None and self.mass is not None:
            self.mass, exponent = _at_most_one(self.mass)
            self.mass_exponent += exponent

    @classmethod
    def summarising(cls, points: Floats, weights: Floats, counts: Floats, size: float) -> Sample:
        """Rows that stand for others of this effective size, and so need not have whole counts."""
        sample = cls(points, copy=False)
        sample.counts, sample.is_summary = counts, True
        sample._weigh(weights, len(points))
        mass = np.asarray(sample.mass)
        # What the size says of unequal weights is shared among the rows that have several copies.
        least = mass * mass / counts
        room, missing = least * (counts - 1) / counts, mass.sum() ** 2 / size - least.sum()
        if missing > 1e-9 * least.sum() and room.any():
            sample.squares = np.minimum(least + room * (missing / room.sum()), mass * mass)
        sample.effective_size = size
        return sample.with_points(points)

    @classmethod
    def for_selector(cls, data: Data, weights: Data, counts: Data) -> Sample:
        """A selector function's sample. Rows from a sketch keep what they stand for."""
        if type(data) is SummaryRows and data.source:
            sample, given_weights, given_counts = data.source
            if weights is given_weights and counts is given_counts:
                return sample
        return cls(data, weights, counts, copy=False)

    def with_points(self, points: Floats) -> Sample:
        """The same rows at other positions, which are not copied."""
        moved = _copy.copy(self)
        moved.d = points.shape[1]
        moved._set_points(points, False)
        return moved

    def reweighted(self, points: Floats, factors: Floats) -> Sample:
        """The same rows at other positions, with their weights times positive `factors`."""
        changed = _copy.copy(self)
        changed._weigh(factors if self.weights is None else factors * self.weights, len(points))
        changed.n = self.n
        return changed.with_points(points)

    def from_input_rows(self, values: Data, name: str) -> Floats:
        """The kept rows of a per-row argument."""
        array = _per_row(values, name, self.input_rows)
        return array.copy() if self.kept is None else array[self.kept]

    def to_input_rows(self, values: Floats) -> Floats:
        """A per-row result, with NaN for the rows left out."""
        if self.is_merged:
            raise ValueError(
                "this estimate's sketch has merged points, so it has no rows to report on"
            )
        if self.kept is None:
            return values
        spread = np.full(self.input_rows, np.nan)
        spread[self.kept] = values
        return spread

    def input_row(self, row: int) -> int:
        """Where a kept row was in the input."""
        return row if self.kept is None else int(self.kept[row])

    def __copy__(self) -> Sample:
        twin = object.__new__(Sample)
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "core"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._set_points(np.require(self.points, np.float64, "A"), False)
