"""Times parzen beside its peers, and prints one table of ratios and errors."""

import pytest
from rivals import Sliced
from timing import duration, figure, time_peer

ROWS = []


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
