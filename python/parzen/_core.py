"""Loads the build of the C++ core that suits this processor."""

import os
from importlib import import_module

from . import _cpu
from ._quota import cpu_quota

_NAMES = ("baseline", "avx2", "avx512")
_wanted = os.environ.get("PARZEN_ISA") or _NAMES[-1]
if _wanted not in _NAMES:
    raise ImportError(f"PARZEN_ISA is {_wanted!r}; it must be one of {', '.join(_NAMES)}")

available_instruction_sets = _NAMES[: _cpu.level + 1]
instruction_set = _NAMES[min(_NAMES.index(_wanted), _cpu.level)]

# libgomp's idle threads spin for milliseconds, which on a busy machine starves the one that they
# wait for. It reads this setting once, as it is loaded.
_limits_spinning = not os.environ.keys() & {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"}
if _limits_spinning:
    os.environ["GOMP_SPINCOUNT"] = "3000"
_build = import_module(f"._core_{instruction_set}", __package__)
if _limits_spinning:
    del os.environ["GOMP_SPINCOUNT"]
globals().update({name: value for name, value in vars(_build).items() if name[0] != "_"})

# OpenMP counts the host's cores, not those that a container may use.
if "OMP_NUM_THREADS" not in os.environ and (_quota := cpu_quota()):
    _build.set_thread_cap(_quota)
