"""The drop-in for scikit-learn's KernelDensity. This needs the ``sklearn`` extra."""

import math
from contextlib import suppress
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
import sklearn.neighbors
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from ._inputs import EXACT_INTEGERS, as_floats, mask_of, plain_pandas
from ._kde import KDE
from ._sample import NoDataError
from ._types import Data, Floats
from .bandwidth._registry import SELECTOR_NAMES

__all__ = ["KernelDensity"]

_Base: Any = sklearn.neighbors.KernelDensity
_KERNELS = {"tophat": "box", "linear": "triangle"}
_NORMS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1}
_NORMS_AT_INFINITY = ("chebyshev", "infinity")
_OWN_SELECTORS = set(SELECTOR_NAMES) - {"scott", "silverman"}
_ON_DEMAND = ("tree_", "bandwidth_")


@lru_cache(maxsize=256, typed=True)
def _check_parameters(**parameters: Any) -> None:
    KernelDensity(**parameters)._validate_params()


def _unrounded(X: Data, rows: Floats) -> Data:
    """X itself if it may hold integers that `rows`, its float64 form, has rounded."""
    if (abs(rows) >= EXACT_INTEGERS).any():
        with suppress(TypeError):  # scikit-learn also reads strings and times as numbers
            as_floats(X, "X")
            return X
    return rows


def _unmasked(X: Data, weights: Data) -> tuple[Data, Data]:
    """The rows of a 2-D masked array that have no masked value, and their weights."""
    kept = ~np.ma.getmaskarray(X).any(axis=1)
    if X.size and not kept.any():
        raise NoDataError("there is no data: every row is masked")
    if np.ndim(weights):
        if np.shape(weights) != kept.shape:
            raise ValueError(f"sample_weight must have shape {kept.shape}, not {np.shape(weights)}")
        weights = as_floats(weights, "sample_weight")[kept]
    return np.asarray(X)[kept], weights


def _gaussian_draws(rows: Floats, weights: Data, h: float, size: int, state: Any) -> Floats:
    """scikit-learn's stream, without the slow broadcasting in `state.normal(centres, h)`."""
    uniforms = state.random(size)
    if weights is None:
        chosen = np.asarray(uniforms * len(rows), np.int64)
    else:
        totals = weights.cumsum()
        chosen = totals.searchsorted(uniforms * totals[-1])
    centres = rows[chosen]
    draws: Floats = state.standard_normal(centres.shape)
    draws *= h
    draws += centres
    return np.atleast_2d(draws)


