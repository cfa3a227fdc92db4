"""The classical selectors, by kind."""

import functools

from parzen import bandwidth

SJ_DPI = functools.partial(bandwidth.sheather_jones, method="dpi")
LSCV_GRID = functools.partial(bandwidth.lscv, refine=False)
PLUG_IN = [bandwidth.sheather_jones, SJ_DPI, bandwidth.isj]
CROSS_VALIDATED = [bandwidth.lscv, LSCV_GRID, bandwidth.mlcv]
DATA_DRIVEN = PLUG_IN + CROSS_VALIDATED
ALL = [bandwidth.scott, bandwidth.silverman, *DATA_DRIVEN]
