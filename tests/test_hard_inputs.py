"""Ordinary inputs that commonly break a KDE get the right result, through every front end.

The figures come from brute force or mathematics, and are held to their last digit.
"""

import warnings

import numpy as np
import pandas as pd
import parzen
import pytest
from front_ends import BATCHES, FUNCTIONS, STREAMS, Sklearn, merged_sketch, only, through
from numpy.random import default_rng
from oracle import Brute, assert_close, assert_logs_close
from pytest import approx  # noqa: PT013
from samples import make

OUTLIER = np.r_[default_rng(0).normal(size=999), 1e4]
CLUSTERS = np.r_[default_rng(0).normal(size=150), default_rng(1).normal(80, 1, 150)]
MOSTLY_EQUAL = np.r_[np.full(20, 3.0), 4, 6, 9]
NORMAL = default_rng(0).normal(size=100)
VALUES = np.array([3.0, 1, 4, 1, 5, 9, 2, 6])
TICKS, EPOCH = np.arange(50) ** 2 * 1000, 1_700_000_000_000_000_123
DATA_DRIVEN = ["sj", "isj", "lscv", "mlcv"]
SELECTORS = ["scott", "silverman", *DATA_DRIVEN, "amortized"]


def assert_grid_right(grid, brute, tol=1e-4):
    expected = brute.pdf(grid.axes[0])
    assert grid.density.min() >= 0
    assert abs(grid.density - expected).max() <= tol * expected.max()


@through("density")
def test_an_outlier_spoils_no_density(fit):
    assert fit(OUTLIER, 0.25).pdf([0]) == approx(0.39166397, abs=1e-8)


@through("grids")
@pytest.mark.parametrize("limits", [None, (OUTLIER.min(), 1e4), (0.1, 0.9), (9, 12), (50, 60)])
def test_a_grid_is_right_around_inside_and_far_from_the_data(fit, limits):
    assert_grid_right(fit(OUTLIER, 0.25).grid(200, limits=limits), Brute(OUTLIER, 0.25))


@through("grids")
def test_a_grid_does_not_wrap_around(fit):
    x = default_rng(0).exponential(size=1000)
    grid = fit(x, 0.25).grid(limits=(x.min(), x.max()), tol=1e-9)
    assert grid.density[-1] == approx(0.00318523, abs=1e-8)


@through()
def test_sheather_jones_with_an_outlier_or_a_heavy_tail(fit):
    assert fit(OUTLIER, "sj").bandwidth == approx(0.2644097, abs=1e-7)
    assert fit(default_rng(0).lognormal(0, 2, 1000), "sj").bandwidth == approx(0.0980993, abs=1e-7)


@through()
def test_lscv_with_distant_clusters(fit):
    assert fit(CLUSTERS, "lscv").bandwidth == approx(0.3942, abs=1e-4)


@through("options")
def test_unrefined_lscv_with_distant_clusters(fit):
    def unrefined(x, **options):
        return parzen.bandwidth.lscv(x, refine=False, **options)

    assert fit(CLUSTERS, unrefined).bandwidth == approx(2.30125, abs=1e-5)


@through()
@pytest.mark.parametrize("selector", DATA_DRIVEN)
def test_rounding_does_not_collapse_a_selector(fit, selector):
    x = default_rng(0).normal(40, 10, 2000)
    found = fit(x.round(), selector).bandwidth
    assert 1.8 <= round(found, 1) <= 2.7  # the unrounded values' range, 1.77 to 2.71
    assert found == approx(FUNCTIONS[selector](x), rel=0.15 if selector == "mlcv" else 0.01)


@through("options")
def test_silverman_without_an_interquartile_range(fit):
    assert fit(MOSTLY_EQUAL, "silverman").bandwidth == approx(0.661461, abs=1e-6)


@through()
@pytest.mark.parametrize("selector", SELECTORS)
def test_any_selector_is_usable_without_an_interquartile_range(fit, selector):
    with warnings.catch_warnings(action="ignore"):  # of falling back
        assert 0.3 < fit(MOSTLY_EQUAL, selector).bandwidth < 6


@through()
@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1, 1e9, 1e200])
def test_isj_without_a_root_falls_back_alike_at_any_scale(fit, scale):
    x = np.array([10.0, 20, 40, 70])
    with pytest.warns(RuntimeWarning, match="(ISJ has no root|had no solution).*Sheather-Jones"):
        found = fit(x * scale, "isj").bandwidth
    assert found / scale == approx(parzen.bandwidth.sheather_jones(x))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
