"""Task generators and training for the amortized selectors.

The generators need only NumPy and SciPy. Training needs the extra `training`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ..bandwidth._model_file import Model
from ._families import FAMILIES, family_task
from ._mixtures import Mixture, mixture_task

if TYPE_CHECKING:
    from ._local import train_local
    from ._published import train, train_gaussian

__all__ = [
    "FAMILIES",
    "Mixture",
    "Model",
    "family_task",
    "mixture_task",
    "train",
    "train_gaussian",
    "train_local",
]

_NEED_PYTORCH = {"train": "._published", "train_gaussian": "._published", "train_local": "._local"}


def __getattr__(name: str) -> object:
    if name not in _NEED_PYTORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(_NEED_PYTORCH[name], __name__), name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"training needs {error.name}, from parzen's extra 'training'", name=error.name
        ) from error
