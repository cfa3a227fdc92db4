"""The amortized selectors against the time that SciPy takes to construct an estimator."""

import pytest
from parzen import bandwidth
from samples import make
from scipy.stats import gaussian_kde


@pytest.mark.parametrize(
    ("selector", "target"), [(bandwidth.amortized, 5), (bandwidth.amortized_local, 0.5)]
)
def test_small_sample(race, selector, target):
    x = make("normal", 50)[:, 0]
    selector(x)  # loads the model
    race(
        f"`{selector.__name__}`, n = 50",
        ours=lambda: selector(x),
        peers={"SciPy": lambda: gaussian_kde(x)},
        target=target,
    )
