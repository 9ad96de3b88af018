"""Exact comparisons of arrays."""

import numpy as np

from support.arrays import is_float


def _element_bytes(array):
    raw = np.ndarray(array.shape, f"V{array.itemsize}", array.tobytes())
    return raw.reshape(-1).view(np.uint8).reshape(array.size, array.itemsize)


def _assert_same(actual, expected, note, nan_payloads_are_free):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.dtype == expected.dtype, note
    assert actual.shape == expected.shape, note
    if actual.tobytes() == expected.tobytes():
        return
    differs = (_element_bytes(actual) != _element_bytes(expected)).any(axis=1).reshape(actual.shape)
    if nan_payloads_are_free and is_float(actual.dtype):
        with np.errstate(invalid="ignore"):
            differs = differs & ~(np.isnan(actual) & np.isnan(expected))
    if differs.any():
        first = tuple(map(int, np.argwhere(differs)[0]))
        raise AssertionError(
            f"{differs.sum()} of {differs.size} elements differ, first at {first}: "
            f"got {actual[first]!r}, expected {expected[first]!r} {note}"
        )


def assert_same_bits(actual, expected, note=""):
    """Same type, shape and bits, except that any NaN matches any other."""
    _assert_same(actual, expected, note, nan_payloads_are_free=True)


def assert_same_bytes(actual, expected, note=""):
    """Same type, shape and bits, NaN payloads too."""
    _assert_same(actual, expected, note, nan_payloads_are_free=False)


def _axis_order(array):
    long_axes = [axis for axis, extent in enumerate(array.shape) if extent > 1 and array.size]
    return sorted(long_axes, key=lambda axis: -array.strides[axis])


def ufunc_result_like(*inputs):
    """Return an array with the shape and memory order that a ufunc of `inputs` gives."""
    dtypes = [None] * len(inputs) + [np.uint8]
    return np.nditer([*inputs, None], ["zerosize_ok"], op_dtypes=dtypes).operands[-1]


def assert_same_order(actual, expected):
    """The axes lie in the same order in memory. Those of extent 1 have no place in it."""
    assert _axis_order(np.asarray(actual)) == _axis_order(np.asarray(expected))
