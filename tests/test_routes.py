"""Every route keeps the tolerance, on hard data and far into the tails."""

import numpy as np
import pytest
from numpy.random import default_rng
from oracle import KERNELS, Brute, assert_close, assert_logs_close
from parzen import KDE
from samples import SHAPES, correlated, make, on_route

ROUTES = ["auto", "direct", "tree", "expansion"]
RTOLS = [1e-3, 1e-6, 1e-8, 1e-10, 1e-12]


def queries_around(x, h, rng, m=70, farthest=1000):
    """At rows, and up to `farthest` bandwidths away from rows and from the ends."""
    rows = x[rng.integers(len(x), size=m)]
    rows[::7], rows[1::7] = x[x[:, 0].argmax()], x[x[:, 0].argmin()]
    steps = rng.normal(size=rows.shape)
    steps *= (np.geomspace(0.1, farthest, m) / np.linalg.norm(steps, axis=1))[:, None]
    return np.r_[x[:10], rows + h * steps]


def among_many(method, queries, crowd):
    """A method's values at the queries, in a call with many others so that they go in packets."""
    return method(np.r_[queries, crowd])[: len(queries)]


@pytest.mark.parametrize("is_ordered", [True, False])
@pytest.mark.parametrize("is_adaptive", [True, False])
@pytest.mark.parametrize("unit", [1e-280, 1, 1e280])
def test_empty_space_is_zero_only_where_the_density_underflows(unit, is_adaptive, is_ordered):
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(size=200), 70, 170, 400] * unit
    options = {"adaptive": rng.uniform(0.5, 1.5, len(x))} if is_adaptive else {}
    q = np.linspace(-200, 600, 4001) * unit
    q = q if is_ordered else rng.permutation(q)
    kde = on_route(KDE(x, unit, **options), "expansion")
    found = kde.pdf(np.r_[q, np.nan, np.inf])
    assert_close(found[:-2], np.exp(Brute(x, unit, **options).logpdf(q)), 1e-10)
    np.testing.assert_array_equal(found[-2:], [np.nan, 0])


@pytest.mark.parametrize("least_weight", [1, 1e-250])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
@pytest.mark.parametrize("outliers", [[], [-5], [20, 60, 61, 300, -1e4]])
def test_queries_among_outliers_still_feel_the_bulk(outliers, unit, least_weight):
    x = np.r_[default_rng(0).integers(0, 2, 20_000), outliers] * unit
    weights = np.r_[np.ones(20_000), np.full(len(outliers), least_weight)]
    q = np.r_[14.5:400:2.3, -14.5:-60:-1.1, -9990, 1e7] * unit
    expected = Brute(x, unit, weights=weights).logpdf(q)
    kde = on_route(KDE(x, unit, weights=weights), "expansion")
    assert_logs_close(kde.logpdf(q), expected, 1e-10)
    assert_close(kde.pdf(q), np.exp(expected), 1e-10)


@pytest.mark.parametrize("h", [1e-4, 1e-2, 0.2, 1e3])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("d", [1, 2, 3, 5])
def test_gaussian_density(d, shape, h):
    rng = np.random.default_rng([d, SHAPES.index(shape), int(h * 1e4)])
    x = make(shape, 4000 if d < 3 else 1500, d)
    weights = 10 ** rng.uniform(-30, 0, len(x)) if rng.random() < 0.4 else None
    bandwidth = h * h * correlated(d, rng) if rng.random() < 0.6 else h
    q = queries_around(x, h, rng)
    expected = Brute(x, bandwidth, weights=weights).logpdf(q)
    for rtol in RTOLS:
        for route in ROUTES:
            if route == "expansion" and d == 3 and (h < 0.1 or rtol in (1e-6, 1e-8)):
                continue  # a cell for each point: right, but slow
            kde = on_route(KDE(x, bandwidth, weights=weights, rtol=rtol), route)
            assert_close(kde.pdf(q).ravel(), np.exp(expected), rtol)
            assert_logs_close(among_many(kde.logpdf, q, x[:1000]).ravel(), expected, rtol)


