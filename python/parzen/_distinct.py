"""The distinct rows of a table."""

import numpy as np

from ._types import Floats, Indices


def distinct_rows(points: Floats) -> tuple[Indices, Indices]:
    """The index and inverse of np.unique along axis 0, whose one long sort is many times slower."""
    which, firsts = np.zeros(len(points), np.intp), np.zeros(min(len(points), 1), np.intp)
    for column in points.T:
        if np.array_equal(column, column[firsts][which]):
            continue  # it parts no rows, as when all that tie are copies
        values = np.unique(column)
        is_short = len(values) < 1024  # to search it, rather than sort again
        places = values.searchsorted(column) if is_short else np.unique_inverse(column)[1]
        codes = which * len(values) + places
        if len(firsts) * len(values) <= 4 * len(points):
            ranks = np.cumsum(np.bincount(codes) > 0) - 1
            which = ranks[codes]
        else:
            which = np.unique(codes, return_inverse=True)[1]
        firsts = np.full(which.max() + 1, len(points))
        np.minimum.at(firsts, which, np.arange(len(points)))
    return firsts, which
