"""The Gaussian density at arbitrary points, with Scott's bandwidth and construction included."""

import subprocess
import sys

import kern
import numpy as np
import pytest
import scipy.stats
from KDEpy import FFTKDE
from parzen import KDE, gaussian_kde
from rivals import real, relative_error, scipy_kde, sliced
from samples import make


def size(n):
    return f"1e{np.log10(n):.0f}" if n > 1000 and np.log10(n) % 1 == 0 else f"{n:,}"


def meshgrid(x):
    axes = np.linspace(x.min(0), x.max(0), round(len(x) ** (1 / x.shape[1]))).T
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, x.shape[1])


def against_scipy(race, title, x, q, target, method="pdf"):
    columns, query_columns = x.T.copy(), q.T.copy()
    race(
        title,
        lambda: getattr(gaussian_kde(columns), method)(query_columns),
        {"SciPy": scipy_kde(x, q, method)},
        target,
        relative_error(x, "scott", q, log=method == "logpdf"),
    )


@pytest.mark.parametrize("method", ["pdf", "logpdf"])
@pytest.mark.parametrize(("d", "target"), [(1, 500), (2, 12), (3, 12), (8, 15), (32, 20)])
def test_ten_thousand(race, d, target, method):
    x, q = make("normal", 10**4, d), make("normal", 10**4, d, 1)
    against_scipy(race, f"{method}, d = {d}, n = m = 1e4", x, q, target, method)


@pytest.mark.parametrize(("d", "target"), [(1, 20_000), (2, 1000), (3, 40)])
def test_hundred_thousand(race, d, target):
    x = make("normal", 10**5, d)
    against_scipy(race, f"pdf, d = {d}, n = m = 1e5", x, x, target)


def test_meshgrid(race):
    x = make("normal", 10**5, 2)
    against_scipy(race, "pdf on a meshgrid, d = 2, n = m = 1e5", x, meshgrid(x), 1000)


def test_small(race):
    against_scipy(race, "pdf, n = 100, m = 200", make("normal", 100), make("normal", 200, 1, 1), 8)


@pytest.mark.parametrize(("n", "target"), [(100, 10), (10**6, 500)])
def test_one_query(race, n, target):
    x = make("normal", n)[:, 0]
    ours, theirs = gaussian_kde(x), scipy.stats.gaussian_kde(x)
    error = relative_error(x, "scott", np.array([0.3]))
    race(
        f"one query, fitted, n = {size(n)}",
        lambda: ours(0.3),
        {"SciPy": lambda: theirs(0.3)},
        target,
        error,
    )


def test_a_million(race):
    x = make("normal", 10**6)[:, 0]
    peers = {
        "KDEpy + interp": lambda: np.interp(x, *FFTKDE(bw=x.std() * 1e6**-0.2).fit(x).evaluate())
    }
    race(
        "pdf, d = 1, n = m = 1e6",
        lambda: KDE(x, "scott")(x),
        peers,
        4,
        relative_error(x, "scott", x),
    )


@pytest.mark.parametrize("d", [1, 8])
def test_against_kern(race, d):
    x = make("normal", 10**4, d)[:, 0] if d == 1 else make("normal", 10**4, d)
    estimator = kern.KernelDensity if d == 1 else kern.MultivariateKernelDensity
    peer = sliced(
        lambda: estimator(bandwidth=0.4).fit(x), lambda k, q: k.evaluate(q), x, len(x), 1e8
    )
    race(
        f"pdf, h = 0.4, d = {d}, n = m = 1e4",
        lambda: KDE(x, 0.4)(x),
        {"kern_kde": peer},
        2,
        relative_error(x, 0.4, x),
    )


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("integrate_box_1d", lambda k: k.integrate_box_1d(-1, 0.5)),
        ("integrate_box", lambda k: k.integrate_box(np.full(2, -1), np.ones(2))),
        ("integrate_gaussian", lambda k: k.integrate_gaussian([0, 1], np.eye(2))),
        ("integrate_kde", lambda k: k.integrate_kde(k)),
        ("resample", lambda k: k.resample(seed=np.random.default_rng(0))),
    ],
)
def test_other_methods(race, name, call):
    n = 3000 if name in ("integrate_box", "integrate_kde") else 10**5
    x = make("normal", n, 1 if name.endswith("1d") else 2).T.copy()
    peers = {"SciPy": lambda: call(scipy.stats.gaussian_kde(x))}
    race(f"{name}, d = {len(x)}, n = {size(n)}", lambda: call(gaussian_kde(x)), peers, 2)


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("shape", ["cauchy", "lognormal", "rounded", "flights", "diamonds"])
@pytest.mark.parametrize("queries", ["the data", "a meshgrid"])
def test_awkward_data(race, queries, shape, d):
    x = real(shape)[:, :d].copy() if shape in ("flights", "diamonds") else make(shape, 10**5, d)
    normal = make("normal", len(x), d)
    q, plain = (x, normal) if queries == "the data" else (meshgrid(x), meshgrid(normal))
    peers = {"normal data": lambda: KDE(normal, "scott")(plain)}
    title = f"{shape} at {queries}, d = {d}, n = m = {size(len(x))}"
    race(title, lambda: KDE(x, "scott")(q), peers, 3, at_most=True)


@pytest.mark.parametrize("d", [1, 2])
def test_growth(race, report, d):
    small, large = make("normal", 10**6, d), make("normal", 10**7, d)
    peers = {"1e6": lambda: KDE(small, "scott")(small)}
    race(f"time, d = {d}, n = m = 1e7", lambda: KDE(large, "scott")(large), peers, 15, at_most=True)
    script = (
        "import numpy as np, parzen, sys\n"
        "peak = lambda: next(int(l.split()[1]) for l in open('/proc/self/status') if 'HWM' in l)\n"
        f"x = np.random.default_rng(0).normal(size=(int(sys.argv[1]), {d})); before = peak()\n"
        "parzen.KDE(x, 'scott')(x); print((peak() - before) / 1024)"
    )
    low, high = (
        float(subprocess.check_output([sys.executable, "-c", script, str(n)]))
        for n in (10**6, 10**7)
    )
    report(
        f"memory, d = {d}, n = m = 1e7",
        f"{high:.0f} MB",
        f"1e6 {low:.0f} MB",
        f"{high / low:.1f}x",
        "≤ 15",
    )


def test_import(race, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # installing compiles NumPy's

    def importing(name):
        return lambda: subprocess.run([sys.executable, "-c", f"import {name}"], check=True)

    race("import", importing("parzen"), {"NumPy": importing("numpy")}, 1.5, at_most=True)
