"""Subscripts, and the functions that gather."""

from __future__ import annotations

import math
import operator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from lanewise._fuse.array import Number, TracedArray, TracedScalar
from lanewise._fuse.dispatch import traces
from lanewise._fuse.handlers.views import reshaped_copy, view
from lanewise._fuse.recording import give_up, interruption, selection
from lanewise._fuse.rules import Work
from lanewise._fuse.selection import Selection
from lanewise._fuse.values import (
    apply,
    as_assigned,
    assign,
    broadcast,
    cast,
    copy,
    holds_traced,
    lift,
    miniature,
    scalar_if_0d,
    writable,
)
from lanewise._types import Array

_ALL = slice(None)
_INTP = np.dtype(np.intp)


class _Advanced(NamedTuple):
    """A subscript with arrays in it, once its slices and integers have been applied."""

    #: With the axes that the arrays index moved to the front.
    array: TracedArray
    #: Integer arrays, and masks that are operands.
    indices: list[Any]
    #: Where NumPy puts the axes that they give.
    place: int


def _parse(item: Any) -> Any:
    """Return an item of a subscript as None, ..., a slice, an int or an array."""
    if item is None or item is ... or type(item) is slice:
        return item
    if isinstance(item, int | np.integer | Number | TracedScalar) and type(item) is not bool:
        return operator.index(item)
    index = lift(item) if holds_traced(item) else np.asarray(item)
    if index.dtype.kind not in "biu" or index.ndim == 0 or index.size == 0:
        raise give_up()
    return index


def _items(key: Any) -> list[Any]:
    return [_parse(item) for item in (key if isinstance(key, tuple) else (key,))]


def _is_array(item: Any) -> bool:
    return isinstance(item, np.ndarray | TracedArray)


def _basic(array: TracedArray, items: list[Any]) -> TracedArray:
    key = tuple(items) if any(item is ... for item in items) else (*items, ...)
    result: TracedArray = view(array, lambda stand_in: stand_in[key])
    return result


def _advanced(array: TracedArray, items: list[Any]) -> _Advanced:
    widths = [(x.ndim if x.dtype == bool else 1) if _is_array(x) else 1 for x in items]
    key = [[_ALL] * n if _is_array(x) else [x] for x, n in zip(items, widths, strict=True)]
    sliced = _basic(array, [item for part in key for item in part])
    kept = [0 if type(x) is int or x is ... else n for x, n in zip(items, widths, strict=True)]
    axes: list[int] = []
    indices: list[Any] = []
    starts = []
    axis = 0
    for item, width in zip(items, kept, strict=True):
        if _is_array(item):
            starts.append(axis)
            axes += range(axis, axis + width)
            if item.dtype == bool and item.shape != sliced.shape[axis : axis + width]:
                raise IndexError("a boolean index does not match the axes that it indexes")
            indices += item.nonzero() if item.dtype == bool and not holds_traced(item) else [item]
        axis += sliced.ndim - sum(kept) if item is ... else width
    spots = [i for i, item in enumerate(items) if _is_array(item) or type(item) is int]
    is_adjacent = spots[-1] - spots[0] == len(spots) - 1
    order = axes + [axis for axis in range(sliced.ndim) if axis not in axes]
    return _Advanced(sliced.transpose(order), indices, starts[0] if is_adjacent else 0)


def _are_within(extent: int, indices: Array) -> bool:
    return -extent <= int(indices.min()) and int(indices.max()) < extent


def checked(index: Any, extent: int) -> Any:
    """Return indices that will be in range when the plan runs: an error must come at its line."""
    if not isinstance(index, TracedArray):
        if index.size == 0 or not _are_within(extent, index):
            raise give_up()
        return index
    storage = index.storage
    most = 2 if index.dtype == bool else np.iinfo(index.dtype).max + 1
    if not 0 < (storage.bound or (index.dtype.kind != "i" and most)) <= extent:
        storage.require(partial(_are_within, extent))
    return index


def as_indices(indices: Any) -> Any:
    """Return the indices of a `take` as a traced array, or as a real one if they are known."""
    is_traced = holds_traced(indices) and not isinstance(indices, Number | TracedScalar)
    return lift(indices) if is_traced else np.asarray(indices)


def _evenly_spaced(subscript: _Advanced) -> TracedArray | None:
    """Return the elements as a view, if a list of indices such as [2, 1, 0] describes one."""
    array, (index, *others), _ = subscript
    if others or holds_traced(index) or index.ndim != 1:
        return None
    index = checked(index, array.shape[0]).astype(np.intp) % array.shape[0]
    steps = set(np.diff(index).tolist()) or {1}
    if len(steps) > 1 or steps == {0}:
        return None
    shape, (stride, *strides), offset = array.selection
    start = offset + int(index[0]) * stride
    spaced = Selection(index.shape + shape[1:], (steps.pop() * stride, *strides), start)
    return TracedArray(array.storage, spaced, array.is_writable)


