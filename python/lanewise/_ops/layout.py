"""Changing an array's shape or the order of its axes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, overload

from lanewise import _native
from lanewise._quantization import QuantizedArray, quantized_result
from lanewise._types import Array, Integers

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@overload
def reshape(
    x: QuantizedArray,
    shape: Integers,
    *,
    copy: bool | None = None,
    out: QuantizedArray | None = None,
) -> QuantizedArray: ...
@overload
def reshape(
    x: ArrayLike, shape: Integers, *, copy: bool | None = None, out: Array | None = None
) -> Array: ...
def reshape(
    x: Any, shape: Integers, *, copy: bool | None = None, out: Any = None
) -> Array | QuantizedArray:
    """Give the elements of `x`, in C order, a new shape, as `numpy.reshape` does.

    Parameters
    ----------
    x : array_like or QuantizedArray
        Of any fixed-size type. A quantization's channel axis must stay whole.
    shape : int or sequence of int
        One extent may be -1.
    copy : bool, optional
        True always copies, False raises ValueError rather than copy, and None returns a view where
        the strides allow one.
    out : ndarray or QuantizedArray, optional
        Where to copy the result.

    Returns
    -------
    ndarray or QuantizedArray

    Examples
    --------
    >>> lw.reshape(np.arange(6).reshape(2, 3).T, -1)
    array([0, 3, 1, 4, 2, 5])
    """
    if type(x) is not QuantizedArray:
        return _native.reshape(x, shape, copy, out)
    q = x.quantization
    if q.axis is not None:
        q = q._along(_native.axis_after_reshape(x.shape, q.axis % len(x.shape), shape))
    return quantized_result("reshape", q, out, partial(_native.reshape, x.values, shape, copy))


@overload
def transpose(
    x: QuantizedArray, axes: Integers | None = None, *, out: QuantizedArray | None = None
) -> QuantizedArray: ...
@overload
def transpose(x: ArrayLike, axes: Integers | None = None, *, out: Array | None = None) -> Array: ...
def transpose(x: Any, axes: Integers | None = None, *, out: Any = None) -> Array | QuantizedArray:
    """Copy `x`, with its axes permuted, into a new C-contiguous array.

    Parameters
    ----------
    x : array_like or QuantizedArray
        Of any fixed-size type. A quantization's channel axis moves with its axis.
    axes : sequence of int, optional
        The axis of `x` that becomes each axis of the result. By default they are reversed.
    out : ndarray or QuantizedArray, optional
        Where to write the result.

    Returns
    -------
    ndarray or QuantizedArray

    Examples
    --------
    >>> lw.transpose(np.zeros((1080, 1920, 3), np.uint8), (2, 0, 1)).shape
    (3, 1080, 1920)
    """
    if type(x) is not QuantizedArray:
        return _native.transpose(x, axes, out)
    q, ndim = x.quantization, len(x.shape)
    if q.axis is not None:
        q = q._along(_native.axis_after_transpose(ndim, q.axis % ndim, axes))
    return quantized_result("transpose", q, out, partial(_native.transpose, x.values, axes))
