"""Numbering the groups that keys define."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Data, Indices


def _is_missing(key: object) -> bool:
    return key is None or type(key).__name__ in ("NAType", "NaTType") or key != key


def encoded(keys: Data) -> tuple[NDArray[Any], Indices]:
    """The sorted distinct keys, and each row's position among them, or -1 if its key is missing."""
    is_tuples = isinstance(keys, list | tuple) and len(keys) and isinstance(keys[0], tuple)
    array = np.fromiter(keys, object) if is_tuples else np.asarray(keys)
    if array.ndim != 1:
        raise ValueError(f"keys must have shape (n,), not {array.shape}; zip columns into tuples")
    if array.dtype != object:
        present = array == array
        codes = np.full(len(array), -1, dtype=np.intp)
        distinct, codes[present] = np.unique(array[present], return_inverse=True)
        return distinct, codes
    # Hashing objects is far quicker than sorting them all.
    listed = array.tolist()
    try:
        ordered = sorted(key for key in set(listed) if not _is_missing(key))
    except TypeError as error:
        raise TypeError(f"keys must be hashable, and sortable together: {error}") from None
    positions = {key: position for position, key in enumerate(ordered)}
    return np.fromiter(ordered, object), np.array(
        [positions.get(key, -1) for key in listed], np.intp
    )
