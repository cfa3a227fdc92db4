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


@pytest.mark.parametrize(
    "column",
    [
        lambda v: pd.Series(v, dtype="Int64"),
        lambda v: pl.Series(v, dtype=pl.Int64),
        lambda v: pa.array(v, pa.int64()),
        list,
        lambda v: [*v[:-1], np.nan],
    ],
)
def test_missing_values_among_nanosecond_timestamps(column):
    start, offsets = 1_700_000_000_000_000_123, [0, 1000, 3000, 4000]
    kde = KDE(column([start + k for k in offsets] + [None]), nan_policy="omit")
    assert kde.n == 4
    assert_close(kde.pdf(start + 1501), KDE(offsets).pdf(1501), 1e-14)
    assert_close(kde.loo_logpdf(), np.r_[KDE(offsets).loo_logpdf(), np.nan], 1e-14)


VECTOR_COLUMNS = [
    lambda x: pd.Series(list(x), name="v"),
    lambda x: pl.Series("v", x),
    lambda x: pa.array(x.tolist()),
]


@pytest.mark.parametrize("column", VECTOR_COLUMNS)
def test_a_column_of_vectors(column):
    x = make("normal", 20, 2)
    for kde in KDE(column(x)), parzen.Sketch(2).update(column(x)).kde():
        assert_close(kde.pdf(column(x)), KDE(x).pdf(x), 1e-12)
        assert_close(kde.marginal(1).pdf(0), KDE(x).marginal(1).pdf(0), 1e-12)
    with pytest.raises(ValueError, match=r"vectors|shape|must both be"):
        parzen.KDEBatch.from_groups(column(x), np.arange(20) % 2)


def test_a_list_of_masked_rows_hides_no_mask():
    rows = list(np.ma.masked_equal(np.c_[VALUES, VALUES**2], 9))
    assert KDE(rows, nan_policy="omit").n == 6
    assert np.isnan(KDE(np.eye(2), 1).pdf(rows)).nonzero()[0].tolist() == [0, 5]


@pytest.mark.filterwarnings("ignore:Determining the column names")
def test_a_lazy_frame_is_refused():
    with pytest.raises(TypeError, match="collect"):
        KDE(pl.LazyFrame({"x": VALUES}))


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


@pytest.mark.parametrize("n", [30, 30_000])
def test_the_box_counts_its_edge_exactly(n):
    x, q, h = np.round(default_rng(0).normal(size=n), 1), np.arange(-3, 3, 0.1).round(1), 0.3
    expected = (abs(q[:, None] - x) <= h).mean(1) / (2 * h)
    assert_close(KDE(x, h, kernel="box").pdf(q.repeat(50))[::50], expected, 1e-13)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("d", [8, 9, 16, 19])
def test_a_bad_value_is_found_anywhere_in_long_rows(d, bad):
    for row, column in zip([0, 7, 127, 128, 130], [0, d - 1, 5, 7, d - 2], strict=True):
        x = make("normal", 131, d)
        x[row, column] = bad
        with pytest.raises(ValueError, match=f"row {row}"):
            KDE(x, 1.0)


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
        ([np.nan], {"nan_policy": "omit"}, "no data"),
        (pd.Series(["1", "2"]), {}, "strings"),
        ([1j, 2], {}, "complex"),
        ([[1, 2], [3]], {}, "rectangular"),
        (np.zeros((2, 2, 2)), {}, "shape"),
        (np.c_[VALUES, 0.1 * VALUES + 7], {}, "no spread.*collinear.*1e-12"),
        (np.c_[VALUES, np.ones(8)], {}, "no spread.*column 1"),
        (PLANE.T, {}, r"\(2, 20\).*transpose"),
        (np.zeros((2, 9000)), {"bandwidth": 1}, "limit.*transpose"),
        *((VALUES, {"counts": c}, "counts") for c in (-VALUES, VALUES / 2, VALUES * 0)),
        *((VALUES, {"bandwidth": h}, "bandwidth") for h in ([1, 2], None)),
        (VALUES, {"bounds": (0, 8.5)}, r"9\.0 \(row 5\), outside the bound 8\.5"),
        (VALUES, {"bounds": (1, None), "boundary": "transform"}, r"1\.0 .*on the bound 1\.0"),
        (VALUES, {"bounds": (0, None), "boundary": "periodic"}, "two finite bounds"),
        (VALUES, {"boundary": "reflect"}, "needs finite bounds"),
        (VALUES, {"bounds": (9, 0)}, "low < high"),
        (PLANE, {"bounds": [(0, 1)] * 3}, "bounds must be"),
        (VALUES, {"bounds": (0, 10), "bandwidth": 1e9, "kernel": "box"}, "1,000,000 mirror"),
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
