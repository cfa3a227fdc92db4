"""Random draws from an estimate: a row, plus an offset drawn from its kernel."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._density import Density
from ._kernel import Kernel
from ._types import DENSITY, Floats

# (a, b) of the profiles (1 - r^a)^b.
_POLYNOMIALS = {
    "box": (1, 0),
    "triangle": (1, 1),
    "epanechnikov": (2, 1),
    "biweight": (2, 2),
    "triweight": (2, 3),
    "tricube": (3, 3),
}
MAX_PROPOSALS = 10**9
_BATCH = 1 << 22


def rows_at(weights: Floats, uniforms: Floats) -> NDArray[np.int64]:
    """The rows at these shares of the total weight."""
    cumulative = weights.cumsum()
    cumulative /= cumulative[-1]
    return _core.choose_rows(cumulative, uniforms)


def equal_rows_at(rows: int, uniforms: Floats) -> NDArray[np.int64]:
    """`rows_at` for equal weights, without summing them unless their rounding could matter."""
    places = uniforms * rows
    if len(places) < rows and (abs(places - np.rint(places)) > rows * rows * 5e-16).all():
        return places.astype(np.int64)
    return rows_at(np.full(rows, 1 / rows), uniforms)


def rows_of(points: NDArray[Any], rows: NDArray[np.int64]) -> NDArray[Any]:
    """points[rows], along memory: `take` would first copy an array that is not in C order."""
    if points.flags.f_contiguous:
        return np.asarray(points.T.take(rows, axis=1)).T
    return np.asarray(points.take(rows, axis=0) if points.flags.c_contiguous else points[rows])


def _normals(rng: np.random.Generator, size: int, d: int) -> Floats:
    count = size * d
    if count < 512:
        return rng.standard_normal((size, d))
    return _core.make_normal(rng.random(count + count % 2))[:count].reshape(size, d)


def _by_rejection(propose: Callable[[int], Floats], size: int, acceptance: float) -> Floats:
    """The first `size` draws; propose(k) tries k, and returns those that it accepts."""
    batches, missing = [propose(0)], size
    while missing > 0:
        batches.append(propose(min(_BATCH, int(1.05 * missing / acceptance) + 16)))
        missing -= len(batches[-1])
    return np.concatenate(batches)[:size]


def _radii(kernel: Kernel, rng: np.random.Generator, size: int) -> Floats:
    """Draws with density proportional to r^(d - 1) k(r)."""
    if kernel.name == "gaussian":
        return np.sqrt(rng.chisquare(kernel.d, size))
    if kernel.name == "exponential":
        return rng.standard_gamma(kernel.d, size)
    if kernel.name == "cosine":

        def propose(count: int) -> Floats:  # cos(pi r / 2) <= 1 - r^2
            r = _radii(kernel._replace(name="epanechnikov"), rng, count)
            accepted: Floats = r[rng.random(count) * (1 - r * r) <= np.cos(np.pi / 2 * r)]
            return accepted

        return _by_rejection(propose, size, math.pi / 4)
    a, b = _POLYNOMIALS[kernel.name]
    # Beta(s, b + 1) is the product of Beta(s + i, 1) for i = 0 .. b, each a power of a uniform.
    log_radii = np.zeros(size)
    for i in range(b + 1):
        log_radii -= rng.standard_exponential(size) / (kernel.d + a * i)
    return np.exp(log_radii)


def directions(kernel: Kernel, rng: np.random.Generator, size: int) -> Floats:
    """Points on the norm's unit sphere, each as likely as its cone is large."""
    shape, p = (size, kernel.d), kernel.norm
    if kernel.d == 1:
        return rng.integers(0, 2, shape, dtype=np.int8) * 2.0 - 1.0
    if p == 2:
        z = _normals(rng, *shape)
        z /= np.sqrt(np.einsum("ij,ij->i", z, z))[:, None]
        return z
    # Components with density exp(-|z|^p), scaled so that their powers cannot overflow.
    z = rng.uniform(-1, 1, shape) * rng.standard_gamma(1 + 1 / p, shape) ** (1 / p)
    z /= abs(z).max(axis=1, keepdims=True)
    z /= np.linalg.norm(z, p, axis=1, keepdims=True)
    return z


def kernel_offsets(kernel: Kernel, rng: np.random.Generator, size: int) -> Floats:
    """(size, d) draws from the kernel."""
    if kernel.is_normal:
        return _normals(rng, size, kernel.d)
    return directions(kernel, rng, size) * _radii(kernel, rng, size)[:, None]


def place(density: Density, rows: NDArray[np.int64], offsets: Floats) -> Floats:
    """Rows plus offsets in kernel units, folded into the bounds; truncated draws are dropped."""
    shape = density.root if density.rotation is None else density.root @ density.rotation.T
    y: Floats = offsets * shape[0, 0] if density.d == 1 else offsets @ shape.T
    if density.factors is not None:
        y *= density.factors[rows, None]
    y += rows_of(density.sample.points, rows)
    for j in density.bounds.having("reflect") + density.bounds.having("periodic"):
        y[:, j] = density.bounds[j].fold(y[:, j])
    for j in density.bounds.having("truncate"):
        y = y[(y[:, j] >= density.bounds[j].low) & (y[:, j] <= density.bounds[j].high)]
    return y


def _from_rows(density: Density, rng: np.random.Generator, size: int) -> Floats:
    kernel, mass = density.kernel, density.sample.mass
    if mass is None:
        rows = rng.integers(len(density.sample.points), size=size)
    else:
        rows = rows_at(mass, rng.random(size))
    return place(density, rows, kernel_offsets(kernel, rng, size))


def _truncated(density: Density, rng: np.random.Generator, size: int) -> Floats:
    acceptance = density.core.retained_mass
    low, high = np.array([axis[:2] for axis in density.bounds]).T
    # No density exceeds the narrowest kernel's peak. Where that is low, propose uniformly.
    log_peak = Density.of_one_kernel(density.kernel, density.narrowest_root()).logpdf(
        np.zeros((1, density.d))
    )[0]
    log_gain = -log_peak - np.log(high - low).sum()
    is_uniform = len(density.bounds.having("truncate")) == density.d and log_gain > 0

    def propose(count: int) -> Floats:
        if not is_uniform:
            return _from_rows(density, rng, count)
        y = rng.uniform(low, high, (count, density.d))
        heights = rng.random(count) * math.exp(log_peak) / density.core.retained_mass
        accepted: Floats = y[heights < density.core.density(y, DENSITY)]
        return accepted

    if is_uniform:
        acceptance *= math.exp(log_gain)
    if size / acceptance > MAX_PROPOSALS + 10 * size:
        raise ValueError(
            f"the bounds keep only {acceptance:.1e} of the kernels' mass, so {size} draws would "
            f"need over {MAX_PROPOSALS:,} tries; use a smaller bandwidth, or boundary='reflect'"
        )
    return _by_rejection(propose, size, acceptance)


def draw(density: Density, size: int, rng: np.random.Generator) -> Floats:
    """(size, d) independent draws."""
    source = _truncated if density.bounds.having("truncate") else _from_rows
    return density.bounds.from_working(source(density, rng, size))
