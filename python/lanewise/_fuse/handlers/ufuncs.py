"""Ufuncs, and with them the operators."""

from __future__ import annotations

import math
import operator
import sys
from functools import cache, lru_cache
from typing import Any

import numpy as np

from lanewise import _native
from lanewise._fuse.array import Number, TracedArray, TracedScalar
from lanewise._fuse.dispatch import HANDLERS, traces
from lanewise._fuse.handlers.composed_ufuncs import COMPOSED
from lanewise._fuse.recording import give_up, interruption
from lanewise._fuse.rules import Work, named
from lanewise._fuse.storage import OperandStorage, is_bfloat16, numeric
from lanewise._fuse.values import (
    FLOAT32,
    FLOAT64,
    apply,
    as_assigned,
    as_mask,
    assign,
    bounded,
    cast,
    copy,
    holds_traced,
    is_float,
    is_half,
    lift,
    note_widening,
    operand,
    scalar_if_0d,
    weak_type,
    writable,
)

_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
_LOGICAL = (np.logical_and, np.logical_or, np.logical_xor, np.logical_not)
# NumPy's loop for `power` takes these short cuts for a scalar exponent.
_POWERS = {2.0: "Square", 0.5: "Sqrt", -1.0: "Reciprocal"}
CLIP: np.ufunc = np._core.umath.clip  # type: ignore[attr-defined]
_OPS = {
    vars(np)[op]: op for op, _ in _native.elementwise_ops() if type(vars(np).get(op)) is np.ufunc
}
_OPS |= {np.fabs: "abs", CLIP: "clip"}
_SCIPY_OPS = {"erf": "erf", "expit": "sigmoid", "expm1": "expm1", "log1p": "log1p", "ndtr": "ndtr"}


@cache
def primitive_name(op: str) -> str:
    """Name the primitive of an elementwise function."""
    return "".join(word.capitalize() for word in op.split("_"))


def _primitive_of(ufunc: np.ufunc) -> str | None:
    op = _OPS.get(ufunc)
    if op is None and getattr(sys.modules.get("scipy.special"), ufunc.__name__, None) is ufunc:
        op = _SCIPY_OPS.get(ufunc.__name__)
    return op and primitive_name(op)


@lru_cache(maxsize=1024)
def _loop_types(ufunc: np.ufunc, kinds: Any, dtype: Any, casting: Any) -> tuple[Any, ...]:
    """Return the types of the loop that NumPy picks, for inputs and then outputs."""
    signature = (None,) * ufunc.nin + (dtype,) * ufunc.nout
    return ufunc.resolve_dtypes(kinds, signature=signature, casting=casting)


def _typed(ufunc: np.ufunc, value: Any, dtype: np.dtype[Any]) -> TracedArray:
    if type(value) is int and ufunc in _COMPARISONS and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if not limits.min <= value <= limits.max:  # It compares as infinity does.
            return cast(math.inf if value > 0 else -math.inf, FLOAT64)
    return cast(value, np.dtype(bool) if ufunc in _LOGICAL and weak_type(value) else dtype)


def short_cut_for_power(base: Any, exponent: Any, dtype: np.dtype[Any]) -> str | None:
    """Name a better primitive for this power, if any. Give up if it could be an error."""
    is_argument = type(exponent) is Number or (
        type(exponent) is TracedScalar and isinstance(exponent.storage, OperandStorage)
    )
    if is_argument:
        float(exponent)  # Its value is worth a trace of its own.
    if not is_float(dtype):
        powers = lift(exponent)
        if powers.dtype.kind == "i" and not powers.storage.bound:
            powers.storage.require(lambda values: bool(values.min() >= 0))
        return None
    if holds_traced(exponent) or np.ndim(exponent) > 0 or isinstance(base, TracedScalar):
        return None
    return _POWERS.get(float(exponent))


def _bound_of(ufunc: np.ufunc, inputs: list[TracedArray]) -> int:
    """What proves indices to be in range, as in `table[x & 255]`."""
    bounds = [x.storage.bound for x in inputs]
    if ufunc is np.bitwise_and:
        return min(filter(None, bounds), default=0)
    if ufunc is np.remainder:
        return max(bounds[1] - 1, 1) if bounds[1] else 0
    if ufunc is CLIP or ufunc is np.minimum:
        return bounds[-1] if bounds[-2] else 0
    return 0


def _matmul(a: TracedArray, b: TracedArray) -> TracedArray:
    has_vector = 1 in (a.ndim, b.ndim) or (a.shape[-2:-1] == (1,) and a.ndim == b.ndim == 2)
    # BLAS is as fast or faster with a long vector. NumPy has no product of bfloat16.
    suits_blas = has_vector and a.shape[-1:] >= (256,) and a.dtype in (np.float32, np.float64)
    if suits_blas or is_bfloat16(a.dtype):
        raise give_up()
    return apply("MatMul", a, b)


