"""Patching SciPy, column names, times, tensors and plots."""

import datetime
import io
import pickle

import numpy as np
import pandas as pd
import parzen
import polars as pl
import pyarrow as pa
import pytest
import scipy.stats
from matplotlib.figure import Figure
from oracle import assert_close
from parzen import KDE, KDEBatch
from processes import python
from samples import make


def new_axes():
    return Figure().subplots()


@pytest.mark.parametrize("first", ["import seaborn, pandas", ""])
def test_patching_reaches_libraries_imported_before_or_after(first):
    python(f"""
        import parzen, scipy.stats
        theirs = scipy.stats.gaussian_kde
        {first}
        with parzen.patch_scipy():
            import seaborn
            with parzen.patch_scipy():
                pass
            assert seaborn._statistics.gaussian_kde is parzen.gaussian_kde
            assert scipy.stats.gaussian_kde is parzen.gaussian_kde
        assert seaborn._statistics.gaussian_kde is scipy.stats.gaussian_kde is theirs
        assert parzen.gaussian_kde is not theirs
        parzen.patch_scipy()
        assert seaborn._statistics.gaussian_kde is parzen.gaussian_kde
    """)


def test_patching_reaches_a_lazy_import_and_is_undone():
    python("""
        import parzen
        lazy from scipy.stats import gaussian_kde
        with parzen.patch_scipy():
            assert gaussian_kde is parzen.gaussian_kde
        assert gaussian_kde is parzen.gaussian_kde.__base__
    """)


@pytest.mark.filterwarnings("ignore:::seaborn")
def test_seaborn_and_pandas_draw_the_same_curves():
    import seaborn

    frame = pd.DataFrame(make("normal", 300, 2), columns=["a", "b"]).assign(w=np.arange(1, 301))

    def curves():
        ax = new_axes()
        seaborn.kdeplot(frame, x="a", weights="w", bw_adjust=0.5, ax=ax)
        seaborn.kdeplot(frame, x="a", cumulative=True, ax=ax)
        frame["b"].plot.kde(ax=ax)
        seaborn.kdeplot(frame, x="a", y="b", gridsize=30, ax=ax)
        return [line.get_xydata() for line in ax.lines] + [
            p.vertices for p in ax.collections[0].get_paths()
        ]

    expected, old = curves(), scipy.stats.gaussian_kde([0, 1])
    with parzen.patch_scipy():
        found = curves()
        assert type(pickle.loads(pickle.dumps(old))) is type(old)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-8, atol=1e-14)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_names_align_queries_and_name_axes(frame):
    x = make("normal", 40, 3) * [1, 5, 9]
    kde, plain = KDE(frame(dict(zip("abc", x.T, strict=True)))), KDE(x)
    shuffled = frame({"c": x[:, 2], "note": ["text"] * 40, "a": x[:, 0], "b": x[:, 1]})
    assert_close(kde.pdf(shuffled), plain.pdf(x), 1e-12)
    assert_close(
        kde.marginal(["c", "a"]).pdf(shuffled), plain.marginal([2, 0]).pdf(x[:, [2, 0]]), 1e-12
    )
    sliced = pickle.loads(pickle.dumps(kde.conditional({"b": 1, 0: 0})))
    assert sliced.names == ("c",)
    assert_close(sliced.pdf(shuffled), plain.conditional({1: 1, 0: 0}).pdf(x[:, 2]), 1e-12)
    with pytest.raises(ValueError, match="columns"):
        kde.pdf(frame(dict(zip("abz", x.T, strict=True))))
    with pytest.raises(ValueError, match="no column is named 'z'"):
        kde.marginal("z")


SECONDS = np.array([0, 3600, 7200, 9000, 40_020])
START = np.datetime64("2024-03-01T12:00:00", "us")
TIMES = START + SECONDS.astype("m8[s]")


