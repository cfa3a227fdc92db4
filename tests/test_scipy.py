"""The drop-in gives SciPy's answers, whatever public code does to the object."""

import copy
import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from oracle import assert_close
from parzen import gaussian_kde
from samples import make

SciPy = scipy.stats.gaussian_kde


def assert_same_answers(ours, theirs):
    d = theirs.d
    q = make("normal", 30, d, seed=5).T
    calls = [
        lambda k: k(q),
        lambda k: k.pdf(q[:, 0]),
        lambda k: k.logpdf(q * 9),
        lambda k: k.integrate_gaussian(q[:, 0], np.eye(d)),
        lambda k: k.integrate_kde(k),
        lambda k: k.integrate_kde(SciPy(q)),
        lambda k: SciPy(q).integrate_kde(copy.copy(k)),
        lambda k: k.marginal([0])(q[:1]),
        lambda k: k.covariance,
        lambda k: k.cho_cov,
        lambda k: k.log_det,
        lambda k: k.factor,
        lambda k: k.neff,
    ]
    if d == 1:
        calls += [lambda k: k.integrate_box_1d(-0.3, 1), lambda k: k.integrate_box_1d(1, -np.inf)]
    if d <= 2:
        calls.append(lambda k: k.integrate_box(np.full(d, -0.5), np.ones(d)))
    for call in calls:
        found, expected = call(ours), call(theirs)
        assert (np.shape(found), np.result_type(found)) == (
            np.shape(expected),
            np.result_type(expected),
        )
        np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-14)


