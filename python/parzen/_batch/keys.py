"""Numbering the groups that keys define."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs import is_rounded, listed, mask_of, undictionaried
from .._types import Data, Indices


def _is_missing(key: object) -> bool:
    return key is None or type(key).__name__ in ("NAType", "NaTType") or key != key


def _as_array(keys: Data) -> NDArray[Any]:
    """As objects wherever a common type would make different keys equal, or hide missing ones."""
    if isinstance(keys, list | tuple):
        kinds = set(map(type, keys))
        is_mixed = len(kinds) > 1 or any(issubclass(kind, tuple) for kind in kinds)
        array = np.fromiter(keys, object) if is_mixed else np.asarray(keys)
        return np.fromiter(keys, object) if kinds == {int} and array.dtype.kind == "f" else array
    keys = undictionaried(keys)
    array = np.asarray(keys)
    return np.fromiter(listed(keys), object) if is_rounded(keys, array) else array


def encoded(keys: Data) -> tuple[NDArray[Any], Indices]:
    """The sorted distinct keys, and each row's position among them, or -1 if its key is missing."""
    array, mask = _as_array(keys), mask_of(keys)
    if array.ndim != 1:
        raise ValueError(f"keys must have shape (n,), not {array.shape}; zip columns into tuples")
    if array.dtype != object:
        present = (array == array) if mask is None else (array == array) & ~mask
        codes = np.full(len(array), -1, dtype=np.intp)
        distinct, codes[present] = np.unique(array[present], return_inverse=True)
        return distinct, codes
    # Hashing objects is far quicker than sorting them all.
    each = (array if mask is None else np.where(mask, np.array(None), array)).tolist()
    try:
        ordered = sorted(key for key in set(each) if not _is_missing(key))
    except TypeError as error:
        raise TypeError(f"keys must be hashable, and sortable together: {error}") from None
    positions = {key: position for position, key in enumerate(ordered)}
    return np.fromiter(ordered, object), np.array([positions.get(key, -1) for key in each], np.intp)
