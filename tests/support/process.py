"""Process-wide state: other interpreters, and the choice of ISA."""

import os
import subprocess
import sys
import textwrap

import lanewise as lw

_SETTINGS = (
    "LANEWISE_NUM_THREADS",
    "OMP_NUM_THREADS",
    "LANEWISE_ISA",
    "LANEWISE_JIT",
    "LANEWISE_CACHE_LIMIT",
    "NUMPY_MADVISE_HUGEPAGE",
)


def run_python(code, *, env=None, prelude="import numpy as np, lanewise as lw", timeout=120):
    """Run `code` in a new interpreter with default settings, and return what it printed.

    It must end with status 0 and nothing on stderr.
    """
    inherited = {name: value for name, value in os.environ.items() if name not in _SETTINGS}
    done = subprocess.run(
        [sys.executable, "-c", f"{prelude}\n{textwrap.dedent(code)}"],
        env=inherited | {"OPENBLAS_NUM_THREADS": "1"} | (env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.strip()


def each_isa():
    """Switch to each ISA in turn: quicker than the `isa` fixture where the data is costly."""
    for name in lw.available_isas():
        lw.set_isa(name)
        yield name
