"""The public estimator: argument checks and shapes, over a Density."""

import math
import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _plots, _slices
from ._clock import duration_in_seconds
from ._density import Density
from ._draws import draw
from ._fitting import fit_density
from ._grid import Grid, make_grid
from ._hdr import Region, highest_density
from ._inputs import as_floats, check_count, checked_size
from ._labels import NO_LABELS, Labels
from ._modes import modes
from ._plain import fit_plainly
from ._root import bandwidth_of, scales_of
from ._sample import Sample
from ._types import Data, Floats


def _shaped(values: Floats, shape: tuple[int, ...]) -> Floats:
    """A scalar if the shape is ()."""
    if not shape:
        return values.reshape(shape)[()]
    return values if values.shape == shape else values.reshape(shape)


class KDE:
    """A kernel density estimate.

    The estimate is ``f(x) = sum_i w_i |H|**(-1/2) K(||H**(-1/2) (x - x_i)||_p)``. It is immutable,
    picklable and thread-safe, and picks its own algorithm for each call.

    Parameters
    ----------
    data : (n,) or (n, d) array_like
        Arrays, lists, pandas, polars or Arrow columns and frames, or CPU tensors. Masked rows are
        left out. Column names label plots, name axes and align query frames. 1-D data may be
        datetimes or timedeltas; the bandwidth is then in seconds, and the density per second.
    bandwidth : str, callable, float, (d,) or (d, d) array_like
        A selector from `parzen.bandwidth`, by name or as a function; or h, one h per axis, or the
        matrix H. h is the Gaussian kernel's standard deviation, and a compact kernel's half-width.
        A selector's result is converted to equal smoothing for other kernels; numbers are not.
        In 1-D a selector may give one h for each row, as "amortized-local" does.
    kernel : str
        "gaussian", "exponential", "box", "triangle", "epanechnikov", "biweight", "triweight",
        "tricube" or "cosine".
    norm : float
        The p of the distance: at least 1, or inf.
    weights : (n,) array_like, optional
        Importance weights. Selectors use the effective size ``sum(w)**2 / sum(w**2)``.
    counts : (n,) array_like, optional
        Frequencies: the result is that of repeating the rows.
    bounds : (low, high) or one pair per axis, optional
        None or inf leaves a side open.
    boundary : str or one per axis, optional
        "reflect" (the default) folds the estimate at the bounds; "truncate" cuts it there and
        renormalises; "periodic" wraps it; "transform" estimates in log or probit coordinates,
        where the bandwidth then applies. The amortized selectors default to "truncate".
    adaptive : "abramson" or (n,) array_like, optional
        Factors that multiply each row's bandwidth.
    nan_policy : {"raise", "omit"}
        What to do with rows that have NaN, infinite or missing values.
    rtol : float
        The relative error allowed at every point, tails included. Below 1e-12 every pair is summed.
    copy : bool
        False borrows a float64 array, which the caller promises not to change.

    Examples
    --------
    >>> import parzen
    >>> kde = parzen.KDE([0, 1, 1.5, 4], bandwidth=1, kernel="epanechnikov")
    >>> kde.pdf([0.5, 1.2, 9])
    array([0.28125 , 0.350625, 0.      ])
    """

    __slots__ = ("__weakref__", "_density", "_labels")
    _density: Density
    _labels: Labels

    def __init__(
        self,
        data: Data,
        bandwidth: str | Callable[..., Any] | Data = "auto",
        *,
        kernel: str = "gaussian",
        norm: float = 2,
        weights: Data = None,
        counts: Data = None,
        bounds: Data = None,
        boundary: str | Sequence[str | None] | None = None,
        adaptive: str | Data = None,
        nan_policy: str = "raise",
        rtol: float = 1e-10,
        copy: bool = True,
    ) -> None:
        if weights is counts is bounds is boundary is adaptive is None:
            plain = fit_plainly(data, bandwidth, kernel, norm, nan_policy, rtol)
            if plain is not None:
                self._density = plain
                self._labels = NO_LABELS if type(data) is np.ndarray else Labels.read(data)[0]
                return
        labels, data = Labels.read(data)
        if labels.names:
            bandwidth = labels.aligned(bandwidth, "bandwidth")
        if labels.clock:
            bandwidth, bounds = duration_in_seconds(bandwidth), labels.limits(bounds, "bounds")
        sample = Sample(data, weights, counts, nan_policy, copy)
        self._labels = labels.of_dimension(sample.d)
        self._density = fit_density(
            sample, bandwidth, kernel, norm, bounds, boundary, adaptive, rtol
        )

    @classmethod
    def _of(cls, density: Density, labels: Labels | None = None) -> KDE:
        kde = object.__new__(cls)
        kde._density, kde._labels = density, labels or NO_LABELS
        return kde

    def __repr__(self) -> str:
        density = self._density
        scales = ", ".join(f"{scale:.4g}" for scale in self.scales[:6]) + ", ..." * (self.d > 6)
        parts = [f"n={self.n}", f"d={self.d}"]
        parts.append(f"bandwidth={scales}" if self.d == 1 else f"scales=[{scales}]")
        parts += [f"names={list(self.names)}"] if self.names and self.d <= 6 else []
        parts.append(f"kernel={density.kernel.name!r}")
        if density.kernel.norm != 2:
            parts.append(f"norm={density.kernel.norm:g}")
        if any(kinds := [axis.boundary for axis in density.bounds]):
            parts.append(f"boundary={kinds[0] if self.d == 1 else kinds!r}")
        parts += ["weighted"] * (density.sample.weights is not None)
        parts += ["adaptive"] * (density.factors is not None)
        return f"KDE({', '.join(parts)})"

    @property
    def n(self) -> int:
        """The number of observations kept, repeats included."""
        return self._density.sample.n

    @property
    def d(self) -> int:
        """The number of dimensions."""
        return self._density.d

    @property
    def names(self) -> tuple[Hashable, ...] | None:
        """The data's column names, if it had any."""
        return self._labels.names

    @property
    def bandwidth(self) -> float | Floats:
        """h in 1-D, and the matrix H otherwise."""
        return bandwidth_of(self._density.root)

    @property
    def scales(self) -> Floats:
        """The bandwidth along each axis, ``sqrt(diag(H))``."""
        return scales_of(self._density.root)

    @property
    def local_factors(self) -> Floats | None:
        """Each input row's bandwidth factor (NaN if left out), or None if all rows share one."""
        factors = self._density.factors
        return None if factors is None else self._density.sample.to_input_rows(factors.copy())

    def _points(self, x: Data, name: str = "x") -> tuple[Floats, tuple[int, ...]]:
        """The queries as (m, d), and the shape of one value for each."""
        if self._labels is not NO_LABELS:
            x = self._labels.numbers(x, name)
        points, d = as_floats(x, name, self._density.origin), self._density.d
        shape = points.shape
        if len(shape) == 2 and shape[1] == d:
            return points, (shape[0],) if d > 1 else shape
        if d == 1:
            return points.reshape(-1, 1), shape
        if shape == (0,):
            return points.reshape(0, d), (0,)
        if shape[-1:] != (d,):
            raise ValueError(f"{name} must have shape (..., {d}), not {shape}")
        return points.reshape(-1, d), shape[:-1]

    def _positions(self, points: Floats) -> NDArray[Any]:
        """(k, d) results in the data's own coordinates, as (k,) in 1-D."""
        origin = self._density.origin
        points = points if origin is None else points + origin
        return np.asarray(self._labels.positions(points[:, 0] if self.d == 1 else points))

    def _require_1d(self, name: str) -> None:
        if self.d > 1:
            raise ValueError(f"{name} is 1-D only, but d = {self.d}; use integrate or marginal")

    def _require_slope(self, name: str) -> None:
        if self._density.kernel.name == "box":
            raise ValueError(f"{name} is undefined for the box kernel, which is flat between jumps")

    def _axis(self, axis: int | str) -> int:
        if isinstance(axis, str):
            return self._labels.position_of(axis)
        if not -self.d <= operator.index(axis) < self.d:
            raise ValueError(f"axis {axis} is out of range for d = {self.d}")
        return int(axis) % self.d

    def pdf(self, x: Data) -> Floats:
        """The density, within `rtol` of the exact sum. Calling the estimator does the same.

        Parameters
        ----------
        x : array_like
            Any shape in 1-D, and (..., d) otherwise. A NaN gives NaN, and an infinity gives 0.

        Returns
        -------
        ndarray
            One value for each point.

        Examples
        --------
        >>> import parzen
        >>> parzen.KDE([[0, 0], [1, 1]], bandwidth=1).pdf([[0, 0], [3, 3]]).round(4)
        array([0.1089, 0.0015])
        """
        points, shape = self._points(x)
        return _shaped(self._density.pdf(points), shape)

    __call__ = pdf

    def logpdf(self, x: Data) -> Floats:
        """The log density, which stays finite where `pdf` underflows. `x` is as for `pdf`.

        Examples
        --------
        >>> import parzen
        >>> round(float(parzen.KDE([0.0], bandwidth=1).logpdf(100)), 2)
        -5000.92
        """
        points, shape = self._points(x)
        return _shaped(self._density.logpdf(points), shape)

    def gradient(self, x: Data) -> Floats:
        """The density's gradient, in the shape of `x`, which is as for `pdf`.

        `rtol` is relative to the sum of the terms' magnitudes. The box kernel is refused.

        Examples
        --------
        >>> import parzen
        >>> parzen.KDE([0.0], bandwidth=1).gradient([-1, 1]).round(4)
        array([ 0.242, -0.242])
        """
        self._require_slope("gradient")
        points, shape = self._points(x)
        return _shaped(self._density.gradient(points), shape if self.d == 1 else (*shape, self.d))

    def cdf(self, x: Data) -> Floats:
        """In 1-D, the mass below each x, accurate relative to itself in the lower tail.

        Examples
        --------
        >>> import parzen
        >>> parzen.KDE([0, 2], bandwidth=1, kernel="box").cdf([0, 1, 3])
        array([0.25, 0.5 , 1.  ])
        """
        self._require_1d("cdf")
        points, shape = self._points(x)
        return _shaped(self._density.mass(None, points[:, 0]), shape)

    def sf(self, x: Data) -> Floats:
        """In 1-D, the mass above each x, accurate relative to itself in the upper tail.

        Examples
        --------
        >>> import parzen
        >>> print(f"{parzen.KDE([0.0], bandwidth=1).sf(20):.4e}")
        2.7536e-89
        """
        self._require_1d("sf")
        points, shape = self._points(x)
        return _shaped(self._density.mass(points[:, 0], None), shape)

    def ppf(self, q: Data) -> Floats:
        """In 1-D, the inverse of `cdf`. Shares outside [0, 1] give NaN.

        Examples
        --------
        >>> import parzen
        >>> parzen.KDE([0.0], bandwidth=1).ppf([0.025, 0.975]).round(3)
        array([-1.96,  1.96])
        """
        self._require_1d("ppf")
        shares = as_floats(q, "q")
        check_count(shares.size)
        return _shaped(self._positions(self._density.ppf(shares.ravel())[:, None]), shares.shape)

    def integrate(self, low: Data, high: Data) -> Floats:
        """The mass of intervals or boxes.

        It is within `rtol` in 1-D and for a Gaussian kernel with diagonal H. Otherwise it comes
        from a deterministic quadrature, whose absolute error docs/accuracy.md states.

        Parameters
        ----------
        low, high : array_like
            The corners, which broadcast and may be infinite: any shape in 1-D, and (..., d) or a
            number for all axes otherwise. Swapping two limits changes the sign.

        Returns
        -------
        ndarray
            One mass for each interval or box.

        Examples
        --------
        >>> import numpy as np, parzen
        >>> float(parzen.KDE([[0, 0]], bandwidth=1).integrate([0, 0], [np.inf, np.inf]))
        0.25
        """
        corners = []
        for name, given in (("low", low), ("high", high)):
            points, shape = self._points(
                [given] * self.d if self.d > 1 and np.ndim(given) == 0 else given, name
            )
            corners.append(points.reshape(*shape, self.d))
        first, second = np.broadcast_arrays(*corners)
        lows, highs = (
            np.minimum(first, second).reshape(-1, self.d),
            np.maximum(first, second).reshape(-1, self.d),
        )
        if self.d == 1:
            masses = self._density.mass(lows[:, 0], highs[:, 0])
        else:
            masses = np.array(list(map(self._density.box_mass, lows, highs, strict=True)))
        signs = np.where(first > second, -1.0, 1.0).prod(axis=-1)
        result: Floats = masses.reshape(signs.shape) * signs
        return result

    def sample(self, size: int, rng: Data = None) -> Floats:
        """Independent draws, of shape (size,) in 1-D and (size, d) otherwise.

        Parameters
        ----------
        size : int
            How many.
        rng : numpy.random.Generator or seed, optional
            Anything that `numpy.random.default_rng` takes.

        Examples
        --------
        >>> import parzen
        >>> draws = parzen.KDE([0.1, 0.2], bandwidth=1, bounds=(0, 1)).sample(100, rng=0)
        >>> bool(((draws >= 0) & (draws <= 1)).all())
        True
        """
        return self._positions(draw(self._density, checked_size(size), np.random.default_rng(rng)))

    def loo_logpdf(self) -> Floats:
        """Each row's log density with one copy of that row removed, and the bandwidths unchanged.

        Low values mark outliers. Rows that were left out get NaN.

        Examples
        --------
        >>> import parzen
        >>> parzen.KDE([0, 1, 100], bandwidth=1).loo_logpdf().round(1)
        array([-2.1000e+00, -2.1000e+00, -4.9021e+03])
        """
        if self.n < 2:
            raise ValueError("loo_logpdf needs at least two observations")
        return self._density.sample.to_input_rows(self._density.loo_logpdf())

    def log_score(self, x: Data) -> float:
        """``-mean(log2(pdf(x)))``, in bits: lower is better on held-out points.

        Examples
        --------
        >>> import parzen
        >>> round(parzen.KDE([0.0], bandwidth=2, kernel="box").log_score([0, 1]), 6)
        2.0
        """
        logs = self.logpdf(x)
        if not logs.size:
            raise ValueError("log_score needs at least one point")
        return -float(logs.mean()) / math.log(2)

    def grid(
        self, size: Data = None, *, limits: Data = None, tol: float = 1e-4, method: str = "auto"
    ) -> Grid:
        """The density on a regular grid, for d <= 4.

        Every value is within `tol` times the grid's largest, for any data and window.

        Parameters
        ----------
        size : int or one per axis, optional
            Nodes per axis, at most 2**26 in all. The default resolves the kernel.
        limits : (low, high) or one pair per axis, optional
            The first and last nodes. The default, also for a side given as None, shows the bulk of
            the mass; `Grid.mass` says how much.
        tol : float
            The error allowed, relative to the largest value on the grid.
        method : {"auto", "fft", "direct"}
            "fft" and "direct" force binning with that convolution, and are refused where it cannot
            meet `tol` within a mesh of 2**26 cells.

        Examples
        --------
        >>> import parzen
        >>> grid = parzen.KDE([[0, 0], [1, 2], [2, 1]], bandwidth=0.5).grid((40, 30))
        >>> grid.density.shape
        (40, 30)
        """
        grid = make_grid(self._density, size, self._labels.limits(limits, "limits"), tol, method)
        if self._labels.clock:
            grid.axes = (self._labels.positions(grid.axes[0]),)
        return grid

    def modes(self) -> Floats:
        """The local maxima, highest first: (k,) in 1-D and (k, d) otherwise.

        A bound counts where the density falls away from it. Beyond 1-D, these are the peaks
        reached by climbing from the data. The box kernel is refused.

        Examples
        --------
        >>> import parzen
        >>> parzen.KDE([1, 9, 9], bandwidth=1).modes().round(6)
        array([9., 1.])
        """
        self._require_slope("modes")
        return self._positions(modes(self._density))

    def hdr(self, mass: float) -> Region:
        """The smallest highest-density region that holds at least `mass`, in (0, 1].

        Examples
        --------
        >>> import parzen
        >>> parzen.KDE([0, 10], bandwidth=1).hdr(0.5).intervals.round(2)
        array([[-0.67,  0.67],
               [ 9.33, 10.67]])
        """
        if not 0 < mass <= 1:
            raise ValueError(f"mass must be above 0 and at most 1, not {mass!r}")
        log_level, intervals = highest_density(self._density, float(mass))
        if intervals is not None:
            intervals = self._positions(intervals.reshape(-1, 1)).reshape(-1, 2)
        return Region(self, float(mass), log_level, intervals)

    def marginal(self, axes: int | str | Sequence[int | str]) -> KDE:
        """The estimate of some axes, by position or name, with the others integrated out.

        It needs the Gaussian kernel with norm 2, and no removed bounded axis that H couples to
        another.

        Examples
        --------
        >>> import parzen
        >>> parzen.KDE([[0, 5], [1, 7]], bandwidth=[1, 2]).marginal(1).bandwidth
        2.0
        """
        kept = [self._axis(axis) for axis in np.atleast_1d(np.array(axes, dtype=object))]
        if not kept or len(set(kept)) < len(kept):
            raise ValueError(f"axes must be distinct, and at least one, not {axes!r}")
        return KDE._of(_slices.marginal(self._density, kept), self._labels.of_axes(kept))

    def conditional(self, given: Mapping[Any, float]) -> KDE:
        """The estimate of the other axes, where those in ``{axis: value}`` have their values.

        It has the same needs as `marginal`.

        Examples
        --------
        >>> import parzen
        >>> kde = parzen.KDE([[0, 5], [10, 7]], bandwidth=1)
        >>> kde.conditional({0: 10}).modes().round(6)
        array([7.])
        """
        origin, values = self._density.origin, {}
        for key, value in given.items():
            axis = self._axis(key)
            shift = None if origin is None else origin[axis : axis + 1]
            values[axis] = float(as_floats(value, "a given value", shift))
        if not 0 < len(given) == len(values) < self.d:
            raise ValueError("conditional needs values for some distinct axes, but not for all")
        labels = self._labels.of_axes([j for j in range(self.d) if j not in values])
        return KDE._of(_slices.conditional(self._density, values), labels)

    def plot(
        self,
        ax: Any = None,
        *,
        limits: Data = None,
        rug: bool = False,
        hist: bool | int = False,
        shade: float | None = None,
        masses: Sequence[float] | None = None,
        **style: Any,
    ) -> Any:
        """Draw the curve in 1-D, or contours by enclosed mass in 2-D. This needs matplotlib.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The default is the current axes.
        limits : optional
            The window, as for `grid`.
        rug : bool
            Mark the observations, thinned to 5,000.
        hist : bool or int
            In 1-D, add a histogram, with this many bins if a number.
        shade : float, optional
            In 1-D, shade the highest-density region of this mass.
        masses : sequence of float, optional
            In 2-D, the mass inside each contour: by default 0.5, 0.8 and 0.95.
        **style
            For matplotlib's ``plot`` or ``contour``; `color` serves both.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import parzen
        >>> ax = parzen.KDE([1, 2, 2.5, 4]).plot(rug=True, shade=0.5)
        >>> ax.figure.clear()
        """
        if self.d > 2 or (masses is not None if self.d == 1 else hist or shade):
            raise ValueError(
                "plots are 1-D, with hist and shade, or 2-D, with masses; use marginal"
            )
        rows = _plots.Rows(
            self._density,
            lambda x: self._points(x)[0],
            self._positions,
            self._labels.clock is not None,
        )
        if self.d == 1:
            return _plots.draw_curve(self, rows, ax, limits, rug, hist, shade, style)
        masses = (0.5, 0.8, 0.95) if masses is None else masses
        return _plots.draw_contours(self, rows, ax, limits, rug, masses, style)
