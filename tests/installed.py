"""Checks an installed copy by running the README's examples, with no test dependencies."""

from pathlib import Path

import parzen

names = {}
for block in (Path(__file__).parent.parent / "README.md").read_text().split("```python\n")[1:]:
    exec(block.split("```")[0], names)
assert abs(names["kde"].integrate(float("-inf"), float("inf")) - 1) < 1e-9
parzen.show_config()
