"""Sketches of Dask collections, and lazy scoring. This needs the ``dask`` extra.

Dask runs a task on each core, so each task here keeps to one thread.
"""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
import dask.array
import numpy as np

from . import _core
from ._kde import KDE
from ._sketch.sketch import Sketch
from ._types import Data, Floats

__all__ = ["logpdf", "pdf", "sketch"]

_FAN_IN = 4
_delayed: Any = dask.delayed  # type: ignore[attr-defined]


@contextmanager
def _one_thread() -> Iterator[None]:
    before = _core.swap_own_threads(1)
    try:
        yield
    finally:
        _core.swap_own_threads(before)


def _sketch_part(d: int, max_bytes: int | None, nan_policy: str, index: int, *part: Data) -> Sketch:
    """`part` is the data, weights and counts."""
    with _one_thread():
        try:
            return Sketch(d, max_bytes).update(*part, nan_policy=nan_policy)
        except ValueError as error:  # its rows are numbered from the partition's start
            raise ValueError(f"partition {index}: {error}") from None


def _merge_parts(first: Sketch, *others: Sketch) -> Sketch:
    # Dask may run a task again after losing a worker, so its inputs must stay as they were.
    merged = copy.copy(first)
    for other in others:
        merged.merge(other)
    return merged


def _parts(collection: Any, like: Any = None) -> list[Any]:
    """Delayed blocks of whole rows."""
    if not dask.is_dask_collection(collection):  # type: ignore[attr-defined]
        raise TypeError(f"expected a Dask array, series or frame, not {type(collection).__name__}")
    if isinstance(collection, dask.array.Array):
        if isinstance(like, dask.array.Array) and not np.isnan(like.shape[0]):
            collection = collection.rechunk({0: like.chunks[0]})  # type: ignore[no-untyped-call]
        if collection.ndim == 2:
            collection = collection.rechunk({1: -1})
    return list(np.ravel(np.asarray(collection.to_delayed(), dtype=object)))


def _check_shapes(shape: tuple[Any, ...], **amounts: Any) -> None:
    """Refuse what an array's shape already shows to be wrong. An unknown length is NaN."""
    if len(shape) == 2 and shape[0] <= 3 < shape[1]:
        raise ValueError(
            f"a sketch has 1, 2 or 3 dimensions, but the data has shape {shape}; "
            "if its columns are the points, transpose it"
        )
    for name, given in amounts.items():
        if isinstance(given, dask.array.Array) and (
            given.ndim != 1 or abs(given.shape[0] - shape[0]) > 0
        ):
            raise ValueError(
                f"{name} must have one value per row, shape {shape[:1]}, not {given.shape}"
            )


def sketch(
    collection: Any,
    *,
    weights: Any = None,
    counts: Any = None,
    max_bytes: int | None = None,
    nan_policy: str = "raise",
) -> Sketch:
    """Compute a collection's sketch, by a tree of merges, on the current Dask scheduler.

    Parameters
    ----------
    collection : Dask array, series or frame
        Of shape (n,) or (n, d), with d <= 3.
    weights, counts : Dask array or series, optional
        As for `parzen.KDE`, partitioned as the collection is.
    max_bytes, nan_policy
        As for `parzen.Sketch` and its `update`.

    Examples
    --------
    >>> import dask.array, parzen.dask
    >>> parzen.dask.sketch(dask.array.arange(1000, chunks=100)).n
    1000
    """
    parts = _parts(collection)
    d = (
        len(collection.columns)
        if hasattr(collection, "columns")
        else 1
        if collection.ndim == 1
        else collection.shape[-1]
    )
    if isinstance(collection, dask.array.Array):
        _check_shapes(collection.shape, weights=weights, counts=counts)
    Sketch(d, max_bytes)  # refuses bad arguments before any work is sent
    amounts = [
        [None] * len(parts) if given is None else _parts(given, collection)
        for given in (weights, counts)
    ]
    if any(len(one) != len(parts) for one in amounts):
        raise ValueError("weights and counts must be partitioned as the data is")
    level = [
        _delayed(_sketch_part)(d, max_bytes, nan_policy, index, *block)
        for index, block in enumerate(zip(parts, *amounts, strict=True))
    ]
    while len(level) > 1:
        level = [
            _delayed(_merge_parts)(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)
        ]
    result: Sketch = level[0].compute()
    return result


def _score_part(points: Data, kde: KDE, method: str) -> Floats:
    with _one_thread():
        values: Floats = getattr(kde, method)(points)
    return values


def _score(kde: KDE, points: Any, method: str) -> Any:
    # As one task, the estimator goes to each worker once, and keeps what it builds there.
    shared = _delayed(kde, pure=False, traverse=False)
    if hasattr(points, "to_dask_array"):
        blocks = [
            _delayed(np.ravel)(_delayed(_score_part)(part, shared, method))
            for part in _parts(points)
        ]
        arrays = [dask.array.from_delayed(block, (np.nan,), np.float64) for block in blocks]  # type: ignore[no-untyped-call]
        return dask.array.concatenate(arrays)  # type: ignore[no-untyped-call]
    points, dropped = dask.array.asarray(points), []  # type: ignore[no-untyped-call]
    if kde.d > 1:
        if points.shape[-1:] != (kde.d,):
            raise ValueError(f"points must have shape (..., {kde.d}), not {points.shape}")
        dropped = [points.ndim - 1]
        points = points.rechunk({dropped[0]: -1})
    meta = np.empty((0,) * (points.ndim - len(dropped)))
    return points.map_blocks(_score_part, shared, method, drop_axis=dropped, meta=meta)


def pdf(kde: KDE, points: Any) -> Any:
    """`kde.pdf` of a Dask array, series or frame, as a lazy Dask array.

    Examples
    --------
    >>> import dask.array, parzen.dask
    >>> lazy = parzen.dask.pdf(parzen.KDE([0.0], 1), dask.array.arange(3, chunks=2))
    >>> lazy.compute().round(3)
    array([0.399, 0.242, 0.054])
    """
    return _score(kde, points, "pdf")


def logpdf(kde: KDE, points: Any) -> Any:
    """`kde.logpdf` of a Dask array, series or frame, as a lazy Dask array.

    Examples
    --------
    >>> import dask.array, parzen.dask
    >>> parzen.dask.logpdf(parzen.KDE([0.0], 1), dask.array.arange(2)).compute().round(2)
    array([-0.92, -1.42])
    """
    return _score(kde, points, "logpdf")
