"""Elementwise maths functions. Integers give the narrowest float that holds them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lanewise import _native
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def power(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 ** x2``. Integers wrap, and raise ValueError for a negative exponent.

    Examples
    --------
    >>> lw.power([2, 3], 4)
    array([16, 81])
    """
    return _native.binary("power", x1, x2, False, out)


def exp(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``e ** x``.

    Examples
    --------
    >>> lw.exp([0, 1])
    array([1.        , 2.71828183])
    """
    return _native.unary("exp", x, out)


def exp2(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``2 ** x``.

    Examples
    --------
    >>> lw.exp2([-1, 10])
    array([5.000e-01, 1.024e+03])
    """
    return _native.unary("exp2", x, out)


def expm1(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``exp(x) - 1``, accurately near zero.

    Examples
    --------
    >>> lw.expm1([1e-20])
    array([1.e-20])
    """
    return _native.unary("expm1", x, out)


def log(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the natural logarithm.

    Examples
    --------
    >>> lw.log([1, 2])
    array([0.        , 0.69314718])
    """
    return _native.unary("log", x, out)


def log2(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the logarithm to base 2.

    Examples
    --------
    >>> lw.log2([3, 10])
    array([1.5849625 , 3.32192809])
    """
    return _native.unary("log2", x, out)


def log10(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the logarithm to base 10.

    Examples
    --------
    >>> lw.log10([2, 50])
    array([0.30103, 1.69897])
    """
    return _native.unary("log10", x, out)


def log1p(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``log(1 + x)``, accurately near zero.

    Examples
    --------
    >>> lw.log1p([1e-20])
    array([1.e-20])
    """
    return _native.unary("log1p", x, out)


def sin(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the sine of an angle in radians.

    Examples
    --------
    >>> lw.sin([0, 1])
    array([0.        , 0.84147098])
    """
    return _native.unary("sin", x, out)


def cos(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the cosine of an angle in radians.

    Examples
    --------
    >>> lw.cos([0, 1])
    array([1.        , 0.54030231])
    """
    return _native.unary("cos", x, out)


def arcsin(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the inverse sine, from -pi/2 to pi/2.

    Examples
    --------
    >>> lw.arcsin([0, 1])
    array([0.        , 1.57079633])
    """
    return _native.unary("arcsin", x, out)


def arccos(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the inverse cosine, from 0 to pi.

    Examples
    --------
    >>> lw.arccos([-1, 1])
    array([3.14159265, 0.        ])
    """
    return _native.unary("arccos", x, out)


def arctan(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the inverse tangent, from -pi/2 to pi/2.

    Examples
    --------
    >>> lw.arctan([0, 1])
    array([0.        , 0.78539816])
    """
    return _native.unary("arctan", x, out)


def arctan2(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the angle of the point (`x2`, `x1`), from -pi to pi.

    Examples
    --------
    >>> lw.arctan2([1, -1], -1)
    array([ 2.35619449, -2.35619449])
    """
    return _native.binary("arctan2", x1, x2, False, out)


def tanh(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the hyperbolic tangent.

    Examples
    --------
    >>> lw.tanh([0, 1])
    array([0.        , 0.76159416])
    """
    return _native.unary("tanh", x, out)


def rsqrt(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``1 / sqrt(x)``.

    Examples
    --------
    >>> lw.rsqrt([2, 3])
    array([0.70710678, 0.57735027])
    """
    return _native.unary("rsqrt", x, out)


def erf(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return the error function.

    Examples
    --------
    >>> lw.erf([0, 1])
    array([0.        , 0.84270079])
    """
    return _native.unary("erf", x, out)