def _placed(gathered: Any, subscript: _Advanced) -> Any:
    """Move the axis of one list of indices from the front to its place."""
    return np.moveaxis(gathered, 0, subscript.place)


def _gather(subscript: _Advanced) -> TracedArray:
    array, indices, place = subscript
    if (spaced := _evenly_spaced(subscript)) is not None:
        return copy(_placed(spaced, subscript))
    extents = array.shape[: len(indices)]
    flat, *others = (lift(checked(*pair)) for pair in zip(indices, extents, strict=True))
    if others:
        flat = cast(0, _INTP)
        for given, extent in zip(indices, extents, strict=True):
            index: Any = cast(lift(given), _INTP)
            flat = flat * extent + (index if index.storage.bound else index + (index < 0) * extent)
        array = reshaped_copy(array, (math.prod(extents), *array.shape[len(extents) :]))
    table = array.transpose(*range(1, place + 1), 0, *range(place + 1, array.ndim))
    return apply("Take", table, flat, axis=place)


@traces(np.ndarray.__getitem__, operator.getitem, work=Work.GATHER, first_output=2)
def _get(array: Any, key: Any) -> Any:
    if not isinstance(array, TracedArray):
        return NotImplemented
    items = _items(key)
    if not any(map(_is_array, items)):
        result = _basic(array, items)
        return result if result.shape or ... in items else scalar_if_0d(copy(result))
    subscript = _advanced(array, items)
    if any(index.dtype == bool for index in subscript.indices):
        raise selection()
    # NumPy lays out the axes of the indices first, and then moves them to their place.
    count = max(index.ndim for index in subscript.indices)
    zeros = tuple(miniature(lift(index)) for index in subscript.indices)
    result = _gather(subscript)
    places = range(subscript.place, subscript.place + count)
    result.storage.order = np.moveaxis(
        miniature(subscript.array)[zeros], range(count), places
    ).strides
    return result


@traces(np.argwhere, np.flatnonzero, np.nonzero, np.ndarray.nonzero, np.unique)
def _selects(*args: Any, **kwargs: Any) -> Any:
    raise selection()


@traces(operator.setitem, work=Work.NONE, first_output=0)
def _set(target: Any, key: Any, value: Any) -> Any:
    array, items = writable(target), _items(key)
    if not any(map(_is_array, items)):
        return assign(_basic(array, items), value)
    subscript = _advanced(array, items)
    full, (mask, *others), place = subscript
    if mask.dtype != bool or others:
        spaced = _evenly_spaced(subscript)
        return NotImplemented if spaced is None else assign(_placed(spaced, subscript), value)
    # The same value must go to each selected position, however many those are.
    source, rest = as_assigned(value, array.dtype), full.ndim - mask.ndim
    if source.ndim > (0 if place else rest):
        raise interruption("the shape of what a boolean mask selects depends on values")
    source = broadcast(source, full.shape[mask.ndim :])
    return assign(full, apply("Where", mask[(..., *[None] * rest)], source, full))


def assign_all(target: Any, value: Any) -> None:
    """An assignment to slices, once NumPy has made the view that they select."""
    target[...] = value


traces(assign_all, first_output=0)(assign)


@traces(np.take, work=Work.GATHER, first_output=2)
def take(a: Any, indices: Any, axis: Any = None, *, mode: str = "raise") -> Any:
    """Trace `np.take`."""
    table = lift(a)
    index = as_indices(indices)
    if axis is None or table.ndim == 0:
        table, axis = reshaped_copy(table, (table.size,)), axis or 0
    axis = normalize_axis_index(axis, table.ndim)
    extent = table.shape[axis]
    if not np.can_cast(index.dtype, _INTP) or mode not in ("raise", "clip", "wrap"):
        return NotImplemented
    if mode == "raise":
        index = lift(checked(index, extent))
    else:
        index = cast(lift(index), _INTP)
        index = np.clip(index, 0, extent - 1) if mode == "clip" else index % extent
    index = cast(index, _INTP) if index.dtype == bool else index
    return scalar_if_0d(apply("Take", table, index, axis=axis))


@traces(np.take_along_axis, work=Work.NONE, first_output=2)
def _take_along_axis(arr: Any, indices: Any, axis: Any) -> Any:
    if axis is None or indices.dtype.kind not in "iu" or indices.ndim != arr.ndim:
        return NotImplemented
    key = list(np.indices(arr.shape, sparse=True))
    key[normalize_axis_index(axis, arr.ndim)] = indices
    return _get(arr, tuple(key))


@traces(np.putmask, work=Work.NONE, first_output=0)
def _putmask(a: Any, mask: Any, values: Any) -> Any:
    if isinstance(values, TracedArray) or lift(mask).shape != a.shape or np.ndim(values) > 0:
        return NotImplemented
    return assign(a, apply("Where", lift(mask), as_assigned(values, a.dtype), a))
