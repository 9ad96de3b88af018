"""Every operator on every type that NumPy accepts for it, in L2.

Left out are the operators that NumPy can't express: erf, the exact gelu, and `saturate=True`.
"""

import importlib.util
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import lanewise as lw

from .. import peers
from ..data import Shape, dtype_named, values
from ..model import SHAPES, Array, Case, Row, Tolerance, within

_SHAPE = SHAPES["L2"]
_ULP = {"float16": 2.0**-10, "bfloat16": 2.0**-7, "float32": 2.0**-23, "float64": 2.0**-52}
_FLOATS = [name for name in _ULP if name != "bfloat16" or importlib.util.find_spec("ml_dtypes")]
_INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
_NUMBERS = [*_INTEGERS, *_FLOATS]
_BITS = ["bool", *_INTEGERS]
ALL = ["bool", *_NUMBERS]

#: The values that an operand takes: from the first, up to but without the second.
Range = tuple[float, float]
_ANY, _POSITIVE, _SMALL, _UNIT, _SHIFT = (-100, 100), (1, 100), (-4, 4), (-1, 1), (0, 8)


@dataclass(frozen=True)
class Op:
    name: str
    types: list[str]
    operands: tuple[Range, ...]
    numpy: Callable[..., Any]
    #: The error allowed against a reference computed in float64; with none, NumPy's bits.
    ulps: float = 0
    #: Near a zero of the function, the error is in ULPs of this value.
    floor: float = 0
    options: tuple[tuple[str, Any], ...] = ()


def _numpy_ops(names: str, types: list[str], *operands: Range, **rest: Any) -> Iterator[Op]:
    for name in names.split():
        yield Op(name, types, operands, getattr(np, name), **rest)


def elementwise() -> Iterator[Op]:
    yield from _numpy_ops("add multiply minimum maximum", ALL, _ANY, _ANY)
    yield from _numpy_ops("subtract", _NUMBERS, _ANY, _ANY)
    yield from _numpy_ops("divide", ALL, _ANY, _POSITIVE)
    yield from _numpy_ops("floor_divide remainder", ALL, _ANY, _POSITIVE)
    yield from _numpy_ops("power", ALL, (1, 4), (0, 4), ulps=8)
    yield from _numpy_ops("negative sign", _NUMBERS, _ANY)
    yield from _numpy_ops("abs square floor ceil trunc rint", ALL, _ANY)
    yield from _numpy_ops("sqrt reciprocal", ALL, _POSITIVE)
    yield from _numpy_ops("exp exp2 expm1 sin cos arctan tanh", ALL, _SMALL, ulps=8)
    yield from _numpy_ops("log log2 log10 log1p", ALL, _POSITIVE, ulps=8)
    yield from _numpy_ops("arcsin arccos", ALL, _UNIT, ulps=8)
    yield from _numpy_ops("arctan2", ALL, _ANY, _ANY, ulps=8)
    comparisons = "equal not_equal less less_equal greater greater_equal"
    yield from _numpy_ops(f"{comparisons} logical_and logical_or logical_xor", ALL, _ANY, _ANY)
    yield from _numpy_ops("isnan isinf isfinite logical_not", ALL, _ANY)
    yield from _numpy_ops("bitwise_and bitwise_or bitwise_xor", _BITS, _ANY, _ANY)
    yield from _numpy_ops("invert", _BITS, _ANY)
    yield from _numpy_ops("left_shift right_shift", _BITS, _ANY, _SHIFT)
    yield from _numpy_ops("clip", _NUMBERS, _ANY, (-50, 10), (20, 50))


def _softmax(x: Array) -> Any:
    t = np.exp(x - x.max(-1, keepdims=True))
    return t / t.sum(-1, keepdims=True)


def _log_softmax(x: Array) -> Any:
    t = x - x.max(-1, keepdims=True)
    return t - np.log(np.exp(t).sum(-1, keepdims=True))


def _rms_norm(x: Array) -> Any:
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5)


def _tanh_gelu(x: Array, approximate: str) -> Any:
    return 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))


_EXPRESSIONS: dict[str, Callable[[Array], Any]] = {
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "elu": lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "softplus": lambda x: np.log1p(np.exp(x)),
    "hard_swish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "rms_norm": _rms_norm,
    "layer_norm": lambda x: _rms_norm(x - x.mean(-1, keepdims=True)),
}


