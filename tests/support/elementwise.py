"""What each elementwise op must give: NumPy's answer, with the differences that we document."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

import lanewise as lw
from lanewise import _native
from support import accuracy, references
from support.arrays import BFLOAT16, is_float
from support.compare import assert_same_bits

ARITY = dict(_native.elementwise_ops())
HALF = np.dtype(np.float16)


@dataclass(frozen=True)
class Reference:
    values: Callable
    #: The NumPy function whose type rules the op follows, if `values` is not that.
    types: Callable | None = None
    #: For float32 and float64. Without a bound, the op is exact.
    ulps: int | None = None
    has_absolute_bound: bool = False


def _reciprocal(x):
    return np.reciprocal(x) if is_float(x.dtype) else np.reciprocal(x + (x == 0)) * (x != 0)


def _power(x, y):
    if np.result_type(x, y).kind == "f" and not (is_weak(x) or is_weak(y)):
        # NumPy takes a lone exponent of 0.5 for sqrt, which differs from pow at -0 and -inf.
        x, y = (array.copy() for array in np.broadcast_arrays(x, y))
    if np.result_type(x, y) != np.longdouble:
        return np.power(x, y)
    # glibc's long double pow takes -2^63 for a positive exponent of -inf.
    return np.where(np.isinf(x), np.power(np.float64(x), np.float64(y)), np.power(x, y))


def _leaky_relu(x, slope=0.01):
    return np.where(x > 0, x, x * x.dtype.type(slope))


def _clip(x, low, high):
    return references.minimum(references.maximum(x, low), high)


_EXACT = """
    add subtract multiply divide floor_divide remainder negative abs sign square sqrt floor ceil
    trunc rint equal not_equal less less_equal greater greater_equal isnan isinf isfinite
    logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert
    left_shift right_shift
"""
_WITHIN_4 = "exp2 expm1 log2 log10 log1p sin cos arcsin arccos arctan arctan2 tanh"
_float_op = partial(Reference, types=np.sqrt, ulps=4)
_activation = partial(_float_op, has_absolute_bound=True)

REFERENCES = {
    **{name: Reference(getattr(np, name)) for name in _EXACT.split()},
    **{name: Reference(getattr(np, name), ulps=4) for name in _WITHIN_4.split()},
    "minimum": Reference(references.minimum, np.minimum),
    "maximum": Reference(references.maximum, np.maximum),
    "clip": Reference(_clip, np.clip),
    "reciprocal": Reference(_reciprocal, np.reciprocal),
    "relu": Reference(lambda x: references.maximum(x, np.zeros_like(x)), np.abs),
    "leaky_relu": Reference(_leaky_relu, np.sqrt),
    "power": Reference(_power, ulps=4),
    "exp": Reference(np.exp, ulps=2),
    "log": Reference(np.log, ulps=2),
    "rsqrt": _float_op(accuracy.rsqrt),
    "erf": _float_op(accuracy.erf),
    "sigmoid": _float_op(accuracy.sigmoid),
    "hard_swish": _float_op(accuracy.hard_swish),
    "elu": _activation(accuracy.elu),
    "softplus": _activation(accuracy.softplus),
    "silu": _activation(accuracy.swish),
    "gelu": _activation(accuracy.gelu),
}

each_op = pytest.mark.parametrize("name", ARITY)


def is_weak(value):
    return type(value) in (int, float)


def numpy_stand_ins(arguments):
    """bfloat16 promotes as float16 does, and the two together as float32.

    Return ones of types that NumPy promotes so, and the type that its float16 then stands for.
    """
    types = {np.asarray(a).dtype for a in arguments if not is_weak(a)}
    substitute = np.float32 if HALF in types else HALF
    stand_ins = [
        a if is_weak(a) else np.ones(1, substitute if a.dtype == BFLOAT16 else a.dtype)
        for a in (a if is_weak(a) else np.asarray(a) for a in arguments)
    ]
    return stand_ins, BFLOAT16 if BFLOAT16 in types else HALF


def converted(value, dtype):
    if not is_float(dtype) or dtype.itemsize > 2:
        return np.asarray(value, dtype) if is_weak(value) else np.asarray(value).astype(dtype)
    return accuracy.rounded(
        accuracy.widened(float(value) if is_weak(value) else value, "f4"), dtype
    )


class Expected:
    """The right result of an op. Raises what the op must."""

    def __init__(self, reference, *arguments):
        self._reference = reference
        with np.errstate(all="ignore"):
            stand_ins, half = numpy_stand_ins(arguments)
            dtype = (reference.types or reference.values)(*stand_ins).dtype
            self.dtype = half if dtype == HALF else dtype
            self.is_exact = reference.ulps is None or not is_float(self.dtype)
            self.values = np.asarray(self._compute(arguments, np.result_type(*stand_ins), half))

    def _compute(self, arguments, common, half):
        compute = self._reference.values
        if not self.is_exact:
            inputs = [converted(a, self.dtype) for a in arguments]
            return compute(*(accuracy.widened(a, self.dtype) for a in inputs))
        if self.dtype == half or common == HALF:
            inputs = [converted(a, half).astype(np.float32) for a in arguments]
            return np.asarray(compute(*inputs)).astype(self.dtype)
        if self._reference.types:
            return compute(*(converted(a, self.dtype) for a in arguments))
        return compute(
            *(a.astype("f4") if getattr(a, "dtype", 0) == BFLOAT16 else a for a in arguments)
        )

    def check(self, actual, note=""):
        actual = np.asarray(actual)
        assert actual.dtype == self.dtype, note
        if self.is_exact:
            return assert_same_bits(actual, self.values, note)
        ulps = 1 if self.dtype.itemsize == 2 else self._reference.ulps
        absolute = 2.0 ** (-51 if self.dtype.itemsize == 8 else -22)
        if not self._reference.has_absolute_bound:
            absolute = 0
        accuracy.assert_close(actual, self.values, ulps, absolute, note)
        if not self._reference.types:
            is_zero = self.values == 0
            assert_same_bits(np.signbit(actual[is_zero]), np.signbit(self.values[is_zero]), note)
        return None


def expect(name, *arguments):
    """Return the `Expected` of an op; or None, having checked that it raises as NumPy does."""
    try:
        return Expected(REFERENCES[name], *arguments)
    except (TypeError, ValueError, OverflowError) as error:
        kind = next(k for k in (TypeError, ValueError, OverflowError) if isinstance(error, k))
    with pytest.raises(kind, match=rf"^\[{name}\] expected"):
        getattr(lw, name)(*arguments)
    return None
