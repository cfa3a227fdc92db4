"""Finds the amortized selectors' networks, and keeps them loaded."""

import functools
import os

from .. import _core
lazy from ._model_file import Model  # zipfile and json are slow to load

type ModelName = str | os.PathLike[str]

_GLOBAL_MODELS = ("gmm", "multifamily", "gaussian")
_FOLDER = os.path.join(os.path.dirname(__file__), "models")


def shipped_path(name: str) -> str:
    return os.path.join(_FOLDER, f"{name}.npz")


def _load[Network: (_core.GlobalModel, _core.LocalModel)](
    path: str, expected: type[Network]
) -> Network:
    model = Model.load(path)
    network = model.compile()
    if not isinstance(network, expected):
        raise ValueError(f"{path} holds a {model.kind} model, which is for the other selector")
    return network


@functools.cache
def _shipped_global(name: str) -> _core.GlobalModel:
    return _load(shipped_path(name), _core.GlobalModel)


@functools.lru_cache(maxsize=16)
def _users_global(path: str, revision: tuple[int, ...]) -> _core.GlobalModel:
    """`revision` makes the cache miss once the file is rewritten."""
    return _load(path, _core.GlobalModel)


def global_network(model: ModelName) -> _core.GlobalModel:
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"model must be a name or a model file's path, not {type(model).__name__}")
    if model in _GLOBAL_MODELS:
        return _shipped_global(model)
    if not os.path.isfile(model):
        raise ValueError(
            f"unknown model {os.fspath(model)!r}; choose from "
            f"{', '.join(map(repr, _GLOBAL_MODELS))}, or give the path of a model file"
        )
    file = os.stat(model)
    return _users_global(os.path.abspath(model), (file.st_ino, file.st_size, file.st_mtime_ns))


@functools.cache
def local_network() -> _core.LocalModel:
    return _load(shipped_path("local"), _core.LocalModel)
