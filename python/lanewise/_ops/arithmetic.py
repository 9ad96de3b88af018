"""Elementwise arithmetic, with NumPy's names, types and bits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lanewise import _native
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def add(
    x1: ArrayLike, x2: ArrayLike, /, *, saturate: bool = False, out: Array | None = None
) -> Any:
    """Return ``x1 + x2``.

    Parameters
    ----------
    x1, x2 : array_like
    saturate : bool
        Clamp integers to their type's range. Otherwise they wrap.
    out : ndarray, optional
        Where to write the result.

    Examples
    --------
    >>> lw.add(np.uint8([1, 200]), 100, saturate=True)
    array([101, 255], dtype=uint8)
    """
    return _native.binary("add", x1, x2, saturate, out)


def subtract(
    x1: ArrayLike, x2: ArrayLike, /, *, saturate: bool = False, out: Array | None = None
) -> Any:
    """Return ``x1 - x2``.

    Parameters
    ----------
    x1, x2 : array_like
    saturate : bool
        Clamp integers to their type's range. Otherwise they wrap.
    out : ndarray, optional
        Where to write the result.

    Examples
    --------
    >>> lw.subtract(np.uint8([1, 200]), 100, saturate=True)
    array([  0, 100], dtype=uint8)
    """
    return _native.binary("subtract", x1, x2, saturate, out)


def multiply(
    x1: ArrayLike, x2: ArrayLike, /, *, saturate: bool = False, out: Array | None = None
) -> Any:
    """Return ``x1 * x2``.

    Parameters
    ----------
    x1, x2 : array_like
    saturate : bool
        Clamp integers to their type's range. Otherwise they wrap.
    out : ndarray, optional
        Where to write the result.

    Examples
    --------
    >>> lw.multiply(np.int8([-3, 2]), 50, saturate=True)
    array([-128,  100], dtype=int8)
    """
    return _native.binary("multiply", x1, x2, saturate, out)


def divide(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 / x2``. Integers give float64.

    Examples
    --------
    >>> lw.divide([1, 3], 2)
    array([0.5, 1.5])
    """
    return _native.binary("divide", x1, x2, False, out)


def floor_divide(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 // x2``. An integer divided by zero gives 0.

    Examples
    --------
    >>> lw.floor_divide([7, -7], 2)
    array([ 3, -4])
    """
    return _native.binary("floor_divide", x1, x2, False, out)


def remainder(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 % x2``, with the sign of `x2`. An integer modulo zero gives 0.

    Examples
    --------
    >>> lw.remainder([7, -7], 3)
    array([1, 2])
    """
    return _native.binary("remainder", x1, x2, False, out)


def minimum(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the smaller of each pair. NaN passes through, and -0 is below +0.

    Examples
    --------
    >>> lw.minimum([1, np.nan, 5], 2)
    array([ 1., nan,  2.])
    """
    return _native.binary("minimum", x1, x2, False, out)


def maximum(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the larger of each pair. NaN passes through, and -0 is below +0.

    Examples
    --------
    >>> lw.maximum([1, np.nan, 5], 2)
    array([ 2., nan,  5.])
    """
    return _native.binary("maximum", x1, x2, False, out)


def clip(
    x: ArrayLike,
    /,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    *,
    out: Array | None = None,
) -> Any:
    """Return ``minimum(maximum(x, min), max)``.

    Parameters
    ----------
    x : array_like
    min, max : array_like, optional
        The bounds, which broadcast with `x`. None leaves a side open.
    out : ndarray, optional
        Where to write the result.

    Examples
    --------
    >>> lw.clip([-5, 3, 9], 0, 6)
    array([0, 3, 6])
    """
    return _native.clip(x, min, max, out)


def negative(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``-x``.

    Examples
    --------
    >>> lw.negative([1, -2])
    array([-1,  2])
    """
    return _native.unary("negative", x, out)


def abs(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the absolute value. The lowest integer of a type wraps to itself.

    Examples
    --------
    >>> lw.abs([1, -2])
    array([1, 2])
    """
    return _native.unary("abs", x, out)


def sign(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return -1, 0 or 1, or NaN for NaN.

    Examples
    --------
    >>> lw.sign([-0.5, 0, 3])
    array([-1.,  0.,  1.])
    """
    return _native.unary("sign", x, out)


def square(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x * x``.

    Examples
    --------
    >>> lw.square([-3, 4])
    array([ 9, 16])
    """
    return _native.unary("square", x, out)


def sqrt(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the square root, correctly rounded.

    Examples
    --------
    >>> lw.sqrt([4, 9])
    array([2., 3.])
    """
    return _native.unary("sqrt", x, out)


def reciprocal(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``1 / x``. Integers truncate, and their 0 gives 0.

    Examples
    --------
    >>> lw.reciprocal([2.0, -4.0])
    array([ 0.5 , -0.25])
    """
    return _native.unary("reciprocal", x, out)


def floor(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Round down.

    Examples
    --------
    >>> lw.floor([-1.5, 1.5])
    array([-2.,  1.])
    """
    return _native.unary("floor", x, out)


def ceil(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Round up.

    Examples
    --------
    >>> lw.ceil([-1.5, 1.5])
    array([-1.,  2.])
    """
    return _native.unary("ceil", x, out)


def trunc(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Round toward zero.

    Examples
    --------
    >>> lw.trunc([-1.5, 1.5])
    array([-1.,  1.])
    """
    return _native.unary("trunc", x, out)


def rint(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Round to the nearest whole number, ties to even.

    Examples
    --------
    >>> lw.rint([0.5, 1.5, 2.5])
    array([0., 2., 2.])
    """
    return _native.unary("rint", x, out)
