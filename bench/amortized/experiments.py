"""Liang and Du's three experiments: python bench/amortized/experiments.py

The models for K = 8 and 16 are trained on the first run, and kept in --models.
"""

import argparse
import math
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import parzen
from parzen import _core, bandwidth, training
from scipy.special import roots_hermitenorm
from tables import against_first, bands, figure, print_table

SIZES = (5, 10, 20, 50, 100, 256)
SCORING_DRAWS = 1024
INTERVAL = (-1.0, 1.0)
# Training uses seed 0.
SEED = 2608


def on_raw_sample(selector, **options):
    return lambda x, bounds: selector(x, **options)


def network(model):
    return lambda x, bounds: bandwidth.amortized(x, bounds=bounds, model=model)


LOCAL = {"local": lambda x, bounds: bandwidth.amortized_local(x, bounds=bounds)}
CLASSICAL = {
    "Silverman": on_raw_sample(bandwidth.silverman),
    "Sheather-Jones": on_raw_sample(bandwidth.sheather_jones),
    "LSCV": on_raw_sample(bandwidth.lscv, refine=False),
}


def log_scores(selectors, samples, scored, shares=None, bounds=INTERVAL):
    """(tasks, selectors): each truncated estimate's score, on draws that the selectors share."""
    tasks, n = samples.shape
    shares = np.full(SCORING_DRAWS, 1 / SCORING_DRAWS) if shares is None else shares
    limits = np.tile(bounds or (-math.inf, math.inf), (tasks, 1))
    columns = []
    for select in selectors.values():
        h = np.empty_like(samples)
        for row, x in zip(h, samples, strict=True):
            row[:] = select(x, bounds)
        ones = np.ones_like(h)
        columns.append(_core.log_scores(samples, ones, h, [n] * tasks, limits, scored, shares)[0])
    return np.stack(columns, axis=1)


def split(draws):
    """Samples, whose first n columns serve at size n, and scoring draws."""
    return [np.ascontiguousarray(part) for part in np.hsplit(np.array(draws), [SIZES[-1]])]


def gaussian_experiment(tasks):
    samples = np.random.default_rng([SEED, 1]).standard_normal((tasks, SIZES[-1]))
    nodes, weights = roots_hermitenorm(256)
    scored, shares = np.tile(nodes, (tasks, 1)), weights / weights.sum()
    entropy = math.log2(2 * math.pi * math.e) / 2
    selectors = {"gaussian": network("gaussian")} | CLASSICAL | LOCAL
    rows = [
        [n, *against_first(log_scores(selectors, samples[:, :n], scored, shares, None) - entropy)]
        for n in SIZES
    ]
    print_table(
        "Gaussian: bits above the truth; the others, above the first", ["n", *selectors], rows
    )


def family_experiment(tasks, mixture_models):
    rng, each = np.random.default_rng([SEED, 2]), tasks // len(training.FAMILIES)
    families = np.repeat(training.FAMILIES, each)
    size = SIZES[-1] + SCORING_DRAWS
    samples, scored = split([training.family_task(rng, size, family) for family in families])
    selectors = {"multifamily": network("multifamily")} | CLASSICAL | LOCAL | mixture_models
    scores = {n: log_scores(selectors, samples[:, :n], scored) for n in SIZES}
    rows = [[n, *against_first(scores[n])] for n in SIZES]
    print_table("Ten families: bits; the others, above the first", ["n", *selectors], rows)

    def lead(part):
        classical = part[:, 1 : 1 + len(CLASSICAL)]
        return classical[:, classical.mean(0).argmin()] - part[:, 0]

    rows = [
        [family, *bands(np.stack([lead(scores[n][families == family]) for n in SIZES], axis=1))]
        for family in training.FAMILIES
    ]
    title = "Each family: the best classical selector's bits above multifamily"
    print_table(title, ["family", *(f"n = {n}" for n in SIZES)], rows)


def mixture_tasks(tasks, components):
    rng = np.random.default_rng([SEED, 3, components])
    mixtures = [training.Mixture.random(rng, components) for _ in range(tasks)]
    return mixtures, *split([each.draw(rng, SIZES[-1] + SCORING_DRAWS) for each in mixtures])


def mixture_experiment(tasks, components, mixture_models):
    mixtures, samples, scored = mixture_tasks(tasks, components)
    truth = np.array([-np.log2(m.pdf(y)).mean() for m, y in zip(mixtures, scored, strict=True)])
    own = f"K = {components}"
    selectors = {own: mixture_models[own]} | CLASSICAL | LOCAL | mixture_models
    selectors["multifamily"] = network("multifamily")
    excess = {n: log_scores(selectors, samples[:, :n], scored) - truth[:, None] for n in SIZES}
    title = f"Mixtures, {own}: bits above the truth"
    rows = [[n, *against_first(excess[n])] for n in SIZES]
    print_table(f"{title}; the others, above the first", ["n", *selectors], rows)
    columns = [0, list(selectors).index("local")]
    print_table(title, ["n", own, "local"], [[n, *bands(excess[n][:, columns])] for n in SIZES])


def picture_experiment(tasks):
    """Modes and squared error, on a grid 15 times finer than the narrowest component."""
    mixtures, samples, _ = mixture_tasks(tasks, 32)
    x = np.linspace(-1, 1, 2001)
    names, errors, modes = ("amortized-local", "sj", "amortized"), [], []
    for mixture, sample in zip(mixtures, samples, strict=True):
        truth = mixture.pdf(x)
        middle = truth[1:-1]
        peaks = (middle > truth[:-2]) & (middle >= truth[2:]) & (middle > 0.05 * truth.max())
        modes.append(peaks.sum())
        if len(errors) < tasks // 10:
            estimates = [
                parzen.KDE(sample[:n], name, bounds=INTERVAL, boundary="truncate").pdf(x)
                for n in SIZES
                for name in names
            ]
            errors.append(np.trapezoid((estimates - truth) ** 2, x).reshape(len(SIZES), -1))
    rows = [[n, *against_first(np.array(errors)[:, k])] for k, n in enumerate(SIZES)]
    title = "Mixtures, K = 32: integrated squared error; the others, above the first"
    print_table(title, ["n", *names], rows)
    share = figure(100 * np.mean(np.array(modes) >= 6))
    print(f"\nTasks with six or more modes above 5% of the peak: {share}% (the paper: 6.0%)")


def trained_mixture_models(folder):
    models = {}
    for components in (8, 16):
        path = folder / f"gmm{components}.npz"
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            training.train(partial(training.mixture_task, components=components)).save(path)
        models[f"K = {components}"] = network(path)
    return models | {"K = 32": network("gmm")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=30_000)
    parser.add_argument("--models", type=Path, default=Path("build/amortized"))
    given = parser.parse_args()
    warnings.filterwarnings("ignore", ".* is used instead", RuntimeWarning)
    mixture_models = trained_mixture_models(given.models)
    gaussian_experiment(given.tasks)
    family_experiment(given.tasks, mixture_models)
    for components in (32, 16, 8):
        mixture_experiment(given.tasks, components, mixture_models)
    picture_experiment(given.tasks)


if __name__ == "__main__":
    main()
