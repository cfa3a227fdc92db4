"""Bandwidth selectors.

Each returns the bandwidth for a Gaussian kernel: a float in 1-D, and the matrix H otherwise.
"""

from ._cross_validation import lscv, mlcv
from ._plug_in import isj, sheather_jones
from ._reference import scott, silverman

__all__ = ["isj", "lscv", "mlcv", "scott", "sheather_jones", "silverman"]
