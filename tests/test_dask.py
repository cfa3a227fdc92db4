"""Sketching and scoring on a real cluster of worker processes."""

import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import parzen.dask
import pytest
from distributed import Client, LocalCluster
from oracle import assert_close
from parzen import KDE, _core
from samples import make
from test_sketch import error_of

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore:Sending large graph")


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        LocalCluster(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_arrays_and_frames(client):
    x, weights = make("normal", 5000, 2), np.random.default_rng(0).random(5000)
    frame = dd.from_pandas(pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "w": weights}), npartitions=9)
    expected = KDE(x, weights=weights).pdf(x[:9])
    for data, w in [
        (da.from_array(x, (700, 1)), da.from_array(weights, 900)),
        (frame[["a", "b"]], frame.w),
    ]:
        assert_close(parzen.dask.sketch(data, weights=w).kde().pdf(x[:9]), expected, 1e-10)
    assert parzen.dask.sketch(frame.a[frame.a > 3]).n == (x[:, 0] > 3).sum()  # empty partitions


def test_scoring_is_lazy_and_right(client):
    x = make("normal", 3000, 2)
    plane, line = KDE(x), KDE(x[:, 0])
    frame = dd.from_pandas(pd.DataFrame(x), npartitions=3)
    for kde, points, plain in [
        (plane, da.from_array(x, (700, 1)), x),
        (plane, frame, x),
        (line, da.from_array(x, (700, 1)), x),
        (line, frame[0], x[:, 0]),
    ]:
        lazy = parzen.dask.pdf(kde, points)
        assert isinstance(lazy, da.Array)
        assert_close(lazy.compute(), kde.pdf(plain), 1e-10)
        np.testing.assert_allclose(
            parzen.dask.logpdf(kde, points).compute(), kde.logpdf(plain), atol=1e-10
        )


def test_a_task_keeps_to_one_thread():
    class Probe:
        d = 1

        def pdf(self, points):
            return np.full(points.shape, float(_core.thread_count()))

    before = _core.thread_count()
    assert parzen.dask.pdf(Probe(), da.zeros(4, chunks=2)).compute(scheduler="sync").max() == 1
    assert _core.thread_count() == before


def test_losing_a_worker_midway(client, tmp_path):
    def crash_once(block, block_id=None):
        if block_id == (12,) and not (tmp_path / "crashed").exists():
            (tmp_path / "crashed").touch()
            os._exit(1)
        return block

    data = da.random.default_rng(0).lognormal(0, 2, 10**7, chunks=500_000)
    sketch = parzen.dask.sketch(data.map_blocks(crash_once, dtype=float))
    x = data.compute(scheduler="sync")[:, None]
    assert (tmp_path / "crashed").exists()
    assert sketch.n == len(x)
    assert sketch.kde().bandwidth == pytest.approx(KDE(x).bandwidth, rel=1e-2)
    assert error_of(sketch.kde(), KDE(x), x) < 1e-4


def test_refusals():
    with pytest.raises(TypeError, match="Dask array"):
        parzen.dask.sketch(np.zeros(3))
    with pytest.raises(ValueError, match="1, 2 or 3"):
        parzen.dask.sketch(da.zeros((9, 4)))
    with pytest.raises(ValueError, match=r"\(\.\.\., 2\)"):
        parzen.dask.pdf(KDE(make("normal", 9, 2)), da.zeros((9, 4)))


def test_collections_given_straight_to_an_estimator_are_computed():
    x = make("normal", 30, 2)
    frame = dd.from_pandas(pd.DataFrame(x, columns=["a", "b"]), 3)
    masked = da.ma.masked_greater(da.from_array(x[:, 0]), 1)
    with dask.config.set(scheduler="sync"):
        np.testing.assert_allclose(KDE(frame).pdf(frame[["b", "a"]]), KDE(x).pdf(x))
        np.testing.assert_allclose(KDE(frame.a).cdf(frame.b), KDE(x[:, 0]).cdf(x[:, 1]))
        assert KDE(masked, nan_policy="omit").n == (x[:, 0] <= 1).sum() < 30
