"""Ufuncs that have no primitive, but are exact or within 4 ULP when made of those that do.

Each takes inputs of the loop's type, with float32 for a half type. It may return a wider float, or
NotImplemented to leave the call to NumPy.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise import _native
from lanewise._fuse.values import FLOAT64, cast, copy, is_float


def _in_float64(formula: Callable[..., Any]) -> Callable[..., Any]:
    """Make up with a wider type for a formula that loses a few bits. Float64 has none."""

    def compose(*inputs: Any) -> Any:
        if inputs[0].dtype == FLOAT64:
            return NotImplemented
        return formula(*(cast(x, FLOAT64) for x in inputs))

    return compose


def _ignoring_nan(extreme: np.ufunc) -> Callable[..., Any]:
    def compose(a: Any, b: Any) -> Any:
        if not is_float(a.dtype):
            return extreme(a, b)
        return np.where(np.isnan(b), a, np.where(np.isnan(a), b, extreme(a, b)))

    return compose


def _scaling(ufunc: np.ufunc) -> Callable[..., Any]:
    # NumPy multiplies by a constant, which is its answer for 1.
    return lambda x: x * ufunc(x.dtype.type(1))


def _signbit(x: Any) -> Any:
    return copy(x).view(f"i{x.dtype.itemsize}") < 0


def _hypot(a: Any, b: Any) -> Any:
    if a.dtype == FLOAT64:
        # A power of two keeps the squares in range, and a whole length exact.
        large = np.maximum(abs(a), abs(b))
        scale = np.where(large > 2.0**500, 2.0**-600, np.where(large < 2.0**-400, 2.0**600, 1.0))
        length = np.sqrt(np.square(a * scale) + np.square(b * scale)) / scale
    else:
        length = np.sqrt(np.square(cast(a, FLOAT64)) + np.square(cast(b, FLOAT64)))
    return np.where(np.isinf(a) | np.isinf(b), math.inf, length)


def _logaddexp(a: Any, b: Any) -> Any:
    # Equal infinities have no difference.
    return np.maximum(a, b) + np.log1p(np.exp(np.where(a == b, 0, -abs(a - b))))


def _cosh(x: Any) -> Any:
    grown = np.exp(abs(x))
    return (grown + 1 / grown) * 0.5


def _heaviside(x: Any, at_zero: Any) -> Any:
    return np.where(x == 0, at_zero, np.maximum(np.sign(x), 0))


COMPOSED: dict[np.ufunc, Callable[..., Any]] = {
    np.positive: copy,
    np.conjugate: copy,
    np.divmod: lambda a, b: (a // b, a % b),
    np.fmax: _ignoring_nan(np.maximum),
    np.fmin: _ignoring_nan(np.minimum),
    np.signbit: _signbit,
    np.copysign: lambda a, b: np.where(_signbit(b), -abs(a), abs(a)),
    np.heaviside: _heaviside,
    np.hypot: _hypot,
    np.float_power: np.power,
    np.logaddexp: _in_float64(_logaddexp),
    **{ufunc: _scaling(ufunc) for ufunc in (np.radians, np.deg2rad, np.degrees, np.rad2deg)},
}
#: With AVX-512, NumPy has vector loops for these, which are four times as fast.
BELOW_AVX512: dict[np.ufunc, Callable[..., Any]] = {
    np.sinh: _in_float64(lambda x: (np.expm1(x) - np.expm1(-x)) * 0.5),
    np.cosh: _in_float64(_cosh),
    np.tan: _in_float64(lambda x: np.sin(x) / np.cos(x)),
}
if "avx512" not in _native.available_isas():
    COMPOSED |= BELOW_AVX512
