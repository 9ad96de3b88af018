"""Prints the seconds that a 12-op chain takes at its first call: first_call CONTENDER THREADS.

It runs in a new process with an empty disk cache. Importing the library is not timed.
"""

import os
import sys
import tempfile
import time
from functools import partial

import numpy as np

import lanewise as lw

from ..check import check
from ..data import values
from ..model import LANEWISE, SHAPES, Array, Call, Tolerance
from .chains import CONSTANTS, twelve


def _first_call(contender: str, threads: int, x: Array, y: Array) -> Call:
    if contender == LANEWISE:
        lw.set_num_threads(threads)
        fuse = lw.fuse
        return lambda: fuse(twelve)(x, y)
    if contender == "torch.compile":
        import torch

        torch.set_num_threads(threads)
        tensors = torch.from_numpy(x), torch.from_numpy(y)
        return lambda: torch.compile(twelve, fullgraph=True, dynamic=False)(*tensors)

    from numba import njit

    from ..numba_loops.fused import twelve_ops

    def call(out: Array) -> Array:
        loop = njit(twelve_ops, fastmath=True, error_model="numpy")
        loop(x.ravel(), y.ravel(), *map(np.float32, CONSTANTS.values()), out.ravel())
        return out

    return partial(call, np.empty_like(x))


def main(contender: str, threads: str) -> None:
    x, y = (values(SHAPES["L2"], np.float32, seed) for seed in (1, 2))
    with tempfile.TemporaryDirectory() as empty:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = empty
        call = _first_call(contender, int(threads), x, y)
        start = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - start
    check(result, twelve(x, y), Tolerance(absolute=0 if contender == LANEWISE else 1e-4))
    print(seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
