"""A sketch's estimate is the in-memory one, however the data arrived."""

import functools
import itertools
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracle import assert_close
from parzen import KDE, Sketch, bandwidth
from parzen._sketch.summary import OVERHEAD_BYTES, fields_per_cell
from samples import make

FIXTURES = Path(__file__).parent / "fixtures"


def with_room_for(cells, d):
    return Sketch(d, max_bytes=OVERHEAD_BYTES + 8 * fields_per_cell(d) * cells)


def stream(shape, n, d):
    x = make("normal" if shape in ("rounded", "lognormal") else shape, n, d)
    if shape == "outlier" and d > 1:
        x[n // 3] = [300, -500, 100][:d]
    return x.round(2) if shape == "rounded" else np.exp(x * 2 / d) if shape == "lognormal" else x


def sketch_of(x, chunks, how, **options):
    parts, fresh = np.array_split(x, chunks), lambda: Sketch(x.shape[1], **options)
    if how == "updates":
        return functools.reduce(Sketch.update, parts, fresh())
    sketches, rng = [fresh().update(part) for part in parts], np.random.default_rng(0)
    while len(sketches) > 1:
        taken = sketches.pop(rng.integers(len(sketches)))
        sketches[rng.integers(len(sketches))].merge(taken)
    return sketches[0]


def error_of(sketched, whole, x):
    """Relative to the peak, at some rows and beside them."""
    rows = x[:: len(x) // 20_000 + 1]
    q = np.r_[rows, np.sort(x[::50], axis=0)[-3000:], rows + whole.scales]
    expected = whole.pdf(q)
    return abs(sketched.pdf(q) - expected).max() / expected.max()


@pytest.mark.parametrize("shape", ["normal", "lognormal", "rounded", "sorted", "outlier"])
@pytest.mark.parametrize(("d", "n"), [(1, 10**7), (2, 10**7)])
def test_default_sketches_match_the_whole_sample(d, n, shape):
    x = stream(shape, n, d)
    whole = KDE(x, copy=False)
    for chunks, how in [(1, "updates"), (10, "merges"), (300, "updates")][d - 1 : 4 - d]:
        sketch = sketch_of(x, chunks, how)
        assert sketch.nbytes < sketch.max_bytes
        kde = sketch.kde()
        assert kde.n == n
        np.testing.assert_allclose(kde.scales, whole.scales, rtol=1e-2)
        assert error_of(kde, whole, x) < (1e-4 if d == 1 else 1e-3)


@pytest.mark.parametrize("chunks", [1, 40])
def test_a_spike_among_broad_clusters_is_resolved(chunks):
    x = make("clustered", 2 * 10**6)
    kde, whole = sketch_of(x, chunks, "updates").kde(), KDE(x)
    assert kde.bandwidth == pytest.approx(whole.bandwidth, rel=1e-2)
    assert error_of(kde, whole, x) < 1e-4


def test_a_few_heavy_rows_are_resolved():
    x = np.r_[make("normal", 490_000), 0.3 + make("normal", 10_000) / 1000]
    counts = np.repeat([1, 200], [490_000, 10_000])
    sketched = Sketch().update(x, counts=counts).kde(2e-4)
    assert error_of(sketched, KDE(x, 2e-4, counts=counts), x) < 1e-4


@pytest.mark.parametrize("scale", [1e-200, 1e-15, 1e200])
@pytest.mark.parametrize("value", [0, 1.3])
def test_a_constant_chunk_keeps_its_place_at_any_scale(value, scale):
    x = np.r_[make("normal", 400_000), np.full((100_000, 1), value)] * scale
    sketched = Sketch().update(x[:400_000]).update(x[400_000:]).kde(0.1 * scale)
    assert error_of(sketched, KDE(x, 0.1 * scale), x) < 1e-8


@pytest.mark.parametrize("name", ["scott", "sj", "isj", "lscv"])
@pytest.mark.parametrize("power", [1, 2])
def test_tied_rows_keep_their_unequal_weights(power, name):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=5000).round(1), rng.exponential(size=5000) ** power
    expected = KDE(x, name, weights=weights).bandwidth
    assert Sketch().update(x, weights).kde(name).bandwidth == pytest.approx(expected, rel=1e-2)


@pytest.mark.parametrize("digits", [1, 15])
def test_selector_functions(digits):
    x, weights = make("normal", 400_000).round(digits), make("lognormal", 400_000, seed=1)[:, 0]
    sketch = Sketch().update(x, weights**0.3)
    for name, selector in {"scott": bandwidth.scott, "isj": bandwidth.isj}.items():
        wrapped = sketch.kde(lambda data, rule=selector, **given: 2 * rule(data, **given))
        assert wrapped.bandwidth == 2 * sketch.kde(name).bandwidth

    def own(data, weights, counts):
        return np.sqrt(np.cov(data, aweights=weights, fweights=counts))

    assert sketch.kde(own).bandwidth == pytest.approx(1, abs=1e-2)


def test_many_small_chunks_of_growing_weight(tmp_path):
    x, weights = make("normal", 30_000), np.geomspace(1, 1000, 30_000)
    sketch = Sketch(max_bytes=400_000)
    for first in range(0, len(x), 30):
        assert sketch.update(x[first : first + 30], weights[first : first + 30]).nbytes < 400_000
    sketch.save(tmp_path / "a")
    for twin in (sketch, Sketch.load(tmp_path / "a"), Sketch().merge(sketch)):
        assert error_of(twin.kde(0.2), KDE(x, 0.2, weights=weights), x) < 1e-8


def test_three_dimensions():
    x = make("normal", 200_000, 3) @ [[1, 9, 0], [0, 20, 5e-4], [0, 0, 1e-3]]
    sketch = sketch_of(x, 4, "merges", max_bytes=8_000_000)
    assert not sketch.exact
    np.testing.assert_allclose(sketch.kde().bandwidth, KDE(x).bandwidth, rtol=1e-6, atol=1e-12)
    assert error_of(sketch.kde(), KDE(x), x[:3000]) < 1e-3


@pytest.mark.parametrize("how", ["updates", "merges"])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_exact_while_the_distinct_points_fit(d, how):
    x = make("normal", 300, d)[np.random.default_rng(0).integers(300, size=50_000)]
    sketch = sketch_of(x, 7, how, max_bytes=1024 + 300 * 88)
    assert sketch.exact
    far = x[:20] * 5
    assert_close(sketch.kde("scott").pdf(far), KDE(x, "scott").pdf(far), 1e-10)
    assert len(sketch.kde().loo_logpdf()) == 300


@pytest.mark.parametrize("excess", [0, 1])
@pytest.mark.parametrize("d", [1, 2])
def test_a_chunk_just_over_the_capacity_is_exact_if_its_repeats_make_it_fit(d, excess):
    x = make("normal", 50_000 + excess, d)
    x = np.r_[x, x[1:60:3]]
    sketch = with_room_for(50_000, d).update(x)
    assert (sketch.n, sketch.exact) == (len(x), not excess)
    assert error_of(sketch.kde("scott"), KDE(x, "scott"), x) < (1e-4 if excess else 1e-10)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("n", [3000, 600_000])
def test_weights_counts_and_units(n, scale):
    rng = np.random.default_rng(0)
    x, counts = make("normal", n) * scale, rng.integers(0, 3, n)
    weights = rng.random(n) * np.repeat([1e150, 3e152], n // 2)
    halves = [
        Sketch().update(x[k], weights[k], counts[k]) for k in (slice(n // 2), slice(n // 2, n))
    ]
    kde, whole = (
        halves[0].merge(halves[1]).kde("scott"),
        KDE(x, "scott", weights=weights, counts=counts),
    )
    assert (kde.n, kde.bandwidth) == (whole.n, pytest.approx(whole.bandwidth, rel=1e-9, abs=0))
    assert error_of(kde, whole, x) < 1e-8


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "epanechnikov"},
        {"bounds": (0, None)},
        {"bounds": (0, None), "boundary": "transform"},
        {"adaptive": "abramson"},
        {"bandwidth": "isj"},
    ],
)
def test_options(options):
    x = np.random.default_rng(0).gamma(3, size=(500_000, 1))
    assert error_of(Sketch().update(x).kde(**options), KDE(x, **options), x) < 1e-4


def test_an_atom_does_not_collapse_the_bandwidth():
    x = np.maximum(make("normal", 10**6), -0.5) + 0.5
    assert Sketch().update(x).kde().bandwidth == pytest.approx(KDE(x).bandwidth, rel=1e-2)


def test_a_weight_that_underflows_beside_another_leaves_no_cell(tmp_path):
    Sketch().update([1, 2, 4], weights=[1e300, 1e-300, 1e300]).save(tmp_path / "a")
    assert_close(Sketch.load(tmp_path / "a").kde(1).pdf(2), KDE([1, 4], 1).pdf(2), 1e-10)


def test_nanosecond_timestamps():
    start, ticks = 1_700_000_000_000_000_123, np.arange(40) ** 2 * 10
    sketch = Sketch().update(start + ticks[:20]).merge(Sketch().update(start + ticks[20:30]))
    assert_close(sketch.update(start + ticks[30:]).kde().pdf(start + 7), KDE(ticks).pdf(7), 1e-10)


def test_what_a_merged_sketch_refuses():
    sketch = Sketch(max_bytes=20_000).update(make("normal", 10**5))
    with pytest.raises(ValueError, match="max_bytes=20,000"):
        sketch.kde(1e-3)
    with pytest.raises(ValueError, match="no rows"):
        sketch.kde(0.2).loo_logpdf()
    with pytest.raises(ValueError, match="outside the bound"):
        sketch.kde(0.2, bounds=(make("normal", 10**5).min() + 1e-9, None))
    with pytest.raises(ValueError, match="empty"):
        Sketch().kde()


@pytest.mark.parametrize("max_bytes", [8_000, 30_000, 200_000])
def test_a_bandwidth_that_is_not_refused_is_resolved(max_bytes):
    x = stream("lognormal", 300_000, 1)
    sketch, served = sketch_of(x, 5, "updates", max_bytes=max_bytes), 0
    for h in np.geomspace(1e-3, 10, 13):
        try:
            kde = sketch.kde(h)
        except ValueError:
            continue
        served += 1
        assert error_of(kde, KDE(x, h), x) < 1e-3
    assert 0 < served < 13 or max_bytes > 100_000


@pytest.mark.parametrize("kernel", ["gaussian", "box", "exponential", "epanechnikov", "triweight"])
@pytest.mark.parametrize(
    ("shape", "bounds"), [("lognormal", None), ("lognormal", (0, None)), ("cauchy", None)]
)
@pytest.mark.parametrize("d", [1, 2, 3])
def test_skewed_cells_and_sharp_kernels_are_resolved_or_refused(d, shape, bounds, kernel):
    x, served = make(shape, 20_000, d, seed=5), 0
    for max_bytes, h in itertools.product([8_000, 70_000, 700_000], [0.5, 3.0, 15.0]):
        try:
            kde = Sketch(d, max_bytes).update(x).kde(h, kernel=kernel, bounds=bounds)
        except ValueError:
            continue
        served += 1
        expected = KDE(x, h, kernel=kernel, bounds=bounds).pdf(x[:200])
        limit = 1e-3 if d == 1 and kernel != "box" else 1e-2
        assert abs(kde.pdf(x[:200]) - expected).max() < limit * expected.max()
    assert served


@pytest.mark.parametrize("chunk", [[1, np.nan], [[1, 2]], ["a"]])
def test_a_refused_chunk_changes_nothing(chunk):
    sketch = Sketch().update([1, 2, 4]).update([]).update([np.nan], nan_policy="omit")
    before = pickle.dumps(sketch)
    with pytest.raises((ValueError, TypeError)):
        sketch.update(chunk)
    assert pickle.dumps(sketch) == before
    assert sketch.n == 3


@pytest.mark.parametrize("n", [0, 50, 9000])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_saving_and_loading(d, n, tmp_path):
    sketch = Sketch(d, 30_000).update(make("normal", n, d), weights=np.arange(n) * 7.0)
    sketch.save(tmp_path / "a")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]
    assert (tmp_path / "a").stat().st_size <= 30_000
    more = make("normal", 10, d, 1)
    twins = [one.update(more).kde(2.0) for one in (sketch, Sketch.load(tmp_path / "a"))]
    np.testing.assert_array_equal(*(twin.pdf(more) for twin in twins))


