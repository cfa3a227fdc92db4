"""The examples in docstrings and in the manual run, and print what they show."""

import doctest
import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

import parzen
import pytest

ROOT = Path(__file__).parent.parent
MODULES = ["parzen"] + [
    module.name
    for module in pkgutil.walk_packages(parzen.__path__, "parzen.")
    if "._core_" not in module.name
]


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    assert not doctest.testmod(importlib.import_module(name)).failed


@pytest.mark.parametrize(
    "page", [*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in page.read_text().split("```python\n")[1:]:
        exec(block.split("```")[0], names)


@pytest.mark.parametrize("script", sorted(ROOT.glob("docs/examples/*.py")), ids=lambda p: p.name)
def test_examples_run_and_draw_their_pictures(script, tmp_path):
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)
    assert list(tmp_path.glob("*.png"))
