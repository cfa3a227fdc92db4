"""KDE's options compose: seeded combinations against brute force and mathematics."""

import math
import pickle

import numpy as np
import pytest
from oracle import KERNELS, Brute, assert_close, assert_logs_close, log_sum
from parzen import KDE
from samples import correlated, make, random_options
from scipy import integrate, special, stats

SEEDS = range(120)


def case(seed, d=None, n=None):
    rng = np.random.default_rng([4, seed])
    d = d or seed % 3 + 1
    x, options = random_options(rng, d, n or int(rng.choice([2, 7, 30])))
    return x, options, rng.uniform(0.001, 0.999, (12, d)), rng


def truncated_mass(x, options):
    """What the brute-force sum must be divided by."""
    return KDE(x, **options)._density.core.retained_mass if "truncate" in options["boundary"] else 1


@pytest.mark.parametrize("seed", SEEDS)
def test_density_and_gradient_match_brute_force(seed):
    x, options, q, _ = case(seed)
    kde, brute, kept = KDE(x, **options), Brute(x, **options), truncated_mass(x, options)
    if x.shape[1] == 1 and kept != 1:
        assert kept == pytest.approx(brute.mass(*options["bounds"][0])[0], rel=1e-12)
    logs = brute.logpdf(q) - np.log(kept)
    assert_close(kde.pdf(q).ravel(), np.exp(logs), 1e-10)
    assert_logs_close(kde.logpdf(q).ravel(), logs, 1e-10)
    if options["kernel"] == "box":
        return
    if "transform" in options["boundary"]:
        step = 1e-7 * np.eye(x.shape[1])
        slopes = np.transpose([(brute.pdf(q + s) - brute.pdf(q - s)) / 2e-7 / kept for s in step])
        np.testing.assert_allclose(
            kde.gradient(q), slopes, rtol=1e-5, atol=1e-6 * np.exp(logs).max()
        )
    else:
        gradient, size = brute.gradient(q)
        assert (abs(kde.gradient(q) * kept - gradient) <= 1e-10 * size).all()


@pytest.mark.parametrize("is_adaptive", [False, True])
@pytest.mark.parametrize("norm", [1, 1.5, 2, 3, 1e9, np.inf])
@pytest.mark.parametrize("kernel", [kernel for kernel in KERNELS if kernel != "box"])
def test_gradient_of_each_kernel_and_norm(kernel, norm, is_adaptive):
    rng = np.random.default_rng(0)
    for d in (2, 3, 14):
        x, q = rng.random((2, 30, d))
        options = {"adaptive": rng.uniform(0.6, 1.5, 30) if is_adaptive else None}
        options |= {"bandwidth": 0.8 * d ** (1 / norm), "kernel": kernel, "norm": norm}
        gradient, size = Brute(x, **options).gradient(q)
        assert (abs(KDE(x, **options).gradient(q) - gradient) <= 1e-10 * size).all()


@pytest.mark.parametrize("adaptive", [None, [1.3, 0.7]])
def test_gradient_on_a_ridge_of_the_maximum_norm_is_between_those_beside_it(adaptive):
    kde = KDE([[0, 0], [0, 0]], 2, norm=np.inf, adaptive=adaptive)
    beside = kde.gradient([[1, 1 - 1e-9], [1 - 1e-9, 1]])
    np.testing.assert_allclose(kde.gradient([1, 1]), beside.mean(axis=0), rtol=1e-10)


@pytest.mark.parametrize("high", [1, np.inf])
def test_transformed_rows_and_queries_may_be_subnormal(high):
    p_values = np.array([5e-324, 1e-320, 3e-312, 1e-308, 1e-300, 0.2])
    options = {"bounds": [(0, high)], "boundary": ["transform"]}
    kde, brute = KDE(p_values, 2.0, **options), Brute(p_values, 2.0, **options)
    q = p_values * 3
    assert_logs_close(kde.logpdf(q), brute.logpdf(q), 1e-10)
    assert_close(kde.cdf(q), brute.mass(0, q), 1e-10)