def test_scipys_own_tests_pass_with_our_class():
    script = (
        "import sys, parzen, pytest, scipy.stats; scipy.stats.gaussian_kde = parzen.gaussian_kde;"
        "from scipy.stats.tests import test_kdeoth as t;"
        "assert issubclass(t._kde_subclass1, parzen.gaussian_kde);"
        "sys.exit(pytest.main(['-q', '-p', 'no:cacheprovider', '-c', '/dev/null', t.__file__]))"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("bw_method", [None, "silverman", 0.3, lambda kde: kde.n**-0.3])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("d", [1, 2, 5])
def test_every_method_matches(d, weighted, bw_method):
    x = make("lognormal", 200, d).T ** 0.3
    weights = np.random.default_rng(0).random(200) if weighted else None
    ours, theirs = gaussian_kde(x, bw_method, weights), SciPy(x, bw_method, weights)
    assert isinstance(ours, SciPy)
    for seed in (lambda: 3, lambda: np.random.default_rng(3), lambda: np.random.RandomState(3)):
        for size in (0, 2, 5000):
            np.testing.assert_allclose(
                ours.resample(size, seed()), theirs.resample(size, seed()), atol=1e-12
            )
    assert ours.resample().shape[1] in (int(theirs.neff), round(theirs.neff))
    assert_same_answers(ours, theirs)
    assert_close(ours.weights, theirs.weights, 1e-14)
    assert_close(ours.inv_cov, theirs.inv_cov, 1e-9)


def test_integrate_box_in_3d():
    x, (low, high) = make("lognormal", 30, 3).T ** 0.3, ([0, 0.5, -np.inf], [1, 2, 1.5])
    expected = SciPy(x).integrate_box(np.array(low), np.array(high), rng=0)
    assert gaussian_kde(x).integrate_box(low, high) == pytest.approx(expected, abs=2e-5)


def replace_factor(kde):
    kde.covariance_factor = lambda: 0.1
    kde._compute_covariance()


def replace_data_and_refit(kde):
    kde.dataset = kde.dataset * 3
    kde.set_bandwidth(0.2)


def change_weights_in_place(kde):
    weights = kde.weights
    kde(kde.dataset[:, :1])
    weights[:10] *= 5


def change_root_in_place(kde):
    kde.cho_cov[0, 0] *= 2


def change_covariance_in_place(kde):
    kde.covariance[0, 0] *= 2


def replace_data_covariance(kde):
    kde._data_covariance, kde._data_cho_cov = 4 * np.eye(kde.d), 2 * np.eye(kde.d)
    kde._compute_covariance()


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize(
    "change",
    [
        lambda kde: setattr(kde, "dataset", kde.dataset + 0.5),
        lambda kde: setattr(kde, "cho_cov", np.eye(kde.d)),
        lambda kde: setattr(kde, "covariance", np.eye(kde.d)),
        lambda kde: setattr(kde, "_weights", np.arange(1, kde.n + 1) / 1000),
        lambda kde: kde.set_bandwidth("silverman"),
        replace_factor,
        replace_data_and_refit,
        replace_data_covariance,
        change_weights_in_place,
        change_root_in_place,
        change_covariance_in_place,
    ],
)
def test_no_cache_goes_stale(change, d):
    x = make("normal", 60, d).T
    ours, theirs = gaussian_kde(x), SciPy(x)
    assert_same_answers(ours, theirs)
    change(ours)
    change(theirs)
    assert_same_answers(ours, theirs)


def test_the_data_is_read_only():
    kde = pickle.loads(pickle.dumps(gaussian_kde([1.0, 2, 4])))
    with pytest.raises(ValueError, match="read-only"):
        kde.dataset[0, 0] = 5


@pytest.mark.parametrize("bw_method", [None, "silverman", "sj", 0.4])
def test_pickles_and_copies(bw_method):
    kde = gaussian_kde(make("normal", 50)[:, 0], bw_method, np.arange(50))
    expected = kde([0, 1])
    for twin in (pickle.loads(pickle.dumps(kde)), copy.deepcopy(kde)):
        twin.set_bandwidth()
        assert_close(twin([0, 1]), expected, 1e-13)


@pytest.mark.parametrize("data", [np.full(7, 0.1), [[1, 2, 3, 7], [0.1, 0.2, 0.3, 0.7]]])
def test_degenerate_data_is_always_refused(data):
    with pytest.raises(scipy.linalg.LinAlgError, match="lower-dimensional subspace"):
        gaussian_kde(data)


@pytest.mark.parametrize("bw_method", [-1, 0.0, np.nan, lambda kde: -0.5])
def test_a_bad_factor_is_refused(bw_method):
    with pytest.raises(ValueError, match="bandwidth"):
        gaussian_kde([1, 2, 4], bw_method)


def test_tail_integrals_and_bad_queries():
    kde = gaussian_kde(np.random.default_rng(0).normal(size=100))
    assert kde.integrate_box_1d(6, np.inf) == pytest.approx(1.935989e-27, rel=1e-6, abs=0)
    assert kde.integrate_box([6], [99]) == pytest.approx(1.935989e-27, rel=1e-6, abs=0)
    np.testing.assert_array_equal(kde([np.nan, np.inf, 0]), [np.nan, 0, kde(0)[0]])
    assert kde([]).shape == (0,)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("shape", ["normal", "cauchy"])
def test_integrate_gaussian_in_many_dimensions(shape, is_weighted):
    x, weights = make(shape, 500, 9).T, np.arange(1.0, 501) if is_weighted else None
    ours, theirs = (kind(x, weights=weights) for kind in (gaussian_kde, scipy.stats.gaussian_kde))
    for mean in (np.zeros(9), x[:, abs(x[0]).argmax()]):
        expected = theirs.integrate_gaussian(mean, np.eye(9))
        assert ours.integrate_gaussian(mean, np.eye(9)) == pytest.approx(expected, 1e-10, 0)
    assert ours.integrate_gaussian(np.full(9, np.inf), np.eye(9)) == 0


def test_integrate_gaussian_where_one_rows_term_would_overflow():
    x, unit = make("normal", 2000, 8).T, 2.0**-129
    expected = scipy.stats.gaussian_kde(x, 0.05).integrate_gaussian(x[:, 0], np.eye(8) / 4)
    found = gaussian_kde(x * unit, 0.05).integrate_gaussian(x[:, 0] * unit, np.eye(8) * unit**2 / 4)
    assert found * unit**4 * unit**4 == pytest.approx(expected, 1e-10, 0)


@pytest.mark.parametrize("gap", [1e-3, 1e-4, 1e-5])
def test_integrate_gaussian_on_nearly_collinear_data(gap):
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    kde = gaussian_kde([a, a + gap * b])
    xx, xy, _, yy = map(Fraction, (2 * kde.covariance).ravel())
    determinant = xx * yy - xy * xy
    points = [map(Fraction, point) for point in kde.dataset.T]
    forms = [float((yy * x * x - 2 * xy * x * y + xx * y * y) / determinant) for x, y in points]
    expected = np.exp(-np.array(forms) / 2).mean() / (2 * np.pi * float(determinant) ** 0.5)
    assert kde.integrate_gaussian([0, 0], kde.covariance) == pytest.approx(expected, 1e-10)


@pytest.mark.parametrize("shape", [(140_000,), (2, 70_000), (9, 5001), (64, 601)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_large_data_is_copied_too(shape, order):
    x = np.asarray(np.random.default_rng(0).normal(size=shape), order=order)
    ours, theirs = gaussian_kde(x), scipy.stats.gaussian_kde(x.copy())
    x[..., ::2] = np.nan
    np.testing.assert_array_equal(ours.dataset, theirs.dataset, strict=True)
    assert not ours.dataset.flags.writeable
    points = theirs.dataset[:, :3]
    np.testing.assert_allclose(pickle.loads(pickle.dumps(ours))(points), theirs(points), 1e-10)
    np.testing.assert_allclose(ours.resample(5, 1), theirs.resample(5, 1), 1e-10)
    with pytest.raises(ValueError, match="NaN"):
        gaussian_kde(x)


@pytest.mark.parametrize("seed", [np.random.default_rng, np.random.RandomState])
def test_repeated_draws_follow_each_change_of_the_covariance(seed):
    x = make("lognormal", 200, 3).T
    ours, theirs = gaussian_kde(x), SciPy(x)
    for change in (
        lambda kde: None,
        lambda kde: None,
        lambda kde: kde.set_bandwidth(0.1),
        lambda kde: np.multiply(kde.covariance, 2, out=kde.covariance),
        lambda kde: setattr(kde, "covariance", np.diag([1, 2, 3])),
        lambda kde: kde.set_bandwidth(0.7),
    ):
        change(ours), change(theirs)
        np.testing.assert_allclose(
            ours.resample(9, seed(1)), theirs.resample(9, seed(1)), atol=1e-12
        )
    ours.covariance[0, 0] = -1
    with pytest.warns(RuntimeWarning, match="positive-semidefinite"):
        ours.resample(9, seed(1))


@pytest.mark.parametrize("dtype", [float, object, "Int64"])
@pytest.mark.parametrize("d", [1, 2])
def test_a_series_is_a_corner_or_a_mean(d, dtype):
    kde, ones = gaussian_kde(make("normal", 50, d).T), np.ones(d)
    series = pd.Series([1] * d, dtype=dtype)
    assert kde.integrate_box(-series, series) == kde.integrate_box(-ones, ones)
    assert kde.integrate_gaussian(series, np.eye(d)) == kde.integrate_gaussian(ones, np.eye(d))
