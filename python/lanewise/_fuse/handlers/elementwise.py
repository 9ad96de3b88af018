"""Elementwise functions that are not ufuncs, and products of vectors."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from lanewise._fuse.array import TracedArray, TracedScalar
from lanewise._fuse.dispatch import ABSENT, traces
from lanewise._fuse.handlers.ufuncs import CLIP
from lanewise._fuse.recording import interruption, selection
from lanewise._fuse.rules import Work
from lanewise._fuse.values import (
    FLOAT64,
    apply,
    as_assigned,
    assign,
    cast,
    common_type,
    copy,
    is_float,
    is_half,
    lift,
    note_widening,
    operand,
    scalar_if_0d,
    weak_type,
)


def _choice(value: Any, dtype: np.dtype[Any]) -> TracedArray:
    if type(value) is int and dtype.kind in "iu":
        # Some versions of NumPy wrap one that does not fit.
        return lift(np.where(True, value, np.zeros((), dtype)))
    return cast(value, dtype)


@traces(np.where, first_output=3)
def _where(condition: Any, *choices: Any) -> Any:
    if not choices:
        raise selection()
    operands = [operand(x) for x in choices]
    dtype = common_type(*operands)
    note_widening("numpy.where", operands, dtype)
    return apply("Where", lift(condition), *(_choice(x, dtype) for x in operands))


@traces(np.select, first_output=3)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    conditions = [lift(x) for x in condlist]
    if any(x.dtype != bool for x in conditions):
        return NotImplemented
    choices = [operand(x) for x in (*choicelist, default)]
    dtype = common_type(*choices)
    *cases, result = (_choice(x, dtype) for x in choices)
    for condition, case in zip(conditions[::-1], cases[::-1], strict=True):
        result = apply("Where", condition, case, result)
    return copy(result, "C")


@traces(np.clip, first_output=3)
def _clip(a: Any, a_min: Any = ABSENT, a_max: Any = ABSENT, out: Any = None, **options: Any) -> Any:
    bounds = [x for x in (a_min, a_max) if x is not ABSENT]
    options["out"] = out
    return NotImplemented if len(bounds) == 1 else _clip_method(a, *bounds, **options)


@traces(np.ndarray.clip, first_output=3)
def _clip_method(a: Any, min: Any = None, max: Any = None, out: Any = None, **options: Any) -> Any:
    array, low, high = lift(a), min, max
    if array.dtype.kind in "iu":
        limits = np.iinfo(array.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if low is None and high is None:
        return np.positive(array, out=out, **options)
    if low is None or high is None:
        bound = np.minimum if low is None else np.maximum
        return bound(array, operand(high if low is None else low), out=out, **options)
    return CLIP(array, operand(low), operand(high), out=out, **options)


@traces(np.round, np.around)
def _round(a: Any, decimals: int = 0) -> Any:
    array, decimals = lift(a), operator.index(decimals)
    if array.dtype.kind in "iu" and decimals >= 0:
        return NotImplemented  # Whether this copies depends on the version of NumPy.
    if decimals == 0:
        return np.rint(array)
    if array.dtype.kind != "f" or is_half(array.dtype) or abs(decimals) > 22:
        return NotImplemented
    scale = 10.0 ** abs(decimals)
    return np.rint(array * scale) / scale if decimals > 0 else np.rint(array / scale) * scale


@traces(round)
def _round_scalar(number: Any, ndigits: Any = None) -> Any:
    if ndigits is None or not isinstance(number, TracedScalar):
        raise interruption("it gives a Python integer")
    return _round(number, ndigits)


@traces(np.isposinf)
def _isposinf(x: Any) -> Any:
    return np.isinf(x) & (x > 0)


@traces(np.isneginf)
def _isneginf(x: Any) -> Any:
    return np.isinf(x) & (x < 0)


@traces(np.nan_to_num, first_output=0)
def _nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    array: Any = lift(x)
    result = array
    if array.dtype.kind == "f":
        limits = np.finfo(array.dtype)
        for is_special, value in (
            (np.isnan(array), nan),
            (array == np.inf, limits.max if posinf is None else posinf),
            (array == -np.inf, limits.min if neginf is None else neginf),
        ):
            result = apply("Where", is_special, as_assigned(value, array.dtype), result)
    if not copy and array.shape:
        assign(x, result)
        return x
    return scalar_if_0d(result.copy("K"))


@traces(np.isclose, first_output=2)
def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    x, y = operand(a), operand(b)
    if weak_type(y):
        y = float(y)
    elif not is_float(y.dtype):
        y = cast(y, FLOAT64)
    if is_half(common_type(x, y)):
        return NotImplemented
    result = (abs(x - y) <= atol + rtol * abs(y)) & np.isfinite(y) | (x == y)
    return result | np.isnan(x) & np.isnan(y) if equal_nan else result


@traces(np.diff)
def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = ABSENT, append: Any = ABSENT) -> Any:
    array: Any = lift(a)
    if n <= 0 or array.ndim == 0:
        return a if n == 0 else NotImplemented
    axis = normalize_axis_index(axis, array.ndim)
    if prepend is not ABSENT or append is not ABSENT:
        edge = (*array.shape[:axis], 1, *array.shape[axis + 1 :])
        parts = [lift(x) for x in (prepend, array, append) if x is not ABSENT]
        array = np.concatenate([x if x.ndim else np.broadcast_to(x, edge) for x in parts], axis)
    difference = np.not_equal if array.dtype == bool else np.subtract
    before = (slice(None),) * axis
    for _ in range(n):
        array = difference(array[(*before, slice(1, None))], array[(*before, slice(-1))])
    return array


@traces(np.polyval, first_output=2)
def _polyval(p: Any, x: Any) -> Any:
    points = lift(x)
    if lift(p).size > 64:
        return NotImplemented
    result: Any = np.zeros_like(points)
    for coefficient in lift(p):
        result = result * points + coefficient
    return result


@traces(np.outer, work=Work.PRODUCT, first_output=2)
def _outer(a: Any, b: Any) -> Any:
    return np.multiply.outer(lift(a).ravel(), lift(b).ravel())


@traces(np.cross, first_output=2)
def _cross(a: Any, b: Any, *, axis: Any = None) -> Any:
    axis = -1 if axis is None else axis
    vectors: list[Any] = [lift(a), lift(b)]
    u, v = (np.moveaxis(x, axis, -1) for x in vectors)
    if u.shape[-1] != 3 or v.shape[-1] != 3:
        return NotImplemented
    pairs = ((1, 2), (2, 0), (0, 1))
    parts = [u[..., i] * v[..., j] - u[..., j] * v[..., i] for i, j in pairs]
    return copy(lift(np.stack(parts, axis)), "C")
