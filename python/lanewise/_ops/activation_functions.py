"""Activations as elementwise functions. NaN passes through, and infinities give the limit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from lanewise import _native
from lanewise._ops.activation import real_parameter
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def relu(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``max(0, x)``, in the type of `x`.

    Examples
    --------
    >>> lw.relu([-2, 3])
    array([0, 3])
    """
    return _native.unary("relu", x, out)


def leaky_relu(x: ArrayLike, /, slope: float = 0.01, *, out: Array | None = None) -> Any:
    """Return `x` where it is positive, else ``slope * x``.

    Parameters
    ----------
    x : array_like
    slope : float
        Finite.
    out : ndarray, optional
        Where to write the result.

    Examples
    --------
    >>> lw.leaky_relu([-2, 3], 0.25)
    array([-0.5,  3. ])
    """
    return _native.binary("leaky_relu", x, real_parameter("leaky_relu", "slope", slope), False, out)


def elu(x: ArrayLike, /, alpha: float = 1.0, *, out: Array | None = None) -> Any:
    """Return `x` where it is positive, else ``alpha * (exp(x) - 1)``.

    Parameters
    ----------
    x : array_like
    alpha : float
        Finite.
    out : ndarray, optional
        Where to write the result.

    Examples
    --------
    >>> lw.elu([-1, 3])
    array([-0.63212056,  3.        ])
    """
    return _native.binary("elu", x, real_parameter("elu", "alpha", alpha), False, out)


def sigmoid(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``1 / (1 + exp(-x))``.

    Examples
    --------
    >>> lw.sigmoid([0, 1])
    array([0.5       , 0.73105858])
    """
    return _native.unary("sigmoid", x, out)


def softplus(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``log(1 + exp(x))``.

    Examples
    --------
    >>> lw.softplus([0, 1])
    array([0.69314718, 1.31326169])
    """
    return _native.unary("softplus", x, out)


def silu(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x * sigmoid(x)``.

    Examples
    --------
    >>> lw.silu([0, 1])
    array([0.        , 0.73105858])
    """
    return _native.unary("silu", x, out)


def hard_swish(x: ArrayLike, /, *, out: Array | None = None) -> Any:
    """Return ``x * clip(x + 3, 0, 6) / 6``.

    Examples
    --------
    >>> lw.hard_swish([1, 4])
    array([0.66666667, 4.        ])
    """
    return _native.unary("hard_swish", x, out)


def gelu(
    x: ArrayLike, /, *, approximate: Literal["none", "tanh"] = "none", out: Array | None = None
) -> Any:
    """Return ``x * (1 + erf(x / sqrt(2))) / 2``.

    Parameters
    ----------
    x : array_like
    approximate : {"none", "tanh"}
        With ``"tanh"``, ``tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))`` replaces the erf.
    out : ndarray, optional
        Where to write the result.

    Examples
    --------
    >>> lw.gelu([0, 1])
    array([0.        , 0.84134475])
    """
    if not isinstance(approximate, str) or approximate not in ("none", "tanh"):
        raise ValueError(f"[gelu] expected 'none' or 'tanh' for approximate, got {approximate!r}")
    return _native.unary("gelu" if approximate == "none" else "_gelu_tanh", x, out)
