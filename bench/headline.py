"""The headline rows on narrower vectors, one thread and a busy machine; draws their chart too."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from KDEpy import FFTKDE
from matplotlib.figure import Figure
from parzen import KDE, bandwidth, gaussian_kde
from rivals import R, nodes_of, scipy_kde
from samples import make
from timing import best_time, duration, figure, time_peer


def rows():
    """Yields (title, parzen's call, the peer's name, its call)."""
    for d in (1, 2, 3):
        x = make("normal", 10**5, d)
        ours = lambda columns=x.T.copy(): gaussian_kde(columns)(columns)  # noqa: B008, E731
        yield f"pdf, d = {d}, n = m = 1e5", ours, "SciPy", scipy_kde(x, x)
    x = make("normal", 10**6, 2)
    limits = np.c_[x.min(0) - 0.3, x.max(0) + 0.3].tolist()
    nodes = nodes_of([np.linspace(*ends, 256) for ends in limits])
    yield (
        "256 x 256 grid, n = 1e6",
        lambda: KDE(x, 0.1).grid(256, limits=limits),
        "KDEpy",
        lambda: FFTKDE(bw=0.1).fit(x).evaluate(nodes),
    )
    line = make("normal", 10**6)[:, 0]
    yield "Sheather-Jones, n = 1e6", lambda: bandwidth.sheather_jones(line), "R", R("bw.SJ", line)


def mean_time(call):
    """On a busy machine the best call is a lucky one."""
    call()
    start, calls = time.perf_counter(), 0
    while time.perf_counter() < start + 4:
        call()
        calls += 1
    return (time.perf_counter() - start) / calls


def times_under(how, **environment):
    command = [sys.executable, __file__, how]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def busy_times():
    with ExitStack() as stack:
        for _ in range(os.cpu_count()):
            hog = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(hog.kill)
        return times_under("mean"), times_under("mean", OMP_NUM_THREADS="1")


def draw(titles, peers, series):
    ax = Figure(figsize=(7.5, 3.6), layout="constrained").subplots()
    places = np.arange(len(titles))
    for k, (name, ratios) in enumerate(series.items()):
        bars = ax.barh(places + 0.28 * (k - 1), ratios, 0.26, label=name)
        ax.bar_label(bars, [f"{figure(ratio)}x" for ratio in ratios], padding=3, fontsize=8)
    ax.set_yticks(places, [f"{t}\nagainst {p}" for t, p in zip(titles, peers, strict=True)])
    ax.set(xscale="log", xlim=(1, 4e5), xlabel="times as fast as the peer")
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="lower right")
    ax.figure.savefig(Path(__file__).parents[1] / "docs/images/speed.png", dpi=110)


def main():
    titles, _, peers, calls = zip(*rows(), strict=True)
    theirs = np.array([time_peer(call)[0] for call in calls])
    quiet = {
        "default": times_under("best"),
        "AVX2": times_under("best", PARZEN_ISA="avx2"),
        "one thread": times_under("best", OMP_NUM_THREADS="1"),
    }
    draw(titles, peers, {name: theirs / times for name, times in quiet.items()})
    header = ["case", "peer", *quiet, "busy: default threads / one thread"]
    print(f"| {' | '.join(header)} |\n{'| --- ' * len(header)}|")
    for k, (default, one) in enumerate(zip(*busy_times(), strict=True)):
        cells = [titles[k], f"{peers[k]} {duration(theirs[k])}"]
        cells += [f"{duration(t[k])}, {figure(theirs[k] / t[k])}x" for t in quiet.values()]
        cells.append(f"{duration(default)} / {duration(one)} = {default / one:.2f}")
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__" and len(sys.argv) == 1:
    main()
elif __name__ == "__main__":
    timer = mean_time if sys.argv[1] == "mean" else lambda call: best_time(call)[0]
    print(json.dumps([timer(ours) for _, ours, _, _ in rows()]))
