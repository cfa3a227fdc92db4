"""Markdown tables, and the paired bootstrap behind their bands."""

import numpy as np

REPLICATES = 1000


def print_table(title, header, rows):
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def figure(value):
    if abs(value) >= 1e4:
        return f"{value:.0e}".replace("e+0", "e").replace("e+", "e")
    return f"{value:.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 3}f}"


def bands(values):
    """The mean of each column of (tasks, columns), with its 90% band. Columns share resamples."""
    rng, tasks = np.random.default_rng(0), len(values)
    means = [
        np.bincount(rng.integers(tasks, size=tasks), minlength=tasks) @ values / tasks
        for _ in range(REPLICATES)
    ]
    columns = zip(values.mean(0), *np.quantile(means, [0.05, 0.95], axis=0), strict=True)
    return [f"{figure(mean)} ({figure(low)}, {figure(high)})" for mean, low, high in columns]


def against_first(scores):
    """The first column's mean, then each other column's paired difference from it."""
    return [figure(scores[:, 0].mean()), *bands(scores[:, 1:] - scores[:, :1])]
