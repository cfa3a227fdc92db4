"""The amortized selectors: their equations, invariances, hard inputs, and place in KDE."""

import functools
import math
import pickle
import subprocess
import sys

import numpy as np
import parzen
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from parzen import KDE
from parzen.bandwidth import amortized, amortized_local, silverman
from parzen.bandwidth._networks import shipped_path
from parzen.training import Mixture, Model, family_task
from scipy import stats

MODELS = ("gmm", "multifamily", "gaussian")
SELECTORS = {name: functools.partial(amortized, model=name) for name in MODELS}
SELECTORS["local"] = amortized_local
NAMED = [("amortized", amortized), ("amortized-local", amortized_local)]
each_selector = pytest.mark.parametrize("select", SELECTORS.values(), ids=SELECTORS)
# The networks run in single precision.
RTOL = 1e-4
Z = default_rng(0).normal(size=999)


def published_bandwidth(x, low, high, name):
    n, margin = len(x), np.ptp(x) / (len(x) - 1)
    low = x.min() - margin if low is None else low
    high = x.max() + margin if high is None else high
    u = (2 * x - low - high) / (high - low)
    shape = [np.arcsinh(stats.skew(u)), np.log(stats.kurtosis(u, fisher=False))]
    hidden = np.array([np.log(n), u.mean(), np.log(u.std(ddof=1)), *shape])
    for weights, bias in Model.load(shipped_path(name)).layers:
        output = weights @ hidden[: weights.shape[1]] + bias
        hidden = np.maximum(output, 0)
    return np.logaddexp(0, output[0]) * (x.std(ddof=1) if name == "gaussian" else (high - low) / 2)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("bounds", [(3, 13), (3, None), (None, 13), (None, None)])
@pytest.mark.parametrize("n", [5, 8, 50, 256])
def test_published_equations(name, bounds, n):
    x = 3 + 10 * default_rng(n).beta(3, 4, n)
    expected = published_bandwidth(x, *bounds, name)
    assert amortized(x, bounds=bounds, model=name) == pytest.approx(expected, rel=RTOL)


@pytest.mark.parametrize(("name", "select"), NAMED)
def test_estimate_is_truncated_and_renormalised(name, select):
    x, y = default_rng(1).beta(1, 3, 20), np.linspace(0, 1, 9)
    h = select(x, bounds=(0, 1))
    kept = np.mean(stats.norm.cdf(1, x, h) - stats.norm.cdf(0, x, h))
    expected = stats.norm.pdf(y[:, None], x, h).mean(axis=1) / kept
    assert_allclose(KDE(x, name, bounds=(0, 1)).pdf(y), expected, rtol=1e-9)


def mean_scores(draws, n, selectors, **options):
    return np.mean(
        [[KDE(x[:n], each, **options).log_score(x[n:]) for each in selectors] for x in draws], 0
    )


@pytest.mark.filterwarnings("ignore:.* is used instead")
@pytest.mark.parametrize("n", [5, 50])
@pytest.mark.parametrize("name", MODELS)
def test_each_model_beats_the_classical_selectors_on_its_tasks(name, n):
    rng, options = default_rng(100 + n), {"bounds": (-1, 1), "boundary": "truncate"}
    if name == "gaussian":
        draws, options = rng.normal(size=(300, 2000)), {}
    elif name == "gmm":
        draws = [Mixture.random(rng).draw(rng, 1000) for _ in range(300)]
    else:
        draws = [family_task(rng, 1000) for _ in range(300)]
    own, *others = mean_scores(draws, n, [SELECTORS[name], "silverman", "sj", "lscv"], **options)
    assert own < min(others)


@pytest.mark.parametrize(("n", "most"), [(5, 0.78), (20, 0.32), (50, 0.16), (256, 0.047)])
def test_local_bits_above_the_truth(n, most):
    rng, excess = default_rng(200 + n), []
    for _ in range(400):
        mixture = Mixture.random(rng)
        x, y = mixture.draw(rng, n), mixture.draw(rng, 500)
        score = KDE(x, "amortized-local", bounds=(-1, 1)).log_score(y)
        excess.append(score + np.log2(mixture.pdf(y)).mean())
    assert np.mean(excess) < most


@each_selector
@pytest.mark.parametrize("n", [2, 3, 7, 50, 999])
@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (3.7, 1e6)])
@pytest.mark.parametrize("bounds", [(-5, 4), (-5, math.inf), (-math.inf, math.inf)])
def test_units_do_not_matter(select, n, scale, shift, bounds):
    moved = select(Z[:n] * scale + shift, bounds=np.array(bounds) * scale + shift)
    assert_allclose(moved / scale, select(Z[:n], bounds=bounds), rtol=RTOL)


