"""Data as people hold it gives the clean array's result, and bad input names its cause."""

import decimal

import numpy as np
import pandas as pd
import parzen
import polars as pl
import pyarrow as pa
import pytest
from numpy.random import default_rng
from oracle import Brute, assert_close, assert_logs_close
from parzen import KDE
from samples import make

VALUES = np.array([3.0, 1, 4, 1, 5, 9, 2, 6])
FRONT_ENDS = [lambda x, **k: KDE(x, "scott", **k), lambda x, **k: parzen.gaussian_kde(x, **k)]


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


def unaligned(x):
    record = np.zeros(len(x), dtype=[("flag", "u1"), ("x", "f8")])
    record["x"] = x
    return record["x"]


HOLDERS = [
    *(lambda x, t=t: x.astype(t) for t in ("f2", "f4", "g", "i1", "u8", ">f8", ">i4", object)),
    lambda x: x.repeat(2)[::2],
    lambda x: x[::-1].copy()[::-1],
    lambda x: [decimal.Decimal(v) for v in x],
    lambda x: pd.Series(x, dtype="Int64"),
    lambda x: pd.Series(x, dtype="Float32"),
    lambda x: pa.chunked_array([x[:3], x[3:]]),
    *(read_only, unaligned, list, tuple, pd.Series, pl.Series, pa.array, np.ma.array),
]


@pytest.mark.parametrize("hold", HOLDERS)
@pytest.mark.parametrize("fit", FRONT_ENDS)
def test_containers_and_types(fit, hold):
    found = fit(hold(VALUES), weights=hold(VALUES))(hold(VALUES))
    assert_close(found, fit(VALUES, weights=VALUES)(VALUES), 1e-14)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_with_mixed_columns(frame):
    ticks = 1_700_000_000_000_000_001 + VALUES.astype(np.int64) * 100
    table = frame({"t": ticks, "x": VALUES[::-1].copy(), "flag": VALUES > 3})
    plain = np.c_[VALUES * 100, VALUES[::-1], VALUES > 3]
    assert_close(KDE(table).pdf(table), KDE(plain).pdf(plain), 1e-12)


@pytest.mark.parametrize("fit", FRONT_ENDS)
def test_rows_that_are_masked_or_weightless_are_absent(fit):
    expected, padded = fit(VALUES)([2, 7]), np.r_[VALUES, 1e6, np.nan]
    assert_close(fit(np.ma.array(padded, mask=[0] * 8 + [1, 1]))([2, 7]), expected, 1e-14)
    assert_close(fit(padded, weights=[3] * 8 + [0, 0])([2, 7]), expected, 1e-14)


@pytest.mark.parametrize(
    "column",
    [
        lambda v: pd.Series(v, dtype="Int64"),
        lambda v: pl.Series(v, dtype=pl.Int64),
        lambda v: pa.array(v, pa.int64()),
        list,
    ],
)
def test_missing_values_among_nanosecond_timestamps(column):
    start, offsets = 1_700_000_000_000_000_123, [0, 1000, 3000, 4000]
    kde = KDE(column([start + k for k in offsets] + [None]), nan_policy="omit")
    assert kde.n == 4
    assert_close(kde.pdf(start + 1501), KDE(offsets).pdf(1501), 1e-14)
    assert_close(kde.loo_logpdf(), np.r_[KDE(offsets).loo_logpdf(), np.nan], 1e-14)


@pytest.mark.parametrize("fit", FRONT_ENDS)
def test_large_offsets(fit):
    x = 1.7e15 + np.round(default_rng(0).normal(size=200) * 4)
    assert fit(x)(1.7e15) == pytest.approx(0.09579625, abs=1e-8)
    ticks = np.arange(50) ** 2 * 1000
    assert_close(
        fit(ticks + 1_700_000_000_000_000_123)(ticks + 1_700_000_000_000_000_124),
        fit(ticks)(ticks + 1),
        1e-13,
    )


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("d", [1, 3])
def test_extreme_scales(d, scale):
    x = make("normal", 3000, d)
    expected = KDE(x, "scott").logpdf(x).ravel() - d * np.log(scale)
    kde = KDE(x * scale, "scott")
    assert_logs_close(kde.logpdf(x * scale).ravel(), expected, 1e-10)
    assert_logs_close(parzen.gaussian_kde(x.T * scale).logpdf(x.T * scale), expected, 1e-10)
    assert_logs_close(kde.loo_logpdf(), KDE(x, "scott").loo_logpdf() - d * np.log(scale), 2e-10)
    if d == 1:
        far = (
            np.array([0, 13, 14]) * scale
        )  # at 1e-200 the kernel underflows and the density does not
        assert_close(kde.pdf(far), Brute(x * scale, kde.bandwidth).pdf(far), 1e-10)
    else:
        with pytest.raises(OverflowError, match="does not fit a float64"):
            _ = kde.bandwidth


