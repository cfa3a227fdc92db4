"""Seeded inputs that tests and benchmarks share."""

import numpy as np

import parzen

SHAPES = ["normal", "cauchy", "lognormal", "clustered", "rounded", "sorted", "outlier"]


def make(shape, n, d=1, seed=0):
    """An (n, d) sample."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, d))
    if shape == "cauchy":
        x /= abs(rng.normal(size=(n, 1)))
    elif shape == "lognormal":
        x = np.exp(2 * x)
    elif shape == "clustered":
        centres = np.random.default_rng(99).normal(size=(5, d)) * 8
        which = rng.integers(5, size=n)
        x = centres[which] + x * np.array([1, 0.3, 0.05, 1e-3, 0.6])[which, None]
    elif shape == "rounded":
        x = np.round(x * 2) / 2
    elif shape == "sorted":
        x = x[np.argsort(x[:, 0])]
    elif shape == "outlier":
        x[n // 3] = 1e9
    elif shape == "uniform":
        x = rng.random((n, d))
    else:
        assert shape == "normal"
    return x


def correlated(d, rng):
    """A positive definite matrix with diagonal near 1."""
    rows = np.eye(d) + rng.normal(size=(d, d)) * 0.5 / np.sqrt(d)
    return rows @ rows.T


def on_route(kde, route):
    """The same estimate, held to one of the core's routes."""
    return parzen.KDE._of(kde._density.replace(route=route))
