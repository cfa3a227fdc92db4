"""The CPU quota that Linux control groups put on this process."""

import math
import os


def _read(*path: str) -> str:
    try:
        with open(os.path.join(*path), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _group_quota(folder: str) -> float:
    """Cores allowed by one group, in either version of the interface."""
    words = _read(folder, "cpu.max").split() or [
        _read(folder, name).strip() for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us")
    ]
    if len(words) == 2 and all(word.isdigit() and int(word) for word in words):
        return int(words[0]) / int(words[1])
    return math.inf


def cpu_quota(root: str = "/") -> int | None:
    """The tightest quota of the process's group and its ancestors, in cores rounded up."""
    least = math.inf
    for line in _read(root, "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        parts = [part for part in path.split("/") if part]
        for depth in range(len(parts) + 1):
            folder = os.path.join(root, "sys/fs/cgroup", controllers, *parts[:depth])
            least = min(least, _group_quota(folder))
    return math.ceil(least) if least < math.inf else None
