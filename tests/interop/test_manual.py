"""The manual builds without a warning, and its page on other libraries is true."""

import subprocess
import sys

from support.optional import require
from support.pages import ROOT, run_page
from support.public import PUBLIC


def test_it_builds_and_its_reference_has_every_public_name(tmp_path):
    require("mkdocs", "mkdocstrings")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    reference = (tmp_path / "reference.html").read_text()
    assert [name for name in PUBLIC if f'id="lanewise.{name}"' not in reference] == []


def test_the_page_on_other_libraries_runs(tmp_path):
    require("dask", "jax", "torch", "xarray")
    run_page(ROOT / "docs" / "ecosystem.md", tmp_path, env={"JAX_PLATFORMS": "cpu"})
