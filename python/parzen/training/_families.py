"""Liang and Du's ten families of densities."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special
from scipy.optimize import brentq

from .._inputs import choose
from .._types import Floats
from ._mixtures import Mixture
from ._random import conditioned, log_uniform


class Shape(NamedTuple):
    """A distribution before it is moved and scaled."""

    draw: Callable[[int], Floats]
    cdf: Callable[[float], Any]
    mean: float = 0.0


def _normal_cdf(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2


def _gaussian(rng: np.random.Generator) -> Shape:
    return Shape(rng.standard_normal, _normal_cdf)


def _laplace(rng: np.random.Generator) -> Shape:
    return Shape(
        lambda size: rng.laplace(size=size),
        lambda z: 0.5 + math.copysign(math.expm1(-abs(z)) / 2, z),
    )


def _logistic(rng: np.random.Generator) -> Shape:
    return Shape(lambda size: rng.logistic(size=size), special.expit)


def _student(rng: np.random.Generator) -> Shape:
    freedom = log_uniform(rng, 3, 30)
    return Shape(lambda size: rng.standard_t(freedom, size), lambda z: special.stdtr(freedom, z))


def _either_sign(rng: np.random.Generator, shape: Shape) -> Shape:
    if rng.random() < 0.5:
        return shape
    return Shape(lambda size: -shape.draw(size), lambda z: 1 - shape.cdf(-z), -shape.mean)


def _gamma(rng: np.random.Generator) -> Shape:
    k = log_uniform(rng, 0.5, 10)
    shape = Shape(
        lambda size: rng.standard_gamma(k, size), lambda z: special.gammainc(k, max(z, 0)), k
    )
    return _either_sign(rng, shape)


def _lognormal(rng: np.random.Generator) -> Shape:
    sigma = rng.uniform(0.25, 1)
    shape = Shape(
        lambda size: rng.lognormal(0, sigma, size),
        lambda z: _normal_cdf(math.log(z) / sigma) if z > 0 else 0,
        math.exp(sigma**2 / 2),
    )
    return _either_sign(rng, shape)


def _beta(rng: np.random.Generator) -> Shape:
    low, high, flat = (0.4, 0.9), (1.2, 5), (0.8, 1.2)
    ranges = [(low, low), (low, high), (high, high), (flat, flat)][rng.integers(4)]
    a, b = (rng.uniform(*limits) for limits in ranges)
    shape = Shape(
        lambda size: rng.beta(a, b, size),
        lambda z: special.betainc(a, b, min(max(z, 0), 1)),
        a / (a + b),
    )
    return _either_sign(rng, shape)


def _normals(
    rng: np.random.Generator,
    weights: Sequence[float],
    means: Sequence[float],
    scales: Sequence[float],
) -> Shape:
    mixture = Mixture(np.array(weights), np.array(means), np.array(scales))
    parts = list(zip(weights, means, scales, strict=True))
    return Shape(
        lambda size: mixture.draw_unconditioned(rng, size),
        lambda z: sum(weight * _normal_cdf((z - mean) / scale) for weight, mean, scale in parts),
        float(mixture.weights @ mixture.means),
    )


def _bimodal(rng: np.random.Generator) -> Shape:
    weight = rng.uniform(0.2, 0.8)
    scales = [log_uniform(rng, 0.15, 0.45) for _ in range(2)]
    return _normals(rng, [weight, 1 - weight], [-1, 1], scales)


def _trimodal(rng: np.random.Generator) -> Shape:
    while (weights := rng.dirichlet([2, 2, 2])).min() < 0.1:
        pass
    means = [-rng.uniform(0.8, 1.2), 0, rng.uniform(0.8, 1.2)]
    return _normals(rng, weights.tolist(), means, [log_uniform(rng, 0.1, 0.3) for _ in range(3)])


def _spike_and_slab(rng: np.random.Generator) -> Shape:
    weight = rng.uniform(0.2, 0.8)
    return _normals(rng, [weight, 1 - weight], [0, 0], [log_uniform(rng, 0.05, 0.2), 1])


SHAPES = {
    "gaussian": _gaussian,
    "laplace": _laplace,
    "logistic": _logistic,
    "student-t": _student,
    "gamma": _gamma,
    "lognormal": _lognormal,
    "beta": _beta,
    "bimodal": _bimodal,
    "trimodal": _trimodal,
    "spike-and-slab": _spike_and_slab,
}
FAMILIES = tuple(SHAPES)


def random_shape(rng: np.random.Generator, family: str | None = None) -> Shape:
    if family is None:
        family = FAMILIES[rng.integers(len(FAMILIES))]
    choose("family", family, FAMILIES)
    return SHAPES[family](rng)


def family_task(rng: np.random.Generator, size: int, family: str | None = None) -> Floats:
    """Draws from a new random member of one of `FAMILIES`, conditioned on [-1, 1].

    The shape's mean is put in -0.5..0.5, and it is scaled so that 90% to 100% lies in [-1, 1].
    Without `family`, all ten are equally likely.

    Examples
    --------
    >>> import numpy as np
    >>> from parzen.training import family_task
    >>> bool(abs(family_task(np.random.default_rng(0), 100, "gamma")).max() <= 1)
    True
    """
    shape = random_shape(rng, family)
    location, share = rng.uniform(-0.5, 0.5), rng.uniform(0.9, 1)

    def excess(log_scale: float) -> float:
        low, high = (shape.mean + (end - location) / math.exp(log_scale) for end in (-1, 1))
        return float(shape.cdf(high) - shape.cdf(low) - share)

    scale = math.exp(brentq(excess, -15, 5, xtol=1e-6))
    return conditioned(lambda count: location + scale * (shape.draw(count) - shape.mean), size)
