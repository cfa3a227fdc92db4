"""Marginals and conditionals of a Gaussian estimate, which are Gaussian estimates too."""

import numpy as np

from . import _core
from ._bounds import Bounds
from ._density import Density
from ._root import reordered, scales_of
from ._types import Floats

# A row whose share of the weight is below this is kept with this share, which changes no density
# that a float64 can hold beside the heaviest row's.
_LEAST_LOG_WEIGHT = -744.0


def _couplings(root: Floats) -> Floats:
    """|correlations| in H, with 0 on the diagonal."""
    rows = root / scales_of(root)[:, None]
    couplings: Floats = abs(rows @ rows.T - np.eye(len(root)))
    return couplings


def _check(density: Density, removed: list[int], name: str) -> None:
    if not density.kernel.is_normal:
        raise ValueError(
            f"{name} needs the Gaussian kernel with norm 2: no other kernel's {name}s are kernels "
            "of the same kind"
        )
    for j in removed:
        if density.bounds[j].boundary and _couplings(density.root)[j].max() > 1e-14:
            raise ValueError(
                f"{name} cannot remove axis {j}, which is bounded and coupled to another by the "
                "bandwidth matrix; use one bandwidth per axis"
            )


def _rebuilt(
    density: Density, axes: list[int], points: Floats, root: Floats, factors: Floats | None
) -> Density:
    bounds = Bounds(density.bounds[j] for j in axes)
    # A conditional moves the rows, perhaps past the bounds. An uncoupled axis can fold them back.
    for j in np.flatnonzero(_couplings(root).max(axis=1) <= 1e-14):
        points[:, j] = bounds[j].fold(points[:, j])
    old = density.sample
    sample = old.with_points(points) if factors is None else old.reweighted(points, factors)
    sample.origin = None if old.origin is None else old.origin[axes]
    kernel = density.kernel._replace(d=len(axes))
    return density.replace(sample=sample, root=root, kernel=kernel, bounds=bounds)


def marginal(density: Density, axes: list[int]) -> Density:
    removed = [j for j in range(density.d) if j not in axes]
    _check(density, removed, "marginal")
    factors = None
    if cut := [j for j in density.bounds.having("truncate") if j in removed]:
        # Each row keeps the weight that truncation leaves it along the removed axes.
        along = density.sample.points[:, cut]
        factors = _rebuilt(
            density, cut, along, reordered(density.root, cut), None
        ).core.retained_weights()
        if density.sample.mass is not None:
            factors /= np.maximum(density.sample.mass, 5e-324)
    points = density.sample.points[:, axes]
    return _rebuilt(density, axes, points, reordered(density.root, axes), factors)


def conditional(density: Density, given: dict[int, float]) -> Density:
    fixed = list(given)
    free = [j for j in range(density.d) if j not in given]
    _check(density, fixed, "conditional")
    values = []
    for j, value in given.items():
        axis = density.bounds[j]
        if axis.boundary == "transform":
            value = _core.to_line(np.array([value]), axis.low, axis.high, None)[0][0]
        elif axis.boundary == "periodic" and np.isfinite(value):
            value = axis.fold(np.array([value]))[0]
        if not np.isfinite(value) or not (
            axis.boundary == "transform" or axis.low <= value <= axis.high
        ):
            raise ValueError(f"cannot condition on {given[j]} on axis {j}: the density is 0 there")
        values.append(value)

    root, k = reordered(density.root, fixed + free), len(fixed)
    points, local = density.sample.points, 1.0 if density.factors is None else density.factors
    # Forward substitution gives each row's offset from the given values, in kernel units.
    offsets = np.array(values)[:, None] - points[:, fixed].T
    log_weights = np.zeros(len(points)) - k * np.log(local)
    for a, j in enumerate(fixed):
        offsets[a] = (offsets[a] - root[a, :a] @ offsets[:a]) / root[a, a]
        if density.bounds[j].boundary in ("reflect", "periodic"):
            width = density.core.extent(j) * local / np.max(local)
            folded = np.full(len(points), -np.inf)
            for image in density.core.images(j, values[a]):
                folded = np.logaddexp(folded, -0.5 * ((image - points[:, j]) / width) ** 2)
            log_weights += folded
        else:
            log_weights -= 0.5 * (offsets[a] / local) ** 2
    factors = np.exp(np.maximum(log_weights - log_weights.max(), _LEAST_LOG_WEIGHT))
    moved = points[:, free] + (root[k:, :k] @ offsets).T
    return _rebuilt(density, free, moved, root[k:, k:].copy(), factors)
