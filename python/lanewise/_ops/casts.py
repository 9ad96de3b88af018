"""Conversions between types, and to and from quantized codes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lanewise import _native
from lanewise._checks import require
from lanewise._convert import as_ndarray
from lanewise._quantization import (
    Quantization,
    QuantizedArray,
    quantized_result,
)
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, saturate: bool = False, out: Array | None = None
) -> Any:
    """Convert `x` to another type, as a new array.

    A float becomes an integer by truncating and saturating, with NaN as 0. Anything becomes a
    float by rounding once, to nearest.

    Parameters
    ----------
    x : array_like
    dtype : dtype
        bool, an integer type, float16, bfloat16, float32 or float64.
    saturate : bool
        Clamp integers that do not fit, which otherwise wrap.
    out : ndarray, optional
        Where to write the result.

    Examples
    --------
    >>> lw.astype([-7, 300, np.nan, 41.9], np.uint8)
    array([  0, 255,   0,  41], dtype=uint8)
    """
    return _native.astype(x, dtype, saturate, out)


def quantize(
    x: ArrayLike, q: Quantization, /, *, out: QuantizedArray | None = None
) -> QuantizedArray:
    """Return the codes nearest to `x`.

    ``x / scale`` is computed in float32 and rounded, ties to even; the zero point is added and the
    code saturates. NaN gives the zero point.

    Parameters
    ----------
    x : array_like
    q : Quantization
    out : QuantizedArray, optional
        Where to write the result. Its quantization must be `q`.

    Examples
    --------
    >>> lw.quantize([-1.0, 0.3, 99.0], lw.Quantization(0.25)).values
    array([ -4,   1, 127], dtype=int8)
    """
    require("quantize", "q", q, Quantization)
    values = x if type(x) is np.ndarray else as_ndarray("quantize", "x", x)
    q._check_fits("quantize", values.shape)
    compute = partial(_native.quantize, values, q.dtype, q._spec(values.ndim))
    return quantized_result("quantize", q, out, compute)


def dequantize(
    qx: QuantizedArray, /, *, dtype: DTypeLike = np.float32, out: Array | None = None
) -> Any:
    """Return the values that codes stand for: ``float32(code - zero_point) * scale``.

    Parameters
    ----------
    qx : QuantizedArray
    dtype : dtype
        A float type, to which the float32 values are converted.
    out : ndarray, optional
        Where to write the result.

    Examples
    --------
    >>> lw.dequantize(lw.QuantizedArray([-4, 1], lw.Quantization(0.25)))
    array([-1.  ,  0.25], dtype=float32)
    """
    codes = require("dequantize", "qx", qx, QuantizedArray).values
    return _native.dequantize(codes, qx.quantization._spec(codes.ndim), dtype, out)
