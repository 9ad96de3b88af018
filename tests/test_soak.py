"""A few seconds of soak.py."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_soak():
    command = [sys.executable, Path(__file__).with_name("soak.py"), "--seconds=2"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    for event in ("calls", "changes of a setting", "forks", "interrupts"):
        assert event in done.stdout
