"""Resolves KDE's `bandwidth` and `adaptive` arguments."""

import math
from collections.abc import Sequence

import numpy as np

from ._bounds import Bounds
from ._density import Density
from ._inputs import choose
from ._kernel import Kernel
from ._root import root_of
from ._sample import Sample
from ._types import LOG_DENSITY, Data, Floats
from .bandwidth._registry import RULES


def _call_selector(
    selector: Data,
    sample: Sample,
    bounds: Bounds | None,
    boundary: str | Sequence[str | None] | None,
) -> Data:
    """Call the user's function on the kept rows, with only the arguments that KDE was given."""

    def protected(array: Floats | None) -> Floats | None:
        return None if array is None else array.copy()

    limits = None if bounds is None else [axis[:2] for axis in bounds]
    arguments = {
        "weights": protected(sample.weights),
        "counts": protected(sample.counts),
        "bounds": limits[0] if limits and sample.d == 1 else limits,
        "boundary": boundary,
    }
    data = protected(sample.points[:, 0] if sample.d == 1 else sample.points)
    return selector(data, **{name: value for name, value in arguments.items() if value is not None})


def select_root(
    bandwidth: Data,
    sample: Sample,
    working: Sample,
    kernel: Kernel,
    bounds: Bounds,
    boundary: str | Sequence[str | None] | None,
) -> Floats:
    """The root of H. Only a selector's result is converted to the kernel."""
    if isinstance(bandwidth, str):
        choose("bandwidth selector", bandwidth, tuple(RULES))
        root = RULES[bandwidth](bounds.unrolled(working))
    elif callable(bandwidth):
        given = bounds if any(axis.boundary for axis in bounds) else None
        root = root_of(_call_selector(bandwidth, sample, given, boundary), sample.d)
    else:
        return root_of(bandwidth, sample.d)
    return root * kernel.equivalent_width()


def _abramson(pilot: Density) -> Floats:
    """(pilot(x_i) / g)^(-1/2), where g is the pilot's weighted geometric mean over the rows."""
    logs = pilot.core.density(pilot.sample.points, LOG_DENSITY)
    logs -= np.average(logs, weights=pilot.sample.mass)
    logs *= -0.5
    return np.exp(logs, out=logs)


def with_local_factors(pilot: Density, adaptive: Data) -> Density:
    if isinstance(adaptive, str):
        choose("adaptive rule", adaptive, ("abramson",))
        return pilot.replace(factors=_abramson(pilot))
    factors = pilot.sample.from_input_rows(adaptive, "adaptive")
    if not (factors.min() > 0 and factors.max() < math.inf):
        row = int(np.argmin((factors > 0) & (factors < math.inf)))
        raise ValueError(
            "adaptive factors must be positive and finite, "
            f"but row {pilot.sample.input_row(row)} has {factors[row]}"
        )
    return pilot.replace(factors=factors)
