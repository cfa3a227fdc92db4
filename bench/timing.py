"""Timing a call, and printing the time."""

import time
import warnings

from rivals import Sliced


def best_time(call, budget=1.0):
    """The least time of as many calls as fit the budget, and the result."""
    times, deadline = [], time.perf_counter() + budget
    # A quick call runs twice at least, since the first may build tables.
    while len(times) < 2000 and (
        not times or time.perf_counter() < deadline or (len(times) == 1 and times[0] < 0.5)
    ):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def time_peer(peer, budget=1.0):
    with warnings.catch_warnings(action="ignore"):
        if hasattr(peer, "own_timing"):
            return peer.own_timing()
        if not isinstance(peer, Sliced):
            return best_time(peer, budget)
        fitting, fitted = best_time(peer.fit, budget / 5)
        scoring, result = best_time(lambda: peer.score(fitted), budget)
        return fitting + scoring * peer.factor, result


def duration(seconds):
    unit, size = next(
        (u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if seconds >= s
    )
    return f"{figure(seconds / (size or 1e-9))} {unit}"


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