def test_column_names_align_chunks_and_queries(tmp_path):
    x = make("lognormal", 60, 2) * [1, 50]
    frame = pd.DataFrame(x, columns=["a", 'ü"'])
    swapped = frame.iloc[:, ::-1]
    sketch = Sketch(2).update(x[:10]).merge(Sketch(2).update(frame[10:30]))
    sketch.save(tmp_path / "a")
    kde = Sketch.load(tmp_path / "a").update(swapped[30:].assign(other=1)).kde()
    assert kde.names == tuple(frame)
    np.testing.assert_allclose(kde.pdf(swapped), KDE(x).pdf(x), rtol=1e-10)
    with pytest.raises(ValueError, match="columns"):
        sketch.merge(Sketch(2).update(swapped))
    with pytest.raises(ValueError, match="columns"):
        sketch.update(frame.add_suffix("2"))
    assert sketch.n == 30


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    Sketch().update([1, 2]).save(tmp_path / "a")
    monkeypatch.setattr("os.fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Sketch().update([1, 2, 3]).save(tmp_path / "a")
    assert (Sketch.load(tmp_path / "a").n, len(list(tmp_path.iterdir()))) == (2, 1)


def test_format_1_still_opens():
    """The file holds Sketch(max_bytes=8000).update(make("normal", 5000))."""
    x, sketch = make("normal", 5000), Sketch.load(FIXTURES / "format-1.sketch")
    assert (sketch.n, sketch.exact) == (5000, False)
    assert error_of(sketch.kde(0.4), KDE(x, 0.4), x) < 1e-4


def test_damaged_and_newer_files(tmp_path):
    good, path = (FIXTURES / "format-1.sketch").read_bytes(), tmp_path / "a"
    cases = [
        (b"", "not a parzen"),
        (good[:30], "damaged"),
        (good[:-9], "damaged"),
        (good + b"x", "damaged"),
    ]
    cases += [(good[:8] + b"\2" + good[9:], "newer"), (good[:99] + b"?" + good[100:], "damaged")]
    for data, message in cases:
        path.write_bytes(data)
        with pytest.raises(ValueError, match=message):
            Sketch.load(path)


@pytest.mark.parametrize("stray", [None, 0.123456789, 1e20])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("digits", "offset"), [(0, 0), (0, 2**30), (1, -0.04), (3, 0), (4, 500)])
def test_decimals_are_counted_exactly(digits, offset, dtype, stray):
    x = (make("normal", 70_001)[:, 0] * 3 + offset).round(digits).astype(dtype).astype(float)
    x[-1] = x[-1] if stray is None else stray
    sketch = Sketch().update(x)
    assert sketch.exact
    values, counts = np.unique(x, return_counts=True)
    expected = KDE(values, 1e-30, kernel="box", counts=counts).pdf(values)
    np.testing.assert_allclose(sketch.kde(1e-30, kernel="box").pdf(values), expected, rtol=1e-12)


