"""A few seconds of soak.py."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_soak():
    command = [sys.executable, "-m", "stress.soak", "--seconds=2"]
    tests = Path(__file__).parents[1]
    done = subprocess.run(command, cwd=tests, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    for event in ("calls", "changes of a setting", "forks", "interrupts"):
        assert event in done.stdout
