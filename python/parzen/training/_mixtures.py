"""Random Gaussian mixtures, conditioned on [-1, 1]."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from .._types import Floats
from ._random import conditioned, log_uniform

_LOG_SCALE_LIMITS = np.log([0.015, 0.45])


class Mixture(NamedTuple):
    """A Gaussian mixture conditioned on [-1, 1].

    Examples
    --------
    >>> import numpy as np
    >>> from parzen.training import Mixture
    >>> mixture = Mixture.random(np.random.default_rng(0))
    >>> x = np.linspace(-1, 1, 2001)
    >>> round(float(np.trapezoid(mixture.pdf(x), x)), 3)
    1.0
    """

    weights: Floats
    means: Floats
    scales: Floats

    @classmethod
    def random(cls, rng: np.random.Generator, components: int = 32) -> Mixture:
        """One of Liang and Du's mixture tasks."""
        if components < 1:
            raise ValueError(f"components must be at least 1, not {components}")
        weights = rng.dirichlet(np.full(components, log_uniform(rng, 0.5, 4) / components))
        centre, spread = math.log(log_uniform(rng, 0.025, 0.22)), rng.uniform(0.1, 1)
        low, high = ndtr((_LOG_SCALE_LIMITS - centre) / spread)
        scales = np.exp(centre + spread * ndtri(rng.uniform(low, high, components)))
        return cls(weights, rng.uniform(-1, 1, components), scales)

    def pdf(self, x: Floats) -> Floats:
        """The density at points of [-1, 1]."""
        kept = ndtr((1 - self.means) / self.scales) - ndtr((-1 - self.means) / self.scales)
        heights = self.weights / (self.scales * math.sqrt(2 * math.pi) * (self.weights @ kept))
        u = (np.asarray(x)[..., None] - self.means) / self.scales
        density: Floats = np.exp(-0.5 * np.minimum(u * u, 1000)) @ heights
        return density

    def draw_unconditioned(self, rng: np.random.Generator, size: int) -> Floats:
        """Draws from the mixture on the whole line."""
        counts = rng.multinomial(size, self.weights)
        draws = self.means.repeat(counts) + self.scales.repeat(counts) * rng.standard_normal(size)
        rng.shuffle(draws)
        return draws

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        """Independent draws."""
        return conditioned(lambda count: self.draw_unconditioned(rng, count), size)


def mixture_task(rng: np.random.Generator, size: int, components: int = 32) -> Floats:
    """Draws from a new random `Mixture`.

    Examples
    --------
    >>> import numpy as np
    >>> from parzen.training import mixture_task
    >>> mixture_task(np.random.default_rng(0), 100).shape
    (100,)
    """
    return Mixture.random(rng, components).draw(rng, size)
