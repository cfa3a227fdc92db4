"""The public sketch."""

import operator
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np

from .._bounds import Bounds
from .._fitting import fit_density
from .._kde import KDE
from .._labels import Labels
from .._root import scales_of
from .._sample import NoDataError, Sample
from .._types import Data
from . import storage
from .resolution import merging_error, most_error
from .summary import LEAST_CELLS, MOST_BYTES, OVERHEAD_BYTES, Summary, fields_per_cell

_DEFAULT_BYTES = {1: 4_000_000, 2: 16_000_000, 3: 64_000_000}


class Sketch:
    """A bounded summary of a stream of points, from which to estimate their density.

    It needs neither the range nor the bandwidth in advance, and sketches of any parts merge in any
    order. It is exact while the distinct points fit its budget. After that it keeps the moments of
    small cells, and its estimates are accurate relative to their peak, not in the tails.

    Parameters
    ----------
    d : int
        1, 2 or 3 dimensions.
    max_bytes : int, optional
        The most that it holds between calls, and that a saved file takes, column names apart. The
        default is 4, 16 or 64 MB.

    Examples
    --------
    >>> import numpy as np, parzen
    >>> sketch, rng = parzen.Sketch(), np.random.default_rng(0)
    >>> for _ in range(5):
    ...     sketch = sketch.update(rng.normal(size=200_000))
    >>> sketch.n, round(float(sketch.kde().pdf(0)), 2)
    (1000000, 0.4)
    """

    def __init__(self, d: int = 1, max_bytes: int | None = None) -> None:
        if d not in _DEFAULT_BYTES:
            raise ValueError(f"a sketch has 1, 2 or 3 dimensions, not {d!r}")
        budget, width = (
            _DEFAULT_BYTES[d] if max_bytes is None else int(max_bytes),
            fields_per_cell(d),
        )
        least = OVERHEAD_BYTES + 8 * width * LEAST_CELLS
        if not least <= budget <= MOST_BYTES:
            raise ValueError(f"max_bytes must be from {least:,} to {MOST_BYTES:,}, not {budget:,}")
        self.__setstate__(Summary(operator.index(d), budget, np.empty((0, width))))

    def __getstate__(self) -> Summary:
        return self._summary

    def __setstate__(self, summary: Summary) -> None:
        self._summary, self._lock = summary, threading.Lock()

    def __repr__(self) -> str:
        state = "exact" if self.exact else "merged"
        return f"Sketch(d={self.d}, n={self.n}, {state}, {self.nbytes:,} bytes)"

    @property
    def d(self) -> int:
        """The number of dimensions."""
        return self._summary.d

    @property
    def n(self) -> int:
        """The number of observations so far, repeats included."""
        return self._summary.n

    @property
    def exact(self) -> bool:
        """Whether it still holds every distinct point."""
        return self._summary.exact

    @property
    def max_bytes(self) -> int:
        """Its budget."""
        return self._summary.max_bytes

    @property
    def nbytes(self) -> int:
        """The size of its cells."""
        return self._summary.size * fields_per_cell(self.d) * 8

    def update(
        self, chunk: Data, weights: Data = None, counts: Data = None, *, nan_policy: str = "raise"
    ) -> Sketch:
        """Add points, in place, and return the sketch. A refused chunk changes nothing.

        Parameters
        ----------
        chunk : (n,) or (n, d) array_like
            It may be empty. Beyond 1-D, the first frame's column names align later frames.
        weights, counts, nan_policy
            As for `KDE`. Weights keep their scale from one chunk to the next.

        Examples
        --------
        >>> import parzen
        >>> parzen.Sketch().update([1, 2], counts=[3, 4]).n
        7
        """
        names = None
        if self.d > 1 and hasattr(type(chunk), "columns"):
            held = Labels(self._summary.names)
            chunk, names = (
                held.numbers(chunk, "the chunk"),
                held.names or Labels.read(chunk)[0].names,
            )
        try:
            sample = Sample(chunk, weights, counts, nan_policy, copy=False)
        except NoDataError:
            return self
        if sample.d != self.d:
            raise ValueError(
                f"a chunk for this sketch has shape (n, {self.d}), not {np.shape(chunk)}"
                + "; if its columns are the points, transpose it" * (sample.input_rows == self.d)
            )
        with self._lock:
            self._summary = self._summary.named(names).absorb(sample)
        return self

    def merge(self, other: Sketch) -> Sketch:
        """Add another sketch's points, in place and within this one's budget; return this one.

        Examples
        --------
        >>> from parzen import Sketch
        >>> Sketch().update([1, 2]).merge(Sketch().update([3])).n
        3
        """
        if not isinstance(other, Sketch) or other.d != self.d:
            raise ValueError(f"only a Sketch with d = {self.d} can be merged, not {other!r}")
        with self._lock:
            self._summary = self._summary.merge(other._summary)
        return self

    def kde(self, bandwidth: Data = "auto", **options: Any) -> KDE:
        """The estimate, with the bandwidth selected for the true number of observations.

        A bandwidth finer than the cells resolve is refused. Once points have been merged, the
        estimate has no rows, and refuses `loo_logpdf` and any `local_factors`.

        Parameters
        ----------
        bandwidth, **options
            As for `KDE`: `kernel`, `norm`, `bounds`, `boundary`, `rtol` and
            ``adaptive="abramson"``.

        Examples
        --------
        >>> import parzen
        >>> parzen.Sketch().update([1, 2, 4, 7], counts=[100, 300, 200, 50]).kde("scott")
        KDE(n=650, d=1, bandwidth=0.4411, kernel='gaussian')
        """
        if not isinstance(options.get("adaptive"), str | None):
            raise ValueError("a sketch keeps no rows to give factors to; use adaptive='abramson'")
        summary = self._summary
        is_bounded = options.get("bounds") is not None
        rows = summary.stand_ins(within_range=is_bounded)
        if is_bounded:
            # By the data's range, since the stand-ins are not the caller's rows.
            ends = Sample(summary.box)
            ends.origin, ends.is_merged = summary.origin, True
            Bounds.checked(ends, options["bounds"], options.get("boundary"))
        labels = Labels(summary.names)
        density = fit_density(rows.sample, labels.aligned(bandwidth, "bandwidth"), **options)
        error = 0 if summary.exact else merging_error(density, rows)
        if error > most_error(density):
            raise ValueError(
                f"the bandwidth {scales_of(density.root)} is finer than this sketch resolves: "
                f"the estimate could be off by {error:.1%} of its peak. Use a larger one, or "
                f"sketch the data with more than max_bytes={summary.max_bytes:,}"
            )
        return KDE._of(density, labels)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the sketch to a file, atomically.

        Examples
        --------
        >>> import parzen, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     parzen.Sketch().update([1, 2]).save(f"{folder}/two.sketch")
        ...     parzen.Sketch.load(f"{folder}/two.sketch").n
        2
        """
        storage.save(self._summary.joined(), Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Sketch:
        """Read what `save` wrote. A damaged or newer file raises ValueError."""
        sketch = object.__new__(cls)
        sketch.__setstate__(storage.load(Path(path)))
        return sketch