@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize("shape", ["uniform", "rounded", "cauchy"])
@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("kernel", KERNELS)
def test_crowded_nodes(kernel, d, shape, adaptive):
    """Enough points per bandwidth for proxies and merged ties."""
    rng = np.random.default_rng([KERNELS.index(kernel), d, adaptive])
    x, h = make(shape, 5000, d), {"uniform": 0.3 * d, "rounded": 0.83, "cauchy": 9.0}[shape]
    options = {"kernel": kernel, "weights": rng.random(len(x)) ** 8 if d != 2 else None}
    options["adaptive"] = rng.uniform(0.7, 1.6, len(x)) if adaptive else None
    q = queries_around(x, h, rng, 26, 30 if kernel in ("gaussian", "exponential") else 1.5)
    brute = Brute(x, h, **options)
    density = brute.pdf(q)
    gradient, size = brute.gradient(q)
    if d == 1:
        below, above = brute.mass(-np.inf, q), brute.mass(q, np.inf)
        between = brute.mass(q, q + h / 64)
    for route in ROUTES[1 : 4 if kernel == "gaussian" else 3]:
        for rtol in (1e-4, 1e-10):
            kde = on_route(KDE(x, h, rtol=rtol, **options), route)
            for crowd in (x[:0], q.repeat(16, axis=0)):
                assert_close(among_many(kde.pdf, q, crowd).ravel(), density, rtol)
                if kernel != "box":
                    error = abs(among_many(kde.gradient, q, crowd) - gradient)
                    assert (error <= rtol * size + 1e-310).all()
                if d == 1:
                    assert_close(among_many(kde.cdf, q, crowd).ravel(), below, rtol)
                    assert_close(among_many(kde.sf, q, crowd).ravel(), above, rtol)
                    found = among_many(lambda a, kde=kde: kde.integrate(a, a + h / 64), q, crowd)
                    assert_close(found.ravel(), between, rtol)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("d", [1, 2])
def test_a_million_ties_do_not_drift(d, route):
    point, q = np.full((1, d), 0.1), np.linspace(-1, 1, 5)[:, None] * np.ones(d)
    kde = KDE(point.repeat(10**6, axis=0), 0.37, weights=np.full(10**6, 0.1), rtol=1e-12)
    assert_close(on_route(kde, route).pdf(q).ravel(), Brute(point, 0.37).pdf(q), 1e-13)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("d", [1, 2, 3, 6])
def test_clusters_a_billion_bandwidths_apart(d, route):
    rng = np.random.default_rng(d)
    x = rng.normal(size=(600, d)) + 1e9 * rng.integers(-1, 2, (600, 1))
    bandwidth, q = correlated(d, rng), x[:50] + rng.normal(size=(50, d)) * 3
    found = on_route(KDE(x, bandwidth), route).pdf(q)
    assert_close(found.ravel(), Brute(x, bandwidth).pdf(q), 1e-11)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("d", [1, 2, 4])
def test_queries_that_are_not_finite(d, route):
    x = make("normal", 3000, d)
    kde, q = on_route(KDE(x, 0.3), route), x[:1200].copy()
    clean = kde.pdf(q).ravel()
    q[[3, 40, 41, 77], 0] = np.nan, np.inf, -np.inf, 1e308
    clean[[3, 40, 41, 77]] = np.nan, 0, 0, 0
    assert_close(kde.pdf(q).ravel(), clean, 1e-10)
    np.testing.assert_array_equal(kde.logpdf(q).ravel()[[3, 40, 41]], [np.nan, -np.inf, -np.inf])
    np.testing.assert_array_equal(kde.gradient(q)[[3, 40, 41], 0], [np.nan, 0, 0])
    if d == 1:
        assert_close(kde.cdf(q).ravel()[[3, 40, 41, 77]], [np.nan, 1, 0, 1], 1e-14)


@pytest.mark.parametrize("d", [1, 2, 3])
def test_bits_do_not_depend_on_earlier_calls(d):
    x = make("cauchy", 20000, d)
    calls = [x[:1], x[:20] * 30, x[:3000], x[:3000] * 30, x[5:6] + 0.01]
    fresh = [KDE(x, 0.3).logpdf(q) for q in calls]
    used = KDE(x, 0.3)
    for index in [3, 2, 1, 4, 0, 3]:
        np.testing.assert_array_equal(used.logpdf(calls[index]), fresh[index])


