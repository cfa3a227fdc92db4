"""What a caller's data says about itself besides its numbers: column names, and being times."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._clock import Clock, as_times
from ._types import Data

Names = tuple[Hashable, ...]


def _frame_names(values: Data) -> Names | None:
    if not hasattr(type(values), "columns"):
        return None
    names = values.column_names if hasattr(type(values), "column_names") else values.columns
    if getattr(getattr(names, "dtype", None), "storage", None) == "pyarrow":
        return tuple(names.array.__arrow_array__().to_pylist())  # five times as quick as pandas
    return tuple(names.tolist() if hasattr(names, "tolist") else names)


class Labels(NamedTuple):
    names: Names | None = None
    clock: Clock | None = None

    @classmethod
    def read(cls, data: Data) -> tuple[Labels, Data]:
        """The labels, and the data with any times as seconds."""
        if type(data) is np.ndarray and data.dtype.kind == "f":
            return NO_LABELS, data
        names = _frame_names(data)
        if names is None and isinstance(getattr(data, "name", None), str) and data.name:
            names = (data.name,)
        if names is not None and not all(isinstance(name, str) for name in names):
            names = None  # numbers would be mistaken for positions
        shape: tuple[int, ...] = getattr(data, "shape", ())
        times = as_times(data) if len(shape) < 2 or shape[1] == 1 else None
        if times is None or times.size != len(times):
            return NO_LABELS if names is None else cls(names), data
        clock = Clock.of(times)
        return cls(names, clock), clock.seconds(times, "data")

    def _check_has_names(self, given: Names, name: str) -> bool:
        """Whether they include the data's. Other names are refused, and numbers are positions."""
        names = self.names or ()
        if set(names) <= set(given):
            return True
        if max(len(names), len(given)) > 1 and any(isinstance(one, str) for one in given):
            raise ValueError(
                f"{name} has the columns {list(given)}, but the data had {list(names)}"
            )
        return False

    def aligned(self, values: Data, name: str) -> Data:
        """A pandas series with a value for each column, or such a matrix, in the data's order."""
        if not (hasattr(type(values), "iloc") and self.names and len(self.names) > 1):
            return values
        if not self._check_has_names(tuple(values.index), name):
            return values
        return values.loc[(list(self.names),) * values.ndim]

    def numbers(self, x: Data, name: str) -> Data:
        """Queries with their columns in the data's order, and any times as seconds."""
        if self.names and (given := _frame_names(x)) != self.names:
            wanted = list(self.names)
            if not given:
                x = self.aligned(x, name)
            elif self._check_has_names(given, name):
                if len(wanted) == 1:
                    x = x[wanted[0]]
                else:
                    x = x.select(wanted) if hasattr(x, "select") else x[wanted]
        return x if self.clock is None else self.clock.seconds(x, name)

    def limits(self, given: Data, name: str) -> Data:
        return given if self.clock is None else self.clock.limits(given, name)

    def positions(self, values: Any) -> Any:
        return values if self.clock is None else self.clock.times(values)

    def position_of(self, name: str) -> int:
        if not self.names or name not in self.names:
            raise ValueError(f"no column is named {name!r}; the names are {list(self.names or ())}")
        return self.names.index(name)

    def of_dimension(self, d: int) -> Labels:
        """A column of vectors has one name, which is no axis's."""
        return NO_LABELS if self.names and len(self.names) != d else self

    def of_axes(self, axes: Sequence[int]) -> Labels:
        return self._replace(names=self.names and tuple(self.names[j] for j in axes))


NO_LABELS = Labels()
