"""A sketch's state, as an immutable value."""

import math
from typing import NamedTuple

import numpy as np

from .. import _core
from .._labels import Names
from .._sample import Sample
from .._types import Floats

# Set aside from max_bytes for everything but the cells.
OVERHEAD_BYTES = 1024
LEAST_CELLS, MOST_BYTES = 64, 1 << 34
_MOST_RECENT = 4096


def fields_per_cell(d: int) -> int:
    return 2 + 2 * d + (3 if d == 3 else 1)


class StandIns(NamedTuple):
    """Weighted points with the cells' moments and the stream's size."""

    sample: Sample
    deviations: Floats  # of each one's cell
    shifts: Floats  # that brought each within the data's range


class Summary(NamedTuple):
    """Positions are relative to `origin`, and weights are in units of 2**weight_exponent."""

    d: int
    max_bytes: int
    cells: Floats
    exact: bool = True
    n: int = 0
    weight_exponent: int = 0
    squares: float = 0.0  # the sum of the observations' squared weights
    box: Floats | None = None  # (2, d): the least and greatest values
    origin: Floats | None = None
    recent: Floats | None = None  # small chunks' cells, kept apart to spare copying all the rest
    names: Names | None = None

    @property
    def capacity(self) -> int:
        return (self.max_bytes - OVERHEAD_BYTES) // (8 * fields_per_cell(self.d))

    @property
    def size(self) -> int:
        return len(self.cells) + (0 if self.recent is None else len(self.recent))

    def joined(self) -> Summary:
        """With all the cells in `cells`."""
        if self.recent is None:
            return self
        return self._replace(cells=np.concatenate([self.cells, self.recent]), recent=None)

    def named(self, names: Names | None) -> Summary:
        """The first column names stay, and later ones must be the same."""
        if names is None or names == self.names:
            return self
        if self.names:
            raise ValueError(f"this sketch has the columns {list(self.names)}, not {list(names)}")
        return self._replace(names=names)

    def _in_units_of(self, exponent: int) -> Summary:
        if exponent == self.weight_exponent:
            return self
        self = self.joined()
        shift, cells = self.weight_exponent - exponent, self.cells.copy()
        cells[:, 1] = np.ldexp(cells[:, 1], shift)
        squares = math.ldexp(self.squares, 2 * shift)
        return self._replace(
            cells=cells[cells[:, 1] > 0], weight_exponent=exponent, squares=squares
        )

    def _offset_of(self, origin: Floats | None) -> Floats:
        """What to add to positions that are relative to another origin."""
        return (
            np.zeros(self.d)
            + (0 if origin is None else origin)
            - (0 if self.origin is None else self.origin)
        )

    def _with_totals(self, n: int, squares: float, box: Floats) -> Summary:
        if self.box is not None:
            box = np.array([np.minimum(box[0], self.box[0]), np.maximum(box[1], self.box[1])])
        return self._replace(n=self.n + n, squares=self.squares + squares, box=box)

    def _with_cells_of(self, chunk: Sample, scale: float) -> Summary:
        rows, added = len(chunk.points), (chunk.core, chunk.counts, scale)
        if rows > min(_MOST_RECENT, self.capacity - self.size):
            cells, exact = _core.absorb(self.joined().cells, self.capacity, self.exact, *added)
            return self._replace(cells=cells, exact=exact, recent=None)
        earlier = self.cells[:0] if self.recent is None else self.recent
        recent = _core.absorb(earlier, self.capacity, True, *added)[0]
        self = self._replace(recent=recent)
        return self.joined() if len(recent) > _MOST_RECENT else self

    def absorb(self, chunk: Sample) -> Summary:
        if not self.n:
            self = self._replace(origin=chunk.origin, weight_exponent=chunk.mass_exponent)
        self = self._in_units_of(max(self.weight_exponent, chunk.mass_exponent))
        if (offset := self._offset_of(chunk.origin)).any():
            chunk = chunk.with_points(chunk.points + offset)
        scale = math.ldexp(1, chunk.mass_exponent - self.weight_exponent)
        self = self._with_cells_of(chunk, scale)
        total = scale * (len(chunk.points) if chunk.mass is None else float(chunk.mass.sum()))
        box = np.array([chunk.core.low, chunk.core.high])
        return self._with_totals(chunk.n, total**2 / chunk.effective_size, box)

    def merge(self, other: Summary) -> Summary:
        if other.box is None:
            return self
        self = self.named(other.names)
        if not self.n:
            self = self._replace(origin=other.origin, weight_exponent=other.weight_exponent)
        exponent = max(self.weight_exponent, other.weight_exponent)
        offset, box = self._offset_of(other.origin), other.box
        self, other = self._in_units_of(exponent).joined(), other._in_units_of(exponent).joined()
        cells = np.concatenate([self.cells, other.cells])
        cells[len(self.cells) :, 2 : 2 + self.d] += offset
        self = self._replace(cells=cells, exact=self.exact and other.exact)
        return self._with_totals(other.n, other.squares, box + offset).tidied()

    def tidied(self) -> Summary:
        cells, exact = _core.tidy(self.joined().cells, self.d, self.capacity, self.exact)
        return self._replace(cells=cells, exact=exact, recent=None)

    def stand_ins(self, within_range: bool) -> StandIns:
        """Beyond 1-D, those of a skewed cell may lie outside its points."""
        if self.box is None:
            raise ValueError(
                "there is no data: the sketch is empty "
                "(it keeps no rows that are missing, or whose weights or counts are zero)"
            )
        rows, d = _core.stand_ins(self.tidied().cells, self.d), self.d
        counts = np.maximum(rows[:, 0], 1)
        size = max(1.0, float(rows[:, 1].sum()) ** 2 / self.squares)
        given = rows[:, 2 : 2 + d]
        points = np.clip(given, *self.box) if within_range or d == 1 else given.copy()
        sample = Sample.summarising(points, rows[:, 1] / counts, counts, size)
        sample.n, sample.origin = self.n, self.origin
        sample.is_merged = not self.exact
        if sample.weights is not None and (sample.weights == sample.weights[0]).all():
            sample.weights = None
        return StandIns(sample, rows[:, 2 + d :], points - given)
