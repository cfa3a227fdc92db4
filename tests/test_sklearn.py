"""The scikit-learn drop-in, against scikit-learn's own checks and answers."""

import subprocess
import sys

import numpy as np
import pytest
import sklearn.neighbors
from oracle import Brute, assert_logs_close
from parzen import KDE
from parzen.sklearn import KernelDensity
from samples import make
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

Theirs = sklearn.neighbors.KernelDensity


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_check_estimator():
    assert len(check_estimator(KernelDensity())) > 30


def test_scikit_learns_own_tests_pass_with_our_class():
    script = (
        "import sys, parzen.sklearn, pytest, sklearn.neighbors as n;"
        "n.KernelDensity = parzen.sklearn.KernelDensity;"
        "from sklearn.neighbors.tests import test_kde as t;"
        "assert t.KernelDensity is parzen.sklearn.KernelDensity;"
        "sys.exit(pytest.main(['-q', '-p', 'no:cacheprovider', '-c', '/dev/null', t.__file__]))"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("bandwidth", [0.8, "scott", "silverman"])
@pytest.mark.parametrize("kernel", ["gaussian", "tophat", "epanechnikov", "exponential", "linear"])
@pytest.mark.parametrize("d", [1, 2, 4])
def test_scores_and_draws_are_scikit_learns(d, kernel, bandwidth):
    x, weights = make("normal", 200, d), np.random.default_rng(0).random(200)
    ours, theirs = (
        cls(kernel=kernel, bandwidth=bandwidth).fit(x, sample_weight=weights)
        for cls in (KernelDensity, Theirs)
    )
    assert ours.bandwidth_ == theirs.bandwidth_
    assert_logs_close(ours.score_samples(x), theirs.score_samples(x), 1e-7)
    if kernel in ("gaussian", "tophat"):
        np.testing.assert_array_equal(ours.sample(9, 3), theirs.sample(9, 3))


@pytest.mark.parametrize("size", [0, 1, 1000])
@pytest.mark.parametrize("weights", [None, np.arange(50) % 3])
def test_gaussian_draws_leave_the_state_as_scikit_learn_does(weights, size):
    x, states = make("normal", 50, 3), [np.random.RandomState(1) for _ in range(2)]
    ours, theirs = (
        cls(bandwidth=0.3).fit(x, sample_weight=weights).sample(size, state)
        for cls, state in zip((KernelDensity, Theirs), states, strict=True)
    )
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-15, strict=True)
    assert states[0].normal() == states[1].normal()


@pytest.mark.parametrize("h", [1, 3, 5])
@pytest.mark.parametrize("d", [1, 2])
def test_the_tophats_edge_is_open(d, h):
    x = np.random.default_rng(0).integers(8, size=(60, d))
    expected = Theirs(kernel="tophat", bandwidth=h).fit(x).score_samples(x)
    assert_logs_close(
        KernelDensity(kernel="tophat", bandwidth=h).fit(x).score_samples(x), expected, 1e-10
    )


@pytest.mark.parametrize(
    ("metric", "options", "norm"),
    [("manhattan", None, 1), ("chebyshev", None, np.inf), ("minkowski", {"p": 3}, 3)],
)
def test_p_norms_are_normalised(metric, options, norm):
    x = make("normal", 50, 3)
    found = KernelDensity(metric=metric, metric_params=options).fit(x).score_samples(x)
    assert_logs_close(found, Brute(x, 1.0, norm=norm).logpdf(x), 1e-10)


def test_other_metrics_go_to_scikit_learn():
    x = make("uniform", 50, 2)
    ours = KernelDensity().fit(x).set_params(metric="haversine").fit(x)
    np.testing.assert_array_equal(
        ours.score_samples(x), Theirs(metric="haversine").fit(x).score_samples(x)
    )
    with pytest.raises(ValueError, match="p-norm"):
        KernelDensity(metric="haversine", bandwidth="lscv").fit(x)


def test_parzens_selectors_in_a_parallel_search():
    x = make("clustered", 300)
    pipeline = make_pipeline(StandardScaler(), KernelDensity())
    search = GridSearchCV(
        clone(pipeline), {"kerneldensity__bandwidth": [3.0, "mlcv"]}, n_jobs=2
    ).fit(x)
    assert search.best_params_ == {"kerneldensity__bandwidth": "mlcv"}
    fitted = KernelDensity(bandwidth="sj").fit(x)
    assert fitted.bandwidth_ == KDE(x).bandwidth
    assert fitted.sample(4, 0).shape == (4, 1)
