"""What this installation runs on."""

import sys
lazy from importlib.metadata import version

from . import _core

__version__ = "0.1.0"


def show_config() -> None:
    """Print the instruction set in use, the number of threads, and versions.

    Examples
    --------
    >>> import parzen
    >>> parzen.show_config()  # doctest: +ELLIPSIS
    parzen ...
    instruction set ...
    """
    available = ", ".join(_core.available_instruction_sets)
    rows = {
        "parzen": __version__,
        "instruction set": f"{_core.instruction_set} (available: {available})",
        "threads": _core.thread_count(),
        "python": sys.version.split()[0],
        "numpy": version("numpy"),
        "scipy": version("scipy"),
    }
    for name, value in rows.items():
        print(f"{name:<16}{value}")
