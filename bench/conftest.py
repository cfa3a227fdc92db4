"""Times parzen beside its peers, and prints one table of ratios and errors."""

import time
import warnings

import pytest
from rivals import Sliced

ROWS = []


def best_time(call, budget=1.0):
    """The least time of as many calls as fit the budget, and the result."""
    times, deadline = [], time.perf_counter() + budget
    while len(times) < 2000 and (not times or time.perf_counter() < deadline):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def time_peer(peer):
    with warnings.catch_warnings(action="ignore"):
        if hasattr(peer, "own_timing"):
            return peer.own_timing()
        if not isinstance(peer, Sliced):
            return best_time(peer)
        fitting, fitted = best_time(peer.fit, 0.2)
        scoring, result = best_time(lambda: peer.score(fitted))
        return fitting + scoring * peer.factor, result


def duration(seconds):
    unit, size = next(
        (u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if seconds >= s
    )
    return f"{figure(seconds / (size or 1e-9))} {unit}"


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@pytest.fixture
def race(benchmark):
    """race(title, ours, peers, target, error): the target is a ratio to the fastest peer.

    `error` maps any runner's result to its error. With `at_most`, the "peer" is parzen's own plain
    case, and the target bounds our time over its time.
    """

    def run(title, ours, peers, target=None, error=None, at_most=False):
        result = benchmark(ours)
        own = benchmark.stats.stats.min

        def entry(seconds, result):
            return duration(seconds) + (f" ({error(result):.0e})" if error else "")

        timed = {
            name + "\\*" * isinstance(peer, Sliced): time_peer(peer) for name, peer in peers.items()
        }
        fastest = min(seconds for seconds, _ in timed.values())
        ratio = own / fastest if at_most else fastest / own
        goal = "" if target is None else f"{'≤' if at_most else '≥'} {target:,}"
        if target is not None and (ratio > target if at_most else ratio < target):
            goal += ", missed"
        others = "; ".join(f"{name} {entry(*found)}" for name, found in timed.items())
        ROWS.append([title, entry(own, result), others, f"{figure(ratio)}x", goal])

    return run


@pytest.fixture
def report():
    """Adds a row that is no race."""
    return lambda *cells: ROWS.append(list(cells))


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("times (errors); * estimated from a slice")
    header = ["case", "parzen", "against", "ratio", "target"]
    for row in [header, ["---"] * 5, *ROWS]:
        terminalreporter.write_line(f"| {' | '.join(row)} |")
