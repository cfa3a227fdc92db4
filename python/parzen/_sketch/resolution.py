"""How far a merged sketch's estimate may be from that of the points which it has seen."""

import numpy as np

from .._density import Density
from .._root import scales_of
from .._types import LOG_DENSITY, Floats
from .summary import StandIns

# The lowest derivative of each kernel that jumps, where that is not the first.
_FIRST_JUMP = {"box": 0, "biweight": 2, "triweight": 3, "tricube": 3}


def most_error(density: Density) -> float:
    """As a share of the peak."""
    return 1e-3 if density.d == 1 and density.kernel.name != "box" else 1e-2


def _in_bandwidths(lengths: Floats, density: Density, positions: Floats) -> Floats:
    """The size of each row's vector, at most."""
    scales = scales_of(density.root)
    lengths = lengths / scales * density.kernel.equivalent_width()
    for j, slope in density.bounds.to_working(positions, log_slope=False)[1].items():
        lengths[:, j] *= slope
    # Along the narrowest direction of a correlated bandwidth, a length counts for more.
    lengths = np.clip(lengths * (scales / np.diag(density.root)).max(), -1e100, 1e100)
    sizes: Floats = np.sqrt(np.einsum("ij,ij->i", lengths, lengths))
    return np.minimum(sizes if density.factors is None else sizes / density.factors, 10)


def _log_error_of_one_cell(density: Density, shares: Floats) -> float:
    """At worst a cell is all in one place, and then errs by a share of the kernel's full height."""
    mass = np.asarray(density.sample.mass)
    heights = mass if density.factors is None else mass / density.factors**density.d
    tallest = Density.of_one_kernel(density.kernel, density.root).logpdf(np.zeros((1, density.d)))
    return float(np.log((shares * heights).max() / mass.sum() + 1e-300) + tallest[0])


def merging_error(density: Density, rows: StandIns) -> float:
    """An estimate of the error, relative to the peak. Under the limit, it may be too high.

    A cell's stand-ins match its first moments, so its share of the density errs by the next power
    of its spread over the bandwidth; by a lower one if the kernel has a corner or a jump. To the
    cells' sum it adds the worst that one can do alone.
    """
    sample, name, d = density.sample, density.kernel.name, density.d
    spreads, shifts = (
        _in_bandwidths(lengths, density, rows.sample.points)
        for lengths in (rows.deviations, rows.shifts)
    )
    if density.kernel.is_normal:
        shares = 0.1 * spreads ** (4 if d == 1 else 3)
        alone = 2 * shares if d == 1 else d * spreads**2  # which no skewness exceeds
    else:
        shares = 0.1 * spreads ** (1 if name == "box" else 2)
        in_own_widths = spreads / density.kernel.equivalent_width()
        alone = (2 * d - 1) * (spreads > 0) * in_own_widths ** _FIRST_JUMP.get(name, 1)
    shares, alone = np.minimum(shares + 0.6 * shifts, 1) + 1e-30, np.minimum(alone, 2 * d)
    if (at_most := shares.max() + alone.max()) < most_error(density):
        return float(at_most)
    errors = density.replace(sample=sample.reweighted(sample.points, shares), rtol=1e-2)
    mass = np.asarray(sample.mass)
    few = min(2000, len(mass))
    probes = [sample.points[np.argpartition(w, -few)[-few:]] for w in (mass, mass * shares)]
    points = np.concatenate([*probes, sample.points[:: len(mass) // 4000 + 1]])
    log_error = errors.core.density(points, LOG_DENSITY).max()
    log_error += np.log(np.average(shares, weights=mass))
    log_error = np.logaddexp(log_error, _log_error_of_one_cell(density, alone))
    # A few of the points give a peak that is low, but usually high enough.
    for route, every in ("direct", len(points) // 32 + 1), ("auto", 1):
        rough = density.replace(rtol=1e-2, route=route)
        log_peak = rough.core.density(points[::every], LOG_DENSITY).max()
        if log_error - log_peak < np.log(most_error(density)):
            break
    return float(np.exp(log_error - log_peak))
