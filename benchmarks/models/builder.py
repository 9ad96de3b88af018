"""Times two jobs through C++'s ModelBuilder, beside `lw.fuse` and a plain C++ loop.

All run in this process, on the same arrays. It needs a C++ compiler.
"""

import argparse
import ctypes
import os
import shlex
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import lanewise as lw
from lanewise import _native

from .feeds import Array

_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_STD = np.array([0.229, 0.224, 0.225], np.float32)
_CALLS = 21


def image(frame: Array) -> Array:
    x = frame[..., ::-1].astype(np.float32) / 255
    return np.ascontiguousarray(((x - _MEAN) / _STD).transpose(2, 0, 1))


def residual(branch: Array, shortcut: Array, scale: Array, shift: Array) -> Any:
    return np.maximum((branch + shortcut) * scale + shift, 0)


def compiled() -> ctypes.CDLL:
    package = Path(_native.__file__).parent
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    flags = ["-std=c++17", "-O3", "-march=native", "-shared", "-fPIC", f"-I{package / 'include'}"]
    link = [f"-L{package / 'lib'}", f"-Wl,-rpath,{package / 'lib'}", "-llanewise"]
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_suffix(".cpp"), f"{folder}/builder.so"
        subprocess.run([*compiler, *flags, source, "-o", library, *link], check=True)
        return ctypes.CDLL(library)


def measure(
    library: ctypes.CDLL, job: Callable[..., Array], arrays: list[Array], rounds: int
) -> list[float]:
    """Return the median seconds of ModelBuilder, of `lw.fuse` and of the plain loop."""
    expected, fused = job(*arrays), partial(lw.fuse(job), *arrays)
    np.testing.assert_array_equal(fused(), expected)

    def in_cpp(kind: str) -> Callable[[], float]:
        function = library[f"{job.__name__}_{kind}"]
        function.restype = ctypes.c_double
        result = np.full_like(expected, np.nan)
        arguments = [*(x.ctypes for x in (result, *arrays)), *arrays[0].shape[:2]]
        function(1, *arguments)
        np.testing.assert_allclose(result, expected, atol=1e-5)
        return partial(function, _CALLS, *arguments)

    def in_python() -> float:
        return median(timeit.repeat(fused, number=1, repeat=_CALLS))

    contenders = (in_cpp("built"), in_python, in_cpp("plain"))
    turns = [[turn() for turn in contenders] for _ in range(rounds)]
    return [median(times) for times in zip(*turns, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=sorted({1, lw.get_num_threads()}))
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    random = np.random.default_rng(0)
    shapes = [(56 * 56, 256)] * 2 + [(256,)] * 2
    rows = (
        (
            "A 1080p BGR frame to planes",
            image,
            [random.integers(0, 256, (1080, 1920, 3), np.uint8)],
        ),
        (
            "A residual block's tail",
            residual,
            [random.standard_normal(x, np.float32) for x in shapes],
        ),
    )
    library = compiled()
    print("| Job | Threads | `ModelBuilder`, µs | `lw.fuse` | Plain loop | Python / C++ |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, job, arrays in rows:
        for threads in options.threads:
            lw.set_num_threads(threads)
            times = measure(library, job, arrays, options.rounds)
            cells = " | ".join(f"{seconds * 1e6:.0f}" for seconds in times)
            print(f"| {name} | {threads} | {cells} | {times[1] / times[0]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
