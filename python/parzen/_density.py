"""An estimate on checked float64 arrays: the core's sums, seen through any transformed axes."""

import math
from typing import Any

import numpy as np

from . import _core
from ._bounds import Axis, Bounds
from ._inputs import check_count
from ._kernel import Kernel
from ._root import scales_of, symmetric_rotation
from ._sample import Sample
from ._types import DENSITY, GRADIENT, LOG_DENSITY, ROUTES, Floats


class Density:
    """Points are (m, d) and relative to the sample's origin; the sample is in working coordinates.

    `route` forces one of the core's routes, for tests and benchmarks.
    """

    def __init__(
        self,
        sample: Sample,
        root: Floats,
        kernel: Kernel,
        bounds: Bounds,
        factors: Floats | None,
        rtol: float,
        route: str = "auto",
    ) -> None:
        self.sample, self.root, self.kernel, self.bounds = sample, root, kernel, bounds
        self.factors, self.rtol = factors, rtol
        self.d: int = sample.d
        self.transformed = bounds.transformed
        self.rotation = None if kernel.norm == 2 else symmetric_rotation(root)
        self.core = _core.Estimate(
            sample.core,
            root,
            rtol,
            kernel.profile,
            kernel.norm,
            self.rotation,
            factors,
            bounds.for_core,
            ROUTES.index(route),
        )

    @classmethod
    def of_one_kernel(cls, kernel: Kernel, root: Floats) -> Density:
        """The kernel itself, centred on 0."""
        sample = Sample(np.zeros((1, kernel.d)))
        return cls(sample, root, kernel, Bounds.none(kernel.d), None, 1e-10)

    @property
    def origin(self) -> Floats | None:
        return self.sample.origin

    def _arguments(self) -> dict[str, Any]:
        names = ("sample", "root", "kernel", "bounds", "factors", "rtol")
        return {name: getattr(self, name) for name in names}

    def replace(self, **changes: Any) -> Density:
        return Density(**self._arguments() | changes)

    def narrowest_root(self) -> Floats:
        return self.root if self.factors is None else self.root * float(self.factors.min())

    def bandwidth_units(self) -> Floats:
        """Powers of two for each axis, in which no density or gradient overflows."""
        units: Floats = np.exp2(np.round(np.log2(scales_of(self.root))))
        if self.rotation is not None:  # the symmetric root follows only a common factor
            units[:] = 1 if self.transformed else units.max()
        units[self.transformed] = 1
        return units

    def rescaled(self, factors: Floats) -> Density:
        """The estimate of the data times a factor for each axis, which is 1 if transformed."""
        bounds = Bounds(
            Axis(axis.low * factor, axis.high * factor, axis.boundary)
            for axis, factor in zip(self.bounds, factors.tolist(), strict=True)
        )
        sample = self.sample.with_points(self.sample.points * factors)
        return self.replace(sample=sample, root=self.root * factors[:, None], bounds=bounds)

    def __reduce__(self) -> tuple[Any, ...]:
        return Density, tuple(self._arguments().values())

    def pdf(self, x: Floats) -> Floats:
        if not self.transformed:
            return self.core.density(x, DENSITY)
        y, slopes = self.bounds.to_working(x, log_slope=False)
        density = self.core.density(y, DENSITY)
        # Near a bound a steep transform can lift a density that has underflowed.
        extreme = density < 1e-300
        with np.errstate(all="ignore"):
            for slope in slopes.values():
                density *= slope
            if extreme.any() or not density.max(initial=0) < math.inf:
                extreme |= ~np.isfinite(density)
                density[extreme] = np.exp(self.logpdf(x[extreme]))
        return density

    def logpdf(self, x: Floats) -> Floats:
        if not self.transformed:
            return self.core.density(x, LOG_DENSITY)
        y, log_slopes = self.bounds.to_working(x, log_slope=True)
        return sum(log_slopes.values(), self.core.density(y, LOG_DENSITY))

    def gradient(self, x: Floats) -> Floats:
        if not self.transformed:
            return self.core.density(x, GRADIENT)
        y, slopes = self.bounds.to_working(x, log_slope=False)
        gradient, density = self.core.density(y, GRADIENT), self.core.density(y, DENSITY)
        with np.errstate(all="ignore"):
            for j, slope in slopes.items():
                low, high, _ = self.bounds[j]
                # d log(dy/dx) / dy
                bend = y[:, j] if high - low < math.inf else -1.0 if low > -math.inf else 1.0
                gradient[:, j] = (gradient[:, j] + density * bend) * slope
            for slope in slopes.values():
                gradient *= slope[:, None]
        gradient[density == 0] = 0
        return gradient

    def loo_logpdf(self) -> Floats:
        result = self.core.leave_one_out(self.sample.counts)
        for j in self.transformed:
            low, high, _ = self.bounds[j]
            y = self.sample.points[:, j]
            # log dy/dx, from y since x near a bound has been rounded
            if high - low < math.inf:
                result += y * y / 2 + math.log(math.sqrt(2 * math.pi) / (high - low))
            else:
                result += -y if low > -math.inf else y
        return result

    def _line(self, x: Floats | None) -> Floats | None:
        if x is None:
            return None
        check_count(len(x))
        return self.bounds.to_working(x[:, None])[0][:, 0] if self.transformed else x

    def mass(self, low: Floats | None, high: Floats | None) -> Floats:
        """1-D: the mass between low <= high, where None is the end of the axis."""
        return self.core.mass(self._line(low), self._line(high))

    def box_mass(self, low: Floats, high: Floats) -> float:
        return self.core.box_mass(self.bounds.to_working(np.stack([low, high]))[0].T.tolist())

    def ppf(self, q: Floats) -> Floats:
        return self.bounds.from_working(self.core.quantiles(q)[:, None])[:, 0]