@pytest.mark.parametrize("name", ["amortized", "amortized-local"])
def test_rescaling_adds_its_logarithm_to_the_score(name):
    plain = KDE(Z[:30], name, bounds=(-5, 4)).log_score(Z[30:])
    scaled = KDE(Z[:30] * 37, name, bounds=(-5 * 37, 4 * 37)).log_score(Z[30:] * 37)
    assert scaled == pytest.approx(plain + math.log2(37), abs=1e-5)


@pytest.mark.parametrize("n", [2, 5, 50, 999])
def test_local_follows_rows_and_mirrors(n):
    h, order = amortized_local(Z[:n], bounds=(-5, None)), default_rng(2).permutation(n)
    assert_array_equal(amortized_local(Z[order], bounds=(-5, None)), h[order])
    assert_allclose(amortized_local(-Z[:n], bounds=(None, 5)), h, rtol=RTOL)


@each_selector
@pytest.mark.parametrize("most", [4, 400])
def test_counts_are_repeated_rows(select, most):
    x, counts = Z[:30], default_rng(3).integers(1, most, 30)
    counted = np.broadcast_to(select(x, counts=counts), 30)
    assert_allclose(select(x.repeat(counts)), counted.repeat(counts), rtol=RTOL)


@each_selector
def test_weights(select):
    plain = select(Z[:40])
    assert_allclose(select(Z[:40], weights=np.full(40, 0.3)), plain, rtol=RTOL)
    x = np.r_[Z[:40], 100 * Z[40:80]]
    for tiny in (0, 1e-30):
        h = np.broadcast_to(select(x, weights=np.repeat([1, tiny], 40)), 80)
        assert_allclose(h[:40], plain, rtol=RTOL if tiny == 0 else 0.01)


def test_rows_left_out_get_nan():
    h = amortized_local(Z[:5], weights=[1, 0, 1, 1, 1])
    assert_array_equal(np.isnan(h), [False, True, False, False, False])


def test_importance_weights_recover_the_target():
    x = default_rng(4).normal(0, 3, 3000)
    kde = KDE(x, "amortized-local", weights=stats.norm.pdf(x) / stats.norm.pdf(x, 0, 3))
    assert kde.log_score(Z) + stats.norm.logpdf(Z).mean() / math.log(2) < 0.02


@pytest.mark.parametrize("name", MODELS)
def test_global_scaling_past_the_trained_sizes(name):
    h = [
        SELECTORS[name](stats.norm.ppf((np.arange(n) + 0.5) / n), bounds=(-6, 6))
        for n in (2000, 64000)
    ]
    assert h[1] / h[0] == pytest.approx(32**-0.2, rel=0.05)


def test_local_scaling_past_the_trained_sizes():
    rng = default_rng(5)
    h = [np.median(amortized_local(rng.normal(size=n))) for n in (10_000, 320_000)]
    assert h[1] / h[0] == pytest.approx(32**-0.2, rel=0.25)
    mixtures = [Mixture.random(rng) for _ in range(5)]
    draws = [mixture.draw(rng, 40_000) for mixture in mixtures]
    options = {"bounds": (-1, 1), "boundary": "truncate"}
    local, plug_in = mean_scores(draws, 20_000, ["amortized-local", "sj"], **options)
    assert local < plug_in


HARD = {
    "two points": ([0, 1], {}),
    "on the bounds": ([0, 1], {"bounds": (0, 1)}),
    "five with ties": ([1, 1, 1, 1, 2], {}),
    "no interquartile range": (np.r_[np.full(20, 3.0), 4, 6, 9], {}),
    "zero-inflated": (np.r_[np.zeros(900), np.exp(Z[:300])], {"bounds": (0, None)}),
    "huge counts": ([0, 1], {"counts": [10**12, 1]}),
    "a few ulp apart": (1 + np.arange(3) * 2.0**-52, {}),
    "far clusters": (np.r_[Z[:150], Z[150:300] + 1e9], {}),
    "every magnitude": (2.0 ** np.arange(-300, 300), {}),
    "nearly one weight": ([0, 1, 2], {"weights": [1, 1e-3, 1e-300]}),
    "distant bounds": (Z[:50], {"bounds": (-1e200, 1e200)}),
}


@each_selector
@pytest.mark.parametrize("case", HARD)
def test_hard_samples_give_usable_estimates(select, case):
    x, options = HARD[case]
    h = select(x, **options)
    assert np.all((h > 0) & (h <= 100 * np.ptp(x)))
    assert np.isfinite(KDE(x, select, **options).logpdf(x)).all()


