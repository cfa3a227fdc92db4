"""Makes other libraries' calls of SciPy's gaussian_kde use parzen's."""

import sys
from contextlib import AbstractContextManager, ExitStack
from types import ModuleType
from typing import Any

from ._scipy import gaussian_kde

_SCIPYS = gaussian_kde.__mro__[1]


def _holders(cls: type) -> dict[str, dict[str, Any]]:
    """The namespaces of the loaded modules that have imported the class."""
    spaces = {
        name: vars(module)
        for name, module in sys.modules.copy().items()
        if issubclass(type(module), ModuleType)
    }
    # Each class must stay in the module that defines it, where pickle looks for it.
    homes = (_SCIPYS.__module__, "parzen")
    return {
        name: space
        for name, space in spaces.items()
        if space.get("gaussian_kde") is cls and not name.startswith(homes)
    }


def _restore(ours_before: set[str]) -> None:
    for name, space in _holders(gaussian_kde).items():
        if name not in ours_before:
            space["gaussian_kde"] = _SCIPYS


def patch_scipy() -> AbstractContextManager[object]:
    """Make seaborn, pandas and other callers of `scipy.stats.gaussian_kde` get parzen's.

    It takes effect at once, whether they were imported before or are imported after. Used as a
    context manager, it undoes itself on leaving.

    Examples
    --------
    >>> import parzen, scipy.stats
    >>> with parzen.patch_scipy():
    ...     scipy.stats.gaussian_kde is parzen.gaussian_kde
    True
    >>> scipy.stats.gaussian_kde is parzen.gaussian_kde
    False
    """
    undo = ExitStack()
    if "scipy.stats" in _holders(_SCIPYS):  # or else an earlier patch is in force, and stays so
        undo.callback(_restore, set(_holders(gaussian_kde)))
    for space in _holders(_SCIPYS).values():
        space["gaussian_kde"] = gaussian_kde
    return undo
