"""Bandwidth selectors.

Each returns the bandwidth for a Gaussian kernel: a float in 1-D, and the matrix H otherwise.
"""

from ._reference import scott, silverman

__all__ = ["scott", "silverman"]
