"""Datetimes and timedeltas, as seconds from a time in the middle of the data."""

import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._inputs import mask_of
from ._types import Data, Floats

_SECOND = np.timedelta64(1, "s")


def _from_object(value: Any) -> Any:
    if value is None or type(value).__name__ in ("NaTType", "NAType"):
        return None
    if hasattr(value, "to_numpy"):  # pandas' scalars, which have nanoseconds
        return value.to_numpy()
    if isinstance(value, datetime.datetime) and value.tzinfo:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    return (
        np.timedelta64(value)
        if isinstance(value, datetime.timedelta | np.timedelta64)
        else np.datetime64(value)
    )


def as_times(values: Data) -> NDArray[Any] | None:
    """A datetime64 (in UTC, if zoned) or timedelta64 array, or None if the values are not times."""
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "kind", "O") in "biuf" or hasattr(type(values), "requires_grad"):
        return None
    try:
        array = np.asarray(values, dtype=dtype.base if getattr(dtype, "tz", None) else None)  # type: ignore[union-attr]
    except ValueError:
        return None
    if array.dtype == object:
        first = next((value for value in array.flat if value is not None), None)
        if not isinstance(
            first, datetime.date | datetime.timedelta | np.datetime64 | np.timedelta64
        ):
            return None
        listed = [_from_object(value) for value in array.flat]
        kind = "m" if any(isinstance(value, np.timedelta64) for value in listed) else "M"
        array = np.array(listed, dtype=f"{kind}8").reshape(array.shape)
    if array.dtype.kind not in "Mm":
        return None
    if array.dtype.kind == "M":  # months and years have no fixed length
        array = array.astype(np.promote_types(array.dtype, "M8[s]"), copy=False)
    mask = mask_of(values)
    return array if mask is None else np.ma.array(array, mask=mask)


class Clock(NamedTuple):
    """`start` has the unit in which positions come back: nanoseconds, where they can hold them."""

    start: Any

    @classmethod
    def of(cls, times: NDArray[Any]) -> Clock:
        known = np.asarray(times)[~np.isnat(np.asarray(times))]
        kind = times.dtype.kind
        if not known.size:
            return cls(np.zeros((), f"{kind}8[ns]")[()])
        middle = np.partition(known, known.size // 2)[known.size // 2]
        seconds = abs(np.array([known.min(), known.max()]).astype(f"{kind}8[s]").astype(np.float64))
        fits = seconds.max() < 4e9 or np.datetime_data(times.dtype)[0] == "ns"
        return cls(middle.astype(f"{kind}8[{'ns' if fits else 'us'}]"))

    def seconds(self, values: Data, name: str) -> Data:
        """Times as seconds. Infinities, None and empty arrays pass through."""
        times = as_times(np.array(values, "M8") if isinstance(values, str) else values)
        if times is None and (
            values is None or np.isinf(np.asarray(values, dtype=np.float64)).all()
        ):
            return values
        if times is None or times.dtype.kind != self.start.dtype.kind:
            wanted = "datetimes" if self.start.dtype.kind == "M" else "timedeltas"
            raise TypeError(f"{name} must be {wanted}, as the data is")
        # In whole seconds first, since a difference in nanoseconds overflows after 292 years.
        whole = f"{times.dtype.kind}8[s]"
        plain, start = np.asarray(times), self.start.astype(whole)
        fractions = (plain - plain.astype(whole)) - (self.start - start)
        seconds = (plain.astype(whole) - start) / _SECOND + fractions / _SECOND
        return seconds if (mask := mask_of(times)) is None else np.ma.array(seconds, mask=mask)

    def limits(self, given: Data, name: str) -> Data:
        """A (low, high) pair as seconds."""
        if given is None:
            return None
        pair = given[0] if len(given) == 1 else given
        return tuple(self.seconds(end, name) for end in pair)

    def times(self, seconds: Floats) -> NDArray[Any]:
        """Seconds as times; NaT where they are not finite, or out of the type's range."""
        unit = np.datetime_data(self.start.dtype)[0]
        ticks = np.rint(np.asarray(seconds) * (1e9 if unit == "ns" else 1e6))
        fits = (abs(ticks + float(self.start.astype(np.int64))) < 9.2e18) & (abs(ticks) < 9.2e18)
        times: NDArray[Any] = self.start + np.where(fits, ticks, np.nan).astype(f"m8[{unit}]")
        return times


def duration_in_seconds(bandwidth: Data) -> Data:
    """A timedelta bandwidth as seconds; any other as it is."""
    is_duration = isinstance(bandwidth, datetime.timedelta | np.timedelta64)
    return _from_object(bandwidth) / _SECOND if is_duration else bandwidth
