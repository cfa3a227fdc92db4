"""The training loop that all models share."""

import contextlib
import platform
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm.auto import trange

from .._config import __version__
from ._batches import Batch

_AVERAGE_DECAY = 0.999


class Network(torch.nn.Module):
    """Maps a batch to each row's log(h / unit). The first of `layers` takes standard scores."""

    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, shapes: Sequence[tuple[int, int]], features: NDArray[Any]) -> None:
        super().__init__()
        self.layers = [torch.nn.Linear(*shape) for shape in shapes]
        self.registered = torch.nn.ModuleList(self.layers)
        inputs = torch.from_numpy(features[:, : shapes[0][0]])
        self.register_buffer("centre", inputs.mean(0))
        self.register_buffer("spread", inputs.std(0).clamp(min=0.02))

    def standardised(self, features: NDArray[Any]) -> torch.Tensor:
        return (torch.from_numpy(features[:, : len(self.centre)]) - self.centre).div_(self.spread)

    def arrays(self) -> list[tuple[NDArray[np.float32], NDArray[np.float32]]]:
        """The layers, with the standardisation folded into the first."""
        layers = [(layer.weight.detach(), layer.bias.detach()) for layer in self.layers]
        weights = layers[0][0] / self.spread
        layers[0] = weights, layers[0][1] - weights @ self.centre
        return [(weights.numpy().copy(), bias.numpy().copy()) for weights, bias in layers]


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """One thread, which suits layers this small, and seeds that leave the caller's state alone."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield np.random.default_rng(seed)
    finally:
        torch.set_num_threads(threads)


def fit(
    network: Network,
    batches: Iterator[Batch],
    optimizers: Sequence[torch.optim.Optimizer],
    steps: int,
    progress: bool,
    schedule: Callable[[float], float] = lambda done: 1.0,
) -> dict[str, Any]:
    """Minimise the log score, leave the averaged weights in `network`, and describe the run."""
    if steps < 1:
        raise ValueError(f"steps must be at least 1, not {steps}")
    started = time.process_time()
    parameters = list(network.parameters())
    averages = [parameter.detach().clone() for parameter in parameters]
    rates = [(group, group["lr"]) for each in optimizers for group in each.param_groups]
    running_score = 0.0
    bar = trange(steps, disable=not progress, mininterval=1)
    for step, batch in zip(bar, batches, strict=False):
        log_ratios = network(batch)
        scores, slopes = batch.log_scores(log_ratios.detach().numpy())
        slopes *= batch.importance[batch.example_of_row]
        network.zero_grad()
        log_ratios.backward(torch.from_numpy(slopes).float())
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, error_if_nonfinite=True, foreach=True)
        for group, rate in rates:
            group["lr"] = rate * schedule(step / steps)
        for optimizer in optimizers:
            optimizer.step()
        # Early on the average forgets faster, so that short runs lose their random start.
        share = max(1 - _AVERAGE_DECAY, 9 / (step + 10))
        for average, parameter in zip(averages, parameters, strict=True):
            average.lerp_(parameter.detach(), share)
        # The median, since a tiny unbounded sample now and then scores thousands of bits.
        running_score += share * (float(np.median(scores)) - running_score)
        if step % 100 == 0:
            bar.set_postfix(median_bits=f"{running_score:.4f}", refresh=False)
    for average, parameter in zip(averages, parameters, strict=True):
        parameter.detach().copy_(average)
    return {
        "steps": steps,
        "cpu_seconds": round(time.process_time() - started),
        "parzen": __version__,
        "numpy": np.__version__,
        "torch": str(torch.__version__),
        "machine": platform.machine(),
    }