def test_quantiles_of_subnormal_shares():
    shares = [1e-320, 1e-315, 1e-309]
    np.testing.assert_allclose(KDE([0.0], 1).ppf(shares), special.ndtri(shares), rtol=1e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_mass_is_one_and_boxes_match_the_density(seed):
    """The density is integrated by Sobol points, in coordinates that reach its whole support."""
    x, options, _, _ = case(seed)
    kde, d = KDE(x, **options), x.shape[1]
    u = stats.qmc.Sobol(d, rng=0).random_base2(15 if d == 1 else 17).clip(1e-12, 1 - 1e-12)
    points, volume = np.empty_like(u), np.ones(len(u))
    working = Brute(x, **options).data.astype(float)
    for j, ((low, high), kind) in enumerate(
        zip(options["bounds"], options["boundary"], strict=True)
    ):
        if kind != "transform" and high - low == 1:
            points[:, j] = u[:, j]
            continue
        scale = (working[:, j].std() + 2 * kde.scales[j]) * 0.7
        y = working[:, j].mean() + scale * special.logit(u[:, j])
        volume *= scale / (u[:, j] * (1 - u[:, j]))
        if kind == "transform" and high - low == 1:
            y, volume = special.ndtr(y), volume * stats.norm.pdf(y)
        elif kind == "transform":
            sign = 1 if low == 0 else -1
            y, volume = (1 - sign) / 2 + sign * np.exp(sign * y), volume * np.exp(sign * y)
        points[:, j] = y
    terms = kde.pdf(points).ravel() * volume
    tolerance = (2e-3, 1e-2, 4e-2)[d - 1]
    assert terms.mean() == pytest.approx(1, abs=tolerance)
    assert kde.integrate(-np.inf, np.inf) == pytest.approx(1, abs=1e-10)
    inside = ((points > 0.2) & (points < 0.7)).all(axis=1)
    assert kde.integrate(0.2, 0.7) == pytest.approx((terms * inside).mean(), abs=tolerance)


@pytest.mark.parametrize("seed", SEEDS)
def test_distribution_functions(seed):
    x, options, q, rng = case(seed, d=1)
    kde, brute, (low, high) = KDE(x, **options), Brute(x, **options), options["bounds"][0]
    q, kept = q[:, 0], truncated_mass(x, options)
    assert_close(kde.cdf(q), brute.mass(low, q) / kept, 1e-10)
    assert_close(kde.sf(q), brute.mass(q, high) / kept, 1e-10)
    assert_close(kde.integrate(q / 2, q), brute.mass(q / 2, q) / kept, 1e-10)
    ends = np.linspace(0.2, 0.6, 20001)
    assert integrate.simpson(kde.pdf(ends), x=ends) == pytest.approx(
        kde.cdf(0.6) - kde.cdf(0.2), abs=3e-4
    )
    shares = np.r_[rng.random(10_000 if seed % 10 == 0 else 20), 1e-5, 0.5, 1 - 1e-5]
    points = kde.ppf(shares)
    assert (kde.cdf(np.nextafter(points, -np.inf)) <= shares * (1 + 1e-10)).all()
    assert (kde.cdf(np.nextafter(points, np.inf)) >= shares * (1 - 1e-10)).all()
    assert stats.kstest(kde.sample(5000, rng), kde.cdf).pvalue > 1e-5


@pytest.mark.parametrize("seed", range(60))
def test_samples_follow_the_box_masses_and_stay_in_bounds(seed):
    x, options, q, rng = case(seed, d=2 + seed % 2)
    kde, (low, high) = KDE(x, **options), np.transpose(options["bounds"])
    draws = kde.sample(40_000, rng)
    assert ((draws >= low) & (draws <= high)).all()
    for corner in q[:2]:
        assert (draws < corner).all(1).mean() == pytest.approx(
            kde.integrate(-np.inf, corner), abs=0.011
        )


@pytest.mark.parametrize(("size", "d"), [(200_001, 1), (30_001, 7)])
def test_a_gaussians_draws_are_independent_normals(size, d):
    z = KDE(np.zeros((1, d)), 1).sample(size, 0).ravel()
    assert stats.kstest(z, "norm").pvalue > 1e-3
    assert (abs(z) > 3.5).sum() == pytest.approx(2 * stats.norm.sf(3.5) * z.size, rel=0.35)
    for lag in (1, (z.size + 1) // 2):
        assert abs(np.corrcoef(z[lag:] ** 2, z[:-lag] ** 2)[0, 1]) < 0.015


@pytest.mark.parametrize("seed", SEEDS)
def test_leave_one_out_is_the_estimate_without_the_row(seed):
    x, options, _, _ = case(seed, n=5)
    found, counts = KDE(x, **options).loo_logpdf(), options.get("counts", np.ones(5))
    expected = [
        KDE(x, **options | {"counts": counts - np.eye(5)[i]}).logpdf(x[[i]]).item()
        for i in range(5)
    ]
    by_quadrature = x.shape[1] > 1 and "truncate" in options["boundary"]
    assert_logs_close(found, expected, 1e-3 if by_quadrature else 2e-10)


@pytest.mark.parametrize("seed", range(60))
def test_counts_shifts_scales_and_pickles(seed):
    x, options, q, rng = case(seed)
    d, counts = x.shape[1], rng.integers(1, 4, len(x))
    options["counts"] = counts
    kde = KDE(x, **options)
    expected = kde.pdf(q)
    rtol = 1e-3 if d > 1 and "truncate" in options["boundary"] else 1e-9
    repeated = {
        k: v.repeat(counts) if k in ("weights", "adaptive") else v
        for k, v in options.items()
        if k != "counts"
    }
    assert_close(KDE(x.repeat(counts, axis=0), **repeated).pdf(q), expected, rtol)
    assert kde.n == counts.sum()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(kde)).pdf(q), expected)
    rebuilt = KDE(x, **options | {"bandwidth": kde.bandwidth, "adaptive": kde.local_factors})
    assert_close(rebuilt.pdf(q), expected, 1e-9)

    scale, shift = 37.5, -101.25
    factors = np.array([1 if kind == "transform" else scale for kind in options["boundary"]])
    if options["norm"] != 2 and len(set(factors)) > 1:
        return  # the symmetric root does not follow a scaling of some axes only
    options["bandwidth"] = kde.bandwidth * (factors[0] if d == 1 else np.outer(factors, factors))
    options["bounds"] = np.array(options["bounds"]) * scale + shift
    moved = KDE(x * scale + shift, **options)
    assert_close(moved.pdf(q * scale + shift) * scale**d, expected, 1e-8)


