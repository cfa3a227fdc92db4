"""Bandwidth selectors.

Each returns the bandwidth for a Gaussian kernel: a float in 1-D, and the matrix H otherwise.
`amortized_local` returns one for each row.
"""

from ._amortized import amortized, amortized_local
from ._cross_validation import lscv, mlcv
from ._plug_in import isj, sheather_jones
from ._reference import scott, silverman

__all__ = [
    "amortized",
    "amortized_local",
    "isj",
    "lscv",
    "mlcv",
    "scott",
    "sheather_jones",
    "silverman",
]
