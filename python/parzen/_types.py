"""Type aliases, and the codes that the core takes for its enumerations."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
# Arrays, lists, data frames, Arrow columns and tensors share no common type.
Data: TypeAlias = Any

DENSITY, LOG_DENSITY, GRADIENT = range(3)
ROUTES = ("auto", "direct", "tree", "expansion")
