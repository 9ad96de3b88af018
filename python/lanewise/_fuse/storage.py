"""Mutable memory, modelled on a graph in which no value ever changes."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise._fuse.recording import escaped, recording, refusal, this_thread, user_line
from lanewise._fuse.selection import Selection, Shape, whole
from lanewise._types import Array

_NUMERIC = frozenset(map(np.dtype, "?bBhHiIlLqQefd"))


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    """Recognise the type without importing ml_dtypes."""
    return dtype.type.__name__ == "bfloat16"


def is_numeric(dtype: np.dtype[Any]) -> bool:
    """Whether a graph can hold the type."""
    return dtype in _NUMERIC or is_bfloat16(dtype)


def numeric(dtype: Any, call: str) -> np.dtype[Any]:
    """Return the dtype, or refuse the call."""
    checked: np.dtype[Any] = np.dtype(dtype)
    if not is_numeric(checked):
        raise refusal(call, f"expected a native bool, integer or float type, got {checked}")
    return checked


def view_id(value: int, selection: Selection) -> int:
    """Return the id of some elements of a value."""
    trace = recording()
    key = (value, selection)
    if key not in trace.ids:
        trace.ids[key] = trace.graph.view(value, *selection)
    return trace.ids[key]


def _reinterpret_id(value: int, dtype: np.dtype[Any]) -> int:
    trace = recording()
    key = ("reinterpret", value, dtype)
    if key not in trace.ids:
        trace.ids[key] = trace.graph.reinterpret(value, dtype)
    return trace.ids[key]


def constant_id(data: Array) -> int:
    """Freeze an array into the graph. What is broadcast stays so."""
    trace = recording()
    if 0 in data.strides and data.size > 1:
        kept = data[tuple(slice(None if step else 1) for step in data.strides)]
        strides = zip(data.strides, whole(kept.shape).strides, strict=True)
        spread = Selection(data.shape, tuple(dense if own else 0 for own, dense in strides))
        return view_id(trace.graph.constant(kept), spread)
    if data.size > 1:
        return trace.graph.constant(data)
    key = (data.shape, data.dtype, data.tobytes())
    if key not in trace.ids:
        trace.ids[key] = trace.graph.constant(data)
    return trace.ids[key]


def _without_repeats(data: Array) -> Array:
    """Return equal data that is broadcast along the axes on which nothing varies."""
    bits = data.view(f"u{data.itemsize}")
    for axis in range(data.ndim):
        first, second = (bits[(slice(None),) * axis + (slice(i, i + 1),)] for i in (0, 1))
        if second.size and (second == first).all() and (bits == first).all():
            bits = first
    return np.broadcast_to(bits.view(data.dtype), data.shape)


class Memory:
    """What storages have in common if NumPy would, or might, put them in the same bytes."""

    __slots__ = ("assumes_layout", "last_write", "owner", "writes")

    def __init__(self, owner: str | None = None) -> None:
        #: Who it belongs to, if not to the function.
        self.owner = owner
        self.writes = 0
        #: Whether the arguments' strides decided who shares it.
        self.assumes_layout = False
        #: The user's line, or None while no two storages may alias and so nobody will ask.
        self.last_write: str | None = None


class Storage:
    """The elements that an array and its views show. A write replaces the value."""

    __slots__ = ("dtype", "is_dense", "is_ordered", "memory", "seen", "trace", "value", "whole")

    def __init__(self, value: int, shape: Shape, dtype: np.dtype[Any], is_ordered: bool) -> None:
        self.trace = this_thread.recording
        self.value = value
        self.whole = whole(shape)
        self.dtype = dtype
        #: Whether NumPy is known to hold the axes in C order, and also without gaps.
        self.is_ordered = self.is_dense = is_ordered or len(shape) < 2
        self.memory = Memory()
        #: How many of the memory's writes the value includes.
        self.seen = 0

    @property
    def data(self) -> Array | None:
        """The elements, if they are known while tracing."""
        return None

    def may_alias(self, other: Storage) -> None:
        """Let a write to either make the other unreadable, as only layout says if NumPy sees it."""
        self.memory, self.seen = other.memory, other.memory.writes
        self.memory.last_write = self.memory.last_write or ""

    def current(self) -> int:
        """Return the id of all the elements, as they are now."""
        if self.trace is not this_thread.recording:
            raise escaped()
        if self.seen != self.memory.writes:
            raise refusal(
                "a write",
                "an array that is used later may or may not share the memory, as after a reshape "
                "of a transpose; call .copy() where the two part",
                self.memory.last_write or "",
            )
        return self.value

    def read(self, selection: Selection) -> int:
        """Return the id of some elements, as they are now."""
        value = self.current()
        return value if selection == self.whole else view_id(value, selection)

    def write(self, selection: Selection, value: int) -> None:
        """Replace some elements with a value of their shape and type."""
        if 0 in selection.shape:
            return
        if selection.may_repeat():
            raise refusal("a write to a view", "its elements may overlap one another")
        before = self.current()
        if selection.size != self.whole.size or not selection.is_dense():
            value = recording().graph.update(before, value, selection.strides, selection.offset)
        elif selection.shape != self.whole.shape:
            value = view_id(value, self.whole)
        recording().depends_on_layout |= self.memory.assumes_layout
        self._replace(value)

    def _replace(self, value: int) -> None:
        self.value = value
        self.seen = self.memory.writes = self.memory.writes + 1
        if self.memory.last_write is not None:
            self.memory.last_write = user_line()


class Derived(Storage):
    """A view of another storage that no selection describes, so functions read and write it."""

    __slots__ = ("_get", "_put")

    def __init__(self, base: Storage, get: Callable[[], int], put: Callable[[int], None]) -> None:
        value = get()
        shape, dtype, _, _ = recording().graph.describe(value)
        super().__init__(value, shape or (), dtype, False)
        self.is_ordered = self.is_dense = False
        self.memory, self._get, self._put = base.memory, get, put

    def current(self) -> int:
        return self._get()

    def _replace(self, value: int) -> None:
        self._put(value)


def reinterpreted(base: Storage, selection: Selection, dtype: np.dtype[Any]) -> Derived:
    """Return the bytes of a selection as another type."""
    storage = Derived(
        base,
        lambda: _reinterpret_id(base.read(selection), dtype),
        lambda value: base.write(selection, _reinterpret_id(value, base.dtype)),
    )
    storage.is_ordered = base.is_ordered and selection.is_ordered()
    storage.is_dense = base.is_dense and selection.is_dense()
    return storage


class Local(Storage):
    """An array that the function made from constants. It is real until a live value is written."""

    __slots__ = ("_data", "is_blank")

    def __init__(self, data: Array) -> None:
        super().__init__(-1, data.shape, data.dtype, True)
        self._data: Array | None = data
        #: Whether it comes from `empty`, and nobody has touched it.
        self.is_blank = False

    @property
    def data(self) -> Array | None:
        return self._data

    def lend(self, selection: Selection) -> Array:
        """Return a real view, which keeps `data` alive."""
        self.is_blank = False
        size = self.dtype.itemsize
        strides = [step * size for step in selection.strides]
        return np.ndarray(selection.shape, self.dtype, self._data, selection.offset * size, strides)

    def current(self) -> int:
        if self._data is None:
            return super().current()
        if self.is_blank:
            return recording().graph.empty(self.whole.shape, self.dtype)
        return constant_id(_without_repeats(self._data))

    def read(self, selection: Selection) -> int:
        if self._data is None:
            return super().read(selection)
        return constant_id(_without_repeats(self.lend(selection)))

    def _replace(self, value: int) -> None:
        if self._data is not None:
            alive = weakref.ref(self._data)
            self._data = None
            self._data = alive()
            if self._data is not None:
                raise refusal(
                    "a write of traced values",
                    "code that is not traced holds a view of the array, and would not see them",
                )
        super()._replace(value)
