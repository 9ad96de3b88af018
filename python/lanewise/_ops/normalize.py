"""Softmax and the norms."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lanewise import _native
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def _weak_scalar(value: Array, dtype: np.dtype[Any]) -> Array:
    """Give a weight or a bias that was a Python scalar the result's type."""
    with np.errstate(all="ignore"):
        return value.astype(dtype)


def softmax(x: ArrayLike, axis: int = -1, *, out: Array | None = None) -> Array:
    """Return ``exp(x) / sum(exp(x))`` along an axis, without overflow.

    A row with NaN, with +inf or with only -inf is all NaN. Otherwise -inf gives 0.

    Parameters
    ----------
    x : array_like
        Integers and bool give the float type that `numpy.exp` would.
    axis : int
        The axis along which the result sums to 1.
    out : ndarray, optional
        Where to write the result. It may be `x`.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> lw.softmax([[900.0, 900.0], [-np.inf, 5.0]])
    array([[0.5, 0.5],
           [0. , 1. ]])
    """
    return _native.softmax(x, axis, out)


def log_softmax(x: ArrayLike, axis: int = -1, *, out: Array | None = None) -> Array:
    """Return ``x - log(sum(exp(x)))`` along an axis, which stays finite where `softmax` gives 0.

    A row with NaN, with +inf or with only -inf is all NaN. Otherwise -inf gives -inf.

    Parameters
    ----------
    x : array_like
        Integers and bool give the float type that `numpy.exp` would.
    axis : int
        The axis to sum along.
    out : ndarray, optional
        Where to write the result. It may be `x`.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> lw.log_softmax([1000.0, 0.0])
    array([    0., -1000.])
    """
    return _native.log_softmax(x, axis, out)


def layer_norm(
    x: ArrayLike,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    axis: int | tuple[int, ...] = -1,
    eps: float = 1e-5,
    out: Array | None = None,
) -> Array:
    """Return ``(x - mean(x)) / sqrt(var(x) + eps) * weight + bias``, over one or more axes.

    Parameters
    ----------
    x : array_like
        Integers and bool count as the float type that `numpy.exp` would give.
    weight, bias : array_like, optional
        They broadcast to the shape of the normalised axes, taken in increasing order, and their
        types are promoted with that of `x`.
    axis : int or tuple of int
        The axes that the mean and the variance are taken over. The variance is the biased one.
    eps : float
        Finite, and not negative.
    out : ndarray, optional
        Where to write the result. It may be `x`.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> lw.layer_norm([[1.0, 3.0], [50.0, 10.0]], weight=[1, 2], bias=[0, 10], eps=0)
    array([[-1., 12.],
           [ 1.,  8.]])
    """
    return _native.layer_norm(x, weight, bias, axis, eps, out)


def rms_norm(
    x: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    axis: int | tuple[int, ...] = -1,
    eps: float = 1e-5,
    out: Array | None = None,
) -> Array:
    """Return ``x / sqrt(mean(x**2) + eps) * weight``, over one or more axes.

    Parameters
    ----------
    x : array_like
        Integers and bool count as the float type that `numpy.exp` would give.
    weight : array_like, optional
        It broadcasts to the shape of the normalised axes, taken in increasing order, and its type
        is promoted with that of `x`.
    axis : int or tuple of int
        The axes that the mean is taken over.
    eps : float
        Finite, and not negative.
    out : ndarray, optional
        Where to write the result. It may be `x`.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> lw.rms_norm([1.0, -7.0], eps=0)
    array([ 0.2, -1.4])
    """
    return _native.rms_norm(x, weight, None, axis, eps, out)
