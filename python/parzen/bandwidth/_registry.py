"""The selectors by the names that KDE takes."""

from ._amortized import LEARNED
from ._cross_validation import lscv_root, mlcv_root
from ._plug_in import auto_root, isj_root, sheather_jones_root
from ._reference import scott_root, silverman_root
from ._selection import Rule

RULES: dict[str, Rule] = {
    "auto": auto_root,
    "silverman": silverman_root,
    "scott": scott_root,
    "sj": sheather_jones_root,
    "isj": isj_root,
    "lscv": lscv_root,
    "mlcv": mlcv_root,
}
SELECTOR_NAMES = (*RULES, *LEARNED)