@pytest.mark.parametrize("boundary", [None, "reflect", "truncate", "periodic", "transform"])
@pytest.mark.parametrize("adaptive", [None, "abramson"])
def test_large_inputs_take_fast_routes_to_the_same_answers(adaptive, boundary):
    rng = np.random.default_rng(0)
    x, weights = rng.beta(0.8, 3, 150_000), rng.random(150_000)
    options = {
        "weights": weights,
        "bounds": [(0, 1) if boundary else (-np.inf, np.inf)],
        "boundary": [boundary],
    }
    kde = KDE(x, 0.02, adaptive=adaptive, **options)
    brute = Brute(x, 0.02, adaptive=kde.local_factors, **options)
    rows, (low, high) = [x.argmin(), x.argmax(), 5], options["bounds"][0]
    kept = brute.mass(low, high) if boundary == "truncate" else 1
    assert_close(kde.pdf(x)[rows], brute.pdf(x[rows]) / kept, 1e-10)
    assert_close(kde.sf(x)[rows], brute.mass(x[rows], high) / kept, 1e-10)
    if boundary != "truncate":
        terms = brute.log_kernels(x[rows]) + np.log(brute.weights)
        terms[range(3), rows] = -np.inf
        expected = log_sum(terms, 1) - np.log1p(-brute.weights[rows])
        assert_logs_close(kde.loo_logpdf()[rows], expected.astype(float), 1e-10)


@pytest.mark.parametrize("d", [1, 2])
def test_abramson_factors(d):
    x, weights = make("lognormal", 300, d), np.random.default_rng(0).random(300)
    logs = Brute(x, 0.7, weights=weights).logpdf(x)
    kde = KDE(
        np.r_[x, x[:1] * np.nan],
        0.7,
        weights=np.r_[weights, 1],
        adaptive="abramson",
        nan_policy="omit",
    )
    expected = np.exp(-0.5 * (logs - np.average(logs, weights=weights)))
    assert_close(kde.local_factors, np.r_[expected, np.nan], 1e-10)


@pytest.mark.parametrize("boundary", ["reflect", "periodic", "truncate"])
@pytest.mark.parametrize(
    ("kernel", "h"), [("gaussian", 1e9), ("gaussian", 2.0), ("triweight", 300.0)]
)
def test_a_kernel_wider_than_the_interval(kernel, h, boundary):
    kde = KDE([0.1, 0.15], h, kernel=kernel, bounds=(0, 1), boundary=boundary)
    loose = 0.1 if (boundary, h) == ("truncate", 2.0) else 1e-4
    np.testing.assert_allclose(kde.pdf([0, 0.3, 1]), 1, rtol=loose)
    assert kde.cdf(1) == pytest.approx(1, abs=1e-10)
    assert stats.kstest(kde.sample(2000, 0), kde.cdf).pvalue > 1e-4


