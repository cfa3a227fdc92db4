"""The public batch estimator."""

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._bounds import Bounds
from .._density import Density
from .._draws import kernel_offsets, rows_at
from .._fitting import fit_density
from .._grid import MAX_NODES, Grid, Window, axes_for, checked_limits, checked_sizes, checked_tol
from .._inputs import as_floats, check_count, checked_rtol, checked_size, choose, split, warn
from .._kde import KDE
from .._kernel import Kernel
from .._plots import draw_ridges
from .._sample import Sample
from .._types import Data, Floats
from .._window import default_limits
from ..bandwidth._amortized import default_boundary
from ..bandwidth._line import CODES, CORE_SELECTORS
from ..bandwidth._networks import global_network, local_network
from ..bandwidth._observations import fallback_note
from ..bandwidth._registry import SELECTOR_NAMES
from ..bandwidth._selection import LEAST_EXCESS_SIZE
from .keys import encoded
from .rows import CONSTANT, OK, OUT_OF_BOUNDS, STATUSES, TOO_FEW, Kept, Rows, joined, lengths_of

_DENSITY, _LOG_DENSITY, _BELOW, _ABOVE, _QUANTILE = range(5)


class KDEBatch:
    """Many 1-D estimates, fitted and evaluated together on all threads.

    A sample that cannot be estimated never stops the rest: its results are NaN, `status` says why,
    and there is one warning for all such samples.

    Parameters
    ----------
    samples : (B, n) array_like, or a list of 1-D samples
        Pad rows with NaN and pass ``nan_policy="omit"``, or give a ragged list.
    bandwidth : str, callable, float or (B,) array_like
        As for `KDE`, or one h for each sample.
    weights, counts, adaptive
        As for `KDE`, laid out as the samples are.
    kernel, norm, bounds, boundary, nan_policy, rtol
        As for `KDE`, and the same for every sample.

    Attributes
    ----------
    keys : ndarray
        The sorted distinct keys of `from_groups`; otherwise 0 to B - 1.

    Examples
    --------
    >>> import parzen
    >>> batch = parzen.KDEBatch([[0, 1, 2], [5, 7]], bandwidth=1.0)
    >>> batch.pdf([1, 6]).round(3)
    array([[0.294, 0.   ],
           [0.   , 0.242]])
    >>> batch[1].n
    2
    """

    def __init__(self, samples: Data, bandwidth: Data = "auto", **options: Any) -> None:
        rows = Rows(joined(samples), lengths_of(samples), None, options.get("bounds") is not None)
        self.keys: NDArray[Any] = np.arange(len(rows.lengths))
        self._fit(rows, bandwidth, **options)

    @classmethod
    def from_groups(
        cls, values: Data, keys: Data, bandwidth: Data = "auto", **options: Any
    ) -> KDEBatch:
        """One estimate for each distinct key, in sorted order.

        Parameters
        ----------
        values, keys : (n,) array_like
            Keys may be of any sortable type. Rows whose key is missing are left out.
        bandwidth, **options
            As for the class, with per-row arguments of shape (n,).

        Examples
        --------
        >>> import parzen
        >>> batch = parzen.KDEBatch.from_groups([1, 5, 2, 9], ["b", "a", "b", "a"], "scott")
        >>> batch.keys, batch.bandwidth.round(2)
        (array(['a', 'b'], dtype='<U1'), array([2.46, 0.62]))
        """
        batch = object.__new__(cls)
        batch.keys, codes = encoded(keys)
        if np.shape(values) != codes.shape:
            raise ValueError(
                f"values and keys must both be (n,), not {np.shape(values)} and {codes.shape}"
            )
        order = np.argsort(
            codes.astype(np.int16 if len(batch.keys) < 2**15 else np.intp), kind="stable"
        )
        order = order[np.count_nonzero(codes < 0) :]
        lengths = np.bincount(codes[order], minlength=len(batch.keys))
        rows = Rows(values, lengths, order, options.get("bounds") is not None)
        batch._fit(rows, bandwidth, **options)
        return batch

    def _fit(
        self,
        rows: Rows,
        bandwidth: Data,
        *,
        kernel: str = "gaussian",
        norm: float = 2,
        weights: Data = None,
        counts: Data = None,
        bounds: Data = None,
        boundary: str | None = None,
        adaptive: Data = None,
        nan_policy: str = "raise",
        rtol: float = 1e-10,
        copy: bool = True,
    ) -> None:
        self._rows, self._kernel, self._rtol = (
            rows,
            Kernel.checked(kernel, norm, 1),
            checked_rtol(rtol),
        )
        self._bounds = Bounds.parsed(1, rows.origin, bounds, boundary, default_boundary(bandwidth))
        self._weights, self._counts = (
            rows.per_row(weights, "weights"),
            rows.per_row(counts, "counts"),
        )
        omit = bool(choose("nan_policy", nan_policy, ("raise", "omit")))
        self._kept = Kept(rows, self._weights, self._counts, self._bounds, omit)
        self._factors: Floats | None = None
        notes = self._select(bandwidth)
        self._connect()
        if adaptive is not None:
            self._adapt(adaptive)
        if (
            self._bounds[0].boundary
            or adaptive is not None
            or not (abs(np.log10(self._bandwidth[rows.status == OK])) < 100).all()
        ):
            # A bandwidth that the core refuses gives NaN even for a query that cannot.
            refused = np.isnan(self._core.evaluate(_DENSITY, np.array([[np.inf]]))[:, 0])
            rows.condemn(refused, OUT_OF_BOUNDS)
        self._bandwidth[rows.status != OK] = np.nan
        self._warn(notes)

    def _select(self, bandwidth: Data) -> list[str]:
        """Set the bandwidths. Returns a note for each simpler selector that had to be used."""
        rows, kept = self._rows, self._kept
        if not isinstance(bandwidth, str) and not callable(bandwidth):
            given = as_floats(bandwidth, "bandwidth")
            if given.shape not in ((), rows.status.shape):
                raise ValueError(
                    f"bandwidth must be one number, or one for each of {len(self)} samples"
                )
            self._bandwidth = np.broadcast_to(given, len(self)).copy()
            if not ((self._bandwidth > 0) & (self._bandwidth < np.inf) | (rows.status != OK)).all():
                raise ValueError("bandwidth must be positive and finite")
            return []
        if isinstance(bandwidth, str):
            choose("bandwidth selector", bandwidth, SELECTOR_NAMES)
        rows.condemn(kept.sizes < 1 + LEAST_EXCESS_SIZE, TOO_FEW)
        groups, notes = kept.groups, []
        rows.condemn(
            groups.total(kept.values, np.minimum) == groups.total(kept.values, np.maximum), CONSTANT
        )
        sizes = np.where(rows.status == OK, kept.sizes, np.nan)
        if callable(bandwidth):
            self._bandwidth = np.full(len(self), np.nan)
        elif bandwidth == "amortized":
            self._bandwidth = kept.for_core().global_bandwidths(sizes, global_network("gmm"))
        elif bandwidth == "amortized-local":
            self._bandwidth, self._factors = kept.geometric_split(
                np.log(kept.for_core().local_bandwidths(sizes, local_network()))
            )
        else:
            self._bandwidth, used = kept.for_core().select(sizes, CORE_SELECTORS[bandwidth])
            used = used[(rows.status == OK) & (used < CORE_SELECTORS[bandwidth])]
            notes = [
                fallback_note(bandwidth, CODES[int(code)], f"{count} samples")
                for code, count in zip(*np.unique(used, return_counts=True), strict=True)
                if bandwidth != "auto"
            ]
        self._bandwidth *= self._kernel.equivalent_width()
        if callable(bandwidth) or bandwidth == "amortized":
            self._select_one_by_one(bandwidth)
        rows.condemn(~(self._bandwidth > 0), OUT_OF_BOUNDS)
        return notes

    def _select_one_by_one(self, selector: Data) -> None:
        """For a function; and for samples larger than a network was trained on."""
        starts = self._kept.groups.starts
        for index in np.flatnonzero((self._rows.status == OK) & np.isnan(self._bandwidth)).tolist():
            try:
                density = self._single(index, selector)
            except ValueError:
                if callable(selector):
                    raise
                continue  # past a limit, as the NaN will show
            self._bandwidth[index] = density.root[0, 0]
            if density.factors is not None:
                self._factors = np.ones(starts[-1]) if self._factors is None else self._factors
                self._factors[starts[index] : starts[index + 1]] = density.factors

    def _adapt(self, adaptive: Data) -> None:
        if isinstance(adaptive, str):
            choose("adaptive rule", adaptive, ("abramson",))
            factors = self._kept.geometric_split(self._core.row_logs() / -2)[1]
        else:
            factors = np.asarray(self._rows.per_row(adaptive, "adaptive"))[self._kept.keep]
            if not ((factors > 0) & (factors < np.inf)).all():
                raise ValueError("adaptive factors must be positive and finite")
        self._factors = factors if self._factors is None else factors * self._factors
        self._connect()

    def _connect(self) -> None:
        self._core = _core.Batch(
            self._kept.for_core(), self._bandwidth, self._factors, self._kernel.profile, self._rtol
        )

    def _warn(self, notes: list[str]) -> None:
        tallies = np.bincount(self._rows.status, minlength=len(STATUSES))
        if bad := [f"{count} {STATUSES[k]!r}" for k, count in enumerate(tallies) if k and count]:
            total = f"{tallies[1:].sum()} of {len(self)}"
            notes = [f"{total} samples give NaN ({', '.join(bad)}); see status", *notes]
        if notes:
            warn("; ".join(notes))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_core"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connect()

    def __len__(self) -> int:
        return len(self._rows.status)

    def __iter__(self) -> Iterator[KDE]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        sound = int((self._rows.status == OK).sum())
        return f"KDEBatch({len(self)} samples, {sound} ok, kernel={self._kernel.name!r})"

    @property
    def bandwidth(self) -> Floats:
        """Each sample's h; NaN unless its status is "ok"."""
        return self._bandwidth.copy()

    @property
    def status(self) -> NDArray[np.str_]:
        """For each sample: "ok", "constant", "too few", "nan", "out of bounds" or "bad weights"."""
        return np.array(STATUSES)[self._rows.status]

    def _single(self, index: int, bandwidth: Data) -> Density:
        rows, (low, high, boundary) = self._rows, self._bounds[0]
        own = slice(rows.starts[index], rows.starts[index + 1])
        sample = Sample(
            np.where(self._kept.keep[own], rows.values[own], np.nan),
            None if self._weights is None else self._weights[own],
            None if self._counts is None else self._counts[own],
            "omit",
        )
        bounds = (low, high) if boundary else None
        return fit_density(
            sample, bandwidth, self._kernel.name, bounds=bounds, boundary=boundary, rtol=self._rtol
        )

    def __getitem__(self, index: int) -> KDE:
        """That sample's estimate, by position. One that is not "ok" raises ValueError."""
        index = range(len(self))[operator.index(index)]
        if status := self._rows.status[index]:
            raise ValueError(f"sample {index} has no estimate: its status is {STATUSES[status]!r}")
        rows, starts = self._rows, self._kept.groups.starts
        density = self._single(index, self._bandwidth[index])
        if self._factors is not None:
            density = density.replace(factors=self._factors[starts[index] : starts[index + 1]])
        # The batch's values and bounds are already relative to it.
        density.sample.origin = rows.origin if rows.origins is None else rows.origins[index]
        return KDE._of(density)

    def _evaluate(self, query: int, x: Data, paired: bool) -> Floats:
        origin = None if query == _QUANTILE else self._rows.origin
        origins, count = None if query == _QUANTILE else self._rows.origins, len(self)
        given, low = (as_floats(x, "x", origin), None) if origins is None else split(x, "x")
        if (
            given.shape != (count,)
            if paired
            else given.ndim > 2 or (given.ndim == 2 and len(given) != count)
        ):
            expected = f"({count},)" if paired else f"(m,) or ({count}, m)"
            raise ValueError(f"x must have shape {expected}, not {given.shape}")
        table = given[:, None] if paired else np.atleast_2d(given)
        check_count(count * table.shape[1], "; for one point each, pass paired=True")
        if origins is not None:
            table = table - origins + (0 if low is None else low.reshape(table.shape))
        if query == _QUANTILE:
            found = self._bounds.from_working(self._core.evaluate(query, table).reshape(-1, 1))
            found = self._rows.placed(found.reshape(count, table.shape[1]))
        elif self._bounds.transformed:
            y, slopes = self._bounds.to_working(table.reshape(-1, 1), log_slope=True)
            found = self._core.evaluate(max(query, _LOG_DENSITY), y.reshape(table.shape))
            if query <= _LOG_DENSITY:
                found += slopes[0].reshape(table.shape)
            found = np.exp(found) if query == _DENSITY else found
        else:
            found = self._core.evaluate(query, table)
        return found[:, 0] if paired or given.ndim == 0 else found

    def pdf(self, x: Data, *, paired: bool = False) -> Floats:
        """Each estimate's density.

        Parameters
        ----------
        x : (m,) or (B, m) array_like
            Points that all share, or a row for each. The result is (B, m).
        paired : bool
            Take one point for each estimate: (B,) in and (B,) out.

        Examples
        --------
        >>> import parzen
        >>> parzen.KDEBatch([[0], [5]], 1.0).pdf([0, 4], paired=True).round(3)
        array([0.399, 0.242])
        """
        return self._evaluate(_DENSITY, x, paired)

    __call__ = pdf

    def logpdf(self, x: Data, *, paired: bool = False) -> Floats:
        """Each estimate's log density, with the arguments of `pdf`.

        Examples
        --------
        >>> import parzen
        >>> parzen.KDEBatch([[0], [5]], 1.0).logpdf([0]).round(2).ravel()
        array([ -0.92, -13.42])
        """
        return self._evaluate(_LOG_DENSITY, x, paired)

    def cdf(self, x: Data, *, paired: bool = False) -> Floats:
        """Each estimate's mass below x, with the arguments of `pdf`.

        Examples
        --------
        >>> import parzen
        >>> parzen.KDEBatch([[0], [5]], 1.0).cdf([0, 5], paired=True).round(6)
        array([0.5, 0.5])
        """
        return self._evaluate(_BELOW, x, paired)

    def sf(self, x: Data, *, paired: bool = False) -> Floats:
        """Each estimate's mass above x, with the arguments of `pdf`.

        Examples
        --------
        >>> import parzen
        >>> parzen.KDEBatch([[0], [5]], 1.0).sf([2]).round(3).ravel()
        array([0.023, 0.999])
        """
        return self._evaluate(_ABOVE, x, paired)

    def ppf(self, q: Data, *, paired: bool = False) -> Floats:
        """Each estimate's quantiles, with the arguments of `pdf`.

        Examples
        --------
        >>> import parzen
        >>> parzen.KDEBatch([[0], [5]], 1.0).ppf([0.975]).round(2).ravel()
        array([1.96, 6.96])
        """
        return self._evaluate(_QUANTILE, q, paired)

    def _widths(self) -> Floats:
        """Each kept row's bandwidth."""
        widths = self._bandwidth.repeat(self._kept.groups.lengths)
        return widths if self._factors is None else widths * self._factors

    def _default_limits(self) -> Window:
        """The default window of all sound samples pooled."""
        widths = self._widths()
        sound = ~np.isnan(widths)
        if not sound.any():
            raise ValueError("no sample has an estimate, so a grid needs limits")
        low, high, boundary = self._bounds[0]
        values, origins = self._rows.values, self._rows.origins
        values = values if origins is None else values + origins.repeat(self._rows.lengths)
        pooled = KDE(
            values[self._kept.keep][sound],
            float(np.median(widths[sound])),
            kernel=self._kernel.name,
            bounds=(low, high) if boundary else None,
            boundary=boundary,
        )
        return default_limits(pooled._density)

    def _mass_between(self, low: float, high: float) -> Floats:
        origin = 0 if self._rows.origin is None else self._rows.origin[0]
        ends = np.ravel(self._bounds[0].pieces(low, high)) + origin
        masses: Floats = np.diff(self.cdf(ends))[:, ::2].sum(axis=1)
        return masses

    def grid(self, size: int = 512, *, limits: Data = None, tol: float = 1e-4) -> Grid:
        """All estimates on one axis: `density` is (B, size), and `mass` is (B,).

        Each row is within `tol` of its own largest value. `limits` and `tol` are as for `KDE.grid`.

        Examples
        --------
        >>> import parzen
        >>> parzen.KDEBatch([[0, 1], [5, 7]]).grid(100).density.shape
        (2, 100)
        """
        (size,), origin = checked_sizes(size, 1), self._rows.origin
        if size * len(self) > 4 * MAX_NODES:
            raise ValueError(
                f"{len(self)} grids of {size} nodes are over the limit of {4 * MAX_NODES:,} values"
            )
        window = checked_limits(limits, 1, origin, self._default_limits)
        (shown,), (nodes,) = axes_for(window, [size], origin)
        working, slopes = self._bounds.to_working(nodes[:, None], log_slope=False)
        tol = checked_tol(tol)
        if self._rows.origins is None:
            density = self._core.grids(working[:, 0], slopes.get(0), tol)
        else:  # the nodes are other numbers to each sample
            density = self.pdf(shown)
        return Grid((shown,), density, partial(self._mass_between, *window[0]))

    def sample(self, size: int, rng: Data = None) -> Floats:
        """(B, size) independent draws. The arguments are those of `KDE.sample`.

        Examples
        --------
        >>> import parzen
        >>> parzen.KDEBatch([[0, 1], [5, 7]]).sample(3, rng=0).shape
        (2, 3)
        """
        size = checked_size(size, len(self))
        generator, kept = np.random.default_rng(rng), self._kept
        shares = generator.random((len(self), size))
        if self._bounds.having("truncate"):
            return self.ppf(shares)
        draws, sound, groups = np.full(shares.shape, np.nan), self._rows.status == OK, kept.groups
        if not sound.any():
            return draws
        first, lengths = groups.starts[:-1][sound, None], groups.lengths[sound, None]
        if kept.mass is None:
            rows = first + (shares[sound] * lengths).astype(np.intp)
        else:  # with each group's weights summing to 1, group k's shares start at k
            filled = np.cumsum(groups.lengths > 0)
            places = (filled[sound, None] - 1 + shares[sound]) / filled[-1]
            even = kept.mass / groups.total(kept.mass).repeat(groups.lengths)
            rows = rows_at(even, np.minimum(places.ravel(), 1 - 2**-53)).reshape(places.shape)
        rows = np.clip(rows, first, first + lengths - 1).ravel()
        y = (
            kept.values[rows]
            + self._widths()[rows] * kernel_offsets(self._kernel, generator, rows.size)[:, 0]
        )
        x = self._bounds.from_working(self._bounds[0].fold(y)[:, None])
        draws[sound] = x.reshape(sound.sum(), size)
        return self._rows.placed(draws)

    def plot(
        self, ax: Any = None, *, limits: Data = None, overlap: float = 0.8, **style: Any
    ) -> Any:
        """Draw a ridgeline, with a row for each key, and return the axes. This needs matplotlib.

        Parameters
        ----------
        ax, limits
            As for `KDE.plot`.
        overlap : float
            How many rows the tallest curve reaches past its own.
        **style
            For matplotlib's ``fill_between``.

        Examples
        --------
        >>> import parzen
        >>> ax = parzen.KDEBatch([[0, 1, 3], [2, 5, 7]]).plot()
        >>> ax.figure.clear()
        """
        return draw_ridges(self, ax, limits, overlap, style)
