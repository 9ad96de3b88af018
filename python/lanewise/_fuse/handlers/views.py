"""Views, copies and conversions: which arrays share memory, and which do not."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lanewise._fuse import values
from lanewise._fuse.array import TracedArray, TracedScalar
from lanewise._fuse.dispatch import traces
from lanewise._fuse.recording import give_up, recording
from lanewise._fuse.rules import Kind, named
from lanewise._fuse.selection import Shape, selection_of, whole
from lanewise._fuse.storage import OperandStorage, Storage, numeric, view_id
from lanewise._fuse.values import cast, lift, map_nested, new_array, scalar_if_0d

# NumPy works these out on a stand-in. Each gives one view of its first argument, or several.
_VIEWS = """array_split broadcast_to diagonal dsplit expand_dims flip fliplr flipud hsplit
    matrix_transpose moveaxis rollaxis rot90 split squeeze swapaxes transpose unstack vsplit
    linalg.diagonal linalg.matrix_transpose ndarray.transpose"""
_ARRAY_NAMES = ("a", "ary", "array", "m", "x")


def _as_array(value: Any) -> TracedArray:
    """Return the array that NumPy would make views of."""
    return values.copy(value) if isinstance(value, TracedScalar) else lift(value)


def view(source: Any, make: Callable[[Any], Any]) -> Any:
    """Return the view or views that `make` would make of a real array."""
    array = _as_array(source)
    whole_array = array.selection.stand_in(array.is_writable)

    def traced(stand_in: Any) -> TracedArray:
        if not isinstance(stand_in, np.ndarray) or stand_in.size == 0:
            raise give_up()
        if stand_in is whole_array:
            return array
        return TracedArray(array.storage, selection_of(stand_in), stand_in.flags.writeable)

    return map_nested(traced, make(whole_array))


def _like(source: Any, result: Any) -> Any:
    """A method of a scalar gives a scalar, if it can."""
    return scalar_if_0d(result) if isinstance(source, TracedScalar) else result


def _viewing(function: Callable[..., Any]) -> Callable[..., Any]:
    def handler(*args: Any, **kwargs: Any) -> Any:
        array, *rest = args or [kwargs.pop(name) for name in _ARRAY_NAMES if name in kwargs]
        result = view(array, lambda stand_in: function(stand_in, *rest, **kwargs))
        return result if function in (np.broadcast_to, np.expand_dims) else _like(array, result)

    return handler


for _function in (*named(np, _VIEWS), sliding_window_view):
    # These two give scalars in place of views that would have no axes.
    _reads = _function.__name__ in ("flip", "unstack")
    traces(_function, kind=Kind.TRACED if _reads else Kind.VIEW)(_viewing(_function))


def _each(function: Callable[..., Any]) -> Callable[..., Any]:
    def handler(*arrays: Any) -> Any:
        results = [view(x, function) for x in arrays]
        return results[0] if len(results) == 1 else tuple(results)

    return handler


for _function in (np.atleast_1d, np.atleast_2d, np.atleast_3d):
    traces(_function, kind=Kind.VIEW)(_each(_function))


@traces(np.broadcast_arrays, kind=Kind.VIEW)
def _broadcast_arrays(*arrays: Any, subok: bool = False) -> Any:
    # NumPy's expanded arrays can be written to, with a warning, and a lazy one cannot.
    lifted = tuple(map(_as_array, arrays))
    return lifted if len({x.shape for x in lifted}) == 1 else NotImplemented


def reshaped_copy(array: TracedArray, shape: Shape) -> TracedArray:
    """Return the elements in another shape and a storage of their own, in C order."""
    value = array.read() if shape == array.shape else view_id(array.read(), whole(shape))
    storage = Storage(value, shape, array.dtype)
    storage.order, storage.bound = storage.whole.strides, array.storage.bound
    return TracedArray(storage)


@traces(np.reshape)
def reshape(a: Any, shape: Any, order: str = "C", *, copy: bool | None = None) -> Any:
    """Trace `np.reshape`."""
    array = _as_array(a)
    wanted = np.empty(array.shape, "V0").reshape(shape).shape
    if order == "F":
        return _like(a, reshape(array.T, wanted[::-1], copy=copy).T)
    selection = None if copy else array.selection.reshaped(wanted)
    if order not in ("C", None) or (selection is None and copy is False):
        return NotImplemented
    if selection is None:
        return _like(a, reshaped_copy(array, wanted))
    return _like(a, TracedArray(array.storage, selection, array.is_writable))


@traces(np.ndarray.reshape)
def _reshape_method(a: Any, *shape: Any, order: str = "C", copy: bool | None = None) -> Any:
    return reshape(a, shape[0] if len(shape) == 1 else shape, order, copy=copy)


@traces(np.ravel)
def _ravel(a: Any, order: str = "C") -> Any:
    array = _as_array(a)
    if order == "F":
        return _ravel(array.T)
    if array.selection.is_dense() and order in ("C", "K", "A", None):
        return reshape(array, -1)
    return reshaped_copy(array, (array.size,)) if order in ("C", None) else NotImplemented


@traces(np.ndarray.flatten)
def _flatten(a: Any, order: str = "C") -> Any:
    flat = _ravel(a, order)
    return flat if flat is NotImplemented else values.copy(flat)


@traces(np.copy, np.ndarray.__copy__)
def _copy(a: Any, order: str = "K", subok: bool = False) -> Any:
    return values.copy(lift(a), order)


@traces(np.ndarray.copy)
def _copy_method(a: Any, order: str = "C") -> Any:
    return _like(a, values.copy(a, order or "C"))


@traces(np.array)
def _array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
) -> Any:
    if dtype is not None and not isinstance(object, TracedArray):
        array = values.as_assigned(object, numeric(dtype))
    else:
        array = _as_array(object)
    wanted = array.dtype if dtype is None else numeric(dtype)
    if order not in ("K", "C", "F", None) or (copy is False and array is not object):
        return NotImplemented
    is_in_order = order in ("K", None) or (array if order == "C" else array.T).selection.is_dense()
    if copy or wanted != array.dtype or not is_in_order:
        if copy is False:
            return NotImplemented
        array = values.copy(cast(array, wanted), order)
    return array[(None,) * (ndmin - array.ndim)] if ndmin > array.ndim else array


@traces(np.asarray, np.asanyarray)
def _asarray(
    a: Any, dtype: Any = None, order: Any = None, *, device: Any = None, copy: bool | None = None
) -> Any:
    return _array(a, dtype, copy=copy, order=order) if device in (None, "cpu") else NotImplemented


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
    if casting == "same_value" or not np.can_cast(a.dtype, numeric(dtype), casting):
        return NotImplemented
    result = _array(a, numeric(dtype), copy=bool(copy) or None, order=order)
    return result if result is NotImplemented else _like(a, result)


@traces(np.astype)
def _astype(x: Any, dtype: Any, *, copy: bool = True) -> Any:
    return _astype_method(x, dtype, copy=copy)


def _constructor(kind: type[np.generic]) -> Callable[..., Any]:
    return lambda x: scalar_if_0d(_array(x, kind, copy=None))


for _kind in {np.dtype(code).type for code in "?bBhHiIlLefd"}:
    traces(_kind)(_constructor(_kind))


@traces(np.ndarray.view, kind=Kind.VIEW)
def _view_as(a: Any, dtype: Any = None) -> Any:
    is_class = isinstance(dtype, type) and issubclass(dtype, np.ndarray)
    wanted = a.dtype if dtype is None or is_class else numeric(dtype)
    if wanted.itemsize != a.dtype.itemsize or (is_class and dtype is not np.ndarray):
        return NotImplemented
    storage = a.storage
    if isinstance(a, TracedScalar) or not isinstance(storage, OperandStorage):
        return _like(a, new_array(recording().graph.reinterpret(a.read(), wanted, None)))
    retyped = OperandStorage(storage.number, storage.position, a.selection, wanted)
    return TracedArray(retyped, None, a.is_writable)


@traces(np.real, kind=Kind.VIEW)
def _real(val: Any) -> Any:
    return val if isinstance(val, TracedArray) else NotImplemented
