"""Every way into the library behind KDE's own signature, so that one test can try them all.

Each takes data as (n,) or (n, d) and hands it on with its type, strides and mask untouched.
"""

import functools
from types import SimpleNamespace

import dask
import dask.array
import numpy as np
import parzen
import parzen.dask
import pytest
from parzen.sklearn import KernelDensity

FUNCTIONS = {
    "scott": parzen.bandwidth.scott,
    "silverman": parzen.bandwidth.silverman,
    "sj": parzen.bandwidth.sheather_jones,
    "isj": parzen.bandwidth.isj,
    "lscv": parzen.bandwidth.lscv,
    "mlcv": parzen.bandwidth.mlcv,
    "amortized": parzen.bandwidth.amortized,
    "amortized-local": parzen.bandwidth.amortized_local,
}
NEIGHBOUR = np.linspace(2, 8, 41) + np.sin(np.linspace(-np.pi, np.pi, 41)) * -0.6


def held(values):
    return values if hasattr(values, "shape") else np.array(values)


def thirds(values):
    step = len(values) // 3 + 1
    return [values[start : start + step] for start in range(0, len(values) or 1, step)]


def function(x, bandwidth="scott", **options):
    return SimpleNamespace(bandwidth=FUNCTIONS.get(bandwidth, bandwidth)(x, **options))


class SciPy:
    def __init__(self, x, bandwidth="scott", weights=None):
        is_named = isinstance(bandwidth, str)
        self.kde = kde = parzen.gaussian_kde(held(x).T, bandwidth if is_named else 1.0, weights)
        if not is_named:
            kde.set_bandwidth(bandwidth / kde.cho_cov[0, 0])
            if kde.d > 1:
                kde.cho_cov = bandwidth * np.eye(kde.d)

    bandwidth = property(lambda s: s.kde.cho_cov[0, 0] if s.kde.d == 1 else s.kde.covariance)

    def pdf(self, x):
        return self.kde.pdf(held(x).T)

    def logpdf(self, x):
        return self.kde.logpdf(held(x).T)

    def sf(self, x):
        return np.array([self.kde.integrate_box_1d(one, np.inf) for one in x])

    def sample(self, size, rng):
        return self.kde.resample(size, rng)[0]


class Sklearn:
    def __init__(self, x, bandwidth="sj", weights=None, **options):
        self.estimator = KernelDensity(bandwidth=bandwidth, **options)
        self.estimator.fit(self.rows(x), sample_weight=weights)

    bandwidth = property(lambda self: self.estimator.bandwidth_)

    @staticmethod
    def rows(x):
        x = held(x)
        return x if x.ndim > 1 else x.to_frame() if hasattr(x, "to_frame") else x[:, None]

    def pdf(self, x):
        return np.exp(self.logpdf(x))

    def logpdf(self, x):
        return self.estimator.score_samples(self.rows(x))

    def sample(self, size, rng):
        return self.estimator.sample(size, rng)[:, 0]


class Last:
    """A batch's last estimate, read through the batch's own methods."""

    def __init__(self, batch):
        self.batch, self.bandwidth = batch, batch.bandwidth[-1]

    def __getattr__(self, name):
        return lambda *arguments: getattr(self.batch, name)(*arguments)[-1]

    def grid(self, *size, **options):
        grid = self.batch.grid(*size, **options)
        return SimpleNamespace(axes=grid.axes, density=grid.density[-1])

    def loo_logpdf(self):
        return self.batch[-1].loo_logpdf()


def rows(x, bandwidth="auto", **options):
    x = held(x)
    table = x.to_frame().T if hasattr(x, "to_frame") else x[None]
    return Last(parzen.KDEBatch(table, bandwidth, **options))


def ragged(x, bandwidth="auto", **options):
    """After an ordinary sample, which must make no difference."""
    for name in options.keys() & {"weights", "counts"}:
        options[name] = [np.ones(len(NEIGHBOUR)), options[name]]
    return Last(parzen.KDEBatch([NEIGHBOUR, x], bandwidth, **options))


def groups(x, bandwidth="auto", **options):
    return Last(parzen.KDEBatch.from_groups(x, ["key"] * len(x), bandwidth, **options))


def sketch(x, bandwidth="auto", weights=None, counts=None, max_bytes=None, **options):
    """From three chunks: two by `update`, and one by `merge`."""
    whole, part = (parzen.Sketch(np.shape(x)[-1] if np.ndim(x) > 1 else 1, max_bytes) for _ in "ab")
    columns = [[None] * 3 if given is None else thirds(given) for given in (x, weights, counts)]
    for target, *chunk in zip((whole, whole, part), *columns, strict=False):
        target.update(*chunk)
    return whole.merge(part).kde(bandwidth, **options)


class Dask:
    def __init__(self, x, bandwidth="auto", weights=None, counts=None, **options):
        weights, counts = (v if v is None else self.lazy(v) for v in (weights, counts))
        with dask.config.set(scheduler="synchronous"):
            summary = parzen.dask.sketch(self.lazy(x), weights=weights, counts=counts)
        self.kde = summary.kde(bandwidth, **options)

    def __getattr__(self, name):
        return getattr(self.kde, name)

    @staticmethod
    def lazy(values):
        if hasattr(values, "iloc"):
            from dask.dataframe import from_pandas

            return from_pandas(values, chunksize=len(values) // 3 + 1)
        return dask.array.from_array(held(values), chunks=len(values) // 3 + 1, name=False)

    def pdf(self, x):
        return parzen.dask.pdf(self.kde, self.lazy(x)).compute(scheduler="synchronous")

    def logpdf(self, x):
        return parzen.dask.logpdf(self.kde, self.lazy(x)).compute(scheduler="synchronous")


# The smallest sketch that resolves the tests' samples of 30,000 points.
merged_sketch = functools.partial(sketch, max_bytes=200_000)

FRONT_ENDS = {
    "KDE": parzen.KDE,
    "scipy": SciPy,
    "sklearn": Sklearn,
    "rows": rows,
    "ragged": ragged,
    "groups": groups,
    "sketch": sketch,
    "dask": Dask,
    "function": function,
}
BATCHES = ("rows", "ragged", "groups")
STREAMS = ("sketch", "dask")
# The front ends that lack each thing.
LACKING = {
    "density": ("function",),
    "columns": BATCHES,
    "errors": BATCHES,  # a bad sample gets a status instead
    "kernels": ("scipy", "function"),  # or any bandwidth in data units
    "options": ("scipy", "sklearn"),  # counts, bounds and R's Silverman rule
    "grids": ("scipy", "sklearn", "function"),
    "scott": ("sklearn",),  # its own ignores the data's scale
    "tails": ("sklearn", "function"),  # cdf and sf
}


def through(*needs, without=()):
    """Run a test with `fit` as each front end that has all of `needs`."""
    names = [n for n in FRONT_ENDS if n not in without and all(n not in LACKING[k] for k in needs)]
    return only(*names)


def only(*names):
    return pytest.mark.parametrize("fit", [FRONT_ENDS[name] for name in names], ids=names)
