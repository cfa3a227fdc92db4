"""Trains the model that gives each observation its own bandwidth."""

import itertools
import math

import numpy as np
import torch
from torch.nn.functional import pad

from .. import _core
from ..bandwidth._model_file import Model
from ._batches import SAMPLES_PER_DENSITY, SCORING_POOL, Batch, Example, batches, stratified
from ._fit import Network, fit, seeded
from ._random import log_uniform
from ._realistic import random_population, with_flaws

_SIZES = (2, 1024)
_WIDTH = 96
_BATCH_SIZE = 96
_SCORED = 256


class LocalNetwork(Network):
    """Embeds each row, and joins the embedding with a summary of the whole sample's."""

    def __init__(self, batch: Batch) -> None:
        hidden = [(_WIDTH, _WIDTH)] * 4
        super().__init__(
            [(_core.local_feature_count, _WIDTH), *hidden, (_WIDTH, 1)], batch.features
        )
        self.half_precision = False

    def forward(self, batch: Batch) -> torch.Tensor:
        embed, summarise, broadcast, join, refine, output = self.layers
        # PyTorch compiles a kernel for each shape that it meets, so the rows come in few sizes.
        rows = len(batch.values)
        padding = -rows % 512
        example = pad(torch.from_numpy(batch.example_of_row), (0, padding))
        member = torch.zeros(rows + padding, len(batch.sizes), dtype=self.dtype())
        pooling = torch.zeros_like(member)
        member[torch.arange(len(example)), example] = 1
        pooling[torch.arange(rows), example[:rows]] = torch.from_numpy(batch.shares).to(pooling)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.half_precision):
            features = pad(self.standardised(batch.features).to(member), (0, 0, 0, padding))
            embedded = embed(features).relu_()
            context = broadcast(summarise(pooling.T @ embedded).relu_())
            joined = torch.addmm(join(embedded), member, context).relu_()
            raw: torch.Tensor = output(refine(joined).relu_())[:rows, 0].float()
        return _core.largest_log_ratio * torch.tanh(raw / _core.largest_log_ratio)

    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.half_precision else torch.float32


def _random_size(rng: np.random.Generator) -> int:
    kind = rng.random()
    low, high = (_SIZES[0], 4) if kind < 0.04 else (4, 320) if kind < 0.96 else (320, _SIZES[1])
    return round(log_uniform(rng, low, high))


def _examples(rng: np.random.Generator) -> list[Example]:
    sizes = [_random_size(rng) for _ in range(SAMPLES_PER_DENSITY)]
    draws, low, high, flawed = random_population(rng, SCORING_POOL + sum(sizes))
    ordered = np.sort(draws[:SCORING_POOL])
    examples = []
    for end, n in zip(itertools.accumulate(sizes), sizes, strict=True):
        values, weights = draws[SCORING_POOL + end - n : SCORING_POOL + end], None
        scored = stratified(rng, ordered, _SCORED)
        if flawed:
            values, weights, scored = with_flaws(rng, values, scored, low, high)
        sample = _core.Sample(values, weights, False)
        if sample.low == sample.high:
            continue
        size = n if weights is None else max(weights.sum() ** 2 / (weights @ weights), 2)
        # The room for improvement shrinks with n, so larger samples count for more.
        importance = math.sqrt(min(size, 256) / 50) * (0.5 if flawed else 1)
        described = _core.local_example(sample, None, size, low, high)
        examples.append(Example(*described, (low, high), scored, importance))
    return examples


def _warm_up_then_decay(done: float) -> float:
    return min(done / 0.01 + 0.01, 1 - done)


def train_local(*, steps: int = 30_000, seed: int = 0, progress: bool = True) -> Model:
    """Train the network of `parzen.bandwidth.amortized_local`. The arguments are as for `train`."""
    with seeded(seed) as rng:
        stream = batches(rng, _examples, _BATCH_SIZE)
        network = LocalNetwork(next(stream))
        network.half_precision = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        matrices = [layer.weight for layer in network.layers[:-1]]
        others = [network.layers[-1].weight, *(layer.bias for layer in network.layers)]
        optimizers = [
            torch.optim.Muon(matrices, lr=6e-3, weight_decay=0.01),
            torch.optim.Adam(others, lr=2e-3, fused=True),
        ]
        record = fit(network, stream, optimizers, steps, progress, _warm_up_then_decay)
    record |= {"seed": seed, "batch_size": _BATCH_SIZE, "bfloat16": network.half_precision}
    return Model("local", network.arrays(), np.array(_SIZES, float), record)
