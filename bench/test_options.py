"""Kernels against scikit-learn, and the other options against the plain density."""

import numpy as np
import pytest
import scipy.stats
from parzen import KDE
from rivals import SKLEARN_KERNELS, relative_error, sliced
from samples import make
from sklearn.neighbors import KernelDensity


@pytest.mark.parametrize("kernel", SKLEARN_KERNELS)
@pytest.mark.parametrize("d", [1, 2, 3])
def test_kernels(race, d, kernel):
    x = make("normal", 10**5, d)
    h = float(KDE(x, "scott", kernel=kernel).scales.mean())
    fit = KernelDensity(kernel=SKLEARN_KERNELS[kernel], bandwidth=h).fit
    peers = {"scikit-learn": sliced(lambda: fit(x), KernelDensity.score_samples, x, len(x), 2e7)}
    error = relative_error(x, h, x, log=True, kernel=kernel)
    title = f"{kernel}, d = {d}, n = m = 1e5"
    race(title, lambda: KDE(x, h, kernel=kernel).logpdf(x), peers, 100 if d == 1 else 15, error)


X, UNIFORM = np.random.default_rng(0).beta(2, 3, 10**6), np.random.default_rng(1).random(10**6)
OPTIONS = {
    "cdf": (lambda: KDE(X, "scott").cdf(X), 3),
    "gradient": (lambda: KDE(X, "scott").gradient(X), 3),
    "loo_logpdf": (lambda: KDE(X, "scott").loo_logpdf(), 3),
    "weights": (lambda: KDE(X, "scott", weights=UNIFORM)(X), 3),
    **{
        kind: (lambda kind=kind: KDE(X, "scott", bounds=(0, 1), boundary=kind)(X), 3)
        for kind in ("reflect", "truncate", "periodic", "transform")
    },
    "ppf": (lambda: KDE(X, "scott").ppf(UNIFORM), 20),
    "abramson": (lambda: KDE(X, "scott", adaptive="abramson")(X), 20),
}


@pytest.mark.parametrize("name", OPTIONS)
def test_options(race, name):
    call, target = OPTIONS[name]
    peers = {"plain pdf": lambda: KDE(X, "scott")(X)}
    race(f"{name}, d = 1, n = m = 1e6", call, peers, target, at_most=True)


def test_gradient_in_the_plane(race):
    x = make("normal", 10**5, 2)
    peers = {"plain pdf": lambda: KDE(x, "scott")(x)}
    race(
        "gradient, d = 2, n = m = 1e5", lambda: KDE(x, "scott").gradient(x), peers, 5, at_most=True
    )


@pytest.mark.parametrize(
    ("shape", "kernel", "method"),
    [("clustered", "gaussian", "gradient"), ("lognormal", "triangle", "pdf")],
)
def test_growth_in_the_plane(race, shape, kernel, method):
    """Four times the rows and queries: summing every pair would take 16 times as long."""

    def at(n):
        x = make(shape, n, 2)
        return lambda: getattr(KDE(x, "scott", kernel=kernel), method)(x)

    title = f"{kernel} {method}, {shape}, d = 2, n = m = 4e5"
    race(title, at(400_000), {"1e5": at(100_000)}, 8, at_most=True)


@pytest.mark.parametrize(("n", "d"), [(1000, 1), (10**5, 3)])
def test_sample(race, n, d):
    x = make("normal", n, d)
    peers = {
        "SciPy": lambda: scipy.stats.gaussian_kde(x.T).resample(10**6, np.random.default_rng(0))
    }
    race(f"1e6 draws, d = {d}, n = {n:,}", lambda: KDE(x, "scott").sample(10**6, 0), peers, 2)
