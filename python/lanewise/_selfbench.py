"""`python -m lanewise bench`: a checked comparison with NumPy on this machine."""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import numpy.typing as npt

import lanewise as lw

_Array = npt.NDArray[Any]
_Call = Callable[[], Any]
_Shape = tuple[int, ...]
#: The same job for Lanewise and for NumPy. The results must be equal.
_Pair = tuple[_Call, _Call]

# Long enough to hide the clock and the waking of threads, short enough for many turns.
_TURN_SECONDS = 0.02


def _floats(shape: _Shape, seed: int) -> _Array:
    return np.random.default_rng(seed).random(shape, dtype=np.float32) - np.float32(0.5)


def _mask(shape: _Shape) -> _Array:
    return np.random.default_rng(0).integers(0, 2, shape, dtype=np.bool_)


def _add_mul_add(shape: _Shape, axis: int = -1) -> _Pair:
    x1, x2 = _floats(shape, 1), _floats(shape, 2)
    mul, add = _floats((shape[axis],), 3), _floats((shape[axis],), 4)
    along_axis = (-1,) + (1,) * (len(shape[axis:]) - 1)
    scale, shift = mul.reshape(along_axis), add.reshape(along_axis)
    return (
        lambda: lw.add_mul_add(x1, x2, mul, add, axis=axis, activation="relu"),
        lambda: np.maximum((x1 + x2) * scale + shift, 0),
    )


def _select(shape: _Shape) -> _Pair:
    cond, x, y = _mask(shape), _floats(shape, 1), _floats(shape, 2)
    return lambda: lw.select(cond, x, y), lambda: np.where(cond, x, y)


def _masked_fill(shape: _Shape) -> _Pair:
    cond, x = _mask(shape[-2:]), _floats(shape, 1)
    return lambda: lw.where(cond, x, -np.inf), lambda: np.where(cond, x, -np.inf)


def _transpose(shape: _Shape, axes: _Shape, dtype: npt.DTypeLike = np.float32) -> _Pair:
    x = ((_floats(shape, 1) + 0.5) * 255).astype(dtype)
    return lambda: lw.transpose(x, axes), lambda: x.transpose(axes).copy()


def _merge_heads(shape: _Shape) -> _Pair:
    view = _floats(shape, 1).swapaxes(1, 2)
    merged = (*view.shape[:2], -1)
    return lambda: lw.reshape(view, merged), lambda: view.reshape(merged)


#: A title, a function that makes the pair of calls, and the shape to give it.
_JOBS: list[tuple[str, Callable[[_Shape], _Pair], _Shape]] = [
    ("add_mul_add + relu", _add_mul_add, (4, 16)),
    ("add_mul_add + relu", _add_mul_add, (784, 64)),
    ("add_mul_add + relu", _add_mul_add, (3136, 256)),
    ("add_mul_add + relu", _add_mul_add, (65536, 256)),
    ("add_mul_add + relu, NCHW", partial(_add_mul_add, axis=1), (8, 64, 56, 56)),
    ("select", _select, (784, 64)),
    ("select", _select, (3136, 256)),
    ("where, broadcast mask", _masked_fill, (12, 256, 256)),
    ("transpose", partial(_transpose, axes=(1, 0)), (4096, 4096)),
    ("transpose, NCHW to NHWC", partial(_transpose, axes=(0, 2, 3, 1)), (1, 256, 56, 56)),
    (
        "transpose, uint8 HWC to CHW",
        partial(_transpose, axes=(2, 0, 1), dtype=np.uint8),
        (1080, 1920, 3),
    ),
    ("reshape, merging heads", _merge_heads, (8, 12, 128, 64)),
]


def _agree(pair: _Pair) -> bool:
    ours, theirs = (call() for call in pair)
    return bool(ours.dtype == theirs.dtype and np.array_equal(ours, theirs))


def _seconds_per_call(call: _Call, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def _time_in_turns(pair: _Pair, deadline: float) -> list[float]:
    """The median time of each call, from as many rounds as fit and at least one."""
    turn = min(_TURN_SECONDS, (deadline - time.perf_counter()) / 4)
    times = [[_seconds_per_call(call, 1)] for call in pair]
    while time.perf_counter() < deadline:
        for call, seen in zip(pair, times, strict=True):
            seen.append(_seconds_per_call(call, 1 + int(turn / max(seen[-1], 1e-7))))
    return [statistics.median(seen) for seen in times]


def main(seconds: float = 30.0) -> int:
    """Prints a line for each job as it finishes. Returns 1 if any result differs from NumPy's."""
    end = time.perf_counter() + seconds
    print(f"Lanewise (ISA {lw.get_isa()}, threads {lw.get_num_threads()})", end=" ")
    print(f"against NumPy {np.__version__}, for about {seconds:g} s.")
    print("Median microseconds a call, result allocated; float32 unless named.\n")
    print(f"{'':54}{'Lanewise':>11}{'NumPy':>12}{'speed-up':>10}")
    speedups = []
    for done, (title, make_pair, shape) in enumerate(_JOBS):
        print(f"{done + 1:2}/{len(_JOBS)}  {title:29}{shape!s:18}", end="", flush=True)
        pair = make_pair(shape)
        if not _agree(pair):
            print(f"{'MISMATCH':>11}")
            continue
        now = time.perf_counter()
        ours, theirs = _time_in_turns(pair, now + (end - now) / (len(_JOBS) - done))
        speedups.append(theirs / ours)
        print(f"{ours * 1e6:11,.1f}{theirs * 1e6:12,.1f}{speedups[-1]:9.1f}x")

    if mismatches := len(_JOBS) - len(speedups):
        print(f"\n{mismatches} of {len(_JOBS)} results differ from NumPy's.", file=sys.stderr)
        return 1
    mean = statistics.geometric_mean(speedups)
    print(f"\nEvery result equals NumPy's. Geometric mean speed-up: {mean:.1f}x")
    return 0