@pytest.mark.parametrize("fit", FRONT_ENDS)
def test_later_changes_to_the_arrays_change_nothing(fit):
    x, weights = VALUES.copy(), VALUES.copy()
    kde = fit(x, weights=weights)
    x[:], weights[0] = 0, 99
    np.testing.assert_array_equal(kde(2), fit(VALUES, weights=VALUES)(2))


def test_known_values():
    outlier = np.r_[default_rng(0).normal(size=999), 1e4]
    kde = KDE(outlier, 0.25)
    assert kde.pdf(0) == pytest.approx(0.39166397, abs=1e-8)
    assert kde.loo_logpdf()[-1] == pytest.approx(
        Brute(outlier[:-1], 0.25).logpdf(1e4)[0], rel=1e-14
    )
    q = (default_rng(1).normal(size=(200, 2)) * 3)[18]
    assert KDE(default_rng(0).normal(size=(500, 2)), 0.1).logpdf(q) == pytest.approx(-273.3595837)
    assert KDE([[0, 0]], 1, kernel="cosine").logpdf([0, 0]) == pytest.approx(-0.373989, abs=1e-6)
    assert KDE([1, 2, 4, 7], "scott", counts=[100, 300, 200, 50]).bandwidth == pytest.approx(
        0.441108, abs=1e-6
    )
    assert KDE([True, False, True], 1).pdf(0) == KDE([1, 0, 1], 1).pdf(0)


@pytest.mark.parametrize("n", [30, 30_000])
def test_the_box_counts_its_edge_exactly(n):
    x, q, h = np.round(default_rng(0).normal(size=n), 1), np.arange(-3, 3, 0.1).round(1), 0.3
    expected = (abs(q[:, None] - x) <= h).mean(1) / (2 * h)
    assert_close(KDE(x, h, kernel="box").pdf(q.repeat(50))[::50], expected, 1e-13)


def test_no_spread_is_fine_with_a_bandwidth():
    for x in ([[1.0, 2]], np.full((7, 2), 0.1), np.c_[VALUES, 2 * VALUES]):
        assert_close(KDE(x, 0.5).pdf([1, 2]), Brute(x, 0.5).pdf([1, 2])[0], 1e-13)


def test_shapes():
    line, plane = KDE(VALUES), KDE(make("normal", 9, 2))
    for shape in [(), (0,), (3,), (2, 1), (2, 0, 3)]:
        for method in (line.pdf, line.logpdf, line.gradient, line.cdf, line.sf, line.ppf):
            assert np.shape(method(np.full(shape, 0.5))) == shape
        assert np.shape(plane(np.zeros((*shape, 2)))) == shape
        assert plane.gradient(np.zeros((*shape, 2))).shape == (*shape, 2)
    assert plane.pdf([]).shape == (0,)
    assert KDE(VALUES, bounds=(0, 10)).logpdf([]).shape == (0,)
    assert (line.sample(0).shape, plane.sample(4).shape) == ((0,), (4, 2))
    assert plane.integrate(np.zeros((3, 2)), [1, 1]).shape == (3,)


def test_an_estimator_is_immutable():
    kde = KDE(make("normal", 9, 2), adaptive="abramson")
    before = kde.pdf([0, 0])
    kde.bandwidth[:], kde.scales[:], kde.local_factors[:] = 0, 0, 0
    assert kde.pdf([0, 0]) == before
    with pytest.raises(AttributeError):
        kde.bandwidth = 1


