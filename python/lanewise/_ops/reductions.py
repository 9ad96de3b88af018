"""Reductions over any axes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

from lanewise import _native
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

_Axes: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None

# In the order of the C++ enum Reduction.
_SUM, _MEAN, _VAR, _STD, _MAX, _MIN, _ARGMAX, _ARGMIN, _ANY, _ALL = range(10)


def sum(
    x: ArrayLike,
    axis: _Axes = None,
    *,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    out: Array | None = None,
) -> Any:
    """Add up elements.

    Floats are added in short blocks and then in wider totals, along every axis. Integers wrap.

    Parameters
    ----------
    x : array_like
        Of any numeric type.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    dtype : dtype, optional
        The type of the result, to which each element is cast first. By default a float keeps its
        type, unsigned integers give uint64, and the others int64.
    keepdims : bool, optional
        Whether reduced axes stay, with an extent of 1.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray or scalar
        0 over an empty axis.

    Examples
    --------
    >>> lw.sum([[1, 2], [3, 4]], axis=0)
    array([4, 6])
    >>> lw.sum(np.full(3, 200, np.uint8))
    np.uint64(600)
    """
    return _native.reduce(_SUM, x, axis, keepdims, dtype, out)


def mean(
    x: ArrayLike,
    axis: _Axes = None,
    *,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    out: Array | None = None,
) -> Any:
    """Average elements.

    Parameters
    ----------
    x : array_like
        Of any numeric type.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    dtype : dtype, optional
        The type of the result, to which each element is cast first. By default a float keeps its
        type, and the others give float64.
    keepdims : bool, optional
        Whether reduced axes stay, with an extent of 1.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray or scalar
        NaN over an empty axis.

    Examples
    --------
    >>> image = np.arange(12, dtype=np.uint8).reshape(2, 2, 3)
    >>> lw.mean(image, axis=(0, 1))
    array([4.5, 5.5, 6.5])
    """
    return _native.reduce(_MEAN, x, axis, keepdims, dtype, out)


def var(
    x: ArrayLike,
    axis: _Axes = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    out: Array | None = None,
) -> Any:
    """Compute the variance: the mean of squared deviations from the mean.

    It takes two passes in float64, so a large mean costs no accuracy.

    Parameters
    ----------
    x : array_like
        Of any numeric type.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    ddof : float, optional
        The divisor is the number of elements less this, and at least 0.
    keepdims : bool, optional
        Whether reduced axes stay, with an extent of 1.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray or scalar
        Of the type of `x` if that is a float, else float64. NaN over an empty axis.

    Examples
    --------
    >>> lw.var([1, 2, 3, 6])
    np.float64(3.5)
    >>> lw.var([[1, 3], [2, 8]], axis=1, ddof=1)
    array([ 2., 18.])
    """
    return _native.reduce(_VAR, x, axis, keepdims, ddof, out)


def std(
    x: ArrayLike,
    axis: _Axes = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    out: Array | None = None,
) -> Any:
    """Compute the standard deviation: the square root of `var`.

    Parameters
    ----------
    x : array_like
        Of any numeric type.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    ddof : float, optional
        The divisor is the number of elements less this, and at least 0.
    keepdims : bool, optional
        Whether reduced axes stay, with an extent of 1.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray or scalar
        Of the type of `x` if that is a float, else float64. NaN over an empty axis.

    Examples
    --------
    >>> lw.std([[1, 3], [2, 8]], axis=1)
    array([1., 3.])
    """
    return _native.reduce(_STD, x, axis, keepdims, ddof, out)


def max(
    x: ArrayLike, axis: _Axes = None, *, keepdims: bool = False, out: Array | None = None
) -> Any:
    """Find the greatest element. NaN passes through, and -0 orders below +0.

    Parameters
    ----------
    x : array_like
        Of any numeric type.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    keepdims : bool, optional
        Whether reduced axes stay, with an extent of 1.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray or scalar
        Of the type of `x`.

    Raises
    ------
    ValueError
        If a reduced axis is empty.

    Examples
    --------
    >>> lw.max([[1, 5], [np.nan, 2]], axis=1)
    array([ 5., nan])
    """
    return _native.reduce(_MAX, x, axis, keepdims, None, out)


def min(
    x: ArrayLike, axis: _Axes = None, *, keepdims: bool = False, out: Array | None = None
) -> Any:
    """Find the least element. NaN passes through, and -0 orders below +0.

    Parameters
    ----------
    x : array_like
        Of any numeric type.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    keepdims : bool, optional
        Whether reduced axes stay, with an extent of 1.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray or scalar
        Of the type of `x`.

    Raises
    ------
    ValueError
        If a reduced axis is empty.

    Examples
    --------
    >>> lw.min([[1, 5], [4, 2]], axis=1, keepdims=True)
    array([[1],
           [2]])
    """
    return _native.reduce(_MIN, x, axis, keepdims, None, out)


def argmax(
    x: ArrayLike,
    axis: SupportsIndex | None = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
) -> Any:
    """Find the index of the first greatest element, or of the first NaN.

    Parameters
    ----------
    x : array_like
        Of any numeric type.
    axis : int, optional
        The axis to search. By default, the index is into `x` flattened in C order.
    keepdims : bool, optional
        Whether reduced axes stay, with an extent of 1.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray or scalar
        Of type int64.

    Raises
    ------
    ValueError
        If a reduced axis is empty.

    Examples
    --------
    >>> lw.argmax([[1, 7, 7], [4, 2, 0]], axis=1)
    array([1, 0])
    """
    return _native.reduce(_ARGMAX, x, axis, keepdims, None, out)


def argmin(
    x: ArrayLike,
    axis: SupportsIndex | None = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
) -> Any:
    """Find the index of the first least element, or of the first NaN.

    Parameters
    ----------
    x : array_like
        Of any numeric type.
    axis : int, optional
        The axis to search. By default, the index is into `x` flattened in C order.
    keepdims : bool, optional
        Whether reduced axes stay, with an extent of 1.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray or scalar
        Of type int64.

    Raises
    ------
    ValueError
        If a reduced axis is empty.

    Examples
    --------
    >>> lw.argmin([[1, 7, 7], [4, 2, 0]])
    np.int64(5)
    """
    return _native.reduce(_ARGMIN, x, axis, keepdims, None, out)


def any(
    x: ArrayLike, axis: _Axes = None, *, keepdims: bool = False, out: Array | None = None
) -> Any:
    """Test whether any element is non-zero. NaN is non-zero.

    Parameters
    ----------
    x : array_like
        Of any numeric type.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    keepdims : bool, optional
        Whether reduced axes stay, with an extent of 1.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray or scalar
        Of type bool. False over an empty axis.

    Examples
    --------
    >>> lw.any([[0, 0], [0, 3]], axis=1)
    array([False,  True])
    """
    return _native.reduce(_ANY, x, axis, keepdims, None, out)


def all(
    x: ArrayLike, axis: _Axes = None, *, keepdims: bool = False, out: Array | None = None
) -> Any:
    """Test whether every element is non-zero. NaN is non-zero.

    Parameters
    ----------
    x : array_like
        Of any numeric type.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    keepdims : bool, optional
        Whether reduced axes stay, with an extent of 1.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray or scalar
        Of type bool. True over an empty axis.

    Examples
    --------
    >>> lw.all([[1, 0], [2, 3]], axis=0)
    array([ True, False])
    """
    return _native.reduce(_ALL, x, axis, keepdims, None, out)
