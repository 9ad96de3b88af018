"""Reductions, and the statistics that are made of them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from lanewise._fuse.array import TracedArray
from lanewise._fuse.dispatch import traces
from lanewise._fuse.storage import numeric
from lanewise._fuse.values import (
    FLOAT32,
    FLOAT64,
    apply,
    as_assigned,
    as_mask,
    bounded,
    cast,
    common_type,
    deliver,
    holds_traced,
    is_float,
    is_half,
    lift,
    scalar_if_0d,
)


def _axes(array: TracedArray, axis: Any) -> tuple[int, ...]:
    if isinstance(axis, list | bool):
        raise TypeError("expected an integer or a tuple for axis")
    if axis is None or (array.ndim == 0 and axis in (0, -1)):
        return tuple(range(array.ndim))
    return normalize_axis_tuple(axis, array.ndim)


def _reduce(name: str, array: Any, axis: Any, keepdims: Any, **options: Any) -> Any:
    axes = _axes(array, axis)
    options = {key: value for key, value in options.items() if value is not None}
    return scalar_if_0d(apply(name, array, axis=axes, keepdims=bool(keepdims), **options))


def _or_else(array: TracedArray, where: Any, neutral: Any) -> TracedArray:
    """Replace the elements that `where` leaves out."""
    if where is True:
        return array
    mask: Any = np.broadcast_to(as_mask(where), array.shape)
    return apply("Where", mask, array, as_assigned(neutral, array.dtype))


def _type(dtype: Any) -> Any:
    return None if dtype is None else numeric(dtype)


def _widened(array: TracedArray) -> TracedArray:
    """Return the values in the float type that statistics are computed in."""
    if is_half(array.dtype):
        return cast(array, FLOAT32)
    return array if is_float(array.dtype) else cast(array, FLOAT64)


def _count(array: TracedArray, where: Any, axis: Any, keepdims: Any) -> Any:
    count = _reduce("Sum", np.broadcast_to(lift(where), array.shape), axis, keepdims)
    return cast(count, array.dtype)


def _in_type_of(array: TracedArray, result: Any) -> Any:
    return result.astype(array.dtype) if is_half(array.dtype) else result


@traces(np.sum)
def _sum(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    total = _reduce("Sum", _or_else(lift(a), where, 0), axis, keepdims, dtype=_type(dtype))
    return total if initial is None else total + as_assigned(initial, total.dtype)


@traces(np.mean)
def _mean(
    a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True
) -> Any:
    array, dtype = lift(a), _type(dtype)
    if dtype is not None and not is_float(dtype):
        return NotImplemented
    if where is True:
        return _reduce("Mean", array, axis, keepdims, dtype=dtype)
    array = array if dtype is None else cast(array, dtype)
    wide = _widened(array)
    total = _sum(wide, axis, keepdims=keepdims, where=where)
    return _in_type_of(array, total / _count(wide, where, axis, keepdims))


def _spread(name: str) -> Any:
    def handler(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        *,
        ddof: Any = 0,
        keepdims: bool = False,
        where: Any = True,
    ) -> Any:
        array, dtype = lift(a), _type(dtype)
        if dtype is not None:
            if not is_float(dtype) or common_type(array, cast(0, dtype)) != dtype:
                return NotImplemented
            array = cast(array, dtype)
        if where is True:
            return _reduce(name, array, axis, keepdims, ddof=float(ddof))
        wide = _widened(array)
        squares = np.square(wide - _mean(wide, axis, keepdims=True, where=where))
        freedom = np.maximum(_count(wide, where, axis, keepdims) - float(ddof), 0)
        variance = _sum(squares, axis, keepdims=keepdims, where=where) / freedom
        return _in_type_of(array, np.sqrt(variance) if name == "Std" else variance)

    return handler


def _extreme(name: str, ufunc: np.ufunc) -> Any:
    def handler(
        a: Any, axis: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True
    ) -> Any:
        array = lift(a)
        if initial is None:
            return _reduce(name, array, axis, keepdims) if where is True else NotImplemented
        result = _reduce(name, _or_else(array, where, initial), axis, keepdims)
        return ufunc(result, as_assigned(initial, array.dtype))

    return handler


def _position(name: str) -> Any:
    def handler(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        array = lift(a)
        if axis is None or (array.ndim == 0 and axis in (0, -1)):
            return bounded(scalar_if_0d(apply(name, array, keepdims=bool(keepdims))), array.size)
        axis = normalize_axis_index(axis, array.ndim)
        return bounded(_reduce(name, array, axis, keepdims), array.shape[axis])

    return handler


def _truth(name: str) -> Any:
    def handler(a: Any, axis: Any = None, *, keepdims: bool = False, where: Any = True) -> Any:
        return _reduce(name, _or_else(lift(a), where, name == "All"), axis, keepdims)

    return handler


_var, _std = traces(np.var)(_spread("Var")), traces(np.std)(_spread("Std"))
_max = traces(np.max, np.amax)(_extreme("Max", np.maximum))
_min = traces(np.min, np.amin)(_extreme("Min", np.minimum))
_any, _all = traces(np.any)(_truth("Any")), traces(np.all)(_truth("All"))
traces(np.argmax)(_position("Argmax"))
traces(np.argmin)(_position("Argmin"))

_OF_UFUNC: dict[np.ufunc, Any] = {
    np.add: _sum,
    np.maximum: _max,
    np.minimum: _min,
    np.logical_or: _any,
    np.logical_and: _all,
}


@traces(np.ufunc.reduce, first_output=2)
def _ufunc_reduce(ufunc: np.ufunc, array: Any, out: Any = (None,), **options: Any) -> Any:
    handler = _OF_UFUNC.get(ufunc)
    given: Any = {"axis": 0} | {k: v for k, v in options.items() if v is not None or k == "axis"}
    if handler is _sum or (handler is not None and given.keys() <= {"axis", "keepdims"}):
        return deliver(handler(array, **given), out[0])
    return NotImplemented


def _is_number(array: TracedArray) -> Any:
    return ~np.isnan(array) if array.dtype.kind == "f" else True


@traces(np.nansum)
def _nansum(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    array = lift(a)
    return _sum(array, axis, dtype, keepdims=keepdims, where=_is_number(array))


@traces(np.nanmean)
def _nanmean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    array = lift(a)
    return _mean(array, axis, dtype, keepdims=keepdims, where=_is_number(array))


def _nan_spread(spread: Any) -> Any:
    def handler(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
        array = lift(a)
        where = _is_number(array)
        result = spread(array, axis, ddof=ddof, keepdims=keepdims, where=where)
        if where is True or ddof == 0:
            return result
        is_defined = _sum(where, axis, keepdims=keepdims) > ddof
        return scalar_if_0d(_or_else(result, is_defined, math.nan))

    return handler


def _nan_extreme(extreme: Any, neutral: float) -> Any:
    def handler(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        array = lift(a)
        where = _is_number(array)
        result = extreme(_or_else(array, where, neutral), axis, keepdims=keepdims)
        if where is True:
            return result
        return scalar_if_0d(_or_else(result, _any(where, axis, keepdims=keepdims), math.nan))

    return handler


traces(np.nanvar)(_nan_spread(_var))
traces(np.nanstd)(_nan_spread(_std))
traces(np.nanmax)(_nan_extreme(_max, -math.inf))
traces(np.nanmin)(_nan_extreme(_min, math.inf))


@traces(np.ptp)
def _ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _max(a, axis, keepdims=keepdims) - _min(a, axis, keepdims=keepdims)


@traces(np.count_nonzero)
def _count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _sum(cast(lift(a), np.dtype(bool)), axis, keepdims=keepdims)


@traces(np.average)
def _average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    array = lift(a)
    if weights is None:
        return _mean(array, axis, keepdims=keepdims)
    # NumPy raises an error if weights sum to zero, which is known only for constant ones.
    if not isinstance(weights, list | tuple) or holds_traced(weights):
        return NotImplemented
    given = np.asarray(weights)
    if given.shape != array.shape:
        if type(axis) is not int or given.shape != (array.shape[_axes(array, axis)[0]],):
            return NotImplemented
        given = given.reshape((-1,) + (1,) * (array.ndim - 1 - _axes(array, axis)[0]))
        given = given[(None,) * (array.ndim - given.ndim)]
    dtype = common_type(array if is_float(array.dtype) else cast(0, FLOAT64), given)
    scale = given.sum(axis, dtype, keepdims=keepdims)
    if np.any(scale == 0):
        return NotImplemented
    return _sum(cast(array, dtype) * given.astype(dtype), axis, keepdims=keepdims) / scale


@traces(np.linalg.norm)
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    array: Any = lift(x)
    if array.dtype.kind != "f":
        array = cast(array, FLOAT64)
    count = len(_axes(array, axis))
    is_euclidean = (count, ord) in ((1, None), (1, 2), (2, None), (2, "fro"))
    if is_euclidean or (ord is None and axis is None):
        return np.sqrt(_sum(np.square(array), axis, keepdims=keepdims))
    if count != 1 or ord not in (1, math.inf, -math.inf):
        return NotImplemented
    return {1: _sum, math.inf: _max, -math.inf: _min}[ord](abs(array), axis, keepdims=keepdims)
