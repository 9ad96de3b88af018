"""Libraries that only the `ecosystem` and `docs` extras install."""

import importlib
import importlib.util
import os

import pytest


def require(*names):
    """Skip the test unless these are installed. With LANEWISE_NO_SKIPS=1, as in CI, fail it."""
    missing = [name for name in names if importlib.util.find_spec(name) is None]
    if missing:
        stop = pytest.fail if os.environ.get("LANEWISE_NO_SKIPS") == "1" else pytest.skip
        stop(f'needs {", ".join(missing)}: pip install ".[ecosystem,docs]"')


def library(name):
    """Import one, on the terms of `require`."""
    require(name.split(".")[0])
    return importlib.import_module(name)