class TestExtremeScales:
    @through()
    @pytest.mark.parametrize("selector", SELECTORS[2:])
    def test_selectors(self, fit, selector, scale):
        x = make("normal", 400)[:, 0]
        assert fit(x * scale, selector).bandwidth / scale == approx(FUNCTIONS[selector](x))

    @through("scott")
    def test_reference_rules(self, fit, scale):
        for rule in SELECTORS[:2]:
            assert_close(
                fit(NORMAL * scale, rule).bandwidth, fit(NORMAL, rule).bandwidth * scale, 1e-13
            )

    @through("density")
    def test_densities_and_draws(self, fit, scale):
        kde, brute = fit(NORMAL * scale, 0.25 * scale), Brute(NORMAL * scale, 0.25 * scale)
        x = np.array([0, 1, 12.5]) * scale  # at 1e-200 the last one's kernels underflow, but not it
        assert_close(kde.pdf(x), brute.pdf(x), 1e-10)
        assert_logs_close(kde.logpdf(x), brute.logpdf(x), 1e-10)
        assert kde.sample(9, 0) / scale == approx(fit(NORMAL, 0.25).sample(9, 0), abs=1e-12)

    @through("tails")
    def test_masses(self, fit, scale):
        found = fit(NORMAL * scale, 0.25 * scale).sf(VALUES * scale)
        assert_close(found, Brute(NORMAL, 0.25).mass(VALUES, np.inf), 1e-10)

    @through("grids")
    def test_grids(self, fit, scale):
        grid = fit(NORMAL * scale, 0.25 * scale).grid(50, limits=(-3 * scale, 3 * scale))
        assert_grid_right(grid, Brute(NORMAL * scale, 0.25 * scale))

    @through("density", "columns")
    def test_several_columns(self, fit, scale):
        x = make("normal", 200, 3)
        bandwidths = (0.5, 0.5 * scale) if fit is Sklearn else ("scott", "scott")
        expected = fit(x, bandwidths[0]).logpdf(x) - 3 * np.log(scale)
        assert_logs_close(fit(x * scale, bandwidths[1]).logpdf(x * scale), expected, 1e-10)

    @through("columns")
    def test_a_matrix_that_no_float_holds_is_refused(self, fit, scale):
        with pytest.raises(OverflowError, match="does not fit a float64"):
            _ = fit(make("normal", 200, 3) * scale, "lscv").bandwidth

    def test_sklearn_selects_without_that_matrix(self, scale):
        x = make("normal", 200, 3)
        expected = Sklearn(x, "auto").logpdf(x) - 3 * np.log(scale)
        assert_logs_close(Sklearn(x * scale, "auto").logpdf(x * scale), expected, 1e-10)

    def test_scipys_products(self, scale):
        plain, scaled = parzen.gaussian_kde(NORMAL), parzen.gaussian_kde(NORMAL * scale)
        assert_close(scaled.integrate_kde(scaled) * scale, plain.integrate_kde(plain), 1e-10)
        assert_close(scaled.integrate_gaussian(0, 0) * scale, plain(0), 1e-10)


@through("density")
def test_a_large_offset(fit):
    x = 1.7e15 + np.round(default_rng(0).normal(size=200) * 4)
    scott = parzen.bandwidth.scott(x) if fit is Sklearn else "scott"
    assert fit(x, scott).pdf([1.7e15]) == approx(0.09579625, abs=1e-8)


@through()
def test_selectors_on_nanosecond_timestamps(fit):
    assert_close(fit(EPOCH + TICKS, "sj").bandwidth, parzen.bandwidth.sheather_jones(TICKS), 1e-12)


@through("density")
@pytest.mark.parametrize("hold", [np.array, lambda x: x.astype(">u8"), lambda x: x.astype(object)])
def test_densities_of_nanosecond_timestamps(fit, hold):
    found = fit(hold(EPOCH + TICKS), 900.0).pdf(hold(EPOCH + TICKS + 1))
    assert_close(found, Brute(TICKS, 900.0).pdf(TICKS + 1), 1e-10)


def test_groups_of_timestamps_that_are_years_apart():
    starts = EPOCH + np.array([[0], [10**17 + 1], [-EPOCH]])
    batch = parzen.KDEBatch.from_groups((starts + TICKS).T.ravel(), [0, 1, 2] * 50, 900.0)
    brute = Brute(TICKS, 900.0)
    assert_close(batch.pdf(starts + TICKS + 1), [brute.pdf(TICKS + 1)] * 3, 1e-10)
    assert_close(batch.sf(starts[:, 0], paired=True), brute.mass(0, np.inf)[0], 1e-10)
    for i, start in enumerate(starts[:, 0].tolist()):
        assert_close(batch[i].pdf(start + 1), brute.pdf(1)[0], 1e-10)
        assert batch.ppf(0.3)[i] == batch[i].ppf(0.3)
        assert abs(batch.sample(50, 0)[i] - start - 1.2e6).max() < 1.21e6
        grid = batch.grid(20, limits=(start, start + 9000))
        nodes = grid.axes[0].astype(np.int64) - start if start else grid.axes[0]
        expected = brute.pdf(nodes)
        assert abs(grid.density[i] - expected).max() <= 1e-4 * expected.max()
        assert_close(grid.mass[i], brute.mass(nodes[0], nodes[-1])[0], 1e-10)
    assert batch.grid().density.max() > 1e-6
    bounded = parzen.KDEBatch(starts + TICKS, 900.0, bounds=(-1e6, None))
    assert_close(bounded.pdf(TICKS + 1)[2], brute.pdf(TICKS + 1), 1e-10)


