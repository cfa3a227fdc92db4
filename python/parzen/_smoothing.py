"""Resolves KDE's `bandwidth` and `adaptive` arguments."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._bounds import Bounds
from ._density import Density
from ._inputs import as_floats, choose
from ._kernel import Kernel
from ._root import root_of
from ._sample import Sample, SummaryRows
from ._types import LOG_DENSITY, Data, Floats
from .bandwidth._amortized import LEARNED
from .bandwidth._registry import RULES, SELECTOR_NAMES


def _as_summary(sample: Sample, data: Floats, arguments: dict[str, Any]) -> SummaryRows:
    """Any function gets whole counts, and parzen's own selectors can find the exact sample."""
    counts = arguments["counts"] = np.rint(arguments["counts"])
    if sample.is_merged:
        arguments["weights"] = sample.mass / counts
    rows, seen = data.view(SummaryRows), copy.copy(sample)
    seen.origin, rows.flags.writeable = None, False
    rows.source = seen, arguments["weights"], counts
    return rows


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
    arguments: dict[str, Any] = {
        "weights": protected(sample.weights),
        "counts": protected(sample.counts),
        "bounds": limits[0] if limits and sample.d == 1 else limits,
        "boundary": boundary,
    }
    data = protected(sample.points[:, 0] if sample.d == 1 else sample.points)
    if sample.is_summary:
        data = _as_summary(sample, np.asarray(data), arguments)
    return selector(data, **{name: value for name, value in arguments.items() if value is not None})


def _check_positive(values: Floats, name: str, sample: Sample) -> None:
    if not (values.min() > 0 and values.max() < math.inf):
        row = int(np.argmin((values > 0) & (values < math.inf)))
        raise ValueError(
            f"{name} must be positive and finite, but row {sample.input_row(row)} has {values[row]}"
        )


def _root_and_factors(selected: Data, sample: Sample) -> tuple[Floats, Floats | None]:
    """Splits a bandwidth for each row into their weighted geometric mean and factors of it."""
    rows = len(sample.points)
    if sample.d > 1 or np.ndim(selected) != 1 or len(selected) == 1:
        return root_of(selected, sample.d), None
    each = as_floats(selected, "bandwidth")
    if len(each) != rows:
        raise ValueError(f"a selector must give one bandwidth or {rows}, not {len(each)}")
    _check_positive(each, "bandwidths", sample)
    logs = np.log(each)
    typical = math.exp(min(np.average(logs, weights=sample.mass), logs.max()))
    return root_of(typical, 1), each / typical


def select_smoothing(
    bandwidth: Data,
    sample: Sample,
    working: Sample,
    kernel: Kernel,
    bounds: Bounds,
    boundary: str | Sequence[str | None] | None,
) -> tuple[Floats, Floats | None]:
    """A selector's root of H, converted to the kernel, and any local factors."""
    factors = None
    if isinstance(bandwidth, str):
        choose("bandwidth selector", bandwidth, SELECTOR_NAMES)
        seen = bounds.unrolled(working)
        if bandwidth in RULES:
            root = RULES[bandwidth](seen)
        else:
            root, factors = _root_and_factors(LEARNED[bandwidth](seen, bounds[0]), sample)
    else:
        given = bounds if any(axis.boundary for axis in bounds) else None
        selected = _call_selector(bandwidth, sample, given, boundary)
        root, factors = _root_and_factors(selected, sample)
    return root * kernel.equivalent_width(), factors


def _abramson(pilot: Density) -> Floats:
    """(pilot(x_i) / g)^(-1/2), where g is the pilot's weighted geometric mean over the rows."""
    logs = pilot.core.density(pilot.sample.points, LOG_DENSITY)
    logs -= np.average(logs, weights=pilot.sample.mass)
    logs *= -0.5
    return np.exp(logs, out=logs)


def with_local_factors(pilot: Density, adaptive: Data) -> Density:
    if isinstance(adaptive, str):
        choose("adaptive rule", adaptive, ("abramson",))
        factors = _abramson(pilot)
    else:
        factors = pilot.sample.from_input_rows(adaptive, "adaptive")
        _check_positive(factors, "adaptive factors", pilot.sample)
    return pilot.replace(factors=factors if pilot.factors is None else factors * pilot.factors)