@pytest.mark.parametrize("kernel", ["gaussian", "exponential", "cosine", "epanechnikov", "tricube"])
@pytest.mark.parametrize("case", ["two roundings", "large offset", "local factors"])
def test_crowded_nodes_a_few_ulp_wide(case, kernel):
    twins, q, factors = np.repeat([0.3, 0.1 + 0.2], 20_000), np.linspace(-0.5, 1.1, 41), None
    if case == "two roundings":
        x = twins
    elif case == "large offset":
        x, q = make("normal", 40_001)[:, 0] + 1e13, q + 1e13
    else:
        x, factors = make("normal", 40_000)[:, 0] / 50, twins * 3
    kde = on_route(KDE(x, 0.1, kernel=kernel, adaptive=factors), "tree")
    exact = KDE(x, 0.1, kernel=kernel, adaptive=factors, rtol=0)
    assert_close(kde.pdf(q), exact.pdf(q), 1e-10)
    assert_close(kde.cdf(q), exact.cdf(q), 1e-10)


@pytest.mark.parametrize("route", ["direct", "tree"])
@pytest.mark.parametrize("norm", [1, 2, 3, np.inf])
def test_compact_kernels_in_many_dimensions(norm, route):
    """Most pairs are out of reach after a few axes, and some only after the last."""
    rng = np.random.default_rng(0)
    x = make("normal", 9, 40).repeat(40, axis=0) + rng.normal(0, 0.01, (360, 40))
    x[::3, -1] += rng.normal(size=120)
    options = {"kernel": "triangle", "norm": norm, "adaptive": rng.uniform(0.5, 9, 360)}
    found = on_route(KDE(x, 0.2, **options), route).pdf(x[::5])
    assert_close(found, Brute(x, 0.2, **options).pdf(x[::5]), 1e-10)


