"""Matrix products, and attention."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lanewise import _native
from lanewise._primitive import Primitive
from lanewise._quantization import Quantization, QuantizedArray
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike


def multiply_quantized(
    name: str, options: tuple[Any, ...], inputs: list[Any], out: Any, out_quant: Quantization | None
) -> Any:
    """Run a product's primitive. `options` alternates names and values."""
    if out_quant is None and type(out) is QuantizedArray:
        out_quant = out.quantization
    attrs = dict(zip(options[::2], options[1::2], strict=True), out_quant=out_quant)
    return Primitive(name, attrs, "lanewise")(*inputs, out=out)


def matmul(
    a: ArrayLike | QuantizedArray,
    b: ArrayLike | QuantizedArray,
    *,
    dtype: DTypeLike | None = None,
    out: Array | QuantizedArray | None = None,
    out_quant: Quantization | None = None,
) -> Any:
    """Multiply matrices, as `numpy.matmul` does.

    Leading axes broadcast, and a vector is a row on the left or a column on the right. The half
    types are summed in float32 and rounded once. Integers wrap, so pass ``dtype=np.int32`` for
    those of 8 bits.

    Parameters
    ----------
    a, b : array_like or QuantizedArray
        Of any numeric types, with at least one axis each. Or both are quantized to 8 bits: `a` with
        one scale, and `b` with one, or one for each column.
    dtype : dtype, optional
        Of the result. By default, that to which `a` and `b` promote, or float32 if they are
        quantized. For those, int32 gives the exact sums of the codes less their zero points.
    out : ndarray or QuantizedArray, optional
        Where to write the result.
    out_quant : Quantization, optional
        Makes the product of QuantizedArrays another. By default, that of `out`.

    Examples
    --------
    >>> lw.matmul([[1.0, 2.0], [3.0, 4.0]], [1.0, 10.0])
    array([21., 43.])
    >>> lw.matmul(np.int8([[100, 100]]), np.int8([[2], [3]]), dtype=np.int32)
    array([[500]], dtype=int32)
    """
    options = () if dtype is None else ("dtype", np.dtype(dtype))
    if type(a) is QuantizedArray or type(b) is QuantizedArray or out_quant is not None:
        return multiply_quantized("MatMul", options, [a, b], out, out_quant)
    return _native.apply("MatMul", options, a, b, None, None, out)


def attention(
    q: ArrayLike,
    k: ArrayLike,
    v: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    scale: float | None = None,
    causal: bool = False,
    out: Array | None = None,
) -> Any:
    """Return ``softmax(q @ k.mT * scale + mask) @ v``, without ever storing all the scores.

    Parameters
    ----------
    q, k, v : array_like
        Floats of shape (..., heads, length, size). `k` and `v` may have fewer heads, each of which
        then serves a group of neighbouring heads of `q`.
    mask : array_like, optional
        Broadcasts to (..., heads, queries, keys). Bools keep the keys where they are true, and
        floats are added. A query that keeps no key gives zeros.
    scale : float, optional
        By default, one over the square root of the size of a query.
    causal : bool
        Hide each query's later keys. The last query lines up with the last key, as decoding needs.
    out : ndarray, optional
        Where to write the result.

    Examples
    --------
    >>> zeros, v = np.zeros((3, 4)), [[2.0], [4.0], [9.0]]
    >>> lw.attention(zeros, zeros, v, causal=True).ravel()
    array([2., 3., 5.])
    """
    return _native.apply("Attention", ("scale", scale, "causal", causal), q, k, v, mask, out)
