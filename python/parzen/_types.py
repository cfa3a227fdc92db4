"""Type aliases, and the codes that the core takes for its enumerations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]
# Arrays, lists, data frames, Arrow columns and tensors share no common type.
type Data = Any

DENSITY, LOG_DENSITY, GRADIENT = range(3)
ROUTES = ("auto", "direct", "tree", "expansion")
