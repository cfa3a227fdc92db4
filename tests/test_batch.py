"""Each row of a batch is the single estimate, and a bad sample stops nothing."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from oracle import assert_close, assert_logs_close
from parzen import KDE, KDEBatch, bandwidth
from samples import random_options
from scipy import stats

SELECTORS = ["auto", "scott", "silverman", "sj", "isj", "lscv", "mlcv", bandwidth.scott, 0.13]
SELECTORS += ["amortized", "amortized-local", bandwidth.amortized_local]


@pytest.mark.filterwarnings("ignore:.*Sheather-Jones is used")
@pytest.mark.parametrize("seed", range(120))
def test_rows_equal_the_single_estimates(seed):
    rng = np.random.default_rng([8, seed])
    lengths = [5, 60, 17, 900]
    x, options = random_options(rng, 1, sum(lengths))
    x = x[:, 0].round(2).clip(0.01, 0.99) if seed % 7 < 2 else x[:, 0]
    options |= {
        "bandwidth": SELECTORS[seed % len(SELECTORS)],
        "bounds": options["bounds"][0],
        "boundary": options["boundary"][0],
    }
    if seed % 5 == 0:
        options["adaptive"] = "abramson"
    cuts = np.cumsum(lengths)[:-1]
    ragged = {k: np.split(v, cuts) for k, v in options.items() if isinstance(v, np.ndarray)}
    batch = KDEBatch(np.split(x, cuts), **options | ragged)
    batch = pickle.loads(pickle.dumps(batch))
    q, own = rng.uniform(-0.1, 1.1, 20), rng.random((4, 7))
    grid, draws = batch.grid(50, limits=(0.05, 0.9)), batch.sample(2000, rng)
    for b, sample in enumerate(np.split(x, cuts)):
        single = KDE(sample, **options | {k: v[b] for k, v in ragged.items()})
        assert batch.bandwidth[b] == pytest.approx(single.bandwidth, rel=1e-10)
        assert_close(batch.pdf(q)[b], single.pdf(q), 1e-10)
        assert_close(batch[b].pdf(q), single.pdf(q), 1e-10)
        assert_logs_close(batch.logpdf(own)[b], single.logpdf(own[b]), 1e-10)
        assert_close(batch.cdf(own[:, 0], paired=True)[b], single.cdf(own[b, 0]), 1e-10)
        assert_close(batch.sf(q)[b], single.sf(q), 1e-10)
        np.testing.assert_allclose(single.cdf(batch.ppf(own)[b]), own[b], rtol=1e-6)
        exact = single.pdf(grid.axes[0])
        assert abs(grid.density[b] - exact).max() <= 1e-4 * exact.max()
        assert grid.mass[b] == pytest.approx(single.integrate(0.05, 0.9), abs=1e-9)
        assert stats.kstest(draws[b], single.cdf).pvalue > 1e-6


def test_abramson_factors_are_each_samples_own():
    samples = [[0.0, 1, 5], [2, 2.5, 3, 9]]
    batch = KDEBatch(samples, adaptive="abramson", weights=[[1, 2, 3], [4, 3, 2, 1]])
    single = KDE(samples[1], adaptive="abramson", weights=[4, 3, 2, 1])
    assert_close(batch[1].local_factors, single.local_factors, 1e-9)


def test_every_status_with_one_warning():
    samples = [[1, 2, 4], [3, 3, 3], [1], [1, np.nan, 2], [1, 2, 99], [1, 2, 3], [], [1, 5]]
    weights = [np.ones(len(sample)) for sample in samples]
    weights[5][0] = -1
    with pytest.warns(RuntimeWarning, match="6 of 8 samples") as caught:
        batch = KDEBatch(samples, weights=weights, bounds=(0, 10))
    assert [warning.filename for warning in caught] == [__file__]
    assert batch.status.tolist() == [
        "ok",
        "constant",
        "too few",
        "nan",
        "out of bounds",
        "bad weights",
        "too few",
        "ok",
    ]
    for result in (
        batch.pdf([1]),
        batch.ppf([0.5]),
        batch.sample(1),
        batch.grid(3).density,
        batch.bandwidth[:, None],
    ):
        np.testing.assert_array_equal(np.isnan(result).any(axis=1), batch.status != "ok")
    assert_close(batch.pdf([2])[7], KDE([1, 5], bounds=(0, 10)).pdf([2]), 1e-12)
    with pytest.raises(ValueError, match="'constant'"):
        batch[1]
    assert KDEBatch([[3, 3], [1]], 0.5).status.tolist() == ["ok", "ok"]


def test_a_bandwidth_that_one_sample_cannot_take():
    with pytest.warns(RuntimeWarning, match="1 of 2"):
        batch = KDEBatch([[0, 1e-310], [0, 1]])
    assert batch.status.tolist() == ["out of bounds", "ok"]


def test_padding_masks_and_frames():
    padded = np.array([[1, 2, 4, np.nan], [0, 5, np.nan, np.nan]])
    expected = KDEBatch([[1, 2, 4], [0, 5]]).pdf([1, 3])
    for batch in (
        KDEBatch(padded, nan_policy="omit"),
        KDEBatch(pd.DataFrame(padded), nan_policy="omit"),
        KDEBatch(np.ma.masked_invalid(padded)),
        KDEBatch(list(np.ma.masked_invalid(padded))),
        KDEBatch(np.nan_to_num(padded), weights=~np.isnan(padded)),
        KDEBatch(pd.Series([[1, 2, 4], [0, 5]])),
    ):
        assert_close(batch.pdf([1, 3]), expected, 1e-12)
    assert KDEBatch(np.empty((0, 5))).pdf([1, 2]).shape == (0, 2)


@pytest.mark.parametrize(
    "keys",
    [
        [7, 3, 7, 3, 7],
        ["b", "a", "b", "a", "b"],
        [(1, "y"), (1, "x"), (1, "y"), (1, "x"), (1, "y")],
        np.array([9, 2, 9, 2, 9], dtype="datetime64[D]"),
        pd.Series(list("babab"), dtype="category"),
        pl.Series(list("babab")),
    ],
)
def test_groups_by_any_key(keys):
    values, weights = np.array([1.0, 10, 2, 15, 4]), np.array([1, 2, 3, 4, 5])
    batch = KDEBatch.from_groups(pd.Series(values), keys, weights=weights)
    assert list(batch.keys) == sorted(set(keys))
    assert_close(batch.pdf([3])[1], KDE(values[::2], weights=weights[::2]).pdf([3]), 1e-9)


@pytest.mark.parametrize(
    "missing", [["a", None, "a"], [1.0, np.nan, 1.0], pd.array(["a", None, "a"])]
)
def test_rows_without_a_key_are_left_out(missing):
    batch = KDEBatch.from_groups([1, 50, 2], missing, counts=[1, 1, 3])
    assert (len(batch), batch[0].n) == (1, 4)


def test_nanosecond_timestamps():
    ticks = np.array([[0, 1000, 5000], [200, 300, 900]])
    start = 1_700_000_000_000_000_123
    assert_close(KDEBatch(ticks + start).pdf([start + 401]), KDEBatch(ticks).pdf([401]), 1e-12)
    assert_close(KDEBatch(ticks + start)[1].pdf(start + 401), KDE(ticks[1]).pdf(401), 1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KDEBatch([1, 2, 3]), "list of samples"),
        (lambda: KDEBatch(np.ones((2, 2, 2))), "2-D"),
        (lambda: KDEBatch([[1, 2], [3, 4, 5]], weights=[[1, 1, 1], [1, 1]]), "weights"),
        (lambda: KDEBatch([[1, 2]], [1, 2]), "bandwidth"),
        (lambda: KDEBatch([[1, 2]], -1), "bandwidth"),
        (lambda: KDEBatch([[1, 2]]).pdf(np.ones((3, 2))), r"\(1, m\)"),
        (lambda: KDEBatch([[1, 2]]).pdf([1, 2], paired=True), r"\(1,\)"),
        (lambda: KDEBatch.from_groups([1, 2], [1]), "keys"),
        (lambda: KDEBatch.from_groups([1, 2], np.array([1, "a"], dtype=object)), "sortable"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


BIG = [2**60, 2**60, 2**60 + 1, 2**60 + 1, None]
WORDS = ["lo", "lo", "hi", "hi", None]


@pytest.mark.parametrize(
    "keys",
    [
        pa.table(pd.DataFrame({"k": pd.Categorical(WORDS)}))["k"],
        pa.array(WORDS).dictionary_encode(),
        pl.Series(WORDS, dtype=pl.Categorical),
        [*WORDS[:4], np.nan],
        np.ma.array([3, 3, 5, 5, 3], mask=[0, 0, 0, 0, 1]),
        np.ma.array([*WORDS[:4], "lo"], dtype=object, mask=[0, 0, 0, 0, 1]),
        pd.Series(BIG, dtype="Int64"),
        pd.Series(BIG, dtype="Int64").astype("category"),
        pl.Series(BIG),
        pa.array(BIG),
        [*BIG[:4], np.nan],
    ],
)
def test_rows_with_missing_keys_join_no_group(keys):
    batch = KDEBatch.from_groups([1, 2, 3, 4, 99], keys, 1.0)
    assert [kde.n for kde in batch] == [2, 2]
    assert batch.pdf(99).max() == 0


def test_columns_of_lists():
    rows, weights = [[1.0, 2, 4], [3.0, 9]], [[1, 1, 5], [2, 1]]
    expected = KDEBatch(rows, 1.0, weights=weights).pdf([2.5])
    for column in (lambda v: pd.Series(v, index=[7, 5]), pa.array, pl.Series):
        found = KDEBatch(column(rows), 1.0, weights=column(weights)).pdf([2.5])
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("name", ["sj", "isj", "lscv", "mlcv", "amortized", "amortized-local"])
@pytest.mark.parametrize("x", [np.array([0.3, -1, 0.4, 0.15, 0.5, 1]), np.tile([-1.0, 1], 1500)])
@pytest.mark.parametrize("scale", [1e-320, 1e-305, 1e305, 1.79e308])
@pytest.mark.filterwarnings("ignore:.*is used instead")
def test_a_sample_past_the_limits_does_not_stop_the_rest(scale, x, name):
    with pytest.warns(RuntimeWarning, match="1 of 2 samples"):
        batch = KDEBatch([x, x * scale], name)
    assert list(batch.status) == ["ok", "out of bounds"]
    assert batch.bandwidth[0] == pytest.approx(KDE(x, name).bandwidth)


@pytest.mark.parametrize("name", ["lscv", "mlcv"])
@pytest.mark.parametrize("counted", [False, True])
def test_weighted_cross_validation_equals_the_single_estimate(counted, name):
    rng, q = np.random.default_rng(0), np.linspace(-3, 3, 25)
    x, weights = rng.normal(size=(40, 80)), rng.random((40, 80))
    counts = rng.integers(1, 3, x.shape) if counted else [None] * 40
    found = KDEBatch(x, name, weights=weights, counts=counts if counted else None).pdf(q)
    for row, values, w, c in zip(found, x, weights, counts, strict=True):
        np.testing.assert_allclose(row, KDE(values, name, weights=w, counts=c).pdf(q), rtol=1e-10)
