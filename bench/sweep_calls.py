"""Every public call, with the peers that do the same job.

Each function takes a Case, and yields (name, parzen's call, {peer: call}), and perhaps a function
of both results that gives the peer's error. A call without a peer is set beside a plain one.
"""

import shutil
import tempfile
from typing import Any, NamedTuple

import dask.array
import kern
import numpy as np
import parzen
import scipy.stats
import seaborn
from kde_diffusion import kde1d, kde2d
from KDEpy import FFTKDE
from KDEpy.bw_selection import improved_sheather_jones, silvermans_rule
from matplotlib.figure import Figure
from parzen import KDE, KDEBatch, Sketch, bandwidth
from rivals import KDEPY_KERNELS, SKLEARN_KERNELS, R, Sliced, line_peers, nodes_of, peak_error
from sklearn.neighbors import KernelDensity
from statsmodels.nonparametric import bandwidths
from statsmodels.nonparametric.kernel_density import KDEMultivariate


class Case(NamedTuple):
    held: Any  # the data as its user holds it: (n,) or (n, d)
    x: np.ndarray  # the same as a clean (n, d) array
    q: np.ndarray  # (m, d) queries from the same distribution
    h: float

    @property
    def n(self):
        return len(self.x)

    @property
    def d(self):
        return self.x.shape[1]

    def by_slice(self, fit, score, pairs=2e6):
        count = int(np.clip(pairs / self.x.size, 1, len(self.q)))
        if count == len(self.q):
            return lambda: score(fit(), self.q)
        return Sliced(fit, lambda fitted: score(fitted, self.q[:count]), len(self.q) / count)


def apart(ours, theirs):
    """As a share of our largest value."""
    return abs(np.ravel(theirs) - np.ravel(ours)[: np.size(theirs)]).max() / np.max(ours)


def first_scale_apart(ours, theirs):
    scale = np.ravel(ours)[0] ** (1 / max(np.ndim(ours), 1))
    return abs(np.ravel(theirs)[0] / scale - 1)


def densities(c):
    scipys = lambda: scipy.stats.gaussian_kde(c.held.T)  # noqa: E731
    for name in ("pdf", "logpdf"):
        peer = c.by_slice(scipys, lambda kde, q, name=name: getattr(kde, name)(q.T))
        yield (
            f"KDE.{name}",
            lambda name=name: getattr(KDE(c.held, "scott"), name)(c.q),
            {"SciPy": peer},
        )
    estimator, q = (
        (kern.KernelDensity, np.ravel) if c.d == 1 else (kern.MultivariateKernelDensity, np.asarray)
    )
    peers = {
        "kern_kde": c.by_slice(
            lambda: estimator(bandwidth=c.h).fit(c.held), lambda k, at: k.evaluate(q(at)), 2e7
        )
    }
    if c.d == 1:
        peers["KDEpy + interp"] = lambda: np.interp(
            c.q, *FFTKDE(bw=c.h).fit(np.asarray(c.held)).evaluate()
        )
        each = lambda kde, q: [kde.integrate_box_1d(-np.inf, at) for at in q[:, 0]]  # noqa: E731
        yield (
            "KDE.cdf",
            lambda: KDE(c.held, "scott").cdf(c.q),
            {"SciPy": c.by_slice(scipys, each, 1e5)},
        )
    yield "KDE.pdf, given h", lambda: KDE(c.held, c.h)(c.q), peers, apart
    rng = np.random.default_rng(0)
    yield (
        "KDE.sample",
        lambda: KDE(c.held, "scott").sample(len(c.q), rng),
        {"SciPy": lambda: scipys().resample(len(c.q), rng)},
    )


def without_peers(c):
    fit = lambda **options: KDE(c.held, "scott", **options)  # noqa: E731
    low, high = c.x.min(0) - c.h, c.x.max(0) + c.h
    bounds = [(low[0], high[0])] + [(None, None)] * (c.d - 1)
    weights = np.random.default_rng(0).random(c.n)
    calls = {
        "KDE.pdf, default bandwidth": lambda: KDE(c.held)(c.q),
        "KDE.gradient": lambda: fit().gradient(c.q),
        "KDE.log_score": lambda: fit().log_score(c.q),
        "KDE.pdf, weights": lambda: fit(weights=weights)(c.q),
        "KDE.integrate": lambda: fit().integrate(c.q.min(0), np.median(c.q, axis=0)),
    }
    for kind in ("reflect", "truncate", "periodic", "transform"):
        kinds = [kind] + [None] * (c.d - 1)
        calls[f"KDE.pdf, {kind}"] = lambda kinds=kinds: fit(bounds=bounds, boundary=kinds)(c.q)
    if c.d == 1:
        calls["KDE.sf"] = lambda: fit().sf(c.q)
        calls["KDE.ppf"] = lambda: fit().ppf(weights[: len(c.q)])
    else:
        calls["KDE.marginal"] = lambda: fit().marginal(0)(c.q[:, 0])
        calls["KDE.conditional"] = lambda: fit().conditional({0: c.q[0, 0]})(c.q[:, 1:])
    for name, call in calls.items():
        yield name, call, {"plain": lambda: fit()(c.q)}
    # These visit every row, and so cost n^2 where no expansion applies.
    if c.n > (1e7, 1e5, 1e5, 1e3)[min(c.d - 1, 3)]:
        return
    calls = {
        "KDE.loo_logpdf": lambda: fit().loo_logpdf(),
        "KDE.pdf, abramson": lambda: fit(adaptive="abramson")(c.x),
        "KDE.modes": lambda: fit().modes(),
        "KDE.hdr": lambda: fit().hdr(0.9),
    }
    for name, call in calls.items():
        yield name, call, {"plain at every row": lambda: fit()(c.x)}


