"""A sample as the data-driven selectors see it, with its ties undone."""

import functools
from typing import Any

import numpy as np

from .. import _core
from .._distinct import distinct_rows
from .._inputs import warn
from .._sample import Sample
from .._types import Floats

# Some of the core's `Detail`s; `detail_of` gives each 1-D selector's own.
SMOOTH, _FINE, _ATOMS_ONLY, _ONE_AXIS = 0, 1, 3, 4
# So many rows are quicker to count than to sort, if they have so few distinct values.
_LEAST_COUNTED, _MOST_COUNTED = 1 << 13, 1 << 17
# Rows that cutting atoms and heaps must leave, as a share of all.
_LEAST_KEPT = 0.05
# A value of which less than this share was kept.
_TALL_HEAP = 0.1
# Rows that stand for one tied row of several columns, at most.
_MOST_PIECES = 8


def _may_have_ties(sample: Sample, axis: int, detail: int) -> bool:
    return sample.counts is not None or _core.may_have_ties(sample.core, axis, detail)


def _untie_axis(sample: Sample, axis: int, detail: int) -> _core.Observations | None:
    """One axis with its ties undone, or None if they are too few to matter."""
    values = sample.points[:, axis]
    if sample.mass is not None:
        column = _core.Sample(values, sample.mass, False)
        return _core.untie(column, sample.counts, sample.squares, detail)
    if len(values) >= _LEAST_COUNTED:
        column = sample.core if sample.d == 1 else _core.Sample(values, None, False)
        rows = _core.value_counts(column, min(len(values) // 8, _MOST_COUNTED))
        if rows is not None:
            distinct, tallies = rows.T
            return _core.untie(_core.Sample(distinct, tallies, False), tallies, None, detail)
    # With many distinct values, NumPy's sort is quicker than the core's own grouping.
    return _core.untie(_core.Sample(np.sort(values), None, False), None, None, detail)


def _untie_rows(
    sample: Sample, steps: list[float], spread: bool, bundle: float
) -> _core.Observations:
    """Several columns. Up to `bundle` tied rows are copies, and the rest spread over the steps."""
    firsts, which = distinct_rows(sample.points)
    rows = sample.points.take(firsts, axis=0)
    copies = np.ones(len(which)) if sample.counts is None else sample.counts
    mass = np.ones(len(which)) if sample.mass is None else sample.mass
    each_square = mass * mass / copies if sample.squares is None else sample.squares
    totals: list[Any] = [np.bincount(which, v) for v in (copies, mass, each_square)]
    counts, weights, squares = totals
    if not all(steps):
        # Along a continuous axis rounding explains no tie, so these are duplicates or atoms.
        weights /= np.where(counts**2 > sample.n, counts, 1)
        counts, squares = np.ones(len(rows)), weights**2
    elif bundle > 1:
        joined = np.minimum(counts, bundle)
        squares += (joined - 1) / np.maximum(counts - 1, 1) * (weights**2 - squares)
        counts /= joined
    size = float(weights.sum() ** 2 / squares.sum())
    pieces = (
        np.minimum(counts, _MOST_PIECES).astype(np.intp) if spread else np.ones(len(rows), np.intp)
    )
    points: Floats = rows.repeat(pieces, axis=0)
    if spread:
        points += (np.random.default_rng(0).random(points.shape) - 0.5) * steps
    core = _core.Sample(points, (weights / pieces / weights.max()).repeat(pieces), False)
    each = np.maximum(weights**2 / np.maximum(squares, 1e-300) / pieces, 1).repeat(pieces)
    return _core.Observations(core, each, size, steps)


def as_given(sample: Sample, steps: list[float]) -> _core.Observations:
    return _core.Observations(sample.core, sample.counts, sample.effective_size, steps)


def line_observations(sample: Sample, detail: int) -> _core.Observations:
    detail = _ATOMS_ONLY if sample.is_merged else detail
    return (
        (sample.counts is None and _core.untie_unsorted(sample.core, sample.effective_size, detail))
        or _untie_axis(sample, 0, detail)
        or as_given(sample, [0.0])
    )


def _kept_shares(sample: Sample, axes: list[_core.Observations | None]) -> Floats | None:
    """Each row's weight falls as far as any of its values' was cut. None if none was."""
    cut = {j: axis for j, axis in enumerate(axes) if axis and axis.kept.min() < 1}
    if not cut:
        return None
    usual = np.array(_core.deviations(sample.core)) * _core.scott_factor(
        sample.effective_size, sample.d
    )
    shares = []
    for j, axis in cut.items():
        # A step this coarse is floor enough, and a common category is no atom.
        if axis.steps[0] < usual[j]:
            halves, changes = axis.sample.points / 2, np.flatnonzero(np.diff(axis.kept))
            runs = (halves[changes] + halves[changes + 1]).searchsorted(sample.points[:, j])
            shares.append(axis.kept[np.r_[changes, -1]][runs])
    return functools.reduce(np.minimum, shares) if shares else None


def _copies_of_rows(sample: Sample, axis: int, shares: Floats | None) -> tuple[float, float]:
    """Rows on tall heaps would pass for copies, and so are left out."""
    if shares is None:
        return _core.copies_of_rows(sample.points, sample.counts, axis)
    is_clear = shares > _TALL_HEAP
    counts = None if sample.counts is None else sample.counts[is_clear]
    return _core.copies_of_rows(sample.points[is_clear], counts, axis)


def joint_observations(sample: Sample, spread: bool) -> _core.Observations | None:
    """Beyond 1-D; None if hardly a row is clear of every column's atoms and heaps."""
    if sample.is_merged or not any(_may_have_ties(sample, j, _FINE) for j in range(sample.d)):
        return as_given(sample, [0.0] * sample.d)
    axes = [
        _untie_axis(sample, j, _ONE_AXIS) if _may_have_ties(sample, j, _ONE_AXIS) else None
        for j in range(sample.d)
    ]
    steps = [axis.steps[0] if axis else 0.0 for axis in axes]
    if (shares := _kept_shares(sample, axes)) is not None:
        kept = np.average(shares, weights=sample.mass)
        if kept < _LEAST_KEPT or kept * sample.effective_size < sample.d + 2:
            return None
        sample = sample.reweighted(sample.points, shares)
    copies, bundle = 0.0, 1.0
    if all(steps):
        finest = int(np.argmax([len(axis.kept) for axis in axes if axis]))
        copies, bundle = _copies_of_rows(sample, finest, shares)
    if (all(axes) and not all(steps)) or (spread and any(steps)):
        return _untie_rows(sample, steps, spread, bundle)
    size = sample.effective_size / (1 + copies)
    return _core.Observations(sample.core, sample.counts, size, steps)


def fallback_note(name: str, simpler: str, samples: str = "this sample") -> str:
    trouble = {
        "isj": "ISJ has no root",
        "lscv": "Least-squares cross-validation has no minimum",
        "mlcv": "Likelihood cross-validation has no maximum",
    }.get(name, "Sheather-Jones has no root")
    used = {"sj": "Sheather-Jones", "silverman": "Silverman's rule", "scott": "Scott's rule"}
    return f"{trouble} for {samples}, so {used[simpler]} is used instead"


def warn_of_fallback(name: str, simpler: str) -> None:
    warn(fallback_note(name, simpler))
