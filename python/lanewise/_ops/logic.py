"""Elementwise comparisons, tests, logic and bit operations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lanewise import _native
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 == x2``.

    Examples
    --------
    >>> lw.equal([1, 2, 3], 2)
    array([False,  True, False])
    """
    return _native.binary("equal", x1, x2, False, out)


def not_equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 != x2``.

    Examples
    --------
    >>> lw.not_equal([1, 2, 3], 2)
    array([ True, False,  True])
    """
    return _native.binary("not_equal", x1, x2, False, out)


def less(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 < x2``.

    Examples
    --------
    >>> lw.less([1, 2, 3], 2)
    array([ True, False, False])
    """
    return _native.binary("less", x1, x2, False, out)


def less_equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 <= x2``.

    Examples
    --------
    >>> lw.less_equal([1, 2, 3], 2)
    array([ True,  True, False])
    """
    return _native.binary("less_equal", x1, x2, False, out)


def greater(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 > x2``.

    Examples
    --------
    >>> lw.greater([1, 2, 3], 2)
    array([False, False,  True])
    """
    return _native.binary("greater", x1, x2, False, out)


def greater_equal(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 >= x2``.

    Examples
    --------
    >>> lw.greater_equal([1, 2, 3], 2)
    array([False,  True,  True])
    """
    return _native.binary("greater_equal", x1, x2, False, out)


def isnan(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return where `x` is NaN.

    Examples
    --------
    >>> lw.isnan([1, np.inf, np.nan])
    array([False, False,  True])
    """
    return _native.unary("isnan", x, out)


def isinf(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return where `x` is infinite.

    Examples
    --------
    >>> lw.isinf([1, np.inf, np.nan])
    array([False,  True, False])
    """
    return _native.unary("isinf", x, out)


def isfinite(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return where `x` is neither infinite nor NaN.

    Examples
    --------
    >>> lw.isfinite([1, np.inf, np.nan])
    array([ True, False, False])
    """
    return _native.unary("isfinite", x, out)


def logical_and(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return where both are non-zero.

    Examples
    --------
    >>> lw.logical_and([0, 0, 5], [0, 3, 3])
    array([False, False,  True])
    """
    return _native.binary("logical_and", x1, x2, False, out)


def logical_or(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return where either is non-zero.

    Examples
    --------
    >>> lw.logical_or([0, 0, 5], [0, 3, 3])
    array([False,  True,  True])
    """
    return _native.binary("logical_or", x1, x2, False, out)


def logical_xor(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return where exactly one is non-zero.

    Examples
    --------
    >>> lw.logical_xor([0, 0, 5], [0, 3, 3])
    array([False,  True, False])
    """
    return _native.binary("logical_xor", x1, x2, False, out)


def logical_not(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return where `x` is zero.

    Examples
    --------
    >>> lw.logical_not([0, 5])
    array([ True, False])
    """
    return _native.unary("logical_not", x, out)


def bitwise_and(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 & x2``, for integers and bools.

    Examples
    --------
    >>> lw.bitwise_and([12, 5], 6)
    array([4, 4])
    """
    return _native.binary("bitwise_and", x1, x2, False, out)


def bitwise_or(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 | x2``, for integers and bools.

    Examples
    --------
    >>> lw.bitwise_or([12, 5], 6)
    array([14,  7])
    """
    return _native.binary("bitwise_or", x1, x2, False, out)


def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 ^ x2``, for integers and bools.

    Examples
    --------
    >>> lw.bitwise_xor([12, 5], 6)
    array([10,  3])
    """
    return _native.binary("bitwise_xor", x1, x2, False, out)


def invert(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``~x``, for integers and bools.

    Examples
    --------
    >>> lw.invert(np.uint8([0, 15]))
    array([255, 240], dtype=uint8)
    """
    return _native.unary("invert", x, out)


def left_shift(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 << x2``. A count that is negative or too large shifts every bit out.

    Examples
    --------
    >>> lw.left_shift(1, [3, 64])
    array([8, 0])
    """
    return _native.binary("left_shift", x1, x2, False, out)


def right_shift(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x1 >> x2``. A count that is negative or too large shifts every bit out.

    Examples
    --------
    >>> lw.right_shift(-8, [1, 64])
    array([-4, -1])
    """
    return _native.binary("right_shift", x1, x2, False, out)
