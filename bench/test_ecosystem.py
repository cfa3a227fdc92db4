"""parzen inside scikit-learn and seaborn."""

import parzen.sklearn
import pytest
import seaborn
import sklearn.neighbors
from matplotlib.figure import Figure
from rivals import relative_error, sliced
from samples import make


@pytest.mark.parametrize(("d", "target"), [(2, 100), (8, 30)])
def test_score_samples(race, d, target):
    x, h = make("normal", 10**4, d), 1e4 ** (-1 / (d + 4))
    theirs = sklearn.neighbors.KernelDensity
    race(
        f"fit and score_samples, d = {d}, n = m = 1e4",
        lambda: parzen.sklearn.KernelDensity(bandwidth=h).fit(x).score_samples(x),
        {
            "scikit-learn": sliced(
                lambda: theirs(bandwidth=h).fit(x), theirs.score_samples, x, len(x), 1e7
            )
        },
        target,
        relative_error(x, h, x, log=True),
    )


def test_kdeplot(race):
    x, y = make("normal", 50_000, 2).T

    def draw():
        return seaborn.kdeplot(x=x, y=y, ax=Figure().subplots())

    def patched():
        with parzen.patch_scipy():
            return draw()

    race("2-D kdeplot of 50,000 points", patched, {"unpatched": draw}, 20)