def grids(c):
    if c.d > 3:
        return
    size, array = (1024, 128, 32)[c.d - 1], np.asarray(c.held)
    limits = np.c_[c.x.min(0) - 4 * c.h, c.x.max(0) + 4 * c.h].tolist()
    nodes = nodes_of([np.linspace(*ends, size) for ends in limits])

    def row(kernel, name, widening):
        h, peers = (
            c.h * widening,
            {"KDEpy": lambda: (nodes, FFTKDE(name, bw=c.h).fit(array).evaluate(nodes))},
        )
        return (
            f"KDE.grid, {kernel}",
            lambda: KDE(c.held, h, kernel=kernel).grid(size, limits=limits),
            line_peers(array, h, nodes[:, 0]) if kernel == "gaussian" and c.d == 1 else peers,
            lambda _, theirs: peak_error(c.x, h, kernel)(theirs),
        )

    yield from (row(kernel, *theirs) for kernel, theirs in KDEPY_KERNELS.items())
    if c.d == 1:
        peers = {"KDEpy": lambda: FFTKDE(bw="silverman").fit(array).evaluate()}
        error = lambda _, theirs: peak_error(c.x, silvermans_rule(c.x))(theirs)  # noqa: E731
        yield "KDE.grid, defaults", lambda: KDE(c.held).grid(), peers, error


def scipys_class(c):
    low, high, few = c.q.min(0), np.median(c.q, axis=0), c.q.T[:, : max(2 * c.d, 10)]
    calls = {
        "": lambda k: k,
        ".set_bandwidth": lambda k: k.set_bandwidth("silverman"),
        ".resample": lambda k: k.resample(len(c.q), seed=rng),
        ".marginal": lambda k: k.marginal(0),
        ".integrate_gaussian": lambda k: k.integrate_gaussian(high, np.eye(c.d)),
    }
    rng = np.random.default_rng(0)
    if c.d == 1:
        calls[".integrate_box_1d"] = lambda k: k.integrate_box_1d(low[0], high[0])
    if c.n <= 1000 and c.d <= 3:
        calls[".integrate_box"] = lambda k: k.integrate_box(low, high)
    if c.x.size <= 1e6:
        calls[".integrate_kde"] = lambda k: k.integrate_kde(type(k)(few))
    for name, call in calls.items():
        peers = {"SciPy": lambda call=call: call(scipy.stats.gaussian_kde(c.held.T))}
        yield f"gaussian_kde{name}", lambda call=call: call(parzen.gaussian_kde(c.held.T)), peers
    peer = c.by_slice(lambda: scipy.stats.gaussian_kde(c.held.T), lambda kde, q: kde(q.T))
    yield "gaussian_kde.evaluate", lambda: parzen.gaussian_kde(c.held.T)(c.q.T), {"SciPy": peer}


def scikit_learns_class(c):
    if c.n > 1e5:  # its tree takes minutes to build
        return
    x = (
        c.held
        if c.held.ndim == 2
        else c.held.to_frame()
        if hasattr(c.held, "to_frame")
        else c.held[:, None]
    )
    ours = parzen.sklearn.KernelDensity
    for kernel in SKLEARN_KERNELS.values():
        options = {"kernel": kernel, "bandwidth": c.h * (1 if kernel == "gaussian" else 2)}
        peer = c.by_slice(
            lambda options=options: KernelDensity(**options).fit(x), KernelDensity.score_samples
        )
        yield (
            f"KernelDensity.score_samples, {kernel}",
            lambda options=options: ours(**options).fit(x).score_samples(c.q),
            {"scikit-learn": peer},
        )
    for name, call in {"fit": lambda k: k, "sample": lambda k: k.sample(len(c.q))}.items():
        peers = {"scikit-learn": lambda call=call: call(KernelDensity(bandwidth=c.h).fit(x))}
        yield f"KernelDensity.{name}", lambda call=call: call(ours(bandwidth=c.h).fit(x)), peers