def composites() -> Iterator[Op]:
    for name, expression in _EXPRESSIONS.items():
        yield Op(name, _FLOATS, (_SMALL,), expression, ulps=8, floor=1)
    yield Op("rsqrt", _FLOATS, (_POSITIVE,), lambda x: 1 / np.sqrt(x), ulps=8)
    yield Op("gelu", _FLOATS, (_SMALL,), _tanh_gelu, 8, 1, (("approximate", "tanh"),))


def reductions() -> Iterator[Op]:
    for axis in (0, 1, None):
        options = (("axis", axis),)
        yield from _numpy_ops("sum mean var std", ALL, (0, 2), ulps=64, options=options)
        yield from _numpy_ops("max min argmax argmin any all", ALL, _ANY, options=options)


def operand(dtype: str, bounds: Range, seed: int, shape: Shape = _SHAPE) -> Array:
    low, high = bounds
    if dtype in _ULP:
        return values(shape, dtype_named(dtype), seed, low, high)
    if dtype == "bool":
        low, high = min(max(low, 0), 1), 2
    elif dtype.startswith("u"):
        low, high = max(low, 0), max(high, 2)
    return np.random.default_rng(seed).integers(int(low), int(high), shape).astype(dtype)


def _case(op: Op, dtype: str) -> Case:
    return op_case(op, [operand(dtype, bounds, seed) for seed, bounds in enumerate(op.operands)])


def op_case(op: Op, operands: list[Array]) -> Case:
    options = dict(op.options)
    numpy = partial(op.numpy, **options) if options else op.numpy
    expected, tolerance = np.asarray(numpy(*operands)), Tolerance()
    if operands[0].dtype.name == "bfloat16" and expected.dtype == np.float32:
        # ml_dtypes widens in clip and beside a Python float. Lanewise keeps the type.
        expected = expected.astype(operands[0].dtype)
    if op.ulps and expected.dtype.name in _ULP:
        result = expected.dtype
        ulps = 2 if result.itemsize == 2 else op.ulps
        error = ulps * _ULP[result.name]
        # NumPy's sums down a column drift.
        wide = np.longdouble if "axis" in options else np.float64
        expected = np.asarray(numpy(*(x.astype(wide) for x in operands))).astype(result)
        # A float16 result may be subnormal.
        tolerance = Tolerance(error, max(error * op.floor, 2.0**-24 * (result == np.float16)))
    call = partial(getattr(lw, op.name), *operands, **options)
    return Case(call, expected, operands, [peers.numpy(numpy, *operands)], tolerance)


def _astype(source: str, target: str) -> Case:
    return astype_case(operand(source, (0, 100), 0), target)


def astype_case(x: Array, target: str) -> Case:
    dtype = dtype_named(target)
    expected = x.astype(dtype)
    if (x.dtype.name, target) == ("float64", "bfloat16"):
        tolerance = Tolerance(_ULP[target])  # ml_dtypes rounds twice, through float32.
    else:
        tolerance = Tolerance()
    return Case(
        partial(lw.astype, x, dtype), expected, (x,), [peers.numpy(x.astype, dtype)], tolerance
    )


def _take(dtype: str, axis: int) -> Case:
    return take_case(operand(dtype, _ANY, 0), axis)


def take_case(table: Array, axis: int) -> Case:
    indices = np.random.default_rng(1).integers(0, table.shape[axis], table.shape[axis])
    call, numpy = (
        partial(lw.take, table, indices, axis=axis),
        peers.numpy(table.take, indices, axis),
    )
    return Case(call, table.take(indices, axis), (table,), [numpy])


def _where(dtype: str) -> Case:
    return where_case(operand("bool", _ANY, 0), operand(dtype, _ANY, 1), operand(dtype, _ANY, 2))


def where_case(*args: Array) -> Case:
    return Case(partial(lw.where, *args), np.where(*args), args, [peers.numpy(np.where, *args)])


def row(name: str, build: Callable[[], Case]) -> Row:
    factor = 2 if "power" in name.split() else 1.1
    return Row(f"sweep {name}", "L2", build, (within(factor, "numpy"),))


def rows() -> Iterator[Row]:
    for op in (*elementwise(), *composites(), *reductions()):
        title = " ".join([op.name, *(f"{key}={value}" for key, value in op.options)])
        for dtype in op.types:
            yield row(f"{title} {dtype}", partial(_case, op, dtype))
    for dtype in ALL:
        for target in ALL:
            yield row(f"astype {dtype} to {target}", partial(_astype, dtype, target))
        for axis in (0, 1):
            yield row(f"take axis={axis} {dtype}", partial(_take, dtype, axis))
        yield row(f"where {dtype}", partial(_where, dtype))