def _compute(ufunc: np.ufunc, given: Any, operands: list[Any], types: Any) -> list[TracedArray]:
    short_cut = ufunc is np.power and short_cut_for_power(given[0], given[1], types[-1])
    inputs = [_typed(ufunc, x, dtype) for x, dtype in zip(operands, types, strict=False)]
    if short_cut:
        return [apply(short_cut, inputs[0])]
    if name := _primitive_of(ufunc):
        return [bounded(cast(apply(name, *inputs), types[-1]), _bound_of(ufunc, inputs))]
    if ufunc is np.matmul:
        return [_matmul(*inputs)]
    results = COMPOSED[ufunc](*(cast(x, FLOAT32) if is_half(x.dtype) else x for x in inputs))
    if results is NotImplemented:
        raise give_up()
    parts = zip(
        results if isinstance(results, tuple) else [results], types[ufunc.nin :], strict=True
    )
    return [cast(TracedArray(x.storage, x.selection), dtype) for x, dtype in parts]


def _store(result: TracedArray, out: Any, where: Any) -> Any:
    if len(result.shape) > len(out.shape):
        raise ValueError(f"expected out of shape {result.shape}, got {out.shape}")
    if where is not True:
        result = apply("Where", as_mask(where), as_assigned(result, out.dtype), out)
    assign(out, result)
    return out


def call_ufunc(
    ufunc: np.ufunc,
    *inputs: Any,
    out: tuple[Any, ...] | None = None,
    where: Any = True,
    dtype: Any = None,
    casting: str = "same_kind",
    order: str = "K",
    subok: bool = True,
) -> Any:
    """Trace a ufunc, with NumPy's own choice of types."""
    if ufunc not in COMPOSED and ufunc is not np.matmul and not _primitive_of(ufunc):
        return NotImplemented
    operands = [operand(x) for x in inputs]
    outs = [x if x is None else writable(x) for x in out or [None] * ufunc.nout]
    kinds = [weak_type(x) or x.dtype for x in operands] + [
        x if x is None else x.dtype for x in outs
    ]
    types = _loop_types(ufunc, tuple(kinds), dtype if dtype is None else np.dtype(dtype), casting)
    types = tuple(map(numeric, types))
    if dtype is None:
        note_widening(f"numpy.{ufunc.__name__}", operands, types[-1])

    results = _compute(ufunc, inputs, operands, types)
    for i, (result, target) in enumerate(zip(results, outs, strict=True)):
        if target is not None:
            if ufunc is np.matmul and target.shape != result.shape:
                return NotImplemented
            results[i] = _store(result, target, where)
        elif where is not True or order == "A":
            return NotImplemented
        else:
            results[i] = scalar_if_0d(result if order == "K" else copy(result, order))
    return results[0] if ufunc.nout == 1 else tuple(results)


HANDLERS[np.ufunc] = call_ufunc
for _ufunc in (*_OPS, *COMPOSED):
    traces(_ufunc, first_output=_ufunc.nin)(call_ufunc)
traces(np.matmul, first_output=2)(call_ufunc)


@traces(np.ufunc.outer, work=Work.PRODUCT, first_output=3)
def _outer(ufunc: np.ufunc, a: Any, b: Any, *, out: Any = None, dtype: Any = None) -> Any:
    left, right = lift(a), lift(b)
    return call_ufunc(ufunc, left[(..., *[None] * right.ndim)], right, out=out, dtype=dtype)


def _operator(ufunc: np.ufunc, is_in_place: bool) -> Any:
    def handler(*operands: Any) -> Any:
        first = operands[0]
        kinds = set(map(type, operands))
        if kinds & {list, tuple} and ufunc is np.multiply and TracedScalar in kinds:
            raise interruption("it may repeat a list or a tuple")
        if is_in_place and type(first) is list:
            raise interruption("it changes a list")
        if len(operands) != ufunc.nin or (is_in_place and ufunc is np.matmul):
            return NotImplemented
        if not kinds & {TracedArray, TracedScalar}:  # As in `operator.add([x], [y])`.
            return NotImplemented
        out = (first,) if is_in_place and type(first) is TracedArray else None
        # An ndarray takes this short cut, in which bool becomes int8 and not int64.
        is_power = ufunc is np.power and type(first) is TracedArray
        if is_power and weak_type(operands[1]) is int and operands[1] == 2:
            return call_ufunc(np.square, first, out=out)
        return call_ufunc(ufunc, *operands, out=out)

    return handler


_OPERATORS = """add:add sub:subtract mul:multiply truediv:divide floordiv:floor_divide mod:remainder
    pow:power lshift:left_shift rshift:right_shift and:bitwise_and or:bitwise_or xor:bitwise_xor
    matmul:matmul lt:less le:less_equal eq:equal ne:not_equal gt:greater ge:greater_equal
    neg:negative pos:positive invert:invert abs:absolute"""
for _name, _ufunc_name in (pair.split(":") for pair in _OPERATORS.split()):
    _ufunc = vars(np)[_ufunc_name]
    traces(getattr(operator, f"__{_name}__"), first_output=2)(_operator(_ufunc, False))
    traces(*named(operator, f"__i{_name}__"), first_output=0)(_operator(_ufunc, True))
for _function, _ufunc in ((abs, np.absolute), (pow, np.power), (divmod, np.divmod)):
    traces(_function, first_output=2)(_operator(_ufunc, False))
traces(np.ndarray.conj, np.ndarray.conjugate)(lambda a: a)
