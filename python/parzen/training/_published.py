"""Trains Liang and Du's networks, which give one bandwidth."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from scipy.special import roots_hermitenorm

from .. import _core
from .._types import Floats
from ..bandwidth._model_file import Model
from ._batches import SAMPLES_PER_DENSITY, SCORING_POOL, Batch, Example, batches, stratified
from ._fit import Network, fit, seeded
from ._random import Task

_LEAST_SIZE, _LARGEST_SIZE = 5, 256
# The features' limits are kept for each band of sizes, since small samples stray much further.
_BAND_STARTS = (_LEAST_SIZE, 8, 16, 32, 64, 128)
_BATCH_SIZE = 256
_SCORED = 128
_PASSES = 4


class GlobalNetwork(Network):
    """ReLU layers and a softplus. It notes the limits of the features that it sees."""

    def __init__(self, widths: Sequence[int], batch: Batch) -> None:
        super().__init__(list(itertools.pairwise(widths)), batch.features)
        self.limits = np.tile([[math.inf], [-math.inf]], (len(_BAND_STARTS), 1, 5))

    def forward(self, batch: Batch) -> torch.Tensor:
        band = np.searchsorted(_BAND_STARTS, batch.sizes, "right") - 1
        np.minimum.at(self.limits[:, 0], band, batch.features.astype(float))
        np.maximum.at(self.limits[:, 1], band, batch.features.astype(float))
        hidden = self.standardised(batch.features)
        for layer in self.layers[:-1]:
            hidden = layer(hidden).relu()
        outputs = torch.nn.functional.softplus(self.layers[-1](hidden)[:, 0])
        return outputs.log().index_select(0, torch.from_numpy(batch.example_of_row))


def _random_sizes(rng: np.random.Generator) -> list[int]:
    return list(map(int, rng.integers(_LEAST_SIZE, _LARGEST_SIZE + 1, SAMPLES_PER_DENSITY)))


def _example(values: Floats, unit: float, bounds: tuple[float, float], scored: Floats) -> Example:
    n = len(values)
    features = _core.global_features(_core.Sample(values, None, False), n, *bounds)
    return Example(
        values, np.full(n, 1 / n), np.full(n, unit), np.array([features]), bounds, scored
    )


def _checked_draws(task: Task, rng: np.random.Generator, size: int) -> Floats:
    draws = np.array(task(rng, size), float)
    if draws.shape != (size,):
        raise ValueError(f"task(rng, {size}) must return shape ({size},), not {draws.shape}")
    if not (inside := abs(draws) <= 1).all():
        raise ValueError(f"a task's draws must lie in [-1, 1], but one is {draws[~inside][0]}")
    if draws.min() == draws.max():
        raise ValueError("a task's draws must come from a density, but they are all equal")
    return draws


def _task_examples(task: Task, rng: np.random.Generator) -> list[Example]:
    sizes = _random_sizes(rng)
    draws = _checked_draws(task, rng, SCORING_POOL + sum(sizes))
    ordered, *samples = np.split(draws, np.cumsum([SCORING_POOL, *sizes[:-1]]))
    ordered.sort()
    return [
        _example(values, 1, (-1, 1), stratified(rng, ordered, _SCORED))
        for values in samples
        if values.min() < values.max()
    ]


def _normal_examples(nodes: Floats, rng: np.random.Generator) -> list[Example]:
    samples = map(rng.standard_normal, _random_sizes(rng))
    return [_example(x, x.std(ddof=1), (-math.inf, math.inf), nodes) for x in samples]


def _trained(
    widths: Sequence[int], stream: Iterator[Batch], rate: float, steps: int, progress: bool
) -> Model:
    network = GlobalNetwork(widths, next(stream))
    with torch.no_grad():
        network.layers[-1].bias.fill_(-1)  # start near a plausible bandwidth
        for layer in network.layers[:-1]:
            layer.bias.abs_()  # so that no unit of a narrow layer starts dead
    optimizer = torch.optim.Adam(network.parameters(), lr=rate, fused=True)
    record = fit(network, stream, [optimizer], steps, progress) | {"batch_size": _BATCH_SIZE}
    seen = np.isfinite(network.limits).all((1, 2))
    return Model("global", network.arrays(), network.limits[seen], record)


def train(task: Task, *, steps: int = 40_000, seed: int = 0, progress: bool = True) -> Model:
    """Train the five-feature network of `parzen.bandwidth.amortized` on your own tasks.

    Parameters
    ----------
    task : callable
        ``task(rng, size)`` picks a density on [-1, 1] at random, with the NumPy generator `rng`,
        and returns `size` independent draws from it.
    steps : int
        Each takes 256 samples, of 5 to 256 draws.
    seed : int
        The same seed gives the same model on one machine.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    Model
        Its `save` method writes the file that `amortized` takes as `model`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import parzen, parzen.training
    >>> def skewed(rng, size):
    ...     return 2 * rng.beta(2, rng.uniform(3, 9), size) - 1
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "skewed.npz")
    ...     parzen.training.train(skewed, steps=50, progress=False).save(path)
    ...     h = parzen.bandwidth.amortized([0.1, 0.2, 0.25, 0.3, 0.6], bounds=(0, 1), model=path)
    >>> 0 < h < 1
    True
    """
    with seeded(seed) as rng:
        stream = batches(rng, partial(_task_examples, task), _BATCH_SIZE, _PASSES)
        model = _trained((5, 128, 128, 1), stream, 5e-4, steps, progress)
    function, settings = (task.func, task.keywords) if isinstance(task, partial) else (task, {})
    name = getattr(function, "__qualname__", type(function).__qualname__)
    arguments = ", ".join(f"{key}={value!r}" for key, value in settings.items())
    model.record.update(seed=seed, task=f"{name}({arguments})")
    return model


def train_gaussian(*, steps: int = 10_000, seed: int = 0, progress: bool = True) -> Model:
    """Train h = sd * net(n) on normal samples. The arguments are as for `train`."""
    nodes, weights = roots_hermitenorm(256)
    matter = weights > 1e-16  # the others change no digit of a score
    with seeded(seed) as rng:
        examples = partial(_normal_examples, nodes[matter])
        stream = batches(rng, examples, _BATCH_SIZE, _PASSES, weights[matter] / weights.sum())
        model = _trained((1, 4, 4, 1), stream, 1e-3, steps, progress)
    model.record.update(seed=seed, task="standard normal")
    return model