class KernelDensity(_Base):  # type: ignore[misc]
    """`sklearn.neighbors.KernelDensity`, with its arguments and seeded draws, on parzen's core.

    Metrics that are not p-norms, such as "haversine", go to scikit-learn's own code.
    docs/migrating.md lists the differences.

    Parameters
    ----------
    bandwidth : float or str
        A number, or scikit-learn's "scott" or "silverman", which ignore the data's scale; or any
        other of `parzen.KDE`'s selector names, such as "auto".
    kernel, metric, metric_params, rtol
        As in scikit-learn. An `rtol` under 1e-10 acts as 1e-10.
    algorithm, atol, breadth_first, leaf_size
        Accepted; they affect only scikit-learn's own code.

    Attributes
    ----------
    kde_ : parzen.KDE or None
        The estimate, unless the metric went to scikit-learn.
    bandwidth_ : float or ndarray
        The bandwidth in use. One of parzen's selectors gives the matrix H beyond 1-D.

    Examples
    --------
    >>> from parzen.sklearn import KernelDensity
    >>> KernelDensity(bandwidth=0.5).fit([[0.0], [1.0]]).score_samples([[0.5]]).round(4)
    array([-0.7258])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = _Base._parameter_constraints | {
        "bandwidth": [*_Base._parameter_constraints["bandwidth"], StrOptions(_OWN_SELECTORS)]
    }

    def _norm(self) -> float | None:
        """The metric's p, if it is a plain p-norm."""
        options = {k: v for k, v in (self.metric_params or {}).items() if v is not None}
        if self.metric in ("minkowski", "p") and options.keys() <= {"p"}:
            return float(options.get("p", 2)) if options.get("p", 2) >= 1 else None
        return (
            None
            if options
            else math.inf
            if self.metric in _NORMS_AT_INFINITY
            else _NORMS.get(self.metric)
        )

    # scikit-learn's checks take longer than a small estimate, so what is plainly fine skips them.

    def _check_parameters(self) -> None:
        given = {name: getattr(self, name) for name in self._parameter_constraints}
        is_plain = all(
            value is None or isinstance(value, (str, int, float)) for value in given.values()
        )
        if is_plain and type(self) is KernelDensity:
            _check_parameters(**given)
        else:
            self._validate_params()

    def _checked_rows(self, X: Data, reset: bool) -> tuple[Floats, Data]:
        """X as a float64 array, which is a copy when fitting; and X with all its digits."""
        rows: Any = X if (plain := plain_pandas(X)) is None else plain
        is_plain = type(rows) is np.ndarray and rows.dtype.kind in "fiu" and rows.ndim == 2
        if not (is_plain and rows.size and rows.itemsize <= 8 and np.isfinite(rows).all()):
            # Missing data is left for KDE to refuse, since it says where.
            rows = validate_data(
                self, X, dtype=np.float64, reset=reset, copy=reset, ensure_all_finite=not reset
            )
            return rows, _unrounded(X, rows)
        is_named = rows is not X or hasattr(self, "feature_names_in_")
        if is_named or not (reset or rows.shape[1] == self.n_features_in_):
            validate_data(self, X, reset=reset, skip_check_array=True)
        self.n_features_in_: int = rows.shape[1]
        floats = np.array(rows, np.float64, copy=reset or None)
        return floats, floats if rows.dtype.kind == "f" else _unrounded(rows, floats)

    def _check_fitted(self) -> None:
        if "kde_" not in vars(self):
            check_is_fitted(self)

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> KernelDensity:
        """Fit the estimate to the rows of X, with optional weights; y is ignored."""
        self._check_parameters()
        for name in _ON_DEMAND:
            self.__dict__.pop(name, None)
        if mask_of(X) is not None and X.ndim == 2:
            X, sample_weight = _unmasked(X, sample_weight)
        bandwidth, norm = self.bandwidth, self._norm()
        if norm is None:
            if bandwidth in _OWN_SELECTORS:
                raise ValueError(
                    f"bandwidth={bandwidth!r} needs a p-norm metric, not {self.metric!r}"
                )
            super().fit(X, y, sample_weight)
            self.kde_: KDE | None = None
            return self

        X, exact = self._checked_rows(X, reset=True)
        if sample_weight is not None:
            sample_weight = _check_sample_weight(
                sample_weight, X, dtype=np.float64, ensure_non_negative=True, copy=True
            )
        n, d = X.shape
        if bandwidth in ("scott", "silverman"):
            bandwidth = (n if bandwidth == "scott" else n * (d + 2) / 4) ** (-1 / (d + 4))
        used = bandwidth
        if self.kernel == "tophat" and not isinstance(bandwidth, str):
            # scikit-learn's edge is open. Beyond 1-D, distances are rounded by a few ulp.
            used = math.nextafter(bandwidth, 0) if d == 1 else float(bandwidth) * (1 - 2**-50)
        kernel = str(_KERNELS.get(self.kernel, self.kernel))
        rtol = min(max(self.rtol, 1e-10), 0.1)
        self.kde_ = KDE(
            exact,
            used,
            kernel=kernel,
            norm=norm,
            weights=sample_weight,
            rtol=rtol,
            copy=exact is not X,
        )
        if isinstance(bandwidth, str):
            with suppress(OverflowError):
                self.bandwidth_ = self.kde_.bandwidth
        else:
            self.bandwidth_ = bandwidth
        self._rows = X, sample_weight
        return self

    @cached_property
    def bandwidth_(self) -> Any:
        """Reached only if `fit` found H too large or small for a float64, to say so."""
        check_is_fitted(self)
        return self.kde_ and self.kde_.bandwidth

    @cached_property
    def tree_(self) -> Any:
        """scikit-learn's tree of the data, built only for code that asks for it."""
        check_is_fitted(self)
        X, weights = self._rows
        return _Base(**self.get_params() | {"bandwidth": 1.0}).fit(X, sample_weight=weights).tree_

    def score_samples(self, X: Data) -> Floats:
        """The log density at each row of X; NaN for a masked one."""
        self._check_fitted()
        if (mask := mask_of(X)) is not None:
            scores = self.score_samples(X.filled(0))
            return np.where(mask.any(axis=1), np.nan, scores)
        if self.kde_ is None:
            return np.asarray(super().score_samples(X))
        return self.kde_.logpdf(self._checked_rows(X, reset=False)[1]).ravel()

    def sample(self, n_samples: int = 1, random_state: Data = None) -> Floats:
        """Draws of shape (n_samples, d): scikit-learn's own, and for its two kernels only."""
        self._check_fitted()
        if self.kde_ is None or self.kernel not in ("gaussian", "tophat"):
            return np.asarray(super().sample(n_samples, random_state))
        if self.bandwidth in _OWN_SELECTORS:
            seed = check_random_state(random_state).randint(2**31)
            return self.kde_.sample(n_samples, seed).reshape(n_samples, self.kde_.d)
        rows, weights = self._rows
        if self.kernel == "gaussian":
            state = check_random_state(random_state)
            return _gaussian_draws(rows, weights, self.bandwidth_, n_samples, state)
        # scikit-learn's code reads only the rows from its tree, so none need be built.
        plain = _Base(kernel=self.kernel)
        plain.bandwidth_ = self.bandwidth_
        plain.tree_ = SimpleNamespace(data=rows, sample_weight=weights)
        return np.asarray(plain.sample(n_samples, random_state))

    def __dir__(self) -> list[str]:
        # Tools that read every attribute of an estimator should not build the tree.
        return [name for name in super().__dir__() if name not in _ON_DEMAND or name in vars(self)]
