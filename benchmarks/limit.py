"""The limit: the time to stream a row's bytes in and out of existing buffers."""

import ctypes
import functools
import math
import os
import platform
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import cache
from .check import WrongResultError
from .machine import cpu_name
from .model import Array
from .timing import Contender

_SOURCE = Path(__file__).with_suffix(".cpp")
_LINE_BYTES = 64
_HUGE_PAGE_BYTES = 2 << 20
# An operand this many times smaller than the largest (a bias, a reduction's result) stays in cache.
_STREAM_RATIO = 16
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


class NoCompilerError(Exception):
    pass


class _Job(ctypes.Structure):
    _fields_ = (
        ("inputs", ctypes.POINTER(ctypes.c_void_p)),
        ("output", ctypes.c_void_p),
        ("steps", ctypes.c_size_t),
        ("threads", ctypes.c_int),
        ("non_temporal", ctypes.c_bool),
    )


@functools.cache
def _compiled(read_lines: tuple[int, ...], write_lines: int) -> Any:
    command = [
        *shlex.split(os.environ.get("CXX", "c++")),
        *("-std=c++17", "-O2", "-fopenmp", "-shared", "-fPIC"),
        "-march=native" if _IS_X86 else "-mcpu=native",
        f"-DREADS={','.join(map(str, read_lines))}",
        f"-DWRITES={write_lines}",
    ]
    name = cache.digest(_SOURCE.read_text(), cpu_name(), *command)
    library = cache.directory("limit") / f"{name}.so"
    if not library.exists():
        unfinished = library.with_suffix(f".{os.getpid()}")
        try:
            subprocess.run([*command, _SOURCE, "-o", unfinished], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise NoCompilerError("needs a C++ compiler with OpenMP") from error
        unfinished.replace(library)
    run = ctypes.CDLL(str(library)).run
    run.restype = ctypes.c_uint64
    return run


def _output_buffer(nbytes: int) -> Array:
    """The best case for stores: aligned, and large enough for NumPy to ask for huge pages."""
    block = np.empty(nbytes + 2 * _HUGE_PAGE_BYTES, np.uint8)
    start = -block.ctypes.data % _HUGE_PAGE_BYTES
    return block[start : start + nbytes]


def variants(reads: Sequence[Array], written_bytes: int, threads: int) -> list[Contender]:
    """Checked streaming loops, one for each kind of store; the fastest is the limit."""
    smallest = max(written_bytes, *(array.nbytes for array in reads)) / _STREAM_RATIO
    inputs = [np.ravel(a, "K").view(np.uint8) for a in reads if a.nbytes >= smallest]
    output = _output_buffer(written_bytes if written_bytes >= smallest else 0)
    unit = math.gcd(output.nbytes, *(array.nbytes for array in inputs))
    steps = unit // _LINE_BYTES  # Drops less than one step's bytes.
    read_lines = tuple(array.nbytes // unit for array in inputs)
    if max(*read_lines, output.nbytes // unit) > 4 * _STREAM_RATIO:
        raise ValueError("the sizes of a row's streams must be in a ratio of small integers")
    run = _compiled(read_lines, output.nbytes // unit)

    checksum = 0
    for array, lines in zip(inputs, read_lines, strict=True):
        words = array[: steps * lines * _LINE_BYTES].view(np.uint64)
        checksum ^= int(np.bitwise_xor.reduce(words))

    addresses = (ctypes.c_void_p * len(inputs))(*(array.ctypes.data for array in inputs))
    contenders = []
    # Arm cores detect streaming writes by themselves.
    for non_temporal in (False, True) if _IS_X86 and output.nbytes else (False,):
        job = _Job(addresses, output.ctypes.data, steps, threads, non_temporal)
        job.buffers = (inputs, output)  # Keeps the addresses valid.
        call = functools.partial(run, ctypes.byref(job))
        if call() != checksum:
            raise WrongResultError("the limit loop did not read every byte")
        contenders.append(Contender(call, "non-temporal stores" if non_temporal else "stores"))
    return contenders
