"""Compares a fused function with its plain self."""

import re
from functools import partial
from unittest import mock

import numpy as np

import lanewise as lw
from lanewise import _native
from support import assert_same_bits, is_float

#: Fuses arrays of any size, and refuses what needs their values.
strict = partial(lw.fuse, fallback=False)
#: Enough elements to fuse by default, and for two threads to share.
LARGE = 1 << 17


def eager_to_fuse(function):
    """As `lw.fuse`, but small arrays are lazy too."""
    with mock.patch.object(_native, "SMALLEST_FUSED_WORK", 1):
        return lw.fuse(function)


def steps_in(fused, *arguments, **options):
    """What NumPy runs in a call, as `explain` names it."""
    lines = re.findall(
        r"(?m)^not fused(?:, as .*?)?: (.*?) at \S+, line", fused.explain(*arguments, **options)
    )
    return [line for line in lines if line != "a truth value"]


def _pairs(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, dict):
        assert list(actual) == list(expected)
        actual, expected = list(actual.values()), list(expected.values())
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            yield from _pairs(*pair)
    else:
        yield actual, expected


def assert_matches(results, expected, tolerance=0):
    """The same nesting, types and shapes, and the same bits.

    With a `tolerance`, a float may be off by that many epsilons of its own size plus the mean size.
    """
    for actual, wanted in _pairs(results, expected):
        if not tolerance or not is_float(np.asarray(wanted).dtype):
            assert_same_bits(actual, wanted)
            continue
        relative = tolerance * np.finfo(wanted.dtype).eps
        typical = np.abs(wanted).mean(where=np.isfinite(wanted), dtype=np.float64)
        np.testing.assert_allclose(actual, wanted, relative, relative * typical, strict=True)


def assert_fuses(function, *arguments, tolerance=0):
    assert_matches(strict(function)(*arguments), function(*arguments), tolerance)


class Watched:
    """Calls a fused function, and keeps the description of each plan that runs."""

    def __init__(self, fused):
        self.fused, self.plans = fused, []

    def __call__(self, /, *arguments, **options):
        return self.fused._call_logged(self, *arguments, **options)

    def ran(self, plan):
        self.plans.append(plan)

    def sources(self, *_):
        return ""

    called = interrupted = sources
