"""Each selector's integrated squared error on the Marron-Wand mixtures, for docs/bandwidths.md.

Run it as ``python bench/selector_error.py``.
"""

import warnings

import numpy as np
import parzen

SELECTORS = ["scott", "silverman", "sj", "isj", "lscv", "mlcv"]
SAMPLES = 100
# Marron and Wand (1992), table 1: each component's (weight, mean, standard deviation).
MIXTURES = {
    "Gaussian": [(1, 0, 1)],
    "skewed": [(1 / 5, 0, 1), (1 / 5, 1 / 2, 2 / 3), (3 / 5, 13 / 12, 5 / 9)],
    "strongly skewed": [(1 / 8, 3 * ((2 / 3) ** k - 1), (2 / 3) ** k) for k in range(8)],
    "kurtotic": [(2 / 3, 0, 1), (1 / 3, 0, 0.1)],
    "outlier": [(0.1, 0, 1), (0.9, 0, 0.1)],
    "bimodal": [(0.5, -1, 2 / 3), (0.5, 1, 2 / 3)],
    "separated bimodal": [(0.5, -1.5, 0.5), (0.5, 1.5, 0.5)],
    "skewed bimodal": [(0.75, 0, 1), (0.25, 1.5, 1 / 3)],
    "trimodal": [(0.45, -1.2, 0.6), (0.45, 1.2, 0.6), (0.1, 0, 0.25)],
    "claw": [(0.5, 0, 1), *((0.1, k / 2 - 1, 0.1) for k in range(5))],
    "double claw": [
        (0.49, -1, 2 / 3),
        (0.49, 1, 2 / 3),
        *((1 / 350, (k - 3) / 2, 0.01) for k in range(7)),
    ],
    "asymmetric claw": [
        (0.5, 0, 1),
        *((2.0 ** (1 - k) / 31, k + 0.5, 2.0**-k / 10) for k in range(-2, 3)),
    ],
    "asymmetric double claw": [
        *((0.46, 2 * k - 1, 2 / 3) for k in range(2)),
        *((1 / 300, -k / 2, 0.01) for k in (1, 2, 3)),
        *((7 / 300, k / 2, 0.07) for k in (1, 2, 3)),
    ],
    "smooth comb": [(2.0 ** (5 - k) / 63, (65 - 96 / 2**k) / 21, 32 / 63 / 2**k) for k in range(6)],
    "discrete comb": [
        *((2 / 7, (12 * k - 15) / 7, 2 / 7) for k in range(3)),
        *((1 / 21, 2 * k / 7, 1 / 21) for k in (8, 9, 10)),
    ],
}


def normal(x, variance):
    return np.exp(-x * x / (2 * variance)) / np.sqrt(2 * np.pi * variance)


def squared_error(x, h, weights, means, deviations):
    """The integral of (estimate - mixture)^2, in closed form."""
    estimate = parzen.KDE(x, h * 2**0.5).pdf(x).mean()
    both = (normal(x[:, None] - means, h * h + deviations**2) @ weights).mean()
    truth = (
        weights @ normal(means[:, None] - means, deviations[:, None] ** 2 + deviations**2) @ weights
    )
    return estimate - 2 * both + truth


def ratios(mixture, n):
    """Each selector's mean error, over that of the best bandwidth for each sample."""
    weights, means, deviations = np.array(mixture, dtype=float).T
    rng, errors = np.random.default_rng(n), []
    for _ in range(SAMPLES):
        which = rng.choice(len(weights), n, p=weights / weights.sum())
        x = rng.normal(means[which], deviations[which])
        widths = [parzen.KDE(x, name).bandwidth for name in SELECTORS]
        row = [
            squared_error(x, h, weights, means, deviations)
            for h in [*widths, *np.geomspace(0.004, 1, 50)]
        ]
        errors.append([*row[: len(widths)], min(row)])
    *chosen, best = np.mean(errors, axis=0)
    return np.array(chosen) / best


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(f"| mixture | {' | '.join(SELECTORS)} |\n{'| --- ' * (len(SELECTORS) + 1)}|")
    table = {name: [ratios(mixture, n) for n in (100, 2000)] for name, mixture in MIXTURES.items()}
    table["**geometric mean**"] = np.exp(np.log(list(table.values())).mean(axis=0))
    for name, (small, large) in table.items():
        cells = (f"{a:.2f} / {b:.2f}" for a, b in zip(small, large, strict=True))
        print(f"| {name} | {' | '.join(cells)} |")
