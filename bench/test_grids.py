"""Grids on the same nodes and bandwidth as the peers', with errors relative to the peak."""

import numpy as np
import pytest
from KDEpy import FFTKDE
from parzen import KDE
from rivals import KDEPY_KERNELS, line_peers, nodes_of, peak_error, real
from samples import make


def ours(grid):
    """Lists the nodes only when asked, outside the timing."""
    return lambda: (nodes_of(grid.axes), grid.density)


@pytest.mark.parametrize(
    ("shape", "n", "copy", "target"),
    [
        ("normal", 100, True, 2),
        ("normal", 10**4, True, 2),
        ("normal", 10**6, True, 3),
        ("normal", 10**7, True, 2),
        ("normal", 10**7, False, 4),
        ("sorted", 10**6, True, 2),
        ("flights", 327_346, True, 2),
    ],
)
def test_line(race, shape, n, copy, target):
    x = real(shape)[:, 0].copy() if shape == "flights" else make(shape, n)[:, 0]
    h = float(x.std() * n**-0.2)
    limits = (x.min() - 3 * h, x.max() + 3 * h)
    race(
        f"1,024 nodes, {shape}, n = {n:,}" + ", copy=False" * (not copy),
        lambda: ours(KDE(x, h, copy=copy).grid(1024, limits=limits)),
        line_peers(x, h, np.linspace(*limits, 1024)),
        target,
        peak_error(x, h),
    )


def test_line_with_silverman(race):
    x = make("normal", 10**6)[:, 0]
    peers = {"KDEpy": lambda: FFTKDE(bw="silverman").fit(x).evaluate(1024)}
    race(
        "1,024 nodes with Silverman's rule, n = 1e6",
        lambda: KDE(x, "silverman").grid(1024),
        peers,
        10,
    )


@pytest.mark.parametrize(
    ("kernel", "d", "n", "size", "target"),
    [
        ("gaussian", 2, 10**4, 256, 3),
        ("gaussian", 2, 10**6, 256, 10),
        ("gaussian", 3, 10**6, 64, 25),
        ("epanechnikov", 1, 10**4, 1024, 2),
        ("epanechnikov", 1, 10**6, 1024, 2),
        ("box", 1, 10**6, 1024, 2),
        ("epanechnikov", 2, 10**6, 256, 2),
    ],
)
def test_against_kdepy(race, kernel, d, n, size, target):
    x, sd = make("normal", n, d), n ** (-1 / (d + 4))
    name, widening = KDEPY_KERNELS[kernel]
    h = sd * widening
    limits = np.c_[x.min(0) - 3 * sd, x.max(0) + 3 * sd].tolist()
    nodes = nodes_of([np.linspace(low, high, size) for low, high in limits])
    race(
        f"{' x '.join([str(size)] * d)} nodes, {kernel}, n = {n:,}",
        lambda: ours(KDE(x, h, kernel=kernel).grid(size, limits=limits)),
        {"KDEpy": lambda: (nodes, FFTKDE(name, bw=sd).fit(x).evaluate(nodes))},
        target,
        peak_error(x, h, kernel),
    )
