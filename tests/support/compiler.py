"""Building a C++ program against the installed package."""

import os
import shlex
import subprocess
from pathlib import Path

from lanewise import _native

PACKAGE = Path(_native.__file__).parent


def output_of_cpp(source, folder, *arguments):
    """Build one file, which must give no warning, run it, and return what it printed."""
    program, lib = folder / "program", PACKAGE / "lib"
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-pthread", f"-I{PACKAGE / 'include'}"]
    link = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-llanewise"]
    for command in ([*compiler, *flags, source, "-o", program, *link], [program, *arguments]):
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()
