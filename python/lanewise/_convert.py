"""Inputs that are not plain ndarrays. The extension calls these off its fast path."""

from collections import deque
from collections.abc import Collection
from itertools import chain
from typing import Any

import numpy as np

from lanewise._dlpack import from_dlpack
from lanewise._labels import check_labels
from lanewise._meaning import check_bare
from lanewise._types import MAX_RANK, Array

_SEQUENCES = (list, tuple, deque)
_PLAIN = frozenset({bool, int, float, complex, str, bytes, np.ndarray, *np.sctypeDict.values()})


def _check_items(op: str, name: str, items: Collection[Any], depth: int = MAX_RANK) -> None:
    """Refuse what NumPy would silently misread among the items that it stacks."""
    kinds = set(map(type, items))
    if kinds <= _PLAIN or depth == 0:
        return
    if kinds <= {list, tuple}:
        # A level at a time, since rows may be many and short; and a row that recurs, once.
        rows = dict(zip(map(id, items), items, strict=True)).values()
        _check_items(op, name, list(chain.from_iterable(rows)), depth - 1)
        return
    for item in items:
        if isinstance(item, _SEQUENCES):
            _check_items(op, name, item, depth - 1)
        elif hasattr(type(item), "storage_offset"):  # A tensor, which may have no memory.
            from_dlpack(op, name, item)
        elif type(item) not in _PLAIN:
            check_bare(op, name, item)
    check_labels(op, list(items))


def as_ndarray(op: str, name: str, value: object) -> Array:
    """View `value` as a base-class array, without a copy where it has memory to share."""
    if isinstance(value, _SEQUENCES):
        _check_items(op, name, value)
    elif type(value) not in _PLAIN:
        check_bare(op, name, value)
    try:
        if not isinstance(value, np.ndarray | np.generic) and hasattr(value, "__dlpack__"):
            return from_dlpack(op, name, value)
        array = np.asanyarray(value)
        if type(array) is not np.ndarray and array is not value:
            check_bare(op, name, array)  # A netCDF variable, for one, reads as a masked array.
        return np.asarray(array)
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
