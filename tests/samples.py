"""Seeded inputs that tests and benchmarks share."""

import numpy as np
import parzen
from oracle import KERNELS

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
    elif shape == "decimals":
        x = x.round(4)
    elif shape == "zeros":
        x = np.maximum(x, 0)
    elif shape == "bootstrap":
        x = x[rng.integers(n, size=n)]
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


def random_options(rng, d, n):
    """Data in the unit cube and a random combination of KDE's options, as Brute takes them too."""
    kernel = rng.choice(KERNELS + ["gaussian"] * 3)
    options = {"kernel": str(kernel), "norm": float(rng.choice([2, 2, 2, 1, np.inf, 1.5, 3]))}
    h = rng.choice([0.08, 0.3, 1.3] if d < 3 else [0.15, 0.3]) / (
        4 if kernel == "exponential" else 1
    )
    forms = [h, h * rng.uniform(0.6, 1.4, d), h * h * correlated(d, rng)]
    options["bandwidth"] = forms[rng.integers(3)]
    for name, values in [
        ("weights", rng.random(n) ** 3),
        ("counts", rng.integers(1, 4, n)),
        ("adaptive", rng.uniform(0.6, 1.5, n)),
    ]:
        if rng.random() < 0.4:
            options[name] = values
    sides = [(0.0, 1.0), (0.0, 1.0), (0.0, np.inf), (-np.inf, 1.0)]
    kinds = [None, "reflect", "truncate", "periodic", "transform"]
    options["boundary"] = [
        kinds[k] if j < 2 else None for j, k in enumerate(rng.integers(5, size=d))
    ]
    options["bounds"] = [
        (-np.inf, np.inf) if kind is None else sides[0 if kind == "periodic" else rng.integers(4)]
        for kind in options["boundary"]
    ]
    return rng.beta(0.9, 1.5, (n, d)) * 0.998 + 0.001, options
