"""Distinct rows are NumPy's."""

import numpy as np
import pytest
from parzen._distinct import distinct_rows


@pytest.mark.parametrize("n", [0, 1, 50, 5000])
@pytest.mark.parametrize("levels", [(1, 1), (3, 4, 2), (10**6, 2), (1, 2000, 2000)])
def test_first_rows_and_inverse(levels, n):
    rng = np.random.default_rng(0)
    points = rng.integers(levels, size=(n, len(levels)))[rng.permutation(n) // 2] / 7
    expected = np.unique(points, axis=0, return_index=True, return_inverse=True)[1:]
    for found, right in zip(distinct_rows(points), expected, strict=True):
        np.testing.assert_array_equal(found, right.ravel())
