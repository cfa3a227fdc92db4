"""Training examples, and batches of them in the layout that the C++ loss takes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._types import Floats

# Drawing a density costs more than the rest of an example, so each one gives several.
SAMPLES_PER_DENSITY = 8
SCORING_POOL = 2048


class Example(NamedTuple):
    """A sample, and the draws that its estimate is scored on."""

    values: Floats
    shares: Floats
    units: Floats  # a bandwidth is this times the network's output
    features: NDArray[Any]  # one row, or one for each value
    bounds: tuple[float, float]
    scored: Floats
    importance: float = 1.0


class Batch:
    """Examples laid end to end."""

    def __init__(self, examples: Sequence[Example], scored_shares: Floats | None = None) -> None:
        values, shares, units, features, bounds, scored, importance = zip(*examples, strict=True)
        self.sizes = [len(sample) for sample in values]
        self.values, self.shares, self.units = map(np.concatenate, (values, shares, units))
        self.features = np.concatenate(features, dtype=np.float32)
        self.bounds, self.scored = np.array(bounds, float), np.array(scored)
        self.importance = np.array(importance) / len(examples)
        self.example_of_row = np.arange(len(examples)).repeat(self.sizes)
        count = self.scored.shape[1]
        self.scored_shares = np.full(count, 1 / count) if scored_shares is None else scored_shares

    def log_scores(self, log_ratios: Floats) -> tuple[Floats, Floats]:
        """Each example's score at h = units * exp(log_ratios), and each row's slope of it."""
        return _core.log_scores(
            self.values,
            self.shares,
            self.units * np.exp(log_ratios),
            self.sizes,
            self.bounds,
            self.scored,
            self.scored_shares,
        )


def stratified(rng: np.random.Generator, ordered: Floats, count: int) -> Floats:
    """Evenly spaced order statistics: an unbiased score with far less noise than `count` draws."""
    step = len(ordered) // count
    return ordered[rng.integers(step) :: step]


def batches(
    rng: np.random.Generator,
    examples_of_new_density: Callable[[np.random.Generator], list[Example]],
    batch_size: int,
    passes: int = 1,
    scored_shares: Floats | None = None,
) -> Iterator[Batch]:
    """Endless batches. They are made 32 at a time, and shuffled to separate related examples."""
    while True:
        examples: list[Example] = []
        while len(examples) < 32 * batch_size:
            examples += examples_of_new_density(rng)
        orders = rng.permutation(len(examples))[: 32 * batch_size].reshape(32, batch_size)
        yield from passes * [Batch([examples[i] for i in order], scored_shares) for order in orders]
