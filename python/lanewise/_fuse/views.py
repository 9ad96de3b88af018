"""Views, copies and conversions: which arrays share memory, and which do not."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from lanewise._fuse import values
from lanewise._fuse.array import TracedArray, TracedScalar
from lanewise._fuse.dispatch import traces
from lanewise._fuse.recording import recording, refusal
from lanewise._fuse.selection import Selection, Shape, only_splits_axes, selection_of, whole
from lanewise._fuse.storage import Storage, numeric, reinterpreted, view_id
from lanewise._fuse.values import apply, holds_live, is_half, lift, map_nested, scalar_if_0d

# NumPy works these out on a stand-in. Each gives one view of its first argument, or several.
_VIEWS = """array_split broadcast_to diagonal dsplit expand_dims flip fliplr flipud hsplit
    matrix_transpose moveaxis rollaxis rot90 split squeeze swapaxes transpose unstack vsplit"""
_ARRAY_NAMES = ("a", "ary", "array", "m", "x")


def view(array: TracedArray, make: Callable[[Any], Any]) -> Any:
    """Return the view or views that `make` would make of a real array."""
    if isinstance(array, TracedScalar):
        array = values.copy(array)

    def traced(stand_in: Any) -> TracedArray:
        if not isinstance(stand_in, np.ndarray):
            raise refusal("a view", "it would be a scalar")
        return TracedArray(array.storage, selection_of(stand_in), stand_in.flags.writeable)

    return map_nested(traced, make(array.selection.stand_in(array.is_writable)))


def _like(source: Any, result: Any) -> Any:
    """A method of a scalar gives a scalar, if it can."""
    return scalar_if_0d(result) if isinstance(source, TracedScalar) else result


def _viewing(function: Callable[..., Any]) -> Callable[..., Any]:
    def handler(*args: Any, **kwargs: Any) -> Any:
        array, *rest = args or [kwargs.pop(name) for name in _ARRAY_NAMES if name in kwargs]
        result = view(lift(array), lambda stand_in: function(stand_in, *rest, **kwargs))
        return result if function is np.broadcast_to else _like(array, result)

    return handler


for _function in (
    *(getattr(np, name) for name in _VIEWS.split() if hasattr(np, name)),
    np.ndarray.transpose,
    np.linalg.diagonal,
    np.linalg.matrix_transpose,
    sliding_window_view,
):
    traces(_function)(_viewing(_function))


def _each(function: Callable[..., Any]) -> Callable[..., Any]:
    def handler(*arrays: Any) -> Any:
        results = [view(lift(x), function) if holds_live([x]) else function(x) for x in arrays]
        return results[0] if len(results) == 1 else tuple(results)

    return handler


for _function in (np.atleast_1d, np.atleast_2d, np.atleast_3d):
    traces(_function)(_each(_function))


@traces(np.broadcast_arrays)
def _broadcast_arrays(*arrays: Any, subok: bool = False) -> Any:
    shape = np.broadcast_shapes(*map(np.shape, arrays))
    is_done = [isinstance(x, np.ndarray) and x.shape == shape for x in arrays]
    return tuple(
        x if done else np.broadcast_to(x, shape) for x, done in zip(arrays, is_done, strict=True)
    )


@traces(as_strided)
def _as_strided(
    x: Any, shape: Any = None, strides: Any = None, subok: bool = False, writeable: bool = True
) -> Any:
    if shape is None or strides is None or any(step % x.itemsize for step in strides):
        return NotImplemented
    x._require_layout("strides")
    steps = tuple(operator.index(step) // x.itemsize for step in strides)
    selection = Selection(tuple(map(operator.index, shape)), steps, x.selection.offset)
    reaches = [(n - 1) * step for n, step in zip(selection.shape, steps, strict=True)]
    first = selection.offset + sum(reach for reach in reaches if reach < 0)
    last = selection.offset + sum(reach for reach in reaches if reach > 0)
    if first < 0 or last >= x.storage.whole.size:
        raise refusal("as_strided", "the view reaches outside the array")
    return TracedArray(x.storage, selection, writeable and x.is_writable)


def _by_layout(array: TracedArray, as_view: Selection | None, as_copy: TracedArray) -> TracedArray:
    """Settle a call that gives a view for some layouts and a copy for others."""
    storage = array.storage
    if not storage.is_dense:
        as_copy.storage.may_alias(storage)
        return as_copy
    storage.memory.assumes_layout = as_copy.storage.memory.assumes_layout = True
    return as_copy if as_view is None else TracedArray(storage, as_view, array.is_writable)


def reshaped_copy(array: TracedArray, shape: Shape) -> TracedArray:
    """Return the elements in another shape and a storage of their own."""
    value = array.read() if shape == array.shape else view_id(array.read(), whole(shape))
    return TracedArray(Storage(value, shape, array.dtype, is_ordered=True))


@traces(np.reshape)
def reshape(
    a: Any, shape: Any = None, order: str = "C", *, newshape: Any = None, copy: bool | None = None
) -> Any:
    """Trace `np.reshape`."""
    array = values.copy(a) if isinstance(a, TracedScalar) else lift(a)
    wanted = np.empty(array.shape, "V0").reshape(newshape if shape is None else shape).shape
    if order == "F":
        return _like(a, reshape(array.T, wanted[::-1], copy=copy).T)
    if order not in ("C", None):
        return NotImplemented
    selection = array.selection.reshaped(wanted)
    if copy:
        return values.copy(reshaped_copy(array, wanted), in_c_order=True)
    if only_splits_axes(array.shape, wanted) or array.size == 0:
        return _like(a, TracedArray(array.storage, selection, array.is_writable))
    if copy is not None:
        array._require_layout("reshape(copy=False)")
        if selection is None:
            raise ValueError("Unable to avoid creating a copy while reshaping.")
    result = _by_layout(array, selection, reshaped_copy(array, wanted))
    if not array.storage.is_dense:
        result.storage.is_dense, result.storage.is_ordered = False, array.is_ordered
    return result


@traces(np.ndarray.reshape)
def _reshape_method(a: Any, *shape: Any, order: str = "C", copy: bool | None = None) -> Any:
    return reshape(a, shape[0] if len(shape) == 1 else shape, order, copy=copy)


def _contiguous(array: TracedArray) -> TracedArray:
    """Return the array if it is C-contiguous, or else a copy that is."""
    as_copy = values.copy(array, in_c_order=True)
    if not array.storage.is_dense or not array.selection.is_dense():
        return _by_layout(array, None, as_copy)
    if array.selection == array.storage.whole:
        array.storage.value = as_copy.read()  # So that it stays in C order for other strides.
    return _by_layout(array, array.selection, as_copy)


def _order_is_c(array: TracedArray, order: str | None) -> bool:
    if order in ("K", "A") and array.is_ordered:
        recording().depends_on_layout = True
        return True
    return order in ("C", None)


@traces(np.ravel)
def _ravel(a: Any, order: str = "C") -> Any:
    array = values.copy(a) if isinstance(a, TracedScalar) else lift(a)
    if order == "F":
        return _ravel(array.T)
    if not _order_is_c(array, order):
        return NotImplemented
    flat = array.selection.reshaped((array.size,)) if array.selection.is_dense() else None
    return _by_layout(array, flat, reshaped_copy(array, (array.size,)))


@traces(np.ndarray.flatten)
def _flatten(a: Any, order: str = "C") -> Any:
    flat = _ravel(a, order)
    return flat if flat is NotImplemented else values.copy(flat)


def _copy_in(array: TracedArray, order: str | None) -> Any:
    if order == "F":
        return values.copy(array.T, in_c_order=True).T
    return values.copy(array, in_c_order=order == "C")


@traces(np.copy)
def _copy(a: Any, order: str = "K", subok: bool = False) -> Any:
    return _copy_in(lift(a), order)


@traces(np.ndarray.copy)
def _copy_method(a: Any, order: str = "C") -> Any:
    return _like(a, _copy_in(a, order))


@traces(np.array)
def _array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    device: Any = None,
) -> Any:
    if dtype is not None and isinstance(object, list | tuple):
        array = values.as_assigned(object, numeric(dtype, "a conversion"))
    else:
        array = values.copy(object) if isinstance(object, TracedScalar) else lift(object)
    wanted = array.dtype if dtype is None else numeric(dtype, "a conversion")
    if copy is False and (array is not object or wanted != array.dtype):
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    # Rounds what has been kept in float32, even if the type is a half type already.
    if wanted != array.dtype or (copy and dtype is not None and is_half(wanted)):
        array = _copy_in(apply("Astype", array, dtype=wanted), order)
    elif copy:
        array = _copy_in(array, order)
    elif order in ("C", "F"):
        array = _contiguous(array) if order == "C" else _contiguous(array.T).T
    return array[(None,) * (ndmin - array.ndim)] if ndmin > array.ndim else array


@traces(np.asarray, np.asanyarray)
def _asarray(
    a: Any, dtype: Any = None, order: Any = None, *, device: Any = None, copy: bool | None = None
) -> Any:
    return _array(a, dtype, copy=copy, order=order)


@traces(np.ascontiguousarray)
def _ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    return _array(a, dtype, copy=None, order="C", ndmin=1)


@traces(np.asfortranarray)
def _asfortranarray(a: Any, dtype: Any = None) -> Any:
    return _array(a, dtype, copy=None, order="F", ndmin=1)


@traces(np.ndarray.astype)
def _astype_method(
    a: Any,
    dtype: Any,
    order: str = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
) -> Any:
    wanted = numeric(dtype, "ndarray.astype")
    if casting == "same_value":
        return NotImplemented
    if not np.can_cast(a.dtype, wanted, casting):
        raise TypeError(f"Cannot cast from {a.dtype} to {wanted} according to the rule {casting!r}")
    return _like(a, _array(a, wanted, copy=bool(copy) or None, order=order))


@traces(np.astype)
def _astype(x: Any, dtype: Any, *, copy: bool = True, device: Any = None) -> Any:
    return _astype_method(x, dtype, copy=copy)


@traces(np.ndarray.view)
def _view_as(a: Any, dtype: Any = None) -> Any:
    wanted = a.dtype if dtype is None or dtype is np.ndarray else numeric(dtype, "ndarray.view")
    if wanted == a.dtype:
        return _like(a, TracedArray(a.storage, a.selection, a.is_writable))
    has_gaps = a.size > 1 and a.shape[-1] > 1 and a.selection.strides[-1] != 1
    if wanted.itemsize != a.itemsize and has_gaps and a.storage.is_dense:
        raise ValueError("To change to a dtype of another size, the last axis must be dense")
    return _like(a, TracedArray(reinterpreted(a.storage, a.selection, wanted), None, a.is_writable))


@traces(np.real)
def _real(val: Any) -> Any:
    return val


@traces(np.imag)
def _imag(val: Any) -> Any:
    return _like(val, values.broadcast(values.cast(0, val.dtype), val.shape))


def _asking(function: Callable[..., Any]) -> Callable[..., Any]:
    def blank(x: Any) -> Any:
        return np.broadcast_to(np.zeros((), x.dtype), x.shape) if isinstance(x, TracedArray) else x

    return lambda *args, **kwargs: function(*map_nested(blank, args), **map_nested(blank, kwargs))


# Questions about shapes and types.
_QUESTIONS = """can_cast common_type diag_indices_from iscomplexobj isrealobj ndim result_type shape
    size tril_indices_from triu_indices_from"""
for _name in _QUESTIONS.split():
    traces(getattr(np, _name))(_asking(getattr(np, _name)))
