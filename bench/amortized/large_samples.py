"""The scaling past the trained sizes: python bench/amortized/large_samples.py"""

import numpy as np
import parzen
from parzen.training import Mixture
from tables import print_table

SELECTORS = ("amortized-local", "amortized", "sj")
TASKS, SCORING_DRAWS = 200, 100_000


def excess_bits(rng, n):
    mixture = Mixture.random(rng)
    x, y = mixture.draw(rng, n), mixture.draw(rng, SCORING_DRAWS)
    estimates = [parzen.KDE(x, name, bounds=(-1, 1), boundary="truncate") for name in SELECTORS]
    return np.array([kde.log_score(y) for kde in estimates]) + np.log2(mixture.pdf(y)).mean()


def main():
    rows = []
    for n in (1_000, 10_000, 100_000):
        rng = np.random.default_rng([2608, n])
        means = np.mean([excess_bits(rng, n) for _ in range(TASKS)], axis=0)
        rows.append([f"{n:,}", *(f"{mean:.4f}" for mean in means)])
    print_table("Mixtures, K = 32: bits above the truth", ["n", *SELECTORS], rows)


if __name__ == "__main__":
    main()