@pytest.mark.parametrize("n", [900, 1500, 2500, 3900, 20_000])
@pytest.mark.parametrize("zeros", [0.3, 0.6, 0.8, 0.97])
@pytest.mark.parametrize("d", [1, 2])
def test_a_chunk_with_an_atom_is_exact_while_its_distinct_points_fit(d, zeros, n):
    x = make("normal", n, d) * (np.random.default_rng(1).random((n, 1)) > zeros)
    sketch = with_room_for(1000, d).update(x)
    distinct = len(np.unique(x + 0.0, axis=0))
    assert sketch.n == n
    assert sketch.nbytes <= sketch.max_bytes
    assert sketch.exact == (distinct <= 1000)
    if sketch.exact:
        np.testing.assert_allclose(sketch.kde(0.1).pdf(x), KDE(x, 0.1).pdf(x), rtol=1e-9)


@pytest.mark.parametrize("excess", [0, 1])
@pytest.mark.parametrize("values", ["spread", "close", "signed zeros"])
@pytest.mark.parametrize("n", [9001, 70_003])
def test_a_resampled_chunk_is_counted_exactly(n, values, excess):
    x = make("bootstrap", 2 * n)[::2, 0]
    if values == "close":
        x = 1 + np.round(x * n) * 2.0**-52
    elif values == "signed zeros":
        x = x * (abs(x) > 0.5)
    distinct, counts = np.unique(x, return_counts=True)
    sketch = with_room_for(len(distinct) - excess, 1).update(x)
    assert (sketch.n, sketch.exact) == (n, not excess)
    if sketch.exact:
        found = sketch.kde(1e-30, kernel="box").pdf(distinct)
        np.testing.assert_allclose(found * 2e-30 * n, counts, rtol=1e-12)