@pytest.mark.parametrize("boundary", ["reflect", "periodic"])
def test_many_folded_axes(boundary):
    """With a diagonal H, each row's kernel is a product of folded 1-D kernels."""
    rng, n, d = np.random.default_rng(0), 70, 12
    x, q, h = rng.random((n, d)), rng.random((5, d)), rng.uniform(0.1, 0.5, d)
    local, counts = rng.uniform(0.5, 2, n), rng.integers(1, 3, n)
    kde = KDE(x, h, bounds=(0, 1), boundary=boundary, adaptive=local, counts=counts)
    lines = [
        Brute(x[:, j], h[j], adaptive=local, bounds=[(0, 1)], boundary=[boundary]) for j in range(d)
    ]

    def kernels(points):
        return np.exp(sum(line.log_kernels(points[:, j]) for j, line in enumerate(lines)))

    assert_close(kde.pdf(q), kernels(q) @ counts / counts.sum(), 1e-12)
    held_out = (kernels(x) * (counts - np.eye(n))).sum(axis=1) / (counts.sum() - 1)
    assert_logs_close(kde.loo_logpdf(), np.log(held_out).astype(float), 1e-10)
    slopes = [
        (kernels(q + s) - kernels(q - s)) @ counts / counts.sum() / 2e-6 for s in np.eye(d) * 1e-6
    ]
    np.testing.assert_allclose(
        kde.gradient(q), np.array(slopes, dtype=float).T, rtol=1e-6, atol=1e-8
    )


def test_outside_the_bounds():
    kde = KDE([0.2, 0.9], 0.3, bounds=(0, 1))
    np.testing.assert_array_equal(kde.pdf([-0.1, 1.1, np.inf, np.nan]), [0, 0, 0, np.nan])
    np.testing.assert_allclose(kde.cdf([-5, 7, np.nan]), [0, 1, np.nan])
    np.testing.assert_array_equal(kde.ppf([0, 1, 2, np.nan]), [0, 1, np.nan, np.nan])
    ring = KDE([350, 370], 20, bounds=(0, 360), boundary="periodic")
    assert_close(ring.pdf([-5, 725]), ring.pdf([355, 5]), 1e-12)
    logged = KDE([0.2, 0.9], 0.3, bounds=(0, None), boundary="transform")
    np.testing.assert_array_equal(logged.pdf([-1, 0, np.inf, np.nan]), [0, 0, 0, np.nan])
    np.testing.assert_array_equal(logged.gradient([-1, 0, np.inf]), 0)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("boundary", ["reflect", "truncate"])
def test_narrow_intervals_keep_their_digits(kernel, boundary):
    kde = KDE(make("uniform", 3000), 0.11, kernel=kernel, bounds=(0, 1), boundary=boundary)
    assert_close(kde.cdf(1e-200), kde.pdf(0) * 1e-200, 1e-10)
    starts, width = np.linspace(0.1, 0.9, 1200), 2.0**-45
    assert_close(kde.integrate(starts, starts + width), kde.pdf(starts) * width, 1e-10)
    assert kde.integrate(0.6, 0.4) == -kde.integrate(0.4, 0.6)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "box"])
@pytest.mark.parametrize("count", [300, 3000])
def test_many_quantiles_across_gaps(count, kernel):
    kde = KDE(make("clustered", 400), 0.1, kernel=kernel)
    shares = np.random.default_rng(0).random(count)
    assert_close(kde.cdf(kde.ppf(shares)), shares, 1e-9)


def test_far_quantiles_and_tails():
    kde = KDE(make("normal", 5000), 0.2)
    shares = 10.0 ** -np.arange(1, 300, 7)
    assert_close(kde.cdf(kde.ppf(shares)), shares, 1e-9)
    assert_close(kde.sf(kde.ppf(1 - 2.0**-50)), 2.0**-50, 1e-9)


@pytest.mark.parametrize("correlation", [-0.9999, -0.6, 0.1, 0.93])
def test_boxes_under_a_correlated_gaussian(correlation):
    spread = np.sqrt(1 - correlation**2)
    kde = KDE([[0, 0]], [[1, correlation], [correlation, 1]])
    for (a, b), (c, e) in [((-1, 0.5), (-0.3, 2)), ((0, 9), (0.01, 9)), ((2, 3), (-3, 2.5))]:

        def along(t, c=c, e=e):
            inner = special.ndtr((e - correlation * t) / spread) - special.ndtr(
                (c - correlation * t) / spread
            )
            return stats.norm.pdf(t) * inner

        steps = [t for t in (c / correlation, e / correlation) if a < t < b]
        expected = integrate.quad(along, a, b, points=steps, epsabs=1e-15, limit=200)[0]
        assert kde.integrate([a, c], [b, e]) == pytest.approx(expected, abs=1e-13)


