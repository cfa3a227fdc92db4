"""Grids hold `tol` at every node, whatever the data, window, kernel and method."""

import numpy as np
import pytest
from oracle import KERNELS, Brute
from parzen import KDE
from samples import correlated, make, random_options

OUT = np.r_[np.random.default_rng(0).normal(size=999), 1e4]


def nodes_of(grid):
    return np.stack(np.meshgrid(*grid.axes, indexing="ij"), axis=-1).reshape(-1, len(grid.axes))


def assert_within(grid, expected, tol):
    assert grid.density.min() >= 0
    assert abs(grid.density.ravel() - expected).max() <= tol * expected.max()


def forced_or_refused(kde, size, method, **options):
    try:
        return kde.grid(size, method=method, **options)
    except ValueError as error:
        assert method != "auto"
        assert "cannot meet tol" in str(error)  # noqa: PT017
        return None


def windows(x, h):
    """Per axis: all the bulk, a cut through it, the widest gap, and three outside."""
    ordered = np.sort(x[:, 0])
    gap = np.diff(ordered).argmax()
    inner = ordered[gap] + np.array([0.3, 0.7]) * (ordered[gap + 1] - ordered[gap])
    firsts = [(-4, 4), (0.1, 0.9), tuple(inner)]
    firsts += [(ordered[-1] + k * h, ordered[-1] + (k + 5) * h) for k in (3, 10, 30)]
    return [[first] + [(-2, 3)] * (x.shape[1] - 1) for first in firsts]


