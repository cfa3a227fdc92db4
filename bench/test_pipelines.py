"""Batches and sketches."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.stats
from KDEpy import FFTKDE
from parzen import KDE, KDEBatch, Sketch
from rivals import Sliced
from samples import make


def test_batch(race):
    samples, points = make("normal", 10_000, 50), np.linspace(-4, 4, 128)
    loop = Sliced(
        list, lambda _: [scipy.stats.gaussian_kde(row)(points) for row in samples[:1000]], 10
    )
    exact = KDE(samples[0], "scott", rtol=0)(points)
    race(
        "10,000 samples of 50 at 128 points",
        lambda: KDEBatch(samples, "scott").pdf(points),
        {"SciPy loop": loop},
        40,
        lambda rows: abs(rows[0] / exact - 1).max(),
    )


@pytest.mark.parametrize("shape", ["normal", "lognormal", "rounded"])
def test_sketch_updates(race, shape):
    """Ten in a row, so that the occasional merging of cells is counted."""
    chunks = [make(shape, 10**6, seed=seed)[:, 0] for seed in range(10)]
    sketch = Sketch()
    peers = {"KDEpy": lambda: [FFTKDE(bw=0.1).fit(chunk).evaluate() for chunk in chunks]}
    race(f"10 updates of 1e6 points, {shape}", lambda: [sketch.update(c) for c in chunks], peers, 1)


def test_a_billion_points(report):
    script = (
        "import numpy as np, parzen\n"
        "peak = lambda: next(int(l.split()[1]) for l in open('/proc/self/status') if 'HWM' in l)\n"
        "sketch, rng, largest = parzen.Sketch(), np.random.default_rng(0), 0\n"
        "for k in range(1000):\n"
        "    largest = max(largest, sketch.update(rng.standard_normal(10**6)).nbytes)\n"
        "    if k in (99, 999): print(peak() / 1024)\n"
        "print(largest / 1e6, sketch.kde().bandwidth / (4 / 3e9) ** 0.2)"
    )
    early, late, size, ratio = map(
        float, subprocess.check_output([sys.executable, "-c", script]).split()
    )
    found = f"{size:.2f} MB; bandwidth {ratio:.3f} of the optimum"
    report(
        "1e9 points streamed",
        found,
        f"peak memory {early:.0f} MB at 1e8, {late:.0f} MB at 1e9",
        "",
        "< 4 MB, flat",
    )