@pytest.mark.parametrize(
    "hold",
    [
        *(np.asarray, pd.Series, pd.DatetimeIndex, pl.Series, pa.array, np.ndarray.tolist),
        lambda t: t.astype("M8[m]"),
        lambda t: pd.Series(t).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        lambda t: list(pd.Series(t).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        lambda t: pd.DataFrame({"when": t}),
    ],
)
def test_datetimes(hold):
    kde, plain = KDE(hold(TIMES)), KDE(SECONDS)
    assert kde.bandwidth == pytest.approx(plain.bandwidth)
    assert_close(kde.pdf(hold(TIMES)).ravel(), plain.pdf(SECONDS), 1e-9)
    assert kde.cdf(kde.ppf(0.3)) == pytest.approx(0.3)


def test_times_through_every_member():
    hour = np.timedelta64(1, "h")
    kde = KDE(
        np.r_[TIMES, np.datetime64("NaT", "us")],
        datetime.timedelta(hours=1),
        bounds=("2024-03-01T11", None),
        nan_policy="omit",
    )
    plain = KDE(SECONDS, 3600, bounds=(-3600, None))

    def seconds(times):
        assert times.dtype.kind == "M"
        return (times - START) / np.timedelta64(1, "s")

    for call in (
        lambda k: k.sample(3, 0),
        lambda k: k.modes(),
        lambda k: k.hdr(0.5).intervals,
        lambda k: k.grid(9).axes[0],
    ):
        np.testing.assert_allclose(seconds(call(kde)), call(plain), atol=1e-3)
    assert kde.integrate(START, np.inf) == pytest.approx(plain.sf(0))
    assert kde.grid(2, limits=(START, START + hour)).density == pytest.approx(
        plain.pdf([0, 3600]), rel=1e-3
    )
    assert np.isnan(kde.pdf(np.datetime64("NaT", "s")))
    assert np.isnat(kde.ppf(1))
    assert kde.pdf(np.datetime64("9999-01-01")) == 0
    assert kde.plot(new_axes(), rug=True, hist=True, shade=0.5).get_ylabel() == "density per second"
    for query in (5.0, hour):
        with pytest.raises(TypeError, match="datetimes"):
            kde.pdf(query)
    with pytest.raises(ValueError, match="first in row 1"):
        KDE([datetime.datetime(2020, 1, 1), None])


def test_timedeltas_and_nanoseconds():
    lags = KDE(pd.to_timedelta(SECONDS, "s"))
    assert lags.pdf(pd.Timedelta("1h")) == pytest.approx(KDE(SECONDS).pdf(3600))
    assert lags.sample(2).dtype.kind == "m"
    ticks = np.datetime64("2024-03-01T12:00:00.123456789") + SECONDS.astype("m8[ns]")
    assert_close(KDE(ticks).pdf(ticks), KDE(SECONDS).pdf(SECONDS) * 1e9, 1e-9)


def test_tensors():
    import torch

    x = torch.tensor([[0.5, 1], [2, -1], [3, 4], [1, 1]])
    expected = KDE(x.numpy()).pdf(x.numpy())
    for tensor in (x, x.bfloat16(), x.clone().requires_grad_(), x.T.contiguous().T):
        assert_close(KDE(tensor, weights=tensor[:, 0] * 0 + 1).pdf(tensor), expected, 1e-12)
        assert_close(KDEBatch(tensor.T).bandwidth, KDEBatch(x.numpy().T).bandwidth, 1e-12)
        assert_close(KDEBatch(list(tensor.T)).bandwidth, KDEBatch(x.numpy().T).bandwidth, 1e-12)
        assert_close(parzen.gaussian_kde(tensor.T)(tensor.T), expected, 1e-12)


def test_a_curve_with_all_its_parts():
    name = r"cost $\bad{$ in _$"
    kde = KDE(pd.Series(make("normal", 200)[:, 0], name=name))
    ax = kde.plot(new_axes(), rug=True, hist=12, shade=0.5, color="red")
    x, y = ax.lines[0].get_data()
    np.testing.assert_allclose(y, kde.pdf(x), atol=1e-4)
    shaded = ax.collections[1].get_paths()[0].vertices[:, 0]
    np.testing.assert_allclose([shaded.min(), shaded.max()], kde.hdr(0.5).intervals[0])
    assert ax.get_xlabel() == name
    ax.figure.savefig(io.BytesIO())


def test_contour_labels_sit_on_their_own_lines():
    kde = KDE([[0, 0]], 1, bounds=[(-1, None), (None, None)])
    labels = {
        text.get_text(): text.get_position()
        for text in kde.plot(Figure().subplots(), masses=[0.5, 0.9]).texts
    }
    for mass in (0.5, 0.9):
        assert kde.pdf(labels[f"{mass:.0%}"]) == pytest.approx(kde.hdr(mass).level, rel=0.03)
    assert min(x for x, _ in labels.values()) > -0.9


@pytest.mark.filterwarnings("error")
def test_contours_where_neighbouring_nodes_round_to_one_number():
    ticks = (np.random.default_rng(0).normal(size=(200, 2)) * 1000).astype(int) + 2**60
    assert len(KDE(ticks).plot(Figure().subplots()).collections[1].levels) == 3


def test_contours_enclose_their_masses():
    ax = KDE([[0, 0]], 1).plot(new_axes(), masses=[0.5, 0.9], limits=(0, 3))
    np.testing.assert_allclose(ax.collections[1].levels * 2 * np.pi, [0.1, 0.5], rtol=1e-2)


@pytest.mark.parametrize("shape", ["ridge", "far clusters", "lognormal", "many rows"])
def test_contours_enclose_their_masses_where_the_grid_is_too_coarse_or_narrow(shape):
    x = make("lognormal" if shape == "lognormal" else "normal", 600, 2)
    if shape == "ridge":
        kde = KDE(np.c_[x[:, 0], x[:, 0] + x[:, 1] / 1000], kernel="triweight")
    elif shape == "far clusters":
        kde = KDE(x + 1e4 * (np.arange(600) % 5)[:, None], 0.5)
    elif shape == "many rows":
        kde = KDE(make("cauchy", 40_000, 2), 0.05)
    else:
        kde = KDE(x, 0.02)
    densities = kde.pdf(kde.sample(50_000, rng=1))
    enclosed = [(densities >= level).mean() for level in kde.plot(new_axes()).collections[1].levels]
    np.testing.assert_allclose(enclosed, [0.95, 0.8, 0.5], atol=0.015)


def test_ridgelines_and_compared_selectors():
    keys = np.repeat([r"$\bad{$", "b"], 50)
    ax = KDEBatch.from_groups(make("normal", 100)[:, 0], keys).plot(new_axes())
    assert [label.get_text() for label in ax.get_yticklabels()] == [r"$\bad{$", "b"]
    ax.figure.savefig(io.BytesIO())
    assert len(parzen.plot_selectors(make("normal", 300), ax=new_axes()).lines) == 4


def test_series_are_aligned_by_name_too():
    frame = pd.DataFrame(make("normal", 300, 2) + np.array([0, 5]), columns=["a", "b"]) * [1, 3]
    kde, turned = KDE(frame), frame[["b", "a"]]
    assert kde.pdf(turned.iloc[0]) == kde.pdf(frame.to_numpy()[0])
    assert kde.integrate(turned.min(), turned.max()) == kde.integrate(frame.min(), frame.max())
    np.testing.assert_allclose(KDE(frame, turned.std()).scales, frame.std())
    np.testing.assert_allclose(KDE(frame, turned.cov()).bandwidth, frame.cov())
    for refused in (
        lambda: kde.pdf(pd.Series({"a": 0.0, "c": 1.0})),
        lambda: KDE(frame["a"].rename("c")).pdf(frame),
    ):
        with pytest.raises(ValueError, match="has the columns"):
            refused()


def test_nulls_in_a_dictionary_array_are_missing():
    column = pa.chunked_array([pa.array([1.0, 2, None, 4]).dictionary_encode()])
    assert KDE(column, 1.0, nan_policy="omit").n == 3


def test_a_grid_of_times_prints():
    times = pd.to_datetime(["2024-03-01 09:00", "2024-03-01 11:45"])
    assert "2024-03-01T07" in repr(KDE(times, 1800.0).grid())


def test_a_thinned_rug_shows_alternating_groups():
    (marks,) = KDE(np.tile([0.0, 10.0], 4000), 1).plot(new_axes(), rug=True).collections
    assert {segment[0, 0] for segment in marks.get_segments()} == {0, 10}
