"""The per-observation model's tasks: the published ones, and ones that look like measured data."""

import math
from typing import NamedTuple

import numpy as np

from .._types import Floats
from ._families import family_task, random_shape
from ._mixtures import Mixture, mixture_task
from ._random import log_uniform


class Population(NamedTuple):
    """Draws from one density, its bounds, and whether samples from it may be flawed."""

    draws: Floats
    low: float
    high: float
    flawed: bool = False


def _warped(rng: np.random.Generator, draws: Floats) -> Floats:
    """Skews the draws, or makes both their tails heavy."""
    # The clip keeps tails that are heavy already from overflowing; the slope leaves no ties.
    z: Floats = np.clip((draws - draws.mean()) / draws.std(), -6, 6) + 0.05 * draws / draws.std()
    if rng.random() < 0.7:
        return np.exp(log_uniform(rng, 0.15, 1.8) * z)
    return np.sinh(rng.uniform(0.3, 1.3) * z)


def random_population(rng: np.random.Generator, size: int) -> Population:
    kind = rng.random()
    if kind < 0.55:
        return Population(mixture_task(rng, size), -1, 1)
    if kind < 0.63:
        draws = family_task(rng, size) if kind < 0.6 else mixture_task(rng, size)
        return Population(draws, -1, 1 if rng.random() < 0.6 else math.inf, True)
    if kind < 0.73:
        draws = Mixture.random(rng).draw_unconditioned(rng, size)
    else:
        draws = random_shape(rng).draw(size)
    if rng.random() < 0.45:
        draws = _warped(rng, draws)
    # A bound is the population's extreme, or somewhat past it.
    margins = np.ptp(draws) * rng.exponential(0.2, 2) * (rng.random(2) < 0.3)
    sides = rng.random()
    low = draws.min() - margins[0] if sides < 0.5 else -math.inf
    high = draws.max() + margins[1] if sides < 0.3 or sides > 0.95 else math.inf
    return Population(draws, low, high, True)


def with_flaws(
    rng: np.random.Generator, sample: Floats, scored: Floats, low: float, high: float
) -> tuple[Floats, Floats | None, Floats]:
    """A sample that may be rounded, duplicated, weighted, or given an atom or outliers.

    Also returns its weights, and the draws to score it on, which come in sorted. Those stay
    continuous, so a spike on a tie earns nothing.
    """
    flaw, n = rng.random(), len(sample)
    spread = scored[len(scored) * 4 // 5] - scored[len(scored) // 5]
    if flaw < 0.22:
        step, origin = spread * log_uniform(rng, 0.003, 0.7), rng.choice(sample)
        return np.clip(origin + np.round((sample - origin) / step) * step, low, high), None, scored
    if flaw < 0.27:
        return rng.choice(sample[: max(2, round(n / log_uniform(rng, 1, 40)))], n), None, scored
    if flaw < 0.32:
        atom = scored[0] if rng.random() < 0.5 else rng.choice(scored)
        share = rng.uniform(0.05, 0.9)
        blurred = np.clip(rng.normal(atom, 0.04 * spread, len(scored)), low, high)
        scored = np.where(rng.random(len(scored)) < share, blurred, scored)
        return np.where(rng.random(n) < share, atom, sample), None, scored
    if flaw < 0.42:
        weights = rng.lognormal(0, rng.uniform(0.2, 1.5), n)
        return sample, weights / weights.max(), scored
    if flaw < 0.52 and high == math.inf and n > 4:
        count, reach = rng.integers(1, n // 30 + 2), spread * log_uniform(rng, 10, 1e5)
        strays = scored[-1] + reach * abs(rng.standard_normal(count + len(scored)))
        scored = np.where(rng.random(len(scored)) < count / n, strays[count:], scored)
        return np.concatenate([strays[:count], sample[count:]]), None, scored
    return sample, None, scored