@pytest.mark.parametrize("route", ["direct", "tree"])
@pytest.mark.parametrize("kernel", ["gaussian", "exponential"])
@pytest.mark.parametrize("d", [2, 5, 20])
@pytest.mark.parametrize("centre", [0, 8, 100, 1e4])
def test_outliers_cost_no_accuracy_near_the_origin_or_beside_them(centre, d, kernel, route):
    rng = np.random.default_rng(d)
    x = rng.normal(size=(8000 // d, d)) * 0.3 + centre  # in 2-D, crowded enough for proxies
    x[:400:50] *= 10.0 ** rng.integers(2, 10, (8, 1))
    matrix = correlated(d, rng)
    kde, brute = on_route(KDE(x, matrix, kernel=kernel), route), Brute(x, matrix, kernel)
    for rows in (x[1:50], x[:400:25], x[1:2]):
        q = rows + rng.normal(size=rows.shape)
        assert_close(kde.pdf(q), brute.pdf(q), 1e-11)


@pytest.mark.parametrize("route", ["auto", "direct", "tree"])
@pytest.mark.parametrize("kernel", ["gaussian", "exponential"])
@pytest.mark.parametrize("d", [2, 3, 4, 10])
@pytest.mark.parametrize("outlier", [0, 1e6])
def test_gradients_on_and_beside_isolated_rows(outlier, d, kernel, route):
    rng = np.random.default_rng(d)
    x, matrix = 3 * rng.normal(size=(200, d)), 0.002 * d * correlated(d, rng)
    x[0] += outlier
    kde, brute = on_route(KDE(x, matrix, kernel=kernel), route), Brute(x, matrix, kernel)
    for offset in (0, 1e-9):
        q = x[1:60] + offset * rng.normal(size=(59, d))
        gradient, size = brute.gradient(q)
        assert (abs(kde.gradient(q) - gradient) <= 1e-10 * size + 1e-310).all()


@pytest.mark.parametrize("rtol", [1e-4, 1e-10])
@pytest.mark.parametrize("is_adaptive", [False, True])
@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("thinness", [1, 1e-2, 1e-7])
def test_expanded_gradients_where_the_terms_cancel(thinness, d, is_adaptive, rtol):
    # Mirrored rows cancel on the mirror, and a thin sample has only tiny terms across it.
    rng = default_rng(d)
    half = rng.normal(size=(300, d)) * np.r_[thinness, np.ones(d - 1)]
    x = np.r_[half, half * np.r_[-1, np.ones(d - 1)]]
    options = {"adaptive": np.tile(rng.uniform(1, 1.9, 300), 2)} if is_adaptive else {}
    q = rng.normal(size=(50, d))
    q[:, 0] *= thinness * np.geomspace(1e-12, 1, 50)
    kde = on_route(KDE(x, 0.6, rtol=rtol, **options), "expansion")
    gradient, size = Brute(x, 0.6, **options).gradient(q)
    for rows in (slice(None), slice(3)):
        assert (abs(kde.gradient(q[rows]) - gradient[rows]) <= rtol * size[rows]).all()


@pytest.mark.parametrize("unit", [1e-90, 1, 1e90])
@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("width", [3e-2, 3e-3, 1e-5])
def test_gradients_within_a_crowd_far_narrower_than_the_kernel(width, d, unit):
    # The expansion hands these to the tree, with a floor under their terms' magnitudes.
    rng = default_rng(d)
    x = np.r_[rng.normal(size=(5000, d)) * width, rng.normal(size=(5, d)) + 9] * unit
    q, h = x[:40], unit * np.array([1, 40][:d])
    gradient, size = Brute(x, h).gradient(q)
    found = among_many(on_route(KDE(x, h), "expansion").gradient, q, x)
    assert (abs(found - gradient) <= 1e-10 * size).all()


@pytest.mark.parametrize("rtol", [1e-3, 1e-6, 1e-10])
@pytest.mark.parametrize("kernel", ["exponential", "triangle", "tricube"])
def test_crowds_at_every_distance_from_a_cusp(kernel, rtol):
    # Two opposite corners hold nearly all the weight, so interpolation errors do not average out.
    rng = default_rng(0)
    x = np.r_[rng.uniform(-1, 1, (1000, 2)), [[-1, -1], [1, 1]]]
    weights = np.r_[np.full(1000, 1e-6), 1, 1]
    angles = rng.choice([0, np.pi / 4, 0.3], 60)
    q = np.geomspace(1.01, 40, 60)[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    for h in (0.5, 3, 7, 50, 1e4):
        kde = on_route(KDE(x, h, kernel=kernel, weights=weights, rtol=rtol), "tree")
        brute = Brute(x, h, kernel, weights=weights)
        gradient, size = brute.gradient(q)
        assert_close(kde.pdf(q), brute.pdf(q), rtol)
        assert (abs(kde.gradient(q) - gradient) <= rtol * size).all()


@pytest.mark.parametrize("kernel", ["exponential", "triangle", "tricube"])
@pytest.mark.parametrize("gap", [1e-8, 1e-5, 1e-2, 300])
def test_gradients_beside_a_crowd_that_shares_a_box_with_a_light_row(gap, kernel):
    x = np.r_[np.linspace(0, min(gap, 1e-3), 500), 7.5 if kernel == "exponential" else 0.5]
    weights, q = np.r_[np.ones(500), 1e-14], -gap * np.array([1, 1.5, 2])
    gradient, size = Brute(x, 1, kernel, weights=weights).gradient(q)
    found = on_route(KDE(x, 1, kernel=kernel, weights=weights), "tree").gradient(q)
    assert (abs(found - gradient.ravel()) <= 1e-10 * size.ravel()).all()


@pytest.mark.parametrize("route", ["direct", "tree"])
@pytest.mark.parametrize("is_adaptive", [False, True])
@pytest.mark.parametrize("norm", [1, 2, 3, np.inf])
@pytest.mark.parametrize("distance", [0, 1e6, 1e12, 1e200])
def test_compact_kernels_miss_no_neighbour_in_a_distant_group(distance, norm, is_adaptive, route):
    """There a dot product has lost its digits, or overflows."""
    rng = default_rng(0)
    x = rng.normal(size=(900, 6)) * 2
    x[::3, 0] += distance
    options = {"kernel": "box", "norm": norm}
    options |= {"adaptive": rng.uniform(0.5, 2, len(x))} if is_adaptive else {}
    q = x[:203] + rng.uniform(-1, 1, (203, 6)) * 6 ** (-1 / norm) * 1.1
    expected = np.exp(Brute(x, 1.0, **options).logpdf(q))
    assert np.mean(expected > 0) > 0.3
    kde = on_route(KDE(x, 1.0, **options), route)
    assert_close(kde.pdf(q), expected, 1e-10)
    assert_close(np.ravel([kde.pdf(row[None]) for row in q[:30]]), expected[:30], 1e-10)