@through("density", "columns", without=["scipy"])  # a frame's transpose has one type
def test_timestamps_beside_a_column_of_floats(fit):
    y = np.sin(TICKS) * 900
    frame, plain = pd.DataFrame({"t": EPOCH + TICKS, "y": y}), np.c_[TICKS, y]
    assert_close(fit(frame, 900.0).pdf(frame), Brute(plain, 900.0).pdf(plain), 1e-10)


@through("density", "columns")
def test_a_far_tail_in_the_plane(fit):
    x, q = default_rng(0).normal(size=(500, 2)), default_rng(1).normal(size=(200, 2)) * 3
    assert fit(x, 0.1).logpdf(q)[18] == approx(-273.3595837, abs=1e-7)


@through("tails")
def test_the_mass_of_a_far_tail(fit):
    assert fit(NORMAL, "scott").sf([6]) == approx(1.935989e-27, abs=1e-33)


@through("kernels")
def test_a_compact_kernel_is_zero_beyond_its_reach(fit):
    found = fit([0, 1, 1.5, 4], 1, kernel="epanechnikov").pdf([0.5, 1.2, 9])
    assert_close(found, [0.28125, 0.350625, 0], 1e-10)


@through("kernels", "columns")
def test_the_cosine_constant_in_the_plane(fit):
    assert fit([[0, 0]], 1, kernel="cosine").logpdf([[0, 0]]) == approx(-0.373989, abs=1e-6)


@through("options")
def test_counts_are_repeats(fit):
    found = fit([1, 2, 4, 7], "scott", counts=[100, 300, 200, 50]).bandwidth
    assert found == approx(0.441108, abs=1e-6)


@through()
@pytest.mark.parametrize("selector", SELECTORS)
def test_weightless_and_masked_rows_are_absent_for_selectors(fit, selector):
    x = make("normal", 400)[:, 0]
    padded, absent = np.c_[x, x * 50].ravel(), np.tile([False, True], 400)
    expected = fit(x, selector).bandwidth
    assert fit(np.ma.array(padded, mask=absent), selector).bandwidth == approx(expected)
    if fit is Sklearn and selector in SELECTORS[:2]:  # scikit-learn's own rules ignore weights
        expected = fit(padded, selector).bandwidth
    assert fit(padded, selector, weights=7.0 * ~absent).bandwidth == approx(expected)


@through("density", without=["scipy"])
def test_local_bandwidths_with_ties_timestamps_weightless_rows_and_other_units(fit):
    x, q = MOSTLY_EQUAL.astype(np.int64) * 1000, np.array([2500, 8000])
    expected = fit(x, "amortized-local").pdf(q)
    assert (expected > 1e-6).all()
    padded = fit(np.r_[x, x * 50], "amortized-local", weights=np.repeat([7, 0], len(x)))
    assert padded.pdf(q) == approx(expected)
    assert fit(EPOCH + x, "amortized-local").pdf(EPOCH + q) == approx(expected)
    for scale in (1e-200, 1e200):
        assert fit(x * scale, "amortized-local").pdf(q * scale) * scale == approx(expected)


@through("density")
def test_weightless_and_masked_rows_are_absent_for_densities(fit):
    padded, q = np.r_[np.nan, 1e6, VALUES], np.array([2, 7, 1e6])
    masked, expected = (
        np.ma.array(padded, mask=[1, 1] + [0] * 8),
        Brute(VALUES, 0.5, weights=VALUES),
    )
    for kde in (fit(masked, 0.5, weights=padded), fit(padded, 0.5, weights=np.r_[0, 0, VALUES])):
        assert_logs_close(kde.logpdf(q), expected.logpdf(q), 1e-10)


@through("density", "columns")
def test_one_masked_value_removes_its_row(fit):
    x = make("normal", 20, 2)
    masked = np.ma.array(x, mask=np.arange(40).reshape(20, 2) == 1)
    assert_close(fit(masked, 0.5).pdf(x), Brute(x[1:], 0.5).pdf(x), 1e-10)


