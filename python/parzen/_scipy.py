"""The drop-in for scipy.stats.gaussian_kde."""

# SciPy's stubs declare final the attributes that its own methods assign.
# mypy: disable-error-code="misc"

import math
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.stats
from numpy.typing import NDArray
from scipy._lib._util import check_random_state

from . import _core
from ._draws import equal_rows_at, rows_at, rows_of
from ._inputs import FLOAT64, as_floats, check_count, mask_of, untensored
from ._root import scales_of
from ._sample import Sample
from ._types import DENSITY, LOG_DENSITY, ROUTES, Data, Floats
from .bandwidth._amortized import global_bandwidth
from .bandwidth._registry import RULES
from .bandwidth._selection import covariance_root

_RTOL = 1e-10
_SELECTORS = ("sj", "isj", "lscv", "mlcv", "amortized")
_DERIVED = ("covariance", "log_det")


class _Factor:
    """A `covariance_factor` that, unlike SciPy's lambdas, can be pickled."""

    def __init__(self, kde: gaussian_kde, method: Any) -> None:
        self.kde, self.method = kde if callable(method) else None, method

    def __call__(self) -> Any:
        return self.method if self.kde is None else self.method(self.kde)


def _root_of(covariance: Data) -> Floats:
    matrix, root = np.atleast_2d(as_floats(covariance, "the covariance")), None
    if np.isfinite(matrix).all():
        # Extended precision is slow, and matters only where other axes nearly explain one.
        root = _core.cholesky(matrix, False)
        if root is None or (root.diagonal() < 0.1 * np.sqrt(matrix.diagonal())).any():
            root = _core.cholesky(matrix, True)
    if root is None:
        raise np.linalg.LinAlgError("the covariance is not positive definite")
    return root


def _root_of_sum(*terms: Any) -> Floats:
    """The root of a sum of covariances, each a matrix or an estimate's, at any scale."""
    roots, matrices = [], []
    for term in terms:
        if isinstance(term, gaussian_kde) and (root := term._extreme_root()) is not None:
            roots.append(root)
        else:
            matrices.append(getattr(term, "covariance", term))
    if not roots:
        return _root_of(sum(matrices[1:], matrices[0]))
    matrices = [np.atleast_2d(matrix) for matrix in matrices]
    sizes = [*map(scales_of, roots), *(np.sqrt(abs(np.diag(matrix))) for matrix in matrices)]
    unit: Floats = np.max(sizes, axis=0)[:, None]
    parts = [(root / unit) @ (root / unit).T for root in roots]
    return _root_of(sum(parts + [matrix / unit / unit.T for matrix in matrices])) * unit


def _is_large_and_plain(dataset: Data) -> bool:
    is_plain = type(dataset) is np.ndarray and dataset.dtype is FLOAT64 and dataset.ndim <= 2
    return is_plain and dataset.size >= 1 << 15 and dataset.shape[-1] >= len(np.atleast_2d(dataset))


def _estimate(sample: Sample, root: Floats, route: str = "auto") -> _core.Estimate:
    return _core.Estimate(sample.core, root, _RTOL, 0, 2.0, None, None, (), ROUTES.index(route))


def _density_at(point: Floats, sample: Sample, root: Floats) -> float:
    """At one point, for which no route is worth building."""
    if sample.d >= 8 and sample.points.size >= 4096 and np.isfinite(point).all():
        # Measured from the point, far rows need no second double for their coordinates.
        each = _estimate(Sample(point), root, "direct").density(sample.points, DENSITY)
        if each.max() < 1e290:  # so that their sum cannot overflow
            return float(np.average(each, weights=sample.mass))
    return float(_estimate(sample, root, "direct").density(point, DENSITY)[0])