def selectors(c):
    def peers_for(name):
        line = c.x[:, 0]
        if c.d == 1 and name in ("scott", "silverman"):
            rule = getattr(bandwidths, f"bw_{name}")
            return {"statsmodels": lambda: rule(c.held), "KDEpy": lambda: silvermans_rule(c.x)}
        if name in ("scott", "silverman"):
            return {"SciPy": lambda: scipy.stats.gaussian_kde(c.held.T, name)}
        if name == "isj" and c.d == 2:
            return {"kde-diffusion": lambda: kde2d(*c.x.T)[2]}
        if name == "isj":
            return {
                "KDEpy": lambda: improved_sheather_jones(c.x),
                "kde-diffusion": lambda: kde1d(line)[2],
            }
        if c.d == 1 and name in ("sheather_jones", "lscv") and shutil.which("Rscript"):
            return {"R": R("bw.ucv" if name == "lscv" else "bw.SJ", line)}
        if name in ("lscv", "mlcv") and c.n <= 10:
            method = "cv_ls" if name == "lscv" else "cv_ml"
            return {"statsmodels": lambda: KDEMultivariate(c.x, "c" * c.d, bw=method).bw}
        return {"plain at every row": lambda: KDE(c.x, "scott")(c.x)}

    names = ["scott", "silverman"] + ["isj"] * (c.d <= 2)
    names += ["sheather_jones", "amortized", "amortized_local"] * (c.d == 1)
    names += ["lscv"] * (c.d == 1 or c.n <= 1000) + ["mlcv"] * (c.n <= (1e5 if c.d == 1 else 1e3))
    for name in names:
        yield (
            f"bandwidth.{name}",
            lambda name=name: getattr(bandwidth, name)(c.held),
            peers_for(name),
            None if name in ("scott", "silverman") else first_scale_apart,
        )


def pipelines(c):
    if c.d > 3:
        return
    plain, q = {"plain": lambda: KDE(c.held, "scott")(c.q)}, c.q[:128, 0]
    sketch, folder = Sketch(c.d).update(c.held), tempfile.TemporaryDirectory()
    peers = {"KDEpy": lambda: FFTKDE(bw=c.h).fit(c.x).evaluate()} if c.d == 1 else plain
    yield "Sketch.update", lambda: Sketch(c.d).update(c.held), peers
    growing = Sketch(c.d).merge(sketch)
    yield (
        "Sketch.update, 10 more rows",
        lambda: growing.update(c.q[:10]),
        {"plain": lambda: Sketch(c.d).update(c.q[:10])},
    )
    yield "Sketch.merge", lambda: Sketch(c.d).merge(sketch), plain
    yield "Sketch.kde", lambda: sketch.kde("scott")(c.q), plain
    path = f"{folder.name}/sketch"
    yield "Sketch.save and load", lambda: sketch.save(path) or Sketch.load(path), plain
    if c.n >= 1e5:
        lazy = dask.array.from_array(c.x, chunks=(c.n // 4, c.d), name=False)
        yield (
            "dask.sketch",
            lambda: parzen.dask.sketch(lazy),
            {"plain": lambda: Sketch(c.d).update(c.x)},
        )
    if c.d > 1 or c.n < 1000:
        return
    keys, rows = np.arange(c.n) // 50, c.x[: c.n // 50 * 50].reshape(-1, 50)
    few = rows[:20]
    loop = Sliced(
        list, lambda _: [scipy.stats.gaussian_kde(row)(q) for row in few], len(rows) / len(few)
    )
    if c.n <= 1e5:
        yield "KDEBatch.pdf", lambda: KDEBatch(rows, "scott").pdf(q), {"SciPy loop": loop}
        yield (
            "KDEBatch.from_groups",
            lambda: KDEBatch.from_groups(c.held, keys).pdf(q),
            {"SciPy loop": loop},
        )
        plain = {"plain": lambda: KDEBatch(rows, "scott").pdf(q)}
        for name, argument in {
            "cdf": q,
            "ppf": np.linspace(0.01, 0.99, 9),
            "grid": 128,
            "sample": 128,
        }.items():
            yield (
                f"KDEBatch.{name}",
                lambda name=name, argument=argument: getattr(KDEBatch(rows, "scott"), name)(
                    argument
                ),
                plain,
            )


def plots(c):
    if c.d > 2 or c.n > 1e5:
        return
    ax = Figure().subplots()
    columns = {name: c.x[:, j] for j, name in enumerate("xy"[: c.d])}

    def wipe():
        for artist in [*ax.collections, *ax.lines, *ax.texts]:
            artist.remove()

    peer = lambda: wipe() or seaborn.kdeplot(**columns, ax=ax)  # noqa: E731
    peers = {"seaborn": peer} if c.x.size <= 1e5 else {"plain": lambda: KDE(c.held).grid()}
    yield "KDE.plot", lambda: wipe() or KDE(c.held).plot(ax), peers


GROUPS = [densities, without_peers, grids, scipys_class, scikit_learns_class, selectors, pipelines]
GROUPS += [plots]
