"""The pictures in docs/guide.md."""

import matplotlib.pyplot as plt
import numpy as np
from parzen import KDE

rng = np.random.default_rng(1)
KERNELS = [
    "gaussian",
    "exponential",
    "box",
    "triangle",
    "epanechnikov",
    "biweight",
    "triweight",
    "tricube",
    "cosine",
]

x, t = np.r_[rng.normal(-1, 0.6, 120), rng.normal(1.4, 0.4, 60)], np.linspace(-3.5, 3.5, 1500)
figure, panels = plt.subplots(
    3, 3, figsize=(9, 4.8), sharex=True, sharey=True, layout="constrained"
)
for panel, kernel in zip(panels.flat, KERNELS, strict=True):
    kde = KDE(x, kernel=kernel)
    panel.plot(t, kde(t))
    panel.fill_between(t, KDE([2.4], kde.bandwidth, kernel=kernel)(t) / 8, color="C1", lw=0)
    panel.set_title(f"{kernel}, h = {kde.bandwidth:.2f}", fontsize=10)
figure.savefig("kernels.png", dpi=90)

x, t = rng.beta(1, 3, 3000), np.linspace(-0.15, 1.15, 1500)
figure, panels = plt.subplots(1, 5, figsize=(11, 2.6), sharey=True, layout="constrained")
for panel, boundary in zip(
    panels, [None, "reflect", "truncate", "transform", "periodic"], strict=True
):
    bounds = (0, 1) if boundary else None
    panel.fill_between(t, 3 * (1 - t) ** 2 * ((t >= 0) & (t <= 1)), color="0.88")
    panel.plot(t, KDE(x, "scott", bounds=bounds, boundary=boundary)(t))
    panel.set(title=boundary or "no bounds", ylim=(0, 3.6))
figure.savefig("boundaries.png", dpi=90)
