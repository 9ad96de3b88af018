"""Inputs that are not plain ndarrays. The extension calls these off its fast path."""

import sys

import numpy as np

from lanewise._dlpack import from_dlpack
from lanewise._types import MAX_RANK, Array


def _holds_masked_array(value: object, depth: int = MAX_RANK) -> bool:
    masked = sys.modules.get("numpy.ma")
    if masked is None:
        return False
    if isinstance(value, list | tuple) and depth > 0:
        kinds = set(map(type, value))
        is_nested = any(issubclass(kind, list | tuple | masked.MaskedArray) for kind in kinds)
        return is_nested and any(_holds_masked_array(item, depth - 1) for item in value)
    return isinstance(value, masked.MaskedArray)


def as_ndarray(op: str, name: str, value: object) -> Array:
    """View `value` as a base-class array, without a copy where it has memory to share."""
    if _holds_masked_array(value):
        raise TypeError(f"[{op}] expected {name} without a mask, got a masked array")
    try:
        if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
            return from_dlpack(op, name, value)
        return np.asarray(value)
    except (TypeError, ValueError) as error:
        if str(error).startswith(f"[{op}]"):
            raise
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(
            f"[{op}] expected an array for {name}, got {type(value).__name__}: {error}"
        ) from error


def promote_choices(x: Array | complex, y: Array | complex) -> tuple[Array, Array]:
    """Convert the two choices of `where` to their common type. Python scalars are weak."""
    try:
        dtype = np.result_type(x, y)
    except TypeError as error:
        raise TypeError(f"[where] expected x and y to have a common type: {error}") from error
    with np.errstate(all="ignore"):
        return np.asarray(x, dtype), np.asarray(y, dtype)