@through("kernels")
@pytest.mark.parametrize("x", [[1.0], np.full(7, 0.1)])
def test_no_spread_is_fine_with_a_bandwidth(fit, x):
    assert_close(fit(x, 0.5).pdf(VALUES), Brute(x, 0.5).pdf(VALUES), 1e-13)


@through("kernels", "columns")
@pytest.mark.parametrize("x", [[[1.0, 2]], np.full((7, 2), 0.1), np.c_[VALUES, 2 * VALUES]])
def test_no_spread_in_the_plane_is_fine_with_a_bandwidth(fit, x):
    assert_close(fit(x, 0.5).pdf([[1, 2]]), Brute(x, 0.5).pdf([1, 2]), 1e-13)


@only("KDE", *BATCHES, *STREAMS)
def test_an_outlier_held_out(fit):
    found = fit(OUTLIER, 0.25).loo_logpdf()[-1]
    assert found == approx(Brute(OUTLIER[:-1], 0.25).logpdf(1e4)[0], rel=1e-14)


@through("density")
def test_later_changes_to_the_arrays_change_nothing(fit):
    x, weights = VALUES.copy(), VALUES.copy()
    kde, untouched = fit(x, 0.5, weights=weights), fit(VALUES, 0.5, weights=VALUES)
    x[:], weights[0] = 0, 99
    np.testing.assert_array_equal(kde.pdf(VALUES), untouched.pdf(VALUES))
    np.testing.assert_array_equal(kde.sample(9, 0), untouched.sample(9, 0))


HOLDERS = {
    **{t: lambda x, t=t: x.astype(t) for t in ("f2", "f4", "i1", "u8", "bool", ">f8", ">i4")},
    "strided": lambda x: x.repeat(2)[::2],
    "backwards": lambda x: x[::-1].copy()[::-1],
    "read-only": lambda x: np.frombuffer(x.tobytes()),
}


@through()
@pytest.mark.parametrize("holder", HOLDERS)
def test_types_and_layouts_are_as_float64(fit, holder):
    given, weights = HOLDERS[holder]((VALUES - 1) * 15), HOLDERS[holder](VALUES)
    plain = given.astype(np.float64)
    found, expected = fit(given, "sj", weights=weights), fit(plain, "sj", weights=weights + 0.0)
    assert found.bandwidth == expected.bandwidth
    if hasattr(found, "pdf"):
        np.testing.assert_array_equal(found.pdf(given), expected.pdf(plain), strict=True)


@through("density", without=["sklearn"])  # which refuses them, as its base class does
def test_a_bad_query_spoils_no_other(fit):
    kde, q, right = fit(VALUES, 0.5), np.array([np.nan, np.inf, 2, -np.inf]), Brute(VALUES, 0.5)
    assert_close(kde.pdf(q), [np.nan, 0, right.pdf(2)[0], 0], 1e-10)
    assert_logs_close(kde.logpdf(q), [np.nan, -np.inf, right.logpdf(2)[0], -np.inf], 1e-10)
    assert_close(kde.pdf(np.ma.array([2, 3], mask=[0, 1])), [right.pdf(2)[0], np.nan], 1e-10)
    assert kde.pdf(q[:0]).shape == kde.logpdf(q[:0]).shape == (0,)


@through("density", "columns", without=["sklearn"])
def test_a_bad_query_in_the_plane_spoils_no_other(fit):
    x, q = make("normal", 20, 2), np.array([[np.nan, 0], [np.inf, -np.inf], [0, 1]])
    assert_close(fit(x, 0.5).pdf(q), [np.nan, 0, Brute(x, 0.5).pdf(q[2])[0]], 1e-10)
    assert fit(x, 0.5).pdf(q[:0]).shape == (0,)


def test_sklearn_scores_a_masked_query_as_nan():
    found = Sklearn(VALUES, 0.5).pdf(np.ma.array([2, np.nan], mask=[0, 1]))
    assert_close(found, [Brute(VALUES, 0.5).pdf(2)[0], np.nan], 1e-10)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: np.r_[x, 1e4],
        lambda x: x * 1e-200,
        lambda x: x * 1e200,
        lambda x: EPOCH + (x * 1e5).astype(np.int64),
    ],
    ids=["outlier", "tiny", "huge", "timestamps"],
)
def test_a_sketch_that_has_merged_points(change):
    x = change(make("normal", 30_000)[:, 0])
    kde, whole = merged_sketch(x), parzen.KDE(x)
    with pytest.raises(ValueError, match="has merged points"):
        kde.loo_logpdf()
    assert kde.bandwidth / whole.bandwidth == approx(1, abs=1e-2)
    expected = parzen.KDE(x, kde.bandwidth).pdf(x[-200:])
    assert abs(kde.pdf(x[-200:]) - expected).max() <= 1e-4 * expected.max()
