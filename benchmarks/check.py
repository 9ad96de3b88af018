"""Compares a contender's result with the expected one."""

from typing import Any

import numpy as np

from .model import Array, Tolerance

# Elements compared at a time, to keep the float64 temporaries in cache.
_CHUNK = 1 << 14


class WrongResultError(Exception):
    pass


def as_array(result: Any) -> Array:
    """The NumPy view of whatever a contender returns."""
    if isinstance(result, list):  # ONNX Runtime
        (result,) = result
    if hasattr(result, "quantization"):
        result = result.values
    if type(result).__module__ == "torch":
        import torch

        if result.is_quantized:
            result = result.int_repr()
        if result.dtype == torch.bfloat16:
            return np.asarray(result.view(torch.int16).numpy()).view("bfloat16")
    return np.asarray(result)


def check(result: Any, expected: Array, tolerance: Tolerance, *, any_shape: bool = False) -> None:
    """Raises WrongResultError unless `result` is a C-contiguous match for `expected`."""
    got = as_array(result)
    shape_fits = got.size == expected.size if any_shape else got.shape == expected.shape
    if got.dtype != expected.dtype or not shape_fits:
        raise WrongResultError(
            f"expected {expected.dtype} {expected.shape}, got {got.dtype} {got.shape}"
        )
    if not got.flags.c_contiguous:
        raise WrongResultError("expected a C-contiguous result, got a strided view")
    got, expected = got.reshape(-1), expected.reshape(-1)
    for start in range(0, got.size, _CHUNK):
        a, b = got[start : start + _CHUNK], expected[start : start + _CHUNK]
        close = a == b
        if close.all():
            continue
        if tolerance != Tolerance():
            wide = np.complex128 if got.dtype.kind == "c" else np.float64
            close |= np.isclose(
                a.astype(wide), b.astype(wide), tolerance.relative, tolerance.absolute
            )
        close |= (a != a) & (b != b)
        if not close.all():
            i = int(np.argmin(close))
            raise WrongResultError(f"element {start + i}: expected {b[i]}, got {a[i]}")


def check_nested(result: Any, expected: Any, tolerance: Tolerance) -> None:
    """Like `check`, through tuples, lists and dicts, for arrays of any layout."""
    if type(result) is not type(expected):
        raise WrongResultError(f"expected {type(expected)}, got {type(result)}")
    if isinstance(expected, dict):
        result, expected = list(result.items()), list(expected.items())
    if isinstance(expected, tuple | list):
        for found, wanted in zip(result, expected, strict=True):
            check_nested(found, wanted, tolerance)
    elif isinstance(expected, np.ndarray | np.generic):
        check(np.asarray(result, order="C"), np.asarray(expected), tolerance)
    elif result != expected:
        raise WrongResultError(f"expected {expected!r}, got {result!r}")
