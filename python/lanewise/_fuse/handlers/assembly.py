"""Arrays that are put together from parts, each of which is written straight to its place."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from lanewise._fuse.array import TracedArray
from lanewise._fuse.dispatch import ABSENT, traces
from lanewise._fuse.handlers.views import reshaped_copy
from lanewise._fuse.recording import give_up
from lanewise._fuse.rules import Work
from lanewise._fuse.selection import Shape
from lanewise._fuse.storage import Fill, Storage, numeric
from lanewise._fuse.values import (
    apply,
    as_assigned,
    as_mask,
    assign,
    broadcast,
    cast,
    common_type,
    copy,
    holds_traced,
    lift,
    miniature,
    note_widening,
    operand,
    sample,
    strides_for,
    weak_type,
    writable,
)

# Each part is a step of the plan. NumPy copies many of them in less time than planning takes.
_MOST_PARTS = 32


def _flat(array: Any) -> TracedArray:
    lifted = lift(array)
    return reshaped_copy(lifted, (lifted.size,))


def _parts(arrays: Any) -> list[TracedArray]:
    if len(arrays) > _MOST_PARTS:
        raise give_up()
    return [lift(x) for x in arrays]


@traces(np.concatenate)
def concatenate(
    arrays: Any, axis: Any = 0, *, dtype: Any = None, casting: Any = "same_kind"
) -> TracedArray:
    """Trace `np.concatenate`."""
    if axis is None and not isinstance(arrays, TracedArray) and any(map(weak_type, arrays)):
        raise give_up()  # Only here are Python numbers weak.
    parts = [_flat(x) if axis is None else x for x in _parts(arrays)]
    axis = normalize_axis_index(axis or 0, parts[0].ndim)
    wanted = common_type(*parts) if dtype is None else numeric(dtype)
    if not all(np.can_cast(part.dtype, wanted, casting) for part in parts):
        raise give_up()
    if dtype is None:
        note_widening("numpy.concatenate", parts, wanted)
    result = apply("Concat", *(cast(part, wanted) for part in parts), axis=axis)
    result.storage.order = np.concatenate([miniature(part) for part in parts], axis).strides
    return result


@traces(np.stack)
def _stack(arrays: Any, axis: int = 0, **options: Any) -> Any:
    parts = _parts(arrays)
    if len({part.shape for part in parts}) != 1:
        return NotImplemented
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    return concatenate([np.expand_dims(part, axis) for part in parts], axis, **options)


@traces(np.hstack)
def _hstack(tup: Any, **options: Any) -> Any:
    parts: list[Any] = [np.atleast_1d(x) for x in _parts(tup)]
    return concatenate(parts, 0 if parts[0].ndim == 1 else 1, **options)


@traces(np.vstack)
def _vstack(tup: Any, **options: Any) -> Any:
    return concatenate([np.atleast_2d(x) for x in _parts(tup)], 0, **options)


@traces(np.dstack)
def _dstack(tup: Any) -> Any:
    return concatenate([np.atleast_3d(x) for x in _parts(tup)], 2)


@traces(np.column_stack)
def _column_stack(tup: Any) -> Any:
    return concatenate([x if x.ndim > 1 else x.reshape(x.size, 1) for x in _parts(tup)], 1)


@traces(np.append, first_output=2)
def _append(arr: Any, values: Any, axis: Any = None) -> Any:
    return concatenate((lift(arr), lift(values)), axis)


@traces(np.roll)
def _roll(a: Any, shift: Any, axis: Any = None) -> Any:
    array = lift(a)
    if axis is None:
        return reshaped_copy(_roll(_flat(array), shift, 0), array.shape)
    axes = normalize_axis_tuple(axis, array.ndim, allow_duplicate=True)
    for step, each in np.broadcast(shift, axes):
        along = int(each)
        extent = array.shape[along]
        if moved := int(step) % (extent or 1):
            last = apply("Slice", array, starts=-moved, ends=extent, axes=along)
            first = apply("Slice", array, starts=0, ends=-moved, axes=along)
            array = apply("Concat", last, first, axis=along)
    rolled = copy(array)
    rolled.storage.order = np.empty_like(miniature(lift(a))).strides
    return rolled


def _tiled(array: TracedArray, repeats: Shape) -> TracedArray:
    if min(repeats, default=1) < 1:
        raise give_up()
    return copy(apply("Tile", array, repeats=repeats), "C")


@traces(np.tile)
def _tile(A: Any, reps: Any) -> Any:
    array = lift(A)
    counts = tuple(map(operator.index, reps if isinstance(reps, list | tuple) else [reps]))
    array = array[(*[None] * (len(counts) - array.ndim), ...)]
    return _tiled(array, (1,) * (array.ndim - len(counts)) + counts)


@traces(np.repeat)
def _repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    array = _flat(a) if axis is None or lift(a).ndim == 0 else lift(a)
    axis = normalize_axis_index(axis or 0, array.ndim)
    if isinstance(repeats, list | tuple):
        return NotImplemented
    before, after = array.shape[: axis + 1], array.shape[axis + 1 :]
    if (count := operator.index(repeats)) < 1:
        raise give_up()
    spread = apply("Expand", np.expand_dims(array, axis + 1), shape=(*before, count, *after))
    return reshaped_copy(spread, (*before[:-1], before[-1] * count, *after))


@traces(np.meshgrid, work=Work.PRODUCT, first_output=32)
def _meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    if indexing not in ("xy", "ij") or not copy:
        return NotImplemented
    axes = list(range(len(xi)))
    if indexing == "xy" and len(xi) > 1:
        axes[:2] = 1, 0
    grids = [
        _flat(x).reshape([-1 if i == a else 1 for i in range(len(xi))])
        for x, a in zip(xi, axes, strict=True)
    ]
    shape = np.broadcast_shapes(*(grid.shape for grid in grids))
    return tuple((grid if sparse else broadcast(grid, shape)).copy() for grid in grids)


def _pairs(value: Any, ndim: int) -> Any:
    """Return a (before, after) for each axis."""
    if holds_traced(value):
        return np.broadcast_to(lift(value), (ndim, 2))
    data = np.asarray(value)
    # As NumPy has them: a Python int that does not fit is an error, where NumPy's own is cast.
    pairs = np.broadcast_to(data, (ndim, 2))
    return pairs if data.size <= 2 and data.shape != (2, 1) else pairs.tolist()


def _pad_with_constants(array: TracedArray, widths: Any, constants: Any) -> TracedArray:
    """Pad one side at a time, since each may have its own constant."""
    zeros = (0,) * array.ndim
    for axis, side in np.ndindex(array.ndim, 2):
        if width := widths[axis][side]:
            margin = (*zeros[:axis], width, *zeros[axis + 1 :])
            value = broadcast(as_assigned(constants[axis][side], array.dtype), ())
            before, after = (zeros, margin) if side else (margin, zeros)
            array = apply("Pad", array, value, before=before, after=after)
    return array


@traces(np.pad)
def _pad(
    array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = ABSENT
) -> Any:
    padded, given = lift(array), np.asarray(pad_width)
    if given.dtype.kind != "i" or (given < 0).any():
        return NotImplemented
    widths = np.broadcast_to(given, (padded.ndim, 2)).tolist()
    if mode == "constant" and constant_values is not None:
        constants = _pairs(0 if constant_values is ABSENT else constant_values, padded.ndim)
        padded = _pad_with_constants(padded, widths, constants)
    elif mode in ("edge", "reflect", "symmetric", "wrap") and constant_values is ABSENT:
        before, after = (tuple(pair[side] for pair in widths) for side in (0, 1))
        padded = apply("Pad", padded, before=before, after=after, mode=mode)
    else:
        return NotImplemented
    padded = copy(padded)
    padded.storage.order = strides_for("A", lift(array))
    return padded


def _triangle(keeps_lower: bool) -> Any:
    def handler(m: Any, k: int = 0) -> Any:
        array = lift(m)
        rows, columns = array.shape[-2:] if array.ndim > 1 else array.shape * 2
        diagonal = lift(np.arange(rows)[:, None] + operator.index(k))
        index = np.arange(columns)
        is_kept = diagonal >= index if keeps_lower else diagonal <= index
        return np.where(is_kept, array, np.zeros((), array.dtype))

    return handler


traces(np.tril)(_triangle(True))
traces(np.triu)(_triangle(False))


def _filled(shape: Any, value: Any, dtype: Any, order: str, like: Any = None) -> TracedArray:
    """Return a new array. A `value` that is a `Fill` needs no plan until something is written."""
    extents = tuple(np.empty(shape, "V0").shape)
    if 0 in extents:
        raise give_up()
    if dtype is None:
        dtype = like.dtype if like is not None else np.float64
    filling = as_assigned(0 if isinstance(value, Fill) else value, numeric(dtype))
    storage = Storage(broadcast(filling, extents).read(), extents, filling.dtype)
    result = TracedArray(storage)
    storage.fill = value if isinstance(value, Fill) else Fill.COMPUTED
    if like is None and order not in ("C", "F"):
        raise give_up()
    model = like if like is not None and like.ndim == len(extents) else result
    is_kept = order == "K"
    storage.order = (
        np.empty_like(miniature(model)).strides if is_kept else strides_for(order, model)
    )
    return result


@traces(np.full, work=Work.SHAPE, first_output=2)
def _full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Any:
    return _filled(shape, fill_value, lift(fill_value).dtype if dtype is None else dtype, order)


@traces(np.full_like, first_output=2)
def _full_like(
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
) -> Any:
    like = lift(a)
    return _filled(like.shape if shape is None else shape, fill_value, dtype, order, like)


def _register_fillers(new: Any, new_like: Any, value: Any) -> None:
    def like(
        a: Any, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None
    ) -> Any:
        return _full_like(a, value, dtype, order, subok, shape)

    traces(new_like)(like)
    traces(new, work=Work.SHAPE)(
        lambda shape, dtype=None, order="C": _filled(shape, value, dtype, order)
    )


_register_fillers(np.empty, np.empty_like, Fill.ANYTHING)
_register_fillers(np.zeros, np.zeros_like, Fill.ZEROS)
_register_fillers(np.ones, np.ones_like, 1)


@traces(np.ndarray.fill, first_output=0)
def _fill(a: Any, value: Any) -> Any:
    has_axes = isinstance(value, list | tuple) or getattr(value, "shape", ()) != ()
    return NotImplemented if has_axes else assign(a, value)


@traces(np.copyto, first_output=0)
def _copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    target, source = writable(dst), operand(src)
    np.copyto(np.empty((), target.dtype), sample(source), casting)
    source = broadcast(as_assigned(source, target.dtype), target.shape)
    assign(target, source if where is True else np.where(as_mask(where), source, target))
