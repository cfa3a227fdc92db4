"""Bad input gets an error that names its cause, through every front end.

A batch gives a bad sample a status instead, and refuses only what is wrong for all its samples.
"""

import tracemalloc

import numpy as np
import pandas as pd
import parzen
import pytest
from front_ends import BATCHES, FUNCTIONS, NEIGHBOUR, STREAMS, Dask, Sklearn, only, through
from samples import make

VALUES = np.array([3.0, 1, 4, 1, 5, 9, 2, 6])
PLANE = make("normal", 20, 2)
cases = pytest.mark.parametrize

# The first chunk of a stream, and so the one that it refuses, has all three bad rows.
MISSING = cases(
    "x",
    [
        *(np.r_[1, bad, bad, 2, bad, np.arange(10)] for bad in (np.nan, np.inf, -np.inf)),
        np.array([1, None, None, 2, None, *range(10)]),
        *(pd.Series([1, None, None, 2, None, *range(10)], dtype=t) for t in ("Int64", "Float64")),
    ],
    ids=["nan", "inf", "-inf", "None", "Int64", "Float64"],
)
NO_SPREAD = cases(
    ("x", "weights", "cause", "status"),
    [
        ([1.0], None, "only one point", "too few"),
        (np.full(7, 0.1), None, "all values are equal", "constant"),
        (VALUES, np.r_[1, [1e-20] * 7], "effective size is 1", "too few"),
    ],
    ids=["one point", "constant", "one weight"],
)
BAD_WEIGHTS = cases(
    "weights",
    [VALUES - 2, VALUES * np.nan, VALUES * np.inf, VALUES * 0],
    ids=["-", "nan", "inf", "0"],
)
OUT_OF_BOUNDS = cases(
    ("options", "message"),
    [
        ({"bounds": (0, 8.5)}, r"9\.0.*outside the bound 8\.5"),
        ({"bounds": (1.125, 10), "boundary": "truncate"}, r"1\.0.*outside the bound 1\.125"),
        ({"bounds": (1, None), "boundary": "transform"}, r"1\.0.*on the bound 1\.0"),
    ],
    ids=["reflect", "truncate", "transform"],
)


def refused(message):
    return pytest.raises((ValueError, TypeError), match=message)


def assert_status(status, fit, *arguments, **options):
    with pytest.warns(RuntimeWarning, match=f"1 '{status}'.*see status") as caught:
        found = fit(*arguments, **options)
    assert (len(caught), found.batch.status[-1]) == (1, status)
    assert np.isnan([found.bandwidth, *found.pdf([2])]).all()
    if len(found.batch) > 1:
        shared = {name: value for name, value in options.items() if name != "weights"}
        alone = parzen.KDE(NEIGHBOUR, *arguments[1:], **shared)
        assert found.batch.pdf(2)[0] == pytest.approx(alone.pdf(2), rel=1e-9)


@through("errors")
@MISSING
def test_missing_values(fit, x):
    with refused(r"in 3 of \d+ rows, first in row 1;.*nan_policy"):
        fit(x)


def test_dask_says_which_partition_the_row_is_in():
    with refused("partition 2: .* 1 of 2 rows, first in row 1"):
        Dask(np.r_[VALUES[:7], np.nan])


@only(*BATCHES)
@MISSING
def test_missing_values_in_a_batch(fit, x):
    assert_status("nan", fit, x)


@through("errors")
@cases("x", [np.empty(0), np.ma.array(VALUES, mask=True)], ids=["empty", "all masked"])
def test_no_data(fit, x):
    with refused("0 sample" if fit is Sklearn and not x.size else "no data"):
        fit(x)


@only("rows", "ragged")  # without rows there is no group
def test_no_data_in_a_batch(fit):
    assert_status("too few", fit, np.empty(0))


@through()
@cases(
    ("x", "kind"),
    [(["a", "b", "c"], "string"), (pd.Series(["a", "b", "c"]), "string"), ([1j, 2, 3], "omplex")],
)
def test_values_that_are_not_real_numbers(fit, x, kind):
    with refused(kind):
        fit(x)


@through(without=["sklearn"])  # which reads them, as its base class does
def test_strings_that_spell_numbers(fit):
    with refused("strings"):
        fit(["1", "2", "4"])


@through("errors")
@NO_SPREAD
@cases("selector", ["scott", "silverman", "sj", "isj", "lscv", "mlcv", "amortized"])
def test_no_spread(fit, selector, x, weights, cause, status):
    if fit is Sklearn and selector in ("scott", "silverman"):  # its own rules measure no spread
        assert fit(x, selector, weights=weights).bandwidth > 0
        return
    with refused(f"no spread to measure.*{cause}.*pass a bandwidth"):
        fit(x, selector, weights=weights)


