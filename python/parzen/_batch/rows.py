"""Many samples laid end to end, and the verdict on each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._bounds import Bounds
from .._inputs import EXACT_INTEGERS, as_data, as_floats, mask_of, origins_at, split, untensored
from .._sample import effective_sizes
from .._types import Data, Floats, Indices

STATUSES = ("ok", "constant", "too few", "nan", "out of bounds", "bad weights")
OK, CONSTANT, TOO_FEW, NAN, OUT_OF_BOUNDS, BAD_WEIGHTS = range(len(STATUSES))


def _is_ragged(samples: Data) -> bool:
    if isinstance(samples, list | tuple):
        return True
    return len(np.shape(samples)) == 1 and np.asarray(untensored(samples)).dtype == object


def _members(samples: Data) -> Data:
    """An Arrow list array would yield scalars of its own."""
    return np.asarray(samples) if hasattr(samples, "to_pylist") else samples


def lengths_of(samples: Data) -> Indices:
    """The length of each row of a 2-D array, or of each member of a list."""
    if not _is_ragged(samples):
        if len(shape := np.shape(samples)) != 2:
            raise ValueError(
                f"samples must be a 2-D array or a list of samples, not of shape {shape}"
            )
        return np.full(shape[0], shape[1], dtype=np.intp)
    try:
        return np.fromiter(map(len, _members(samples)), np.intp)
    except TypeError:
        raise ValueError(
            "samples must be a 2-D array or a list of samples, not of numbers"
        ) from None


def joined(samples: Data, name: str = "samples") -> Data:
    """The samples as one 1-D container, with their types and masks."""
    if not _is_ragged(samples):
        return samples
    parts = [np.asanyarray(untensored(sample)) for sample in _members(samples)]
    if any(part.ndim != 1 for part in parts):
        raise ValueError(f"{name} must be a 2-D array, or a list of samples that are each 1-D")
    parts = [part for part in parts if part.size] or [np.empty(0)]
    masked = any(mask_of(part) is not None for part in parts)
    join: Any = np.ma.concatenate if masked else np.concatenate
    flat = join(parts)
    if flat.dtype == np.float64 and any(dtype.kind in "iu" for dtype in {p.dtype for p in parts}):
        integers = [part for part in parts if part.dtype.kind in "iu"]
        if (abs(np.concatenate(integers, dtype=np.float64)) >= EXACT_INTEGERS).any():
            return join([part.astype(object) for part in parts])  # a common type rounds them
    return flat


class Rows:
    """All groups' rows as given, and a status for each group.

    Attributes
    ----------
    values : (rows,) array
        Relative to the origin; NaN where missing or masked.
    origin, origins : (1,) and (groups, 1) arrays, or None
        One origin for all groups, or else one for each if they lie too far apart to share.
    starts : (groups + 1,) array
        Where each group's rows start.
    order : array or None
        The input row of each, if they had to be sorted by group.
    """

    origins: Floats | None = None

    def __init__(
        self, values: Data, lengths: Indices, order: Indices | None = None, bounded: bool = False
    ) -> None:
        self.order, self.lengths = order, lengths
        self.starts: Indices = np.r_[0, np.cumsum(lengths)]
        mask = mask_of(values)
        flat, self.origin = as_data(values, flatten=True)
        self.input_size = flat.size
        self.values: Floats = self.arranged(flat)
        self.masked = None if mask is None else self.arranged(mask.ravel())
        self.status = np.zeros(len(lengths), dtype=np.int8)
        if self.origin is not None and (abs(self.values) >= EXACT_INTEGERS).any():
            self._part_origins(values, self.origin[0], bounded)

    def _part_origins(self, values: Data, shared: float, bounded: bool) -> None:
        """Give each group the origin that its own KDE would have. Bounds allow only one for all."""
        high, low = (self.arranged(np.ravel(part)) for part in split(values, "data"))  # type: ignore[arg-type]
        middles = self._medians(high)
        origins = origins_at(middles, self._medians(abs(high - middles.repeat(self.lengths))))
        origins[abs(origins) < EXACT_INTEGERS / 2] = 0
        if not bounded:
            self.origin, self.origins = None, origins[:, None]
            self.values = high - origins.repeat(self.lengths) + low
        elif (abs(origins - shared) > abs(origins))[self.total(np.isfinite(high)) > 0].any():
            self.origin, self.values = None, high + low  # which rounds such a group less

    def _medians(self, per_row: Floats) -> Floats:
        """Of each group's finite values; 0 if it has none."""
        finite = np.isfinite(per_row)
        group = np.arange(len(self.lengths)).repeat(self.lengths)
        ordered = np.r_[per_row[np.lexsort((per_row, ~finite, group))], 0]
        sizes = self.total(finite).astype(np.intp)
        medians: Floats = np.where(sizes > 0, ordered[self.starts[:-1] + sizes // 2], 0)
        return medians

    def placed(self, table: Floats) -> Floats:
        """Positions with a row for each group, back in the data's coordinates."""
        origin = self.origin if self.origins is None else self.origins
        return table if origin is None else table + origin

    def arranged(self, flat: NDArray[Any]) -> NDArray[Any]:
        return flat.copy() if self.order is None else flat[self.order]

    def per_row(self, given: Data, name: str) -> Floats | None:
        """An argument laid out as the samples are; for equal lengths, one row serves them all."""
        if given is None:
            return None
        is_nested = _is_ragged(given) and len(given) and np.ndim(next(iter(_members(given))))
        flat = as_floats(joined(given, name) if is_nested else given, name)
        if (
            self.order is None
            and flat.ndim == 1
            and not is_nested
            and (self.lengths == flat.size).all()
        ):
            return np.tile(flat, len(self.lengths))
        fits = flat.size == self.input_size and (
            self.order is not None
            or ((is_nested or flat.ndim == 2) and np.array_equal(lengths_of(given), self.lengths))
        )
        if not fits:
            raise ValueError(f"{name} must have one value for each value of the samples")
        return self.arranged(flat.ravel())

    def total(self, per_row: NDArray[Any], how: np.ufunc = np.add) -> Floats:
        """A reduction over each group; 0 for those without rows."""
        totals, filled = np.zeros(len(self.lengths)), self.lengths > 0
        if filled.any():
            totals[filled] = how.reduceat(per_row, self.starts[:-1][filled], dtype=np.float64)
        return totals

    def condemn(self, groups: NDArray[np.bool_], status: int) -> None:
        """Give a status to those of the groups that have none yet."""
        self.status[groups & (self.status == OK)] = status


class Kept:
    """The rows that count, in the groups that are sound, in working coordinates."""

    def __init__(
        self, rows: Rows, weights: Floats | None, counts: Floats | None, bounds: Bounds, omit: bool
    ) -> None:
        keep = self._judge(rows, weights, counts, bounds, omit)
        keep &= (rows.status == OK).repeat(rows.lengths)
        self.keep = keep
        if keep.all():
            self.groups, chosen = rows, slice(None)
        else:
            self.groups, chosen = Rows(np.empty(0), rows.total(keep).astype(np.intp)), keep  # type: ignore[assignment]
        lengths = self.groups.lengths
        rows.condemn(lengths == 0, TOO_FEW)
        self.values = (
            bounds[0].fold(bounds.to_working(rows.values[chosen, None])[0][:, 0])
            if bounds[0].boundary
            else rows.values[chosen]
        )
        self.counts = None if counts is None else counts[chosen]
        self.mass, self.sizes = self.counts, lengths.astype(np.float64)
        if weights is not None or counts is not None:
            each = (
                np.ones(len(self.values)) if weights is None else self._at_most_one(weights[chosen])
            )
            self.mass = each if self.counts is None else each * self.counts
            self.sizes = effective_sizes(self.mass, each, self.groups.total)
            self.mass = self._at_most_one(self.mass)
        self._axis = (bounds.for_core or [(-np.inf, np.inf, 0)])[0]

    def _at_most_one(self, per_row: Floats) -> Floats:
        """Scaled by a power of two in each group."""
        return np.ldexp(
            per_row,
            -np.frexp(self.groups.total(per_row, np.maximum))[1].repeat(self.groups.lengths),
        )

    def geometric_split(self, logs: Floats) -> tuple[Floats, Floats]:
        """From each row's log value: the groups' weighted geometric means, and the rows' ratios."""
        mass = np.ones(len(logs)) if self.mass is None else self.mass
        means = self.groups.total(logs * mass) / np.maximum(self.groups.total(mass), 1e-300)
        return np.exp(means), np.nan_to_num(np.exp(logs - means.repeat(self.groups.lengths)), nan=1)

    def for_core(self) -> _core.Groups:
        return _core.Groups(self.groups.starts, self.values, self.mass, self.counts, self._axis)

    @staticmethod
    def _judge(
        rows: Rows, weights: Floats | None, counts: Floats | None, bounds: Bounds, omit: bool
    ) -> NDArray[np.bool_]:
        """Which rows count. Groups with a fault get its status."""

        def condemn_any(faulty: NDArray[np.bool_], status: int) -> None:
            if faulty.any():
                rows.condemn(rows.total(faulty) > 0, status)

        x = rows.values
        finite = np.isfinite(x)
        keep = (
            finite.copy()
            if omit
            else np.ones(len(x), bool)
            if rows.masked is None
            else ~rows.masked
        )
        for amounts in (weights, counts):
            if amounts is not None:
                sound = (
                    np.isfinite(amounts)
                    & (amounts >= 0)
                    & (amounts is weights or amounts == np.floor(amounts))
                )
                condemn_any(keep & ~sound, BAD_WEIGHTS)
                had_rows = rows.total(keep) > 0
                keep &= amounts > 0
                rows.condemn(had_rows & (rows.total(keep) == 0), BAD_WEIGHTS)
        condemn_any(keep & ~finite, NAN)
        low, high, boundary = bounds[0]
        if boundary == "transform":
            condemn_any(keep & ((x <= low) | (x >= high)), OUT_OF_BOUNDS)
        elif boundary in ("reflect", "truncate"):
            condemn_any(keep & ((x < low) | (x > high)), OUT_OF_BOUNDS)
        return keep
