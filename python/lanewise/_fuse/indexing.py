"""Subscripts, and the functions that gather or scatter."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from lanewise._fuse import host
from lanewise._fuse.array import TracedArray, TracedScalar
from lanewise._fuse.dispatch import traces
from lanewise._fuse.masked import Masked
from lanewise._fuse.recording import name_of, refusal
from lanewise._fuse.selection import Selection
from lanewise._fuse.storage import Derived
from lanewise._fuse.values import (
    apply,
    as_assigned,
    assign,
    broadcast,
    cast,
    copy,
    holds_live,
    is_live,
    lift,
    new_array,
    plain,
    scalar_if_0d,
    writable,
)
from lanewise._fuse.views import reshaped_copy, view

_ALL = slice(None)
_INTP = np.dtype(np.intp)


class _Advanced(NamedTuple):
    """A subscript with arrays in it, once its slices and integers have been applied."""

    #: With the axes that the arrays index moved to the front.
    array: TracedArray
    #: Integer arrays and live masks.
    indices: list[Any]
    #: Where NumPy puts the axes that they give.
    place: int


def _parse(item: Any) -> Any:
    """Return an item of a subscript as None, ..., a slice, an int or an array."""
    if item is None or item is ... or type(item) in (int, slice):
        return item
    if holds_live([item]):
        index = lift(item)
    elif hasattr(item, "__index__") and not isinstance(item, bool | np.bool_ | np.ndarray):
        return operator.index(item)
    else:
        index = plain(item)
        if index.size == 0 and not isinstance(item, np.ndarray):
            index = index.astype(np.intp)
    if index.dtype.kind not in "biu":
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    if index.dtype == bool and index.shape == (0,):
        return np.empty(0, np.intp)  # NumPy lets it index an axis of any length.
    return lift(index) if index.dtype == bool and index.ndim == 0 else index


def _items(key: Any) -> list[Any]:
    return [_parse(item) for item in (key if isinstance(key, tuple) else (key,))]


def _is_array(item: Any) -> bool:
    return isinstance(item, np.ndarray | np.generic)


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
                raise IndexError(
                    f"boolean index of shape {item.shape} did not match the indexed array's axes "
                    f"of shape {sliced.shape[axis : axis + width]}"
                )
            indices += item.nonzero() if item.dtype == bool and not is_live(item) else [item]
        axis += sliced.ndim - sum(kept) if item is ... else width
    spots = [i for i, item in enumerate(items) if _is_array(item) or type(item) is int]
    is_adjacent = spots[-1] - spots[0] == len(spots) - 1
    order = axes + [axis for axis in range(sliced.ndim) if axis not in axes]
    return _Advanced(sliced.transpose(order), indices, starts[0] if is_adjacent else 0)


def _masked(subscript: _Advanced) -> Masked | None:
    """Return the selection of a live mask, which must be the only array in its subscript."""
    if all(index.dtype != bool for index in subscript.indices):
        return None
    if len(subscript.indices) > 1:
        raise refusal("indexing with a mask and another array", "the shape depends on values")
    return Masked(subscript.array, copy(subscript.indices[0]), subscript.place)


def _in_range(index: Any, extent: int) -> Any:
    """Return constant indices counted from the start."""
    for end in (index.min(), index.max()) if index.size else ():
        if not -extent <= end < extent:
            raise IndexError(f"index {end} is out of bounds for an axis with size {extent}")
    return np.where(index < 0, index.astype(np.intp) + extent, index.astype(np.intp))


def _evenly_spaced(subscript: _Advanced) -> TracedArray | None:
    """Return the elements as a view, if constant indices such as [2, 1, 0] describe one."""
    array, (index, *others), _ = subscript
    if others or is_live(index) or index.size == 0 or array.size == 0:
        return None
    index = _in_range(index, array.shape[0])
    start = int(index.flat[0])
    steps = [
        int(np.moveaxis(index, a, -1).flat[min(n - 1, 1)]) - start
        for a, n in enumerate(index.shape)
    ]
    grid = np.indices(index.shape, sparse=True)
    if not np.array_equal(index, start + sum(i * s for i, s in zip(grid, steps, strict=True))):
        return None
    shape, (stride, *strides), offset = array.selection
    strides = [step * stride for step in steps] + strides
    selection = Selection(index.shape + shape[1:], tuple(strides), offset + start * stride)
    return TracedArray(array.storage, selection, array.is_writable)


def _flat_index(indices: list[Any], extents: tuple[int, ...]) -> Any:
    """Combine indices into one for their axes merged, which is out of range if any of them is."""
    flat: Any = 0
    is_valid: Any = True
    for given, extent in zip(indices, extents, strict=True):
        if is_live(given):
            index = cast(given, _INTP)
            is_valid = is_valid & (index >= -extent) & (index < extent)
            flat = flat * extent + np.where(index < 0, index + extent, index)
        else:
            flat = flat * extent + _in_range(given, extent)
    return flat if is_valid is True else np.where(is_valid, flat, math.prod(extents))


def _placed(gathered: Any, subscript: _Advanced) -> Any:
    """Move the axes of the indices from the front to their place."""
    count = gathered.ndim - subscript.array.ndim + len(subscript.indices)
    if subscript.place == 0:
        return gathered
    return np.moveaxis(gathered, range(count), range(subscript.place, subscript.place + count))


def _gather(subscript: _Advanced) -> TracedArray:
    array, indices, place = subscript
    count = len(indices)
    try:
        np.broadcast_shapes(*(index.shape for index in indices))
    except ValueError as error:
        raise IndexError(f"indexing arrays could not be broadcast together: {error}") from None
    if (spaced := _evenly_spaced(subscript)) is not None:
        return copy(_placed(spaced, subscript))
    if count > 1:
        merged = (math.prod(array.shape[:count]), *array.shape[count:])
        indices, array = [_flat_index(indices, array.shape[:count])], reshaped_copy(array, merged)
    table = array.transpose(*range(1, place + 1), 0, *range(place + 1, array.ndim))
    return apply("Take", table, indices[0], axis=place)


@traces(np.ndarray.__getitem__)
def _get(array: TracedArray, key: Any) -> Any:
    items = _items(key)
    has_ellipsis = any(item is ... for item in items)
    if not any(map(_is_array, items)):
        result = _basic(array, items)
        return result if result.shape or has_ellipsis else scalar_if_0d(copy(result))
    subscript = _advanced(array, items)
    if (masked := _masked(subscript)) is not None:
        masked.full = copy(masked.full)
        return masked
    result = _gather(subscript)
    result.storage.is_ordered = result.storage.is_dense = result.ndim < 2
    if not result.shape and not has_ellipsis:
        return scalar_if_0d(result)
    if all(isinstance(index, TracedScalar) for index in subscript.indices):
        # To NumPy they are integers, and this is a view.
        storage = Derived(
            array.storage,
            lambda: _gather(subscript).read(),
            lambda value: _set(array, key, new_array(value, is_ordered=False)),
        )
        return TracedArray(storage, None, array.is_writable)
    return result


@traces(np.ndarray.__setitem__)
def _set(target: TracedArray, key: Any, value: Any) -> None:
    call = "an assignment to elements"
    array, items = writable(target, call), _items(key)
    if not any(map(_is_array, items)):
        return assign(_basic(array, items), value, call)
    is_one_mask = len(items) == 1 and items[0].dtype == bool
    if is_one_mask and type(value) is not Masked and np.ndim(value) == 0:
        items = [lift(items[0])]  # A constant mask, too, is then best used to select.
    subscript = _advanced(array, items)
    if (masked := _masked(subscript)) is not None:
        source = as_assigned(masked.aligned(value, "an assignment to elements"), array.dtype)
        source = broadcast(source, masked.full.shape)
        return assign(masked.full, apply("Where", masked.spread_mask(), source, masked.full), call)
    spaced = _evenly_spaced(subscript) if subscript.indices[0].ndim == 1 else None
    if spaced is not None and (len(spaced) == 1 or spaced.selection.strides[0] != 0):
        return assign(_placed(spaced, subscript), value, call)
    value = as_assigned(value, array.dtype)
    return host.modify(operator.setitem, array, (tuple(items), value), {}, call)


@traces(np.take)
def take(a: Any, indices: Any, axis: Any = None, *, mode: str = "raise") -> Any:
    """Trace `np.take`."""
    table = lift(a)
    index: Any = lift(np.empty(0, np.intp) if type(indices) is list and not indices else indices)
    if axis is None or table.ndim == 0:
        table, axis = reshaped_copy(table, (table.size,)), axis or 0
    axis = normalize_axis_index(axis, table.ndim)
    if index.dtype.kind not in "biu" or mode not in ("raise", "clip", "wrap"):
        return NotImplemented
    if mode != "raise" or index.dtype == bool:
        index, extent = cast(index, _INTP), table.shape[axis]
        if mode != "raise":
            index = np.clip(index, 0, extent - 1) if mode == "clip" else index % extent
    return scalar_if_0d(apply("Take", table, index, axis=axis))


@traces(np.take_along_axis)
def _take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    array = lift(arr)
    if axis is None:
        array, axis = reshaped_copy(array, (array.size,)), 0
    axis = normalize_axis_index(axis, array.ndim)
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if indices.ndim != array.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    key = list(np.indices(array.shape, sparse=True))
    key[axis] = indices
    return _get(array, tuple(key))


@traces(np.putmask)
def _putmask(a: Any, mask: Any, values: Any) -> None:
    if np.shape(mask) != a.shape or np.shape(values) not in ((), a.shape) or holds_live([values]):
        return host.modify(np.putmask, a, (mask, values), {}, "numpy.putmask")
    target = writable(a, "numpy.putmask")
    return assign(target, apply("Where", lift(mask), as_assigned(values, a.dtype), target))


def _modifying(function: Any) -> Any:
    def handler(*args: Any, **kwargs: Any) -> None:
        target, *rest = args or [kwargs.pop("a" if "a" in kwargs else "arr")]
        host.modify(function, target, rest, kwargs, name_of(function))

    return handler


for _function in (np.fill_diagonal, np.put, np.put_along_axis, np.ndarray.put, np.ndarray.sort):
    traces(_function)(_modifying(_function))
