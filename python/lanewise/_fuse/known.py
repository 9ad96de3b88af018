"""Calls on arrays that the function made from constants, which NumPy runs there and then.

Such arrays are wrapped only so that live values can be written to them, or index them.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise._fuse.array import TracedArray
from lanewise._fuse.recording import this_thread
from lanewise._fuse.selection import Selection, whole
from lanewise._fuse.storage import Local, is_numeric
from lanewise._fuse.values import map_nested
from lanewise._types import Array


def _address(array: Array) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def _as_view(result: Array, storage: Local) -> TracedArray:
    assert storage.data is not None
    size = result.itemsize
    offset = (_address(result) - _address(storage.data)) // size
    selection = Selection(result.shape, tuple(step // size for step in result.strides), offset)
    return TracedArray(storage, selection, not result.__array_interface__["data"][1])


def call(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Run a call, and wrap the new arrays and the views of wrapped ones that it returns."""
    given: list[tuple[Array, Any]] = []

    def unwrap(value: Any) -> Any:
        real = value.lend() if isinstance(value, TracedArray) else value
        if isinstance(real, np.ndarray):
            given.append((real, value))
        return real

    def wrap(result: Any) -> Any:
        for real, value in given:
            if result is real:
                return value
        if type(result) is not np.ndarray or this_thread.recording is None:
            return result
        if not is_numeric(result.dtype):
            return result
        for real, value in given:
            if np.may_share_memory(result, real):
                is_ours = isinstance(value, TracedArray) and value.dtype == result.dtype
                return _as_view(result, value.storage) if is_ours else result
        if result.flags.fnc and result.flags.writeable and result.base is None:
            shape, strides, _ = whole(result.shape[::-1])
            return TracedArray(Local(result.T.copy()), Selection(shape[::-1], strides[::-1]))
        if not result.flags.c_contiguous or not result.flags.writeable:
            return result
        if result.base is None:
            return TracedArray(Local(result))
        # NumPy's views refer to the owner of the memory, and `Local` must be able to see them.
        is_private = type(result.base) is np.ndarray and result.base.base is None
        return TracedArray(Local(result.copy())) if is_private else result

    result = function(*map_nested(unwrap, args), **map_nested(unwrap, kwargs))
    return map_nested(wrap, result)
