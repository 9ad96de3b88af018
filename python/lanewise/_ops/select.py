"""Choosing between two arrays."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, overload

from lanewise import _native
from lanewise._quantization import QuantizedArray, codes_of, quantized_result
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@overload
def select(
    cond: ArrayLike, x: QuantizedArray, y: QuantizedArray, *, out: QuantizedArray | None = None
) -> QuantizedArray: ...
@overload
def select(cond: ArrayLike, x: ArrayLike, y: ArrayLike, *, out: Array | None = None) -> Array: ...
def select(cond: ArrayLike, x: Any, y: Any, *, out: Any = None) -> Array | QuantizedArray:
    """Take elements of `x` where `cond` is true, and of `y` elsewhere, bit for bit.

    Unlike `where`, this never broadcasts or promotes.

    Parameters
    ----------
    cond : array_like of bool or uint8
        Of the shape of `x`, or 1-D over its first axis.
    x, y : array_like or QuantizedArray
        Of one shape, type and quantization. Any fixed-size type will do.
    out : ndarray or QuantizedArray, optional
        Where to write the result.

    Returns
    -------
    ndarray or QuantizedArray

    Examples
    --------
    >>> lw.select([True, False], [[1, 2], [3, 4]], [[0, 0], [9, 9]])
    array([[1, 2],
           [9, 9]])
    """
    if type(x) is not QuantizedArray:
        return _native.select(cond, x, y, out)
    compute = partial(_native.select, cond, x.values, codes_of("select", "y", y, x.quantization))
    return quantized_result("select", x.quantization, out, compute)


def where(cond: ArrayLike, x: ArrayLike, y: ArrayLike, *, out: Array | None = None) -> Array:
    """Take elements of `x` where `cond` is non-zero, and of `y` elsewhere, as `numpy.where` does.

    Parameters
    ----------
    cond : array_like
        Of any numeric type.
    x, y : array_like
        They broadcast with `cond`, and are promoted to a common type.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> lw.where([True, False], np.ones((2, 2), np.float32), -np.inf)
    array([[  1., -inf],
           [  1., -inf]], dtype=float32)
    """
    return _native.where(cond, x, y, out)
