"""Compares a fused function with its plain self."""

import numpy as np

import lanewise as lw
from support import assert_same_bits, is_float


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
    assert_matches(lw.fuse(function)(*arguments), function(*arguments), tolerance)