@each_selector
@pytest.mark.parametrize("x", [[0, 5e-324], [-1.7e308, 0, 1.7e308], np.r_[Z * 1e-200, 1e200]])
def test_the_ends_of_float64(select, x):
    h = select(x)
    assert np.all((h > 0) & np.isfinite(h))


@each_selector
@pytest.mark.parametrize("outlier", [1e4, 1e100])
def test_an_outlier_leaves_the_bulk_alone(select, outlier):
    assert np.median(select(np.r_[Z, outlier])) == pytest.approx(np.median(select(Z)), rel=0.4)


@each_selector
def test_distant_bounds_are_no_bounds(select):
    assert_allclose(select(Z[:50], bounds=(-1e9, 1e12)), select(Z[:50]), rtol=RTOL)


@each_selector
@pytest.mark.parametrize("n", [2000, 200_000])
def test_rounding_makes_no_comb(select, n):
    x = np.round(default_rng(6).normal(40, 10, n))
    density = KDE(x, select).pdf(np.arange(30, 50.1, 0.5))
    assert_allclose(density[1::2], (density[:-1:2] + density[2::2]) / 2, rtol=0.1)


def test_local_resolves_far_clusters():
    h = amortized_local(np.r_[Z[:150], Z[150:300] + 1e9])
    assert 0.3 < np.median(h) / silverman(Z[:150]) < 3


@pytest.mark.parametrize(("name", "select"), NAMED)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bounds": (0, 1)},
        {"bounds": (0, None), "kernel": "epanechnikov"},
        {"bounds": (0, 1), "boundary": "reflect"},
        {"bounds": (0, 1), "boundary": "periodic"},
        {"bounds": (0, 1), "boundary": "transform"},
        {"weights": np.arange(30), "counts": np.arange(30) % 4},
        {"adaptive": "abramson"},
    ],
    ids=lambda options: ",".join(options),
)
def test_a_function_behaves_as_its_name(name, select, options):
    x, y = default_rng(7).beta(2, 5, 30), np.linspace(0.01, 0.99, 11)
    kde = KDE(x, name, **options)
    for function in (select, functools.partial(select)):
        assert_array_equal(KDE(x, function, **options).pdf(y), kde.pdf(y))
    again = {"boundary": "truncate"} if "bounds" in options else {}
    again |= options | {"adaptive": kde.local_factors}
    assert_allclose(KDE(x, kde.bandwidth, **again).pdf(y), kde.pdf(y), rtol=1e-12)
    assert_array_equal(pickle.loads(pickle.dumps(kde)).pdf(y), kde.pdf(y))


def test_adaptive_multiplies_the_local_bandwidths():
    x, factors = Z[:20], np.linspace(1, 2, 20)
    kde = KDE(x, "amortized-local", adaptive=factors)
    assert_allclose(kde.bandwidth * kde.local_factors, amortized_local(x) * factors)


@each_selector
def test_transform_selects_in_its_own_coordinates(select):
    h = select(np.exp(Z[:40]), bounds=(0, None), boundary="transform")
    assert_allclose(h, select(Z[:40]), rtol=RTOL)


def test_scipy_drop_in():
    kde = parzen.gaussian_kde(Z[:40], "amortized")
    assert kde.factor * Z[:40].std(ddof=1) == pytest.approx(amortized(Z[:40]))
    with pytest.raises(ValueError, match="1-D"):
        parzen.gaussian_kde(Z[:40].reshape(2, 20), "amortized")


@each_selector
@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1.0], {}, "only one point"),
        ([2, 2, 2], {}, "all values are equal"),
        ([1, 2], {"weights": [1, 1e-20]}, "effective size is 1"),
        (Z[:40].reshape(20, 2), {}, "1-D"),
        ([1, np.nan, 3], {}, "NaN"),
        ([1, 2, 3], {"bounds": (0, 2.5)}, "outside the bound"),
    ],
)
def test_refusals(select, x, options, message):
    with pytest.raises(ValueError, match=message):
        select(x, **options)


def test_a_selector_must_give_one_bandwidth_or_one_for_each_row():
    with pytest.raises(ValueError, match="one bandwidth or 3, not 2"):
        KDE([1, 2, 3], lambda x: [1, 1])
    with pytest.raises(ValueError, match="row 1 has -1"):
        KDE([1, 2, 3], lambda x: [1, -1, 1])


def test_models_load_lazily_and_without_pytorch():
    script = """
import sys, parzen
assert "parzen.bandwidth._model_file" not in sys.modules
parzen.KDE([1, 2, 4], "amortized-local"), parzen.KDE([1, 2, 4], "amortized")
assert not {"torch", "scipy.stats"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
