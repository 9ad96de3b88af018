"""Mutable memory, modelled on a graph in which no value ever changes."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np

from lanewise._fuse.recording import Outcome, give_up, interruption, recording
from lanewise._fuse.selection import Selection, Shape, whole
from lanewise._types import Array

_NUMERIC = frozenset(map(np.dtype, "?bBhHiIlLqQefd"))


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    """Recognise the type without importing ml_dtypes."""
    return dtype.type.__name__ == "bfloat16"


def numeric(dtype: Any) -> np.dtype[Any]:
    """Return a dtype that a graph can hold, or give up."""
    checked: np.dtype[Any] = np.dtype(dtype)
    if (checked not in _NUMERIC and not is_bfloat16(checked)) or checked.metadata:
        raise interruption(f"{checked} is not a native bool, integer or float type")
    return checked


def view_id(value: int, selection: Selection) -> int:
    """Return the id of some elements of a value."""
    trace = recording()
    key = (value, selection)
    if key not in trace.ids:
        trace.ids[key] = trace.graph.view(value, selection)
    return trace.ids[key]


def constant_id(data: Array) -> int:
    """Return the id of a copy of an array that the call's key determines."""
    trace = recording()
    key = (data.shape, data.dtype, data.tobytes())
    if key not in trace.ids:
        trace.ids[key] = trace.graph.constant(data)
    return trace.ids[key]


class Fill(IntEnum):
    """What a new array holds. Only a computed one needs a plan."""

    COMPUTED = 0
    ZEROS = 1
    ANYTHING = 2


class Storage:
    """The elements that a new array and its views show, in C order. A write replaces the value."""

    __slots__ = ("bound", "dtype", "fill", "order", "value", "whole")

    def __init__(self, value: int, shape: Shape, dtype: np.dtype[Any]) -> None:
        self.value, self.whole, self.dtype = value, whole(shape), dtype
        #: Unless 0, every element is at least 0 and less than this.
        self.bound = 0
        self.fill = Fill.COMPUTED
        #: Strides that give the order of a result's axes in memory, if not NumPy's order K.
        self.order: tuple[int, ...] | None = None

    def read(self, selection: Selection) -> int:
        """Return the id of some elements, as they are now."""
        return self.value if selection == self.whole else view_id(self.value, selection)

    def write(self, selection: Selection, value: int) -> None:
        """Replace some elements with a value of their shape and type."""
        if selection != self.whole:
            value = recording().graph.update(self.value, value, selection)
        self.value, self.bound, self.fill = value, 0, Fill.COMPUTED

    def need_value(self) -> BaseException:
        """Return the exception for a handler that must know the elements."""
        return give_up()

    def require(self, passes: Callable[[Array], bool]) -> None:
        """Defer the call only if the elements pass a test, so that an error comes at its line."""
        raise give_up()


class OperandStorage(Storage):
    """The memory of an argument. Its selections have real strides, from its first element."""

    __slots__ = ("number", "position")

    def __init__(self, number: int, position: int, own: Selection, dtype: np.dtype[Any]) -> None:
        super().__init__(-1, (), dtype)
        self.number, self.position, self.whole = number, position, own

    def read(self, selection: Selection) -> int:
        if recording().write is not None:
            raise give_up()  # The extension reads all operands first.
        if selection.shape and not self.whole.shape:  # It may be a number, which has no memory.
            return view_id(self.read(self.whole), selection)
        return recording().read((self.number, self.dtype, selection))

    def write(self, selection: Selection, value: int) -> None:
        trace = recording()
        if trace.write is not None or selection.may_repeat():
            raise give_up()
        trace.write, self.value = (self.number, self.dtype, selection), value

    def need_value(self) -> BaseException:
        return give_up(Outcome.NEEDS_VALUE, self.position)

    def require(self, passes: Callable[[Array], bool]) -> None:
        recording().checks.append((self.number, passes))