class gaussian_kde(scipy.stats.gaussian_kde):
    """`scipy.stats.gaussian_kde`, with its arguments, attributes and answers, on parzen's core.

    Results are within 1e-10 of the exact sums. docs/scipy.md lists the few differences, each a case
    where SciPy is wrong.

    Parameters
    ----------
    dataset : (n,) or (d, n) array_like
        The points are the columns.
    bw_method : str, float or callable, optional
        "scott" (the default) or "silverman", with SciPy's meanings; "lscv" or "mlcv", or in 1-D
        "sj", "isj" or "amortized", from `parzen.bandwidth`; a factor for the data's standard
        deviations; or a function of the estimator that returns one.
    weights : (n,) array_like, optional
        The points' weights.

    Examples
    --------
    >>> from parzen import gaussian_kde
    >>> kde = gaussian_kde([-7, -5, 1, 4, 5])
    >>> kde([0, 5]).round(6)
    array([0.053954, 0.053378])
    """

    # Callers assign to SciPy's attributes and change them in place, so each cache below is checked
    # against what it was built from. The data, which is too large for that, is read-only.
    _own_weights: Floats | None = None
    _weights_seen: bytes | None = None  # set once a caller can change the weights
    _sample: Sample | None = None
    _weight_total = 1.0
    _engine: tuple[bytes, _core.Estimate] | None = None
    _fit: tuple[Floats | None, Floats, Any] | None = None
    _decomposed: tuple[Floats, Floats, Floats] | None = None
    _is_float64 = False
    _unmasked: Any = None

    def __init__(self, dataset: Data, bw_method: Data = None, weights: Data = None) -> None:
        if weights is None and _is_large_and_plain(dataset):  # copied and checked in one pass
            self._sample = Sample(dataset.T)
            self._dataset = self._sample.points.T
            self._dataset.setflags(write=False)
        else:
            self.dataset = dataset
        if self._dataset.size < 2:
            cause = (
                "There is no spread to measure in only one point; pass a bandwidth to parzen.KDE."
                if self._dataset.size
                else "There is no data."
            )
            raise ValueError(f"`dataset` input should have multiple elements. {cause}")
        if self._dataset.ndim != 2:
            raise ValueError(f"`dataset` must have shape (d, n), not {self._dataset.shape}")
        self.d, self.n = self._dataset.shape
        if weights is not None:
            given = np.atleast_1d(as_floats(weights, "weights"))
            if given.ndim != 1:
                raise ValueError("`weights` input should be one-dimensional.")
            if self._unmasked is not None and len(given) == len(self._unmasked):
                given = given[self._unmasked]
            if len(given) != self.n:
                raise ValueError("`weights` input should be of length n")
            self._sample = sample = Sample(self._dataset.T, given, copy=False)
            scaled = given / given.max()
            self._own_weights = scaled / scaled.sum()
            self._neff = np.float64(sample.effective_size)
        if self.d > self.n:
            raise ValueError(
                "Number of dimensions is greater than number of samples. gaussian_kde takes each "
                f"column as a point, so transpose data of shape {self._dataset.shape}."
            )
        self.set_bandwidth(bw_method)

    @property
    def dataset(self) -> NDArray[Any]:
        """A read-only copy of the data, of shape (d, n). Assign to replace it."""
        return self._dataset

    @dataset.setter
    def dataset(self, dataset: Data) -> None:
        check_count(max(getattr(dataset, "shape", ()), default=1))
        array = np.array(untensored(dataset), ndmin=2)
        self._unmasked = None
        if type(dataset) is not np.ndarray and (mask := mask_of(dataset)) is not None:
            self._unmasked = ~np.atleast_2d(mask).any(axis=0)
            array = array[:, self._unmasked]
        array.setflags(write=False)
        self._dataset = array
        self._sample = self._engine = None

    @property
    def _weights(self) -> Floats:
        if self._own_weights is None:
            self._own_weights = np.full(self.n, 1 / self.n)
        if self._weights_seen is None:
            self._weights_seen = self._own_weights.tobytes()
        return self._own_weights

    @_weights.setter
    def _weights(self, weights: Data) -> None:
        self._own_weights, self._weights_seen = np.asarray(weights), b""

    @_weights.deleter
    def _weights(self) -> None:
        self._own_weights = self._weights_seen = self._sample = self._engine = None

    @property
    def neff(self) -> Any:
        """The effective number of points, ``1 / sum(weights**2)``."""
        if "_neff" not in self.__dict__:
            weights = self._own_weights
            self._neff = np.float64(self.n if weights is None else 1 / np.square(weights).sum())
        return self._neff

    def _current_sample(self) -> Sample:
        weights = self._own_weights
        seen = None if self._weights_seen is None or weights is None else weights.tobytes()
        if seen != self._weights_seen:
            self._weights_seen, self._sample, self._engine = seen, None, None
        if self._sample is None:
            # SciPy does not normalise weights that are assigned.
            self._weight_total = 1.0 if weights is None else float(weights.sum())
            self._sample = Sample(self._dataset.T, weights, copy=False)
        return self._sample

    def _engine_for(self, root: Floats) -> _core.Estimate:
        sample, key, engine = self._current_sample(), root.tobytes(), self._engine
        if engine is None or engine[0] != key:
            engine = self._engine = key, _estimate(sample, as_floats(root, "cho_cov"))
        return engine[1]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_sample": None, "_engine": None, "_decomposed": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._dataset.setflags(write=False)

    def scotts_factor(self) -> Any:
        """Scott's factor, ``neff**(-1/(d+4))``."""
        return self.neff ** (-1 / (self.d + 4))

    covariance_factor = scotts_factor

    def set_bandwidth(self, bw_method: Data = None) -> None:
        """Recompute the bandwidth. `bw_method` is as for the class; None keeps the method.

        Examples
        --------
        >>> from parzen import gaussian_kde
        >>> kde = gaussian_kde([0, 1, 2])
        >>> kde.set_bandwidth(0.5)
        >>> kde.covariance
        array([[0.25]])
        """
        factor: Any = None
        if isinstance(bw_method, str):
            rules = {"scott": self.scotts_factor, "silverman": self.silverman_factor}
            factor = rules.get(bw_method)
            if bw_method in _SELECTORS:
                factor = _Factor(self, partial(gaussian_kde._selected_factor, name=bw_method))
        elif bw_method is not None and (callable(bw_method) or np.isscalar(bw_method)):
            if not callable(bw_method):
                self._check_factor(bw_method)
            self._bw_method = bw_method if callable(bw_method) else "use constant"
            factor = _Factor(self, bw_method)
        if factor is not None:
            self.covariance_factor = factor  # type: ignore[method-assign]
        elif bw_method is not None:
            names = ", ".join(map(repr, ("scott", "silverman", *_SELECTORS)))
            raise ValueError(f"`bw_method` should be {names}, a scalar or a callable.")
        self._compute_covariance()

    def _selected_factor(self, name: str) -> float:
        if self.d > 1 and name in ("sj", "isj", "amortized"):
            raise ValueError(f"bw_method={name!r} is for 1-D data; use 'lscv' or 'mlcv'")
        sample = self._current_sample()
        h = global_bandwidth(sample) if name == "amortized" else RULES[name](sample)[0, 0]
        return float(h / covariance_root(sample)[0, 0])

    @staticmethod
    def _check_factor(factor: Any) -> None:
        if not (
            0 < factor < math.inf
            if isinstance(factor, float)
            else np.all(np.isfinite(factor) & (factor > 0))
        ):
            raise ValueError(f"the bandwidth factor must be positive and finite, not {factor}")

    def _compute_covariance(self) -> None:
        state = self.__dict__
        if "_data_cho_cov" not in state:
            try:
                self._data_cho_cov = covariance_root(self._current_sample())
            except np.linalg.LinAlgError as error:
                raise np.linalg.LinAlgError(
                    f"The data appears to lie in a lower-dimensional subspace: {error}"
                ) from None
            state.pop("_data_covariance", None)
        factor = self.covariance_factor()
        self._check_factor(factor)
        self.factor, self.cho_cov = factor, self._data_cho_cov * factor
        self._is_float64 = self.cho_cov.dtype is FLOAT64 and self._dataset.itemsize <= 8
        if not self._is_float64:
            self.cho_cov = self.cho_cov.astype(np.float64)
        self._fit = state.get("_data_covariance"), self._data_cho_cov, factor
        for name in _DERIVED:
            state.pop(name, None)

    def _square(self, root: Floats) -> Floats:
        root = root.astype(np.longdouble) if self._dataset.dtype == np.longdouble else root
        square: Floats = root @ root.T
        return square

    def _extreme_root(self) -> Floats | None:
        """The fitted root, if its square is too near float64's limits to work with."""
        if self._fit is None or self._fit[0] is not None or "covariance" in self.__dict__:
            return None
        _, root, factor = self._fit
        diagonal = root.diagonal().tolist()
        if min(diagonal) > 1e-140 and max(diagonal) < 1e140:
            return None
        return np.asarray(root * factor, np.float64)

    @cached_property
    def _data_covariance(self) -> Floats:
        return self._square(self._data_cho_cov)

    @cached_property
    def covariance(self) -> Floats:
        """The kernel's covariance matrix."""
        if self._fit is None:
            raise AttributeError("covariance")
        given, root, factor = self._fit
        if (extreme := self._extreme_root()) is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                square = self._square(root) * factor**2
            if not (
                np.isfinite(square).all() and np.diag(square).min() >= np.finfo(square.dtype).tiny
            ):
                raise OverflowError(
                    f"the covariance does not fit a float64, since its scales are "
                    f"{scales_of(extreme)}; use cho_cov, or rescale the data"
                )
        covariance: Floats = (self._square(root) if given is None else given) * factor**2
        return covariance

    @cached_property
    def log_det(self) -> Any:
        """``log(det(2 pi covariance))``."""
        if self._fit is None:
            raise AttributeError("log_det")
        _, root, factor = self._fit
        return 2 * np.log(np.diag(root * factor) * math.sqrt(2 * math.pi)).sum()

    def _is_covariance_fitted(self) -> bool:
        """Whether `covariance` still is the fitted root's square."""
        if self._fit is None or self._fit[0] is not None:
            return False
        if "covariance" not in self.__dict__:
            return True
        with np.errstate(over="ignore"):
            return np.array_equal(self.covariance, self._square(self._fit[1]) * self._fit[2] ** 2)

    def _integral_engine(self) -> _core.Estimate:
        """SciPy's integrals follow `covariance`, where its densities follow `cho_cov`."""
        if self._fit is not None and self._is_covariance_fitted():
            return self._engine_for(self._fit[1] * self._fit[2])
        return self._engine_for(_root_of(self.covariance))

    def _density(self, points: Data, quantity: int) -> Floats:
        engine, d = self._engine_for(self.cho_cov), self.d
        origin = self._sample.origin  # type: ignore[union-attr]
        given = np.array(points, ndmin=2) if isinstance(points, float) else points
        if not isinstance(given, np.ndarray):
            given = np.asarray(untensored(given))
        if given.ndim > 2:
            raise ValueError(f"points must have shape (d, m), not {given.shape}")
        if given.ndim == 2 and len(given) == d:
            rows = given.T
        elif (given.ndim < 2 and d == 1) or (given.size == d and given.shape[-1] == d):
            rows = given.reshape(-1, d)
        else:
            found = len(np.atleast_2d(given))
            raise ValueError(f"points have dimension {found}, dataset has dimension {d}")
        values = engine.density(as_floats(rows, "points", origin), quantity)
        if self._weight_total != 1:
            total = self._weight_total
            values = values * total if quantity == DENSITY else values + math.log(total)
        is_plain = self._is_float64 and "covariance" not in self.__dict__
        if is_plain and given.itemsize <= 8:
            return values
        kinds = [
            values if is_plain else np.asarray(self.covariance),
            given if given.dtype.kind in "iuf" else values,
        ]
        return values.astype(np.common_type(*kinds), copy=False)

    def evaluate(self, points: Data) -> Floats:
        """The density at points of shape (d, m), or at one of shape (d,).

        Examples
        --------
        >>> from parzen import gaussian_kde
        >>> gaussian_kde([0, 1, 2]).evaluate(1).round(4)
        array([0.3182])
        """
        return self._density(points, DENSITY)

    __call__ = evaluate

    def logpdf(self, x: Data) -> Floats:
        """The log density. `x` is as for `evaluate`.

        Examples
        --------
        >>> from parzen import gaussian_kde
        >>> gaussian_kde([0, 1, 2]).logpdf(50).round(1)
        array([-1789.5])
        """
        return self._density(x, LOG_DENSITY)

    def _corner(self, values: Data, name: str) -> Floats:
        corner = np.squeeze(values)
        if np.shape(corner) != (self.d,):
            corner = np.broadcast_to(corner, (self.d,))
        return as_floats(corner, name, self._current_sample().origin)

    def integrate_box_1d(self, low: Data, high: Data) -> np.float64:
        """The mass between two limits, accurate relative to itself in the tails too.

        Examples
        --------
        >>> import numpy as np
        >>> from parzen import gaussian_kde
        >>> round(float(gaussian_kde([0, 1, 2]).integrate_box_1d(1, np.inf)), 6)
        0.5
        """
        if self.d != 1:
            raise ValueError("integrate_box_1d() only handles 1D pdfs")
        engine, origin = self._integral_engine(), self._current_sample().origin
        start, stop = (as_floats(end, "a limit", origin).reshape(1) for end in (low, high))
        sign = -1 if start[0] > stop[0] else 1
        start, stop = (start, stop)[::sign]
        if start[0] == -math.inf:
            mass = engine.mass(None, stop)
        else:
            mass = engine.mass(start, None if stop[0] == math.inf else stop)
        return np.float64(float(mass[0]) * sign * self._weight_total)

    def integrate_box(
        self, low_bounds: Data, high_bounds: Data, maxpts: int | None = None, *, rng: Data = None
    ) -> np.float64:
        """The mass of a box. The quadrature is deterministic, so `maxpts` and `rng` play no part.

        Examples
        --------
        >>> from parzen import gaussian_kde
        >>> kde = gaussian_kde([[0, 1, 2, 3], [0, 2, 1, 3]])
        >>> round(float(kde.integrate_box([0, 0], [3, 3])), 4)
        0.5306
        """
        low, high = self._corner(low_bounds, "low_bounds"), self._corner(high_bounds, "high_bounds")
        box = np.stack([np.minimum(low, high), np.maximum(low, high)], axis=1)
        sign = -1 if (low > high).sum() % 2 else 1
        return np.float64(
            self._integral_engine().box_mass(box.tolist()) * sign * self._weight_total
        )

    def integrate_gaussian(self, mean: Data, cov: Data) -> np.float64:
        """The integral of the estimate times a normal density.

        Examples
        --------
        >>> from parzen import gaussian_kde
        >>> round(float(gaussian_kde([0, 1, 2]).integrate_gaussian(1, 1)), 4)
        0.2567
        """
        if np.atleast_1d(np.squeeze(mean)).shape != (self.d,):
            raise ValueError(f"mean does not have dimension {self.d}")
        if (cov := np.atleast_2d(cov)).shape != (self.d, self.d):
            raise ValueError(f"covariance does not have dimension {self.d}")
        root = _root_of_sum(self, cov)
        value = _density_at(self._corner(mean, "mean")[None], self._current_sample(), root)
        return np.float64(value * self._weight_total)

    def integrate_kde(self, other: Any) -> np.float64:
        """The integral of the product of two estimates; the other may be SciPy's.

        Examples
        --------
        >>> from parzen import gaussian_kde
        >>> kde = gaussian_kde([0, 1, 2])
        >>> round(float(kde.integrate_kde(kde)), 4)
        0.2396
        """
        if other.d != self.d:
            raise ValueError("KDEs are not the same dimensionality")
        if isinstance(other, gaussian_kde) and other.n > self.n:
            return other.integrate_kde(self)
        sample = self._current_sample()
        engine = _estimate(sample, _root_of_sum(self, other))
        values = engine.density(as_floats(other.dataset.T, "data", sample.origin), DENSITY)
        weights = other._own_weights if isinstance(other, gaussian_kde) else other.weights
        mean = values.mean() if weights is None else (values * weights).sum()
        return np.float64(mean * self._weight_total)

    def _numpys_root(self, state: Any) -> Floats | None:
        """What `state.multivariate_normal` multiplies by; None if NumPy must check `covariance`."""
        is_fresh = "covariance" not in self.__dict__ and self._is_covariance_fitted()
        covariance, kept = np.asarray(self.covariance, np.float64), self._decomposed
        if kept is None or not np.array_equal(kept[0], covariance):
            if not (is_fresh or self._is_covariance_fitted()):
                return None
            u, variances, v = np.linalg.svd(covariance)
            scales = np.sqrt(variances)
            kept = self._decomposed = covariance.copy(), u * scales, v.T * scales
        return kept[1] if isinstance(state, np.random.Generator) else kept[2]

    def resample(self, size: Any = None, seed: Data = None) -> Floats:
        """Draws of shape (d, size): for the same seed, those that SciPy gives.

        Examples
        --------
        >>> from parzen import gaussian_kde
        >>> gaussian_kde([0, 1, 2]).resample(5, seed=0).shape
        (1, 5)
        """
        weights, root = self._own_weights, self._extreme_root()
        if size is None:
            size = int(self.neff)
        if not isinstance(size, int | np.integer) or (
            self._weights_seen is not None and root is None
        ):
            return super().resample(size, seed)
        state = check_random_state(seed)
        if root is None:
            root = self._numpys_root(state)
        if root is None:
            offsets = state.multivariate_normal(np.zeros(self.d), self.covariance, size)
        else:
            offsets = np.dot(state.standard_normal((size, self.d)), root.T)
        uniforms = state.random(size)
        rows = equal_rows_at(self.n, uniforms) if weights is None else rows_at(weights, uniforms)
        centres = rows_of(self._dataset.T, rows)
        fits = centres.dtype is FLOAT64 and centres.shape == offsets.shape
        draws: Floats = np.add(centres, offsets, out=offsets if fits else None)
        return draws.T

    def marginal(self, dimensions: Data) -> gaussian_kde:
        """The estimate of some dimensions, with the same bandwidth factor.

        Examples
        --------
        >>> from parzen import gaussian_kde
        >>> gaussian_kde([[0, 1, 2, 3], [0, 2, 1, 3]]).marginal(0).d
        1
        """
        given, d = np.atleast_1d(dimensions), len(self._dataset)
        if not np.issubdtype(given.dtype, np.integer):
            raise ValueError("Elements of `dimensions` must be integers: the axes to keep.")
        axes = np.where(given < 0, given + d, given)
        if len(np.unique(axes)) != len(axes):
            raise ValueError("All elements of `dimensions` must be unique.")
        if (invalid := (axes < 0) | (axes >= d)).any():
            raise ValueError(
                f"Dimensions {given[invalid]} are invalid for a distribution in {d} dimensions."
            )
        return gaussian_kde(self._dataset[axes], self.covariance_factor(), self._own_weights)
