"""How much slower the plan's choice is than the best route. This set cpp/parzen/sum/costs.hpp."""

import itertools

import pytest
from parzen import KDE
from samples import make, on_route
from timing import best_time

CASES = list(itertools.product([100, 1000, 10**4, 10**5, 10**6], [1, 30, 300, 1000, 10**4, 10**5]))


def route_time(kde, route, queries):
    """From 1,000 queries construction counts; fewer go to an estimator that was used once."""
    if len(queries) >= 1000:
        return best_time(lambda: on_route(kde, route).pdf(queries), 0.1)[0]
    used = on_route(kde, route)
    used.pdf(queries)
    return best_time(lambda: used.pdf(queries), 0.03)[0]


@pytest.mark.parametrize("d", [1, 2, 3, 4, 8])
def test_the_plan(report, d):
    ratios = {}
    for n, m in CASES:
        if n * m > (1e10 if d < 4 else 1e9):
            continue
        kde, queries = KDE(make("normal", n, d), "scott"), make("normal", m, d, 1)
        routes = ["direct", "tree"] + ["expansion"] * (d < 3 or (d == 3 and m >= 1000))
        best = min(route_time(kde, route, queries) for route in routes)
        ratios[n, m] = route_time(kde, "auto", queries) / best
    (n, m), worst = max(ratios.items(), key=lambda item: item[1])
    title = f"chosen route, d = {d}: worst of {len(ratios)} (n = {n:,}, m = {m:,})"
    report(title, "", "best forced route", f"{worst:.2f}x", "≤ 1.3" + ", missed" * (worst > 1.3))