@pytest.mark.parametrize("shape", ["normal", "rounded", "cauchy", "outlier"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("d", [1, 2])
def test_tolerance_sweep(d, kernel, shape):
    x, h, size = make(shape, 3000 // d**2, d), 0.31 * d, (97, 13)[d - 1]
    kde, brute = KDE(x, h, kernel=kernel), Brute(x, h, kernel)
    for limits in windows(x, h):
        expected = brute.pdf(nodes_of(kde.grid(size, limits=limits)))
        for tol in (1e-2, 1e-4, 1e-6, 1e-8):
            cheap = kernel == "gaussian" or tol >= (1e-4 if d == 1 and kernel != "box" else 1e-2)
            cheap &= (d, kernel) != (2, "exponential")
            for method in ("auto", "fft", "direct") if cheap else ("auto",):
                if grid := forced_or_refused(kde, size, method, limits=limits, tol=tol):
                    assert_within(grid, expected, tol)


@pytest.mark.parametrize("factors", [[1.0, 1.0], [0.7, 1.9]])
@pytest.mark.parametrize("tol", [1e-10, 1e-11])
def test_local_bandwidths_shares_sum_to_one_between_close_levels(tol, factors):
    x, matrix = np.array([[0, 0], [0.3, 0.1]]), np.array([[0.137, 0.0625], [0.0625, 0.066]])
    grid = KDE(x, matrix, adaptive=factors).grid(9, limits=(-0.9, 0.9), tol=tol, method="fft")
    assert_within(grid, Brute(x, matrix, adaptive=np.array(factors)).pdf(nodes_of(grid)), tol)


@pytest.mark.parametrize("kernel", ["gaussian", "exponential"])
@pytest.mark.parametrize("window", [(-1, 2), (0.2, 0.6), (-6, 0.1), (0.9, 1.6)])
@pytest.mark.parametrize("h", [0.1, 1.5])
@pytest.mark.parametrize("d", [2, 3])
def test_nothing_wraps_around_a_transform(d, h, window, kernel):
    x, matrix = make("uniform", 300, d).round(1), h * h * correlated(d, np.random.default_rng(d))
    grid = KDE(x, matrix, kernel=kernel).grid(9, limits=window, method="fft", tol=1e-3)
    assert_within(grid, Brute(x, matrix, kernel).pdf(nodes_of(grid)), 1e-3)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("method", ["fft", "direct"])
def test_forced_methods_serve_ordinary_cases(method, kernel):
    x, tol = make("normal", 2000), 1e-2 if kernel == "box" else 1e-4
    grid = KDE(x, 0.4, kernel=kernel).grid(200, method=method, tol=tol)
    assert_within(grid, Brute(x, 0.4, kernel).pdf(grid.axes[0]), tol)


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-6, 1e-8])
@pytest.mark.parametrize("d", [1, 2, 3, 4])
@pytest.mark.parametrize("full", [False, True])
def test_many_ties_on_each_spline_order(full, d, tol):
    """Ties do not average out the binning error, and their number sways the order."""
    rng = np.random.default_rng(d)
    spots = rng.normal(size=(3, d))
    bandwidth = correlated(d, rng) if full else rng.uniform(0.8, 1.2, d)
    brute = Brute(spots, bandwidth)
    for repeats in (1, 3000, 100_000):
        kde = KDE(spots.repeat(repeats, axis=0), bandwidth)
        for method in ("auto", "fft" if full else "direct")[: 1 if d == 4 and full else 2]:
            grid = kde.grid((300, 40, 14, 7)[d - 1], tol=tol, method=method)
            assert_within(grid, brute.pdf(nodes_of(grid)), tol)


@pytest.mark.parametrize("d", [1, 2, 3])
def test_transforms_of_many_lengths(d):
    rng = np.random.default_rng(d)
    x = rng.random((50, d))
    for h in np.geomspace(0.06, 2, 25):
        bandwidth = h * h * correlated(d, rng)
        grid = KDE(x, bandwidth).grid(7, limits=(0, 1), tol=1e-6, method="fft")
        assert_within(grid, Brute(x, bandwidth).pdf(nodes_of(grid)), 1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_the_exponential_kernels_cusp_beyond_1d(seed):
    """Tied and tightly clustered rows, some on nodes, where the cusp's error cannot average out."""
    rng = np.random.default_rng([6, seed])
    d, tol = 2 + seed % 8 // 7, 10 ** rng.uniform(-6.5, -2)
    spots = np.r_[np.full((1, d), 0.5), rng.random((int(rng.choice([1, 30])), d))]
    spots = np.r_[spots, spots[-1] + 1e-3 * rng.normal(size=(20, d)).clip(-1, 0) * spots[-1]]
    h = rng.choice([0.03, 0.1, 0.4]) * (d - 1)
    options = {"bandwidth": h * h * correlated(d, rng) if seed % 2 else h, "kernel": "exponential"}
    if d == 2 and h < 0.4:
        kinds = [None, "reflect", "periodic", "transform"]
        options |= {"bounds": [(0, 1), (None, None)], "boundary": [kinds[seed // 2 % 4], None]}
        options["bounds"][0] = (0, 1) if options["boundary"][0] else (None, None)
    limits, size = [(0, 1), (-0.5, 1.5), (0.3, 0.7)][:d], (41, 13)[d - 2]
    few = KDE(spots, **options)
    expected = few.pdf(nodes_of(few.grid(size, limits=limits)))
    kde = KDE(spots.repeat(1000, axis=0), **options)
    for method in ("auto", "fft") if d == 2 else ("auto",):
        assert_within(kde.grid(size, limits=limits, tol=tol, method=method), expected, tol)


@pytest.mark.parametrize("seed", range(150))
def test_options_compose(seed):
    rng = np.random.default_rng([5, seed])
    x, options = random_options(rng, d=int(rng.integers(1, 5)), n=int(rng.choice([3, 40, 2000])))
    kde, d = KDE(x, **options), x.shape[1]
    size = rng.integers(1, (300, 30, 12, 6)[d - 1], d)
    limits = None if seed % 2 else np.sort(rng.uniform(-0.5, 1.5, (d, 2)))
    expected = kde.pdf(nodes_of(kde.grid(size, limits=limits))).ravel()
    for method in ("auto", "fft", "direct") if d == 1 else ("auto",):
        tol = 1e-2 if method != "auto" else 10 ** rng.uniform(-8, -2)
        if grid := forced_or_refused(kde, size, method, limits=limits, tol=tol):
            assert_within(grid, expected, tol)


@pytest.mark.parametrize("method", ["fft", "direct"])
@pytest.mark.parametrize(("kernel", "norm"), [("gaussian", 2), ("biweight", 1), ("triangle", 3)])
def test_forced_methods_with_every_option_in_2d(kernel, norm, method):
    rng = np.random.default_rng(3)
    options = {"kernel": kernel, "norm": norm, "adaptive": rng.uniform(1, 1.2, 6)}
    options |= {"bounds": (0, 1), "boundary": ["reflect", "transform"], "weights": rng.random(6)}
    kde = KDE(rng.uniform(0.1, 0.9, (6, 2)), 0.2 * correlated(2, rng), **options)
    grid = kde.grid(15, method=method, tol=2e-2)
    assert_within(grid, kde.pdf(nodes_of(grid)), 2e-2)


@pytest.mark.parametrize("boundary", [None, "reflect", "periodic", "truncate"])
@pytest.mark.parametrize("order", [np.asarray, np.sort])
@pytest.mark.parametrize("kernel", KERNELS)
def test_large_samples_with_ties_on_the_kernels_edges(kernel, order, boundary):
    rng = np.random.default_rng(0)
    x = order(np.r_[rng.integers(0, 101, 50_000) / 100, rng.beta(2, 5, 50_001)])
    options = {"bounds": (0, 1), "boundary": boundary} if boundary else {}
    for h, weights in ((0.07, None), (0.003, None), (3e-4, None), (0.4, rng.random(len(x)))):
        kde = KDE(x, h, kernel=kernel, weights=weights, **options)
        for limits, tol in (((0, 1), 1e-4), ((0.3, 0.55), 1e-7), ((-0.5, 1.5), 1e-4)):
            grid = kde.grid(201, limits=limits, tol=tol)
            assert_within(grid, kde.pdf(grid.axes[0]), tol)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("shape", ["cauchy", "lognormal"])
def test_nodes_farther_apart_than_the_kernel_reaches(shape, kernel):
    x, weights = make(shape, 20_001), np.random.default_rng(0).random(20_001)
    for h, limits in ((0.1, (-4000, 4000)), (0.01, (-1, 900)), (0.4, (0, 100))):
        grid = KDE(x, h, kernel=kernel, weights=weights).grid(101, limits=limits, tol=1e-7)
        assert_within(grid, Brute(x, h, kernel, weights=weights).pdf(grid.axes[0]), 1e-7)


@pytest.mark.parametrize("kernel", ["epanechnikov", "biweight", "triweight"])
@pytest.mark.parametrize("tol", [1e-4, 1e-6, 1e-8])
def test_many_ties_at_the_very_edge_of_a_nodes_reach(tol, kernel):
    kde = KDE(np.full(200_000, 0.3), 1.0, kernel=kernel)
    for inside in (1e-2, 1e-4, 5.1747e-6):
        grid = kde.grid(5, limits=(1.3 - inside, 4.3 - inside), tol=tol)
        assert_within(grid, Brute(np.array([[0.3]]), 1.0, kernel).pdf(grid.axes[0]), tol)


def test_an_outlier_spoils_no_window():
    kde, brute = KDE(OUT, 0.25), Brute(OUT, 0.25)
    for limits in (None, (OUT.min(), OUT.max())):
        grid = kde.grid(limits=limits, size=None if limits is None else 1024)
        assert_within(grid, brute.pdf(grid.axes[0]), 1e-4)
    grid = kde.grid()
    assert grid.axes[0][-1] < 10
    assert grid.mass == pytest.approx(0.999, abs=1e-4)
    assert np.trapezoid(grid.density, grid.axes[0]) == pytest.approx(grid.mass, abs=1e-4)


def test_the_last_node_does_not_wrap_around():
    x = np.random.default_rng(0).exponential(size=1000)
    grid = KDE(x, 0.25).grid(limits=(x.min(), x.max()), tol=1e-8, method="fft")
    assert grid.density[-1] == pytest.approx(0.00318523, abs=2e-8)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize(
    ("shape", "d"), [("cauchy", 1), ("cauchy", 2), ("lognormal", 1), ("outlier", 3)]
)
def test_default_window_shows_the_bulk_and_resolves_the_kernel(shape, d, kernel):
    grid = KDE(make(shape, 20000, d), 0.3, kernel=kernel).grid()
    area = grid.density
    for axis in grid.axes[::-1]:
        area = np.trapezoid(area, axis)
    assert grid.mass > 0.95
    assert area == pytest.approx(grid.mass, abs=5e-3)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_units_do_not_matter(scale):
    x = make("normal", 5000)
    plain, scaled = KDE(x, 0.3).grid(), KDE(x * scale, 0.3 * scale).grid()
    np.testing.assert_allclose(scaled.axes[0] / scale, plain.axes[0], atol=1e-12)
    np.testing.assert_allclose(scaled.density * scale, plain.density, atol=1e-4 * 0.4)


def test_values_are_those_at_the_nodes_as_rounded():
    x = 1.7e15 + np.round(np.random.default_rng(0).normal(size=20000) * 4)
    for data in (x, (x * 1000).astype(np.int64) + 7):
        kde = KDE(data, "scott")
        grid = kde.grid(200)
        assert_within(grid, kde.pdf(grid.axes[0]), 1e-4)


def test_layout_and_matplotlib_form():
    from matplotlib.figure import Figure

    grid = KDE([[0, 10]], 1).grid((5, 3), limits=[(0, 4), (8, 10)])
    assert np.unravel_index(grid.density.argmax(), (5, 3)) == (0, 2)
    picture = Figure().subplots().pcolormesh(*grid.plot_args)
    np.testing.assert_array_equal(picture.get_array(), grid.density.T)
    assert KDE([0.0], 1).grid(limits=(None, 1)).axes[0][[0, -1]] == pytest.approx([-3.03, 1], 0.01)


def test_mass_of_a_window_across_a_periodic_seam():
    kde = KDE([0.02, 0.5], 0.01, bounds=(0, 1), boundary="periodic")
    assert kde.grid(limits=(-0.2, 0.2)).mass == pytest.approx(0.5)
    assert kde.grid(limits=(-3, 3)).mass == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 10**6}, "limit of 67,108,864 nodes"),
        ({"size": 0}, "size"),
        ({"size": (3, 3, 3)}, "size"),
        ({"limits": (1, 0)}, "low < high"),
        ({"tol": 0}, "tol"),
        ({"method": "fast"}, "'auto', 'fft', 'direct'"),
        ({"method": "fft", "tol": 1e-8}, "cannot meet tol"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        KDE(make("normal", 50, 2), 0.5, kernel="box").grid(**options)


def test_five_dimensions_are_refused():
    with pytest.raises(ValueError, match="at most 4"):
        KDE(make("normal", 50, 5)).grid()


def crowded(n, d, seed):
    """In the unit cube: tight clusters, ties and a thin background, which get stamped in groups."""
    rng = np.random.default_rng(seed)
    widths = rng.choice([0, 1e-3, 0.02, 0.2], (n, 1), p=[0.2, 0.4, 0.38, 0.02])
    x = rng.uniform(0.1, 0.9, (4, d))[rng.integers(4, size=n)] + widths * rng.normal(size=(n, d))
    return x.clip(1e-3, 1 - 1e-3)


def assert_probes_within(grid, brute, tol):
    values = grid.density.ravel()
    probes = np.r_[values.argmax(), np.random.default_rng(0).integers(values.size, size=60)]
    expected = brute.pdf(nodes_of(grid)[probes])
    assert abs(values[probes] - expected).max() <= tol * expected.max()


@pytest.mark.parametrize("kernel", KERNELS[1:])
@pytest.mark.parametrize("d", [2, 3, 4])
@pytest.mark.parametrize("is_upright", [True, False])
def test_crowded_samples(is_upright, d, kernel):
    x, rng = crowded(3001, d, d), np.random.default_rng(d)
    h = 0.4 / (6 if kernel == "exponential" else 1)
    bandwidth = h * rng.uniform(0.7, 1.3, d) if is_upright else h * h * correlated(d, rng)
    options = {"kernel": kernel, "weights": None if is_upright else rng.random(len(x))}
    grid = KDE(x, bandwidth, **options).grid((50, 21, 11)[d - 2], limits=(0, 1), tol=1e-7)
    assert_probes_within(grid, Brute(x, bandwidth, **options), 1e-7)


@pytest.mark.parametrize("seed", range(40))
def test_crowded_samples_with_random_options(seed):
    _, options = random_options(np.random.default_rng(seed), 2, 2500)
    options.pop("adaptive", None)
    options["bandwidth"] = {"gaussian": 0.05, "exponential": 0.02}.get(options["kernel"], 0.3)
    options["boundary"][1], options["bounds"][1] = None, (-np.inf, np.inf)
    if options["boundary"][0] == "truncate":  # which the oracle leaves unnormalised
        options["boundary"][0] = "reflect"
    x = crowded(2500, 2, seed)
    grid = KDE(x, **options).grid(60, limits=(0.01, 0.99), tol=1e-6)
    assert_probes_within(grid, Brute(x, **options), 1e-6)


@pytest.mark.parametrize("seed", range(80))
def test_cells_stamped_by_their_moments(seed):
    """Many copies of a few rows, some on the cells' corners and sides, so that no error cancels."""
    rng = np.random.default_rng([7, seed])
    d, rows = 2 + seed % 5 // 4, int(rng.choice([1, 5, 200]))
    kernel = "exponential" if seed % 2 else rng.choice([k for k in KERNELS[2:] if k != "box"])
    size, h = rng.integers(9, (50, 14)[d - 2], d), 10 ** rng.uniform(-1.6, -0.7) * (d - 1)
    h /= 3 if kernel == "exponential" else 1
    spots, weights = rng.random((rows, d)), 10 ** rng.uniform(-3, 0, rows)
    spots[::2] = np.round(spots[::2] * 2 * (size - 1)) / (2 * (size - 1))
    bandwidth = h * h * correlated(d, rng) if seed % 3 else h * rng.uniform(0.4, 2, d)
    options = {"bandwidth": bandwidth, "kernel": kernel}
    if d == 2 and seed % 7 < 2:
        options |= {"bounds": [(0, 1)] * 2, "boundary": [("reflect", "periodic")[seed % 7]] * 2}
    copies, tol = 40_000 // rows, 10 ** rng.uniform(-5.5, -2)
    kde = KDE(spots.repeat(copies, axis=0), weights=weights.repeat(copies), **options)
    grid = kde.grid(size, limits=(0, 1), tol=tol)
    assert_within(grid, KDE(spots, weights=weights, **options).pdf(nodes_of(grid)), tol)


@pytest.mark.parametrize("seed", range(24))
def test_many_cells_share_batches_and_opposite_nodes(seed):
    rng = np.random.default_rng([8, seed])
    d = 2 + seed % 4 // 3
    kernel = "exponential" if seed % 3 else rng.choice([k for k in KERNELS[2:] if k != "box"])
    x = make(rng.choice(["normal", "lognormal", "rounded", "sorted"]), 60_000, d, seed)
    h = rng.uniform(0.3, 0.7) * (d - 1) / (4 if kernel == "exponential" else 1)
    bandwidth = h * h * correlated(d, rng) if seed % 5 < 3 else h * rng.uniform(0.6, 1.5, d)
    weights = 10 ** rng.uniform(-3, 0, len(x)) if seed % 2 else None
    kde, tol = KDE(x, bandwidth, kernel=kernel, weights=weights), 10 ** rng.uniform(-5.5, -3)
    limits = np.c_[rng.uniform(-5, -1, d), rng.uniform(2, 5, d)].tolist()
    grid = kde.grid(rng.integers((50, 14)[d - 2], (120, 24)[d - 2], d), limits=limits, tol=tol)
    values = grid.density.ravel()
    probes = np.r_[values.argsort()[-50:], rng.integers(len(values), size=400)]
    expected = kde.pdf(nodes_of(grid)[probes])
    assert abs(values[probes] - expected).max() <= tol * expected.max()


@pytest.mark.parametrize("kernel", ["exponential", "epanechnikov", "tricube"])
@pytest.mark.parametrize("shape", ["normal", "uniform", "clustered", "cauchy"])
@pytest.mark.parametrize(("d", "size"), [(2, 60), (2, 200), (3, 20)])
def test_large_samples_beyond_1d(d, size, shape, kernel):
    x, h = make(shape, 30_001, d), 0.1 if kernel == "exponential" else 0.4
    grid = KDE(x, h, kernel=kernel).grid(size, limits=(-3, 4))
    assert_probes_within(grid, Brute(x, h, kernel), 1e-4)


@pytest.mark.parametrize("order", [np.asarray, np.sort])
def test_more_rows_than_are_sorted_into_cells_at_a_time(order):
    spots, rng = make("normal", 500, 2), np.random.default_rng(0)
    rows, weights = order(rng.integers(500, size=1_100_000)), rng.random(1_100_000)
    grid = KDE(spots[rows], 0.1, kernel="exponential", weights=weights).grid(50, limits=(-2, 2))
    brute = Brute(spots, 0.1, "exponential", weights=np.bincount(rows, weights))
    assert_within(grid, brute.pdf(nodes_of(grid)), 1e-4)


@pytest.mark.parametrize(("scale", "offset"), [(1e-140, 0), (1e140, 0), (1, 1e9), (1, 2.0**46)])
def test_cells_in_any_units_and_at_rounded_nodes(scale, offset):
    x = make("normal", 30_000, 2) * scale + offset
    kde = KDE(x, 0.15 * scale, kernel="exponential", weights=np.geomspace(1e-60, 1, len(x)))
    grid = kde.grid(40, limits=(offset - 3 * scale, offset + 3 * scale))
    assert_within(grid, kde.pdf(nodes_of(grid)), 1e-4)


@pytest.mark.parametrize("norm", [2, 1, np.inf])
@pytest.mark.parametrize("offset", [0, 2.0**40])
def test_a_crowded_box_counts_ties_with_its_edge(offset, norm):
    cells = np.random.default_rng(0).integers(20, 24, (4000, 2))
    grid = KDE(cells + offset, 16.0, kernel="box", norm=norm).grid(45, limits=(offset, offset + 44))
    sites, copies = np.unique(cells, axis=0, return_counts=True)
    distances = np.linalg.norm(nodes_of(grid)[:, None] - offset - sites, norm, axis=2)
    counts = (distances <= 16) @ copies
    np.testing.assert_allclose(grid.density.ravel() / grid.density.max(), counts / 4000, atol=1e-12)


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-7])
@pytest.mark.parametrize("apart", [0.3, 1, 1.49, 1.6])
def test_ties_midway_between_nodes_hold_tol(apart, tol):
    # The peak, from which the error is bounded, is then farthest above the highest node.
    values, counts = (np.array([20, 41, 300]) + 0.5) * apart, [5000, 300, 1]
    grid = KDE(np.repeat(values, counts), 1.0).grid(
        401, limits=(0, 400 * apart), tol=tol, method="direct"
    )
    brute = Brute(values[:, None], bandwidth=1.0, weights=counts)
    assert_within(grid, brute.pdf(nodes_of(grid)), tol)


@pytest.mark.parametrize("offset", [2000, 1.7e9, 1e12])
@pytest.mark.parametrize("kernel", ["triangle", "cosine", "exponential", "gaussian"])
def test_tied_rows_at_nodes_that_rounding_leaves_uneven(kernel, offset):
    x = offset + np.random.default_rng(0).integers(22, size=100_000).astype(float)
    values, counts = np.unique(x, return_counts=True)
    grid = KDE(x, 1.216, kernel=kernel).grid()
    assert_within(
        grid, Brute(values[:, None], 1.216, kernel, weights=counts).pdf(nodes_of(grid)), 1e-4
    )


@pytest.mark.parametrize("radius", [0.5, 0.8, 1, 2.25, 7.5, 40, 41.7, 300])
@pytest.mark.parametrize(
    "kernel", ["triangle", "epanechnikov", "biweight", "triweight", "tricube", "cosine"]
)
def test_sweeps_with_ties_at_the_nodes_and_at_the_ends_of_their_reach(kernel, radius):
    rng, step = np.random.default_rng(0), 1 / 16
    x = np.r_[rng.integers(-200, 200, 6000) * step / 4, rng.normal(size=2000)]
    options = {"kernel": kernel, "weights": rng.random(len(x))}
    grid = KDE(x, radius * step, **options).grid(65, limits=(-2, 2), tol=1e-6)
    assert_within(grid, Brute(x, radius * step, **options).pdf(nodes_of(grid)), 1e-6)