def stated_error(d):
    return 2e-4 if d <= 3 else 2e-3


@pytest.mark.parametrize("n", [1, 3000])
@pytest.mark.parametrize("d", [2, 3, 5])
@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "box", "exponential"])
def test_the_quadrature_keeps_its_stated_error(kernel, d, n):
    """An orthant of any elliptical kernel with correlations 1/2 holds 1 / (d + 1) of it."""
    kde = KDE(np.zeros((n, d)), (np.eye(d) + 1) / 2, kernel=kernel)
    assert kde.integrate(0, np.inf) == pytest.approx(1 / (d + 1), abs=stated_error(d))


@pytest.mark.parametrize("norm", [1, 1.5, np.inf])
def test_quadrature_under_other_norms(norm):
    side = 0.4  # a square inside the unit ball
    volume = 4 * special.gamma(1 + 1 / norm) ** 2 / special.gamma(1 + 2 / norm)
    found = KDE([[0, 0]], 1, kernel="box", norm=norm).integrate([-0.1, 0], [side - 0.1, side])
    assert found == pytest.approx(side**2 / volume, abs=1e-6)


@pytest.mark.parametrize(("d", "n"), [(3, 1), (3, 2**19), (5, 2**18), (16, 1), (40, 1), (40, 3000)])
@pytest.mark.parametrize("norm", [1, 3])
def test_quadrature_of_a_ball_in_many_dimensions(norm, d, n):
    """A coordinate of a point in the ball has a power that is Beta distributed."""
    kde, high = KDE(np.zeros((n, d)), 1, kernel="box", norm=norm), np.full(d, np.inf)
    high[1] = 0.7 * d ** (-1 / norm)
    expected = special.betainc(1 / norm, (d - 1) / norm + 1, high[1] ** norm)
    assert kde.integrate(-high, high) == pytest.approx(expected, abs=stated_error(d))


@pytest.mark.parametrize(("d", "period"), [(2, 2), (2, 512), (3, 2), (3, 64), (16, 2)])
def test_quadrature_of_rows_in_a_repeating_pattern(d, period):
    """Under norm 1 the exponential kernel is a product of Laplace densities."""
    x, high = make("normal", period, d), math.log(d) + 0.5
    low = np.r_[-0.1, -0.1, np.full(d - 2, -high)]
    kde = KDE(np.tile(x, (2**20 // d // period, 1)), 1, kernel="exponential", norm=1)
    expected = (stats.laplace.cdf(high - x) - stats.laplace.cdf(low - x)).prod(axis=1).mean()
    assert kde.integrate(low, high) == pytest.approx(expected, abs=stated_error(d))


@pytest.mark.parametrize("seed", range(4))
def test_gaussian_quadrature_of_alternating_rows(seed):
    """Given their common part, axes with equal correlations are independent."""
    x, correlation = make("normal", 2, 3, seed), 0.9
    kde = KDE(np.tile(x, (20_000, 1)), np.eye(3) * (1 - correlation) + correlation)
    common = np.linspace(-8, 8, 1601)
    given = stats.norm(x[:, None] + common[:, None] * correlation**0.5, (1 - correlation) ** 0.5)
    masses = (given.cdf(1.5) - given.cdf(-1)).prod(axis=2).mean(axis=0)
    expected = np.average(masses, weights=stats.norm.pdf(common))
    assert kde.integrate(-1, 1.5) == pytest.approx(expected, abs=stated_error(3))


@pytest.mark.parametrize("d", [8, 33, 70])
@pytest.mark.parametrize(("kernel", "norm"), [("gaussian", 2), ("exponential", 1), ("cosine", 3)])
def test_many_dimensions(kernel, norm, d):
    x = make("normal", 150, d)
    bandwidth = correlated(d, np.random.default_rng(0)) * 9 if d == 8 else np.linspace(4, 9, d)
    found = KDE(x, bandwidth, kernel=kernel, norm=norm).logpdf(x[:20] * 0.9)
    assert_logs_close(found, Brute(x, bandwidth, kernel, norm).logpdf(x[:20] * 0.9), 1e-11)
