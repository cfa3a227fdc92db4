"""What the task generators share."""

import math
from collections.abc import Callable

import numpy as np

from .._types import Floats

# task(rng, size) picks a density at random, and returns that many independent draws from it.
type Task = Callable[[np.random.Generator, int], Floats]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * math.exp(rng.random() * math.log(high / low))


def conditioned(draw: Callable[[int], Floats], size: int) -> Floats:
    """The first `size` draws that land in [-1, 1]."""
    kept = np.empty(0)
    while len(kept) < size:
        draws = draw(int(1.15 * (size - len(kept))) + 64)
        kept = np.concatenate([kept, draws[abs(draws) <= 1]])
    return kept[:size]
