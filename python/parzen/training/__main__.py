"""Trains a shipped model: python -m parzen.training gmm gmm.npz"""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from .. import training

# Each entry gives a function of `steps` and `seed`. They are lazy so that --help needs no PyTorch.
_TRAINERS: dict[str, Callable[[], Callable[..., training.Model]]] = {
    "gmm": lambda: partial(training.train, partial(training.mixture_task, components=32)),
    "multifamily": lambda: partial(training.train, training.family_task),
    "gaussian": lambda: training.train_gaussian,
    "local": lambda: training.train_local,
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m parzen.training", description=__doc__)
    parser.add_argument("model", choices=_TRAINERS)
    parser.add_argument("output", type=Path, help="the file to write")
    parser.add_argument("--steps", type=int, help="default: as for the shipped model")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args(arguments)
    if given.output.is_dir() or not given.output.parent.is_dir():
        parser.error(f"{given.output} must be a file in an existing folder")
    steps = {} if given.steps is None else {"steps": given.steps}
    model = _TRAINERS[given.model]()(seed=given.seed, **steps)
    model.record["command"] = (
        f"{parser.prog} {given.model} {given.output.name} "
        f"--steps {model.record['steps']} --seed {given.seed}"
    )
    model.save(given.output)


if __name__ == "__main__":
    main()
