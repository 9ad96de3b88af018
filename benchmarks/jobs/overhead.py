"""Functions that fusion cannot speed up, so that timing them shows what the decorator costs."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

Calls = Iterator[tuple[Any, ...]]

_ELEMENTS, _GROUPS, _WRITES, _ORDER = 1000, 64, 300, 200


def blend(x, y, weight):
    return x * weight + y * (1 - weight)


def smooth(x, rate):
    y = x.copy()
    for i in range(1, len(x)):
        y[i] = rate * x[i] + (1 - rate) * y[i - 1]
    return y


def bend_peaks(x, y):
    peaks = x > 0.994
    y[peaks] = np.tan(x[peaks])


def group_means(x, labels, groups):
    return np.array([x[labels == k].mean(0) for k in range(groups)])


def scatter(y, index):
    for i in range(len(index)):
        y[index[i]] = i


def mix(signal, carrier):
    return signal * carrier.conj() + 0.5j * signal


def lu(matrix):
    a = matrix.copy()
    for k in range(len(a) - 1):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= a[k + 1 :, k, None] * a[k, k + 1 :]
    return a


def _same(*args: Any) -> Calls:
    return itertools.repeat(args)


def _new_weights(x: Any, y: Any) -> Calls:
    return ((x, y, 1 / step) for step in itertools.count(2))


def _new_lengths(x: Any, y: Any) -> Calls:
    """From the whole length down to half of it, and round again."""
    return ((x[:n], y[:n], 0.25) for n in itertools.cycle(range(len(x), len(x) // 2, -1)))


@dataclass(frozen=True)
class Workload:
    function: Callable[..., Any]
    #: Where the data live: "tiny", "L2" or "L3".
    size: str
    #: Takes a Generator, and yields the arguments of one call after another.
    calls: Callable[[np.random.Generator], Calls]
    #: The operators, subscripts and NumPy calls that one call applies to arrays.
    operations: int
    #: The plans that a call may make even when others came before it.
    new_plans: int = 0


WORKLOADS = {
    "tiny arrays": Workload(blend, "tiny", lambda r: _same(*r.random((2, 16)), 0.25), 3),
    "scalar loop": Workload(
        smooth, "tiny", lambda r: _same(r.random(_ELEMENTS), 0.25), 1 + 3 * (_ELEMENTS - 1)
    ),
    "rare mask": Workload(bend_peaks, "L3", lambda r: _same(*r.random((2, 1_000_000))), 4),
    "groups by mask": Workload(
        group_means,
        "L3",
        lambda r: _same(r.random((50_000, 8)), r.integers(0, _GROUPS, 50_000), _GROUPS),
        3 * _GROUPS + 1,
    ),
    "scattered writes": Workload(
        scatter,
        "L3",
        lambda r: _same(r.random(1_000_000), r.integers(0, 1_000_000, _WRITES)),
        2 * _WRITES,
    ),
    "complex arithmetic": Workload(
        mix, "L3", lambda r: _same(*np.exp(2j * np.pi * r.random((2, 200_000)))), 4
    ),
    "changing number": Workload(blend, "L2", lambda r: _new_weights(*r.random((2, 20_000))), 3),
    "changing small shape": Workload(
        blend, "tiny", lambda r: _new_lengths(*r.random((2, 2000))), 3
    ),
    "changing large shape": Workload(
        blend, "L3", lambda r: _new_lengths(*r.random((2, 300_000))), 3, new_plans=1
    ),
    "LU with shrinking slices": Workload(
        lu,
        "L2",
        lambda r: _same(r.random((_ORDER, _ORDER)) + _ORDER * np.eye(_ORDER)),
        1 + 10 * (_ORDER - 1),
    ),
}
