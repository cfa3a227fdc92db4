"""Runs a script in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

TESTS = Path(__file__).parent
PRELUDE = f"import sys; sys.path.insert(0, {str(TESTS)!r})\n"


def python(script, *arguments, **environment):
    command = (
        [sys.executable, *arguments]
        if arguments
        else [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    )
    run = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=900
    )
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout
