"""Turns whatever holds the caller's numbers into float64 arrays, losing no digit that matters.

Integers beyond 2**53, such as nanosecond timestamps, do not fit a float64. Data that has them gets
an origin, which is subtracted from the data and from every query before either is rounded.
"""

import numbers
import operator
import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._types import Data, Floats

FLOAT64 = np.dtype(np.float64)
EXACT_INTEGERS = 2**53
_MOST_POINTS = 2**31 - 1
_KINDS = {"c": "complex numbers", "U": "strings", "S": "strings", "T": "strings"}
_KINDS |= dict.fromkeys("Mm", "times, which only a 1-D KDE of times takes") | {"V": "records"}

# Values, and what rounding took from them if it can have taken anything.
Split = tuple[Floats, Floats | None]


def check_count(count: int, advice: str = "") -> None:
    """Called before anything of that size is converted or allocated."""
    if count > _MOST_POINTS:
        raise ValueError(
            f"{count:,} points are over the limit of {_MOST_POINTS:,} in one call{advice}"
        )


def _refuse(name: str, kind: str) -> TypeError:
    return TypeError(f"{name} must be real numbers, not {kind}")


def _split_objects(array: NDArray[Any], name: str) -> Split:
    flat = array.ravel().tolist()
    missing = set()
    for kind in set(map(type, flat)):
        if kind is type(None) or kind.__name__ in ("NAType", "MaskedConstant"):
            missing.add(kind)
        elif issubclass(kind, str | bytes):
            raise _refuse(name, "strings")
        elif issubclass(kind, complex | np.complexfloating):
            raise _refuse(name, "complex numbers")
        elif not issubclass(kind, numbers.Number | np.bool_):
            raise _refuse(name, f"{kind.__name__} objects")
    high = np.array([np.nan if type(x) in missing else x for x in flat], dtype=np.float64)
    large = [
        i for i in np.flatnonzero(abs(high) >= EXACT_INTEGERS) if hasattr(flat[i], "__index__")
    ]
    low = np.zeros_like(high)
    low[large] = [int(flat[i]) - int(high[i]) for i in large]
    return high.reshape(array.shape), low.reshape(array.shape) if large else None


def _split_array(array: NDArray[Any], name: str) -> Split:
    kind = array.dtype.kind
    if array.size > _MOST_POINTS:
        check_count(max(array.shape))
    if kind == "f" and array.itemsize < 8:
        return array.astype(FLOAT64), None
    if kind == "O":
        return _split_objects(array, name)
    if kind not in "biuf":
        raise _refuse(name, _KINDS.get(kind, str(array.dtype)))
    if kind == "f" and array.itemsize > 8:
        high = array.astype(np.float64)
        with np.errstate(invalid="ignore"):
            return high, np.asarray(np.nan_to_num(array - high), dtype=np.float64)
    if kind in "iu" and array.size and max(int(array.max()), -int(array.min())) > EXACT_INTEGERS:
        low = array & 0x7FF
        return np.asarray(array - low, dtype=np.float64), np.asarray(low, dtype=np.float64)
    return array.astype(FLOAT64, copy=not array.flags.aligned), None


def untensored(values: Data) -> Data:
    """A PyTorch tensor as an array, whatever its type or gradient; anything else as it is."""
    if not hasattr(type(values), "requires_grad"):
        return values
    return (values.detach().double() if values.is_floating_point() else values).numpy()


def undictionaried(values: Data) -> Data:
    """An Arrow dictionary array as its values, since NumPy would give its nulls a value."""
    is_dictionary = hasattr(values, "null_count") and hasattr(
        getattr(values, "type", 0), "index_type"
    )
    return values.cast(values.type.value_type) if is_dictionary else values


def listed(column: Data) -> list[Any]:
    """A pandas, polars or Arrow column as Python objects, with every digit."""
    if isinstance(column, list | tuple):
        return list(column)
    return list(column.to_pylist() if hasattr(column, "to_pylist") else column.to_list())


def is_rounded(column: Data, array: NDArray[Any]) -> bool:
    """Whether integers with missing values have arrived in `array` as floats, and lost digits."""
    if array.dtype.kind != "f" or isinstance(column, np.ndarray):
        return False
    if isinstance(column, list | tuple):
        return bool(((abs(array) >= EXACT_INTEGERS) & (abs(array) <= 2.0**64)).any())
    dtype = getattr(column, "dtype", getattr(column, "type", ""))
    declared = str(getattr(getattr(dtype, "categories", None), "dtype", dtype))
    return "int" in declared.lower() and bool((abs(array) >= EXACT_INTEGERS).any())


def _columns(frame: Data) -> list[Data]:
    if hasattr(frame, "iloc"):
        return [column for _, column in frame.items()]
    return list(frame.get_columns() if hasattr(frame, "get_columns") else frame.columns)


