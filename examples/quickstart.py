"""A residual block's add, batch norm and ReLU, then a mask and a change of layout.

Checks the result against NumPy's and prints the speed-up.
"""

import sys
import timeit
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import lanewise as lw

rng = np.random.default_rng(0)
shape = (4, 56, 56, 128)  # NHWC
x, shortcut = rng.standard_normal((2, *shape), dtype=np.float32)
gain, bias = rng.standard_normal((2, shape[-1]), dtype=np.float32)
keep = rng.random(shape) < 0.9


def with_numpy() -> NDArray[np.float32]:
    y = np.maximum((x + shortcut) * gain + bias, 0)
    return np.ascontiguousarray(np.where(keep, y, 0).transpose(0, 3, 1, 2))


def with_lanewise() -> NDArray[np.float32]:
    y = lw.add_mul_add(x, shortcut, gain, bias, activation="relu")
    return lw.transpose(lw.where(keep, y, 0), (0, 3, 1, 2))


def milliseconds(job: Callable[[], object]) -> float:
    return 1000 * min(timeit.repeat(job, number=1, repeat=20))


if not np.array_equal(with_lanewise(), with_numpy()):
    sys.exit("Lanewise's result differs from NumPy's.")
theirs, ours = milliseconds(with_numpy), milliseconds(with_lanewise)
print(f"Add + batch norm + ReLU, mask, NHWC to NCHW on {shape} float32: equal to NumPy's.")
print(f"NumPy {theirs:.2f} ms, Lanewise {ours:.2f} ms: {theirs / ours:.1f}x faster", end=" ")
print(f"(ISA {lw.get_isa()}, threads {lw.get_num_threads()}).")
