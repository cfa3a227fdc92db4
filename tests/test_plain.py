"""A small array with a number for its bandwidth takes a short way, which must never show."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from oracle import KERNELS, Brute, assert_close
from parzen import KDE
from parzen._density import Density
from samples import make

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=0)[::-2],
    "float32": lambda x: x.astype(np.float32),
}


def results(kde, q):
    found = [kde(q), kde.logpdf(q), kde.loo_logpdf(), kde.sample(5, 0), kde.bandwidth, kde.n]
    found += [kde.integrate(-1, 1), pickle.loads(pickle.dumps(kde))(q), copy.deepcopy(kde)(q)]
    if kde.d <= 2:
        found += [kde.grid(16).density, kde.hdr(0.5).level]
    return found + ([kde.cdf(q), kde.ppf(0.3)] if kde.d == 1 else [])


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("d", "layout"), [(1, "strided"), (1, "float32"), (2, "rows"), (2, "columns"), (3, "strided")]
)
def test_both_ways_give_the_same_bits(kernel, d, layout):
    x, q = LAYOUTS[layout](make("normal", 9, d)), make("normal", 6, d, 1)
    short, usual = KDE(x, 0.9, kernel=kernel), KDE(x.tolist(), 0.9, kernel=kernel)
    assert type(short._density) is not type(usual._density) is Density
    assert repr(short) == repr(usual)
    for ours, theirs in zip(results(short, q), results(usual, q), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("d", [1, 2, 12])
def test_the_data_is_copied(d):
    x, q = make("normal", 10, d), make("normal", 4, d, 1)
    kde, expected = KDE(x, 0.8), Brute(x, bandwidth=0.8).pdf(q)
    x += 5
    assert_close(kde(q).ravel(), expected, 1e-10)
    assert_close(pickle.loads(pickle.dumps(kde))(q).ravel(), expected, 1e-10)


def test_a_series_keeps_its_name():
    kde = KDE(pd.Series([0.0, 1, 3], name="wait"), 0.5)
    assert kde.names == ("wait",)
    assert kde(pd.DataFrame({"other": [9.0], "wait": [1.2]})) == KDE([0, 1, 3], 0.5)([1.2])


@pytest.mark.parametrize(
    "x",
    [
        np.arange(5.0).astype(">f8"),
        np.frombuffer(b"\0" + np.arange(5.0).tobytes(), offset=1),
        np.arange(5),
        np.arange(5, dtype=np.float16),
        np.ma.masked_greater(np.arange(6.0), 4),
    ],
)
def test_other_arrays_go_the_usual_way(x):
    assert KDE(x, 0.5)(1.2) == KDE([0, 1, 2, 3, 4], 0.5)(1.2)


@pytest.mark.parametrize(
    ("x", "options", "cause"),
    [
        (np.array([0, np.nan]), {}, "NaN"),
        (np.array(1.0), {}, "shape"),
        (np.ones((2, 2, 2)), {}, "shape"),
        (np.ones((0, 2)), {}, "no data"),
        (np.ones(2), {"bandwidth": np.nan}, "positive and finite"),
        (np.ones(2), {"bandwidth": 1e-305}, "between 1e-300"),
        (np.ones(2), {"kernel": "normal"}, "unknown kernel"),
        (np.ones(2), {"norm": 0}, "norm"),
        (np.ones(2), {"rtol": 1.0}, "rtol"),
        (np.ones(2), {"nan_policy": "drop"}, "nan_policy"),
    ],
)
def test_bad_input_is_still_refused(x, options, cause):
    with pytest.raises(ValueError, match=cause):
        KDE(x, **{"bandwidth": 0.5} | options)