def plain_pandas(values: Data) -> Floats | None:
    """A pandas series or frame as it converts itself, if that is sure to round nothing."""
    if not (hasattr(type(values), "iloc") and hasattr(type(values), "to_numpy")):  # not Dask's
        return None
    if values.ndim == 2 and len(values) < 256:  # reading its types would take far longer
        array = values.to_numpy()
        if array.dtype is not FLOAT64 or np.count_nonzero(abs(array) >= EXACT_INTEGERS):
            return None
    elif values.dtype is FLOAT64 if values.ndim == 1 else set(values.dtypes.tolist()) == {FLOAT64}:
        array = values.to_numpy()
    else:
        return None
    plain: Floats = array if array.flags.aligned else array.copy()
    return plain


def split(values: Data, name: str) -> Split:
    if type(values) is np.ndarray:
        return _split_array(values, name)
    if hasattr(type(values), "__dask_graph__"):
        return split(values.compute(), name)
    if hasattr(type(values), "collect_schema") and not hasattr(type(values), "shape"):
        raise TypeError(f"{name} is a lazy frame; collect it first")
    if (plain := plain_pandas(values)) is not None:
        return plain, None
    if hasattr(type(values), "columns") and (columns := _columns(values)):
        # Column by column, since a common type would round large integers.
        parts = [split(column, name) for column in columns]
        high = np.stack([part for part, _ in parts]).T
        if all(low is None for _, low in parts):
            return high, None
        return high, np.stack([np.zeros(len(high)) if low is None else low for _, low in parts]).T
    values = undictionaried(untensored(values))
    if isinstance(values, list | tuple) and values and mask_of(values[0]) is not None:
        values = np.ma.array(values)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype == object and array.size and np.ndim(array.flat[0]):  # a column of vectors
        return split(array.tolist(), name)
    if is_rounded(values, array):
        array = np.array(listed(values), dtype=object)
    high, low = _split_array(array, name)
    if (mask := mask_of(values)) is not None:
        high = np.where(mask, np.nan, high)
    return high, low


def mask_of(values: Data) -> NDArray[np.bool_] | None:
    """The mask of a masked array. Checking for numpy.ma's class would import it."""
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        return np.broadcast_to(values.mask, values.shape)
    return None


def _shifted(high: Floats, low: Floats | None, origin: Floats | None) -> Floats:
    if origin is not None:
        high = np.asarray(high - (origin[0] if len(origin) == 1 else origin))
    return high if low is None else np.asarray(high + low)


def as_floats(values: Data, name: str, origin: Floats | None = None) -> Floats:
    """`values` minus `origin`, which runs along the last axis. Missing values become NaN."""
    if type(values) is np.ndarray and values.dtype is FLOAT64 and origin is None:
        return values if values.flags.aligned else values.copy()
    if isinstance(values, float) and origin is None:
        return np.array(values)
    high, low = split(values, name)
    if origin is not None and len(origin) > 1 and high.shape[-1:] != origin.shape:
        return high  # the caller reports the shape
    return _shifted(high, low, origin)


def origins_at(middles: Data, spreads: Data) -> Floats:
    """From medians and median deviations: only an offset that dwarfs the spread is removed."""
    origins: Floats = np.where(spreads < abs(middles) / 2, middles, 0.0)
    return origins


def as_data(values: Data, flatten: bool = False) -> tuple[Floats, Floats | None]:
    """The data minus its origin, and that origin per axis if it needs one."""
    is_array = type(values) is np.ndarray
    if is_array and values.dtype is FLOAT64 and values.flags.aligned:
        return values.ravel() if flatten else values, None
    high, low = _split_array(values, "data") if is_array else split(values, "data")
    if low is None and not flatten:
        return high, None
    if flatten:
        if high.ndim > 1 and high.ndim > len(np.shape(values)):
            raise ValueError("a batch's values must be numbers, not vectors")
        high, low = high.ravel(), None if low is None else low.ravel()
    if low is None or high.ndim not in (1, 2) or not high.size:
        return _shifted(high, low, None), None
    origin = np.zeros(high.size // len(high))
    for axis, column in enumerate(high.reshape(len(high), -1).T):
        finite = column[np.isfinite(column)]
        if finite.size:
            middle = np.partition(finite, len(finite) // 2)[len(finite) // 2]
            origin[axis] = origins_at(middle, np.median(abs(finite - middle)))
    return _shifted(high, low, origin), origin


def choose(name: str, value: object, valid: tuple[str, ...]) -> int:
    """The position of an option's value among the valid ones."""
    if not isinstance(value, str) or value not in valid:
        raise ValueError(f"unknown {name} {value!r}; choose from {', '.join(map(repr, valid))}")
    return valid.index(value)


def checked_size(size: int, estimates: int = 1) -> int:
    """The number of draws from each estimate."""
    if operator.index(size) < 0:
        raise ValueError(f"size must not be negative, not {size}")
    check_count(int(size) * estimates)
    return int(size)


def checked_rtol(rtol: float) -> float:
    if not 0 <= rtol < 1:
        raise ValueError(f"rtol must be at least 0 and below 1, not {rtol!r}")
    return float(rtol) if rtol > 1e-16 else 1e-16


def warn(message: str) -> None:
    """Warn at the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("parzen."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)
