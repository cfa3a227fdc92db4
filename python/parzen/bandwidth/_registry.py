"""The selectors by the names that KDE takes."""

from ._reference import scott_root, silverman_root
from ._selection import Rule

RULES: dict[str, Rule] = {
    "auto": scott_root,
    "silverman": silverman_root,
    "scott": scott_root,
}