PLANE = make("normal", 20, 2)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([1, np.nan, 2, np.inf], {}, "2 of 4 rows, first in row 1.*nan_policy"),
        (pd.Series([1, pd.NA, 2], dtype="Float64"), {}, "1 of 3 rows, first in row 1"),
        ([np.nan], {"nan_policy": "omit"}, "no data"),
        ([], {}, "no data"),
        (["1", "2"], {}, "strings"),
        (pd.Series(["1", "2"]), {}, "strings"),
        ([1j, 2], {}, "complex"),
        ([[1, 2], [3]], {}, "rectangular"),
        (np.zeros((2, 2, 2)), {}, "shape"),
        ([1.0], {}, "no spread.*one point.*pass a bandwidth"),
        (np.full(7, 0.1), {}, "no spread.*equal.*pass a bandwidth"),
        (np.c_[VALUES, 0.1 * VALUES + 7], {}, "no spread.*collinear.*1e-12"),
        (np.c_[VALUES, np.ones(8)], {}, "no spread.*column 1"),
        (VALUES, {"weights": [1] + [1e-20] * 7}, "no spread.*effective size"),
        (PLANE.T, {}, r"\(2, 20\).*transpose"),
        (np.zeros((2, 9000)), {"bandwidth": 1}, "limit.*transpose"),
        *(
            (VALUES, {"weights": w}, "weights")
            for w in (-VALUES, VALUES * np.nan, VALUES * 0, [1, 2])
        ),
        *((VALUES, {"counts": c}, "counts") for c in (-VALUES, VALUES / 2, VALUES * 0)),
        *((VALUES, {"bandwidth": h}, "bandwidth") for h in (0, -1.0, np.nan, np.inf, [1, 2], None)),
        *(
            (PLANE, {"bandwidth": h}, "bandwidth")
            for h in ([[1, 2], [2, 1]], [[1, 0.5], [0, 1]], [1, 0])
        ),
        (VALUES, {"bounds": (0, 8.5)}, r"9\.0 \(row 5\), outside the bound 8\.5"),
        (VALUES, {"bounds": (1, None), "boundary": "transform"}, r"1\.0 .*on the bound 1\.0"),
        (VALUES, {"bounds": (0, None), "boundary": "periodic"}, "two finite bounds"),
        (VALUES, {"boundary": "reflect"}, "needs finite bounds"),
        (VALUES, {"bounds": (9, 0)}, "low < high"),
        (PLANE, {"bounds": [(0, 1)] * 3}, "bounds must be"),
        (VALUES, {"bounds": (0, 10), "bandwidth": 1e9, "kernel": "box"}, "1,000,000 mirror"),
        (VALUES, {"kernel": "gauss"}, "'gaussian'.*'cosine'"),
        (VALUES, {"bandwidth": "rot"}, "'silverman'.*'sj'"),
        (VALUES, {"bounds": (0, 10), "boundary": "mirror"}, "'reflect'.*'transform'"),
        (VALUES, {"nan_policy": "drop"}, "'raise', 'omit'"),
        (PLANE, {"norm": 0.5}, "norm"),
        (PLANE, {"bandwidth": "sj"}, "1-D"),
        (VALUES, {"adaptive": VALUES - 1}, "adaptive.*row 1"),
        (VALUES, {"adaptive": "knn"}, "'abramson'"),
        (VALUES, {"rtol": -1}, "rtol"),
    ],
)
def test_refused_estimates(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        KDE(data, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KDE(PLANE).pdf(np.zeros((2, 5))), r"\(\.\.\., 2\)"),
        (lambda: KDE(PLANE).cdf(0), "1-D only"),
        (lambda: KDE(VALUES, kernel="box").gradient(0), "box kernel"),
        (lambda: KDE(VALUES, kernel="box").modes(), "box kernel"),
        (lambda: KDE(VALUES).hdr(95), "mass"),
        (lambda: KDE(VALUES).sample(-1), "size"),
        (lambda: KDE([1], 1).loo_logpdf(), "two observations"),
        (lambda: KDE(PLANE, kernel="box").marginal(0), "Gaussian"),
        (lambda: KDE(PLANE, bounds=(-9, 9)).marginal(0), "coupled"),
        (lambda: KDE(PLANE).marginal([0, -2]), "distinct"),
        (lambda: KDE(PLANE).conditional({2: 0}), "out of range"),
        (lambda: KDE(PLANE).conditional({0: 0, 1: 0}), "not for all"),
        (lambda: KDE(PLANE, 1, bounds=(-9, 9)).conditional({0: 10}), "density is 0"),
    ],
)
def test_refused_calls(call, message):
    with pytest.raises(ValueError, match=message):
        call()