@cases("name", ["scott", "silverman", "sheather_jones", "isj", "lscv", "mlcv"])
@cases("x", [VALUES / 9, np.tile([-1.0, 1], 1500), np.linspace(-1, 1, 40_000)])
@cases("scale", [1e-320, 1e-305, 1e305, 1.79e308])
@pytest.mark.filterwarnings("ignore:.*is used instead")
def test_selectors_refuse_a_bandwidth_past_the_limits(scale, x, name):
    with refused("between 1e-300 and 1e300"):
        getattr(parzen.bandwidth, name)(x * scale)


@only(*BATCHES)
@NO_SPREAD
@cases("selector", ["scott", "sj", "mlcv", "amortized", "amortized-local", FUNCTIONS["scott"]])
def test_no_spread_in_a_batch(fit, selector, x, weights, cause, status):
    assert_status(status, fit, x, selector, **{} if weights is None else {"weights": weights})


@through("columns")
@cases(
    ("x", "cause"),
    [
        (np.c_[VALUES, 0.1 * VALUES + 7], "collinear.*1e-12"),
        (np.c_[VALUES, np.ones(8)], "all values are equal in column 1"),
        (np.full((7, 2), 0.1), "all values are equal"),
        (np.tile([[0.0, 1], [1, 3]], (4, 1)), "collinear"),
    ],
    ids=["collinear", "constant column", "constant", "two distinct rows"],
)
def test_no_spread_in_the_plane(fit, x, cause):
    with refused(f"no spread to measure.*{cause}.*pass a bandwidth"):
        fit(x, "lscv")


@through("errors")
@BAD_WEIGHTS
def test_bad_weights(fit, weights):
    with refused("weight"):
        fit(VALUES, weights=weights)


@only(*BATCHES)
@BAD_WEIGHTS
def test_bad_weights_in_a_batch(fit, weights):
    assert_status("bad weights", fit, VALUES, weights=weights)


@through()
@cases("shape", [(2,), (9,), (8, 2)])
def test_weights_of_the_wrong_size(fit, shape):
    with refused("weight"):
        fit(VALUES, weights=np.ones(shape))


@through("density")
@cases("h", [0, -1.0, np.nan, np.inf])
def test_a_bad_bandwidth(fit, h):
    with refused("bandwidth"):
        fit(VALUES, h)


@through("kernels", "columns")
@cases("matrix", [[[1, 2], [2, 1]], [[1, 1], [1, 1]], [[1, 0.5], [0, 1]], [1, 0]])
def test_a_bandwidth_that_is_not_positive_definite(fit, matrix):
    with refused("bandwidth"):
        fit(PLANE, matrix)


@through("columns", without=["sketch"])
def test_transposed_data(fit):
    with refused(r"(?=.*\((2, 20|20, 2)\)).*transpose"):
        fit(PLANE.T, "lscv")


def test_a_transposed_chunk():
    with refused(r"\(2, 20\).*transpose"):
        parzen.Sketch(2).update(PLANE.T)


@through("options", "errors")
@OUT_OF_BOUNDS
def test_data_out_of_bounds(fit, options, message):
    with refused(message):
        fit(VALUES, **options)


@only(*STREAMS)
def test_a_stream_names_no_row_since_it_keeps_no_order(fit):
    with refused(r"9\.0 \(column 0\), outside"):
        fit(VALUES, bounds=(0, 8.5))


@only(*BATCHES)
@OUT_OF_BOUNDS
def test_data_out_of_bounds_in_a_batch(fit, options, message):
    assert_status("out of bounds", fit, VALUES, **options)


@through("kernels")
def test_an_unknown_kernel(fit):
    with refused("(?=.*'gaussian')(?=.*'epanechnikov')(?=.*'cosine')"):
        fit(VALUES, kernel="gauss")


@through("density")
def test_an_unknown_selector(fit):
    with refused("(?=.*'silverman')(?=.*'sj')(?=.*'lscv')"):
        fit(VALUES, "rot")


@through("options")
def test_an_unknown_boundary(fit):
    with refused("'reflect', 'truncate', 'periodic', 'transform'"):
        fit(VALUES, bounds=(0, 10), boundary="mirror")


@through("grids")
def test_too_large_a_grid_is_refused_before_it_is_allocated(fit):
    kde = fit(VALUES)
    tracemalloc.start()
    try:
        with refused("limit of 67,108,864 nodes"):
            kde.grid(2**26 + 1)
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


def test_a_batch_limits_its_grids_together():
    with refused("limit of 268,435,456 values"):
        parzen.KDEBatch([VALUES] * 5).grid(2**26)


@cases(("x", "message"), [([np.nan], "NaN"), ([np.inf], "infinity"), ([], "0 sample")])
def test_sklearn_refuses_the_queries_that_its_base_class_does(x, message):
    with refused(message):
        Sklearn(VALUES).logpdf(x)
