"""Convolution and pooling.

Shapes are (N, C, *spatial), with one to three spatial axes and any strides. Results follow the
layout of `x`, so a channels-last array gives another.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from lanewise import _native
from lanewise._ops.products import multiply_quantized
from lanewise._quantization import Quantization, QuantizedArray
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from lanewise._ops.activation import Activation

#: One number for all the spatial axes, or one for each.
PerAxis: TypeAlias = int | Sequence[int]
#: The same, where an axis may also have (before, after).
Padding: TypeAlias = int | Sequence[int | Sequence[int]]


def conv(
    x: ArrayLike | QuantizedArray,
    weight: ArrayLike | QuantizedArray,
    bias: ArrayLike | None = None,
    *,
    stride: PerAxis = 1,
    padding: Padding | Literal["same", "same_lower", "valid"] = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    activation: str | Activation | None = None,
    out: Array | QuantizedArray | None = None,
    out_quant: Quantization | None = None,
) -> Any:
    """Slide filters over `x`, as the convolutions of PyTorch and ONNX do: without flipping them.

    `x` and `weight` may both be QuantizedArrays of 8 bits: `x` with one scale, and `weight` with
    one, or one for each filter. Their sums are exact, and the result is float32 or has `out_quant`.

    Parameters
    ----------
    x : array_like or QuantizedArray
        Of shape (N, C, *spatial), with one to three spatial axes. The result follows its layout.
    weight : array_like or QuantizedArray
        Of shape (filters, C // groups, *window). It and `x` promote to the result's float type.
    bias : array_like, optional
        One for each filter. With QuantizedArrays it holds floats, or else int32 in units of the
        product of their scales.
    stride, dilation : int or sequence of int
        The step between windows, and between the elements of one.
    padding : int, sequence or str
        Zeros around `x`: a number, or for each axis a number or (before, after). "same" gives
        ``ceil(extent / stride)`` outputs and puts an odd zero after; "same_lower" puts it before.
    groups : int
        The channels and the filters are cut into this many groups, and each filter sees its own.
    activation : str or Activation, optional
        Applied last.
    out : ndarray or QuantizedArray, optional
        Where to write the result.
    out_quant : Quantization, optional
        Makes the result of QuantizedArrays another. By default, that of `out`.

    Examples
    --------
    >>> lw.conv([[[1.0, 2.0, 3.0, 4.0]]], [[[1.0, 10.0]]], padding="same")
    array([[[21., 32., 43.,  4.]]])
    """
    options = ("stride", stride, "padding", padding, "dilation", dilation, "groups", groups)
    chosen = (*options, "activation", activation)
    if type(x) is QuantizedArray or type(weight) is QuantizedArray or out_quant is not None:
        inputs = [x, weight] if bias is None else [x, weight, bias]
        return multiply_quantized("Conv", chosen, inputs, out, out_quant)
    return _native.apply("Conv", chosen, x, weight, bias, None, out)


def conv_transpose(
    x: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    stride: PerAxis = 1,
    padding: Padding = 0,
    output_padding: PerAxis = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    out: Array | None = None,
) -> Any:
    """Add up a copy of the filters for each element of `x`, `stride` apart: the gradient of `conv`.

    Parameters
    ----------
    x : array_like
        Of shape (N, C, *spatial), with one to three spatial axes. The result follows its layout.
    weight : array_like
        Of shape (C, filters // groups, *window).
    bias : array_like, optional
        One for each filter.
    stride, dilation : int or sequence of int
        The step between windows, and between the elements of one.
    padding : int or sequence
        Cut from the result: a number, or for each axis a number or (before, after).
    output_padding : int or sequence of int
        Added at the end of each axis.
    groups : int
        The channels and the filters are cut into this many groups, and each filter sees its own.
    out : ndarray, optional
        Where to write the result.

    Examples
    --------
    >>> lw.conv_transpose([[[1.0, 2.0]]], [[[1.0, 10.0, 100.0]]], stride=2)
    array([[[  1.,  10., 102.,  20., 200.]]])
    """
    options = ("stride", stride, "padding", padding, "dilation", dilation, "groups", groups)
    return _native.apply(
        "ConvTranspose", (*options, "output_padding", output_padding), x, weight, bias, None, out
    )


def max_pool(
    x: ArrayLike,
    size: PerAxis,
    *,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    out: Array | None = None,
) -> Any:
    """Return the largest element of each window of an (N, C, *spatial) array, or NaN if it has one.

    Parameters
    ----------
    x : array_like
        Of shape (N, C, *spatial), with one to three spatial axes. The result follows its layout.
    size, stride : int or sequence of int
        Of a window, and the step between two. That defaults to the size.
    padding : int or sequence
        As for `conv`, and narrower than the window.
    ceil_mode : bool
        Whether a last window may reach past the padding.
    dilation : int or sequence of int
        The step between the elements of a window.
    out : ndarray, optional
        Where to write the result.

    Examples
    --------
    >>> lw.max_pool(np.uint8([[[1, 5, 4, 2, 7]]]), 2, ceil_mode=True)
    array([[[5, 4, 7]]], dtype=uint8)
    """
    options = ("size", size, "stride", stride, "padding", padding, "ceil_mode", ceil_mode)
    return _native.apply("MaxPool", (*options, "dilation", dilation), x, None, None, None, out)


def avg_pool(
    x: ArrayLike,
    size: PerAxis,
    *,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    out: Array | None = None,
) -> Any:
    """Return the mean of each window of an (N, C, *spatial) array of floats.

    Parameters
    ----------
    x : array_like
        Of shape (N, C, *spatial), with one to three spatial axes. The result follows its layout.
    size, stride : int or sequence of int
        Of a window, and the step between two. That defaults to the size.
    padding : int or sequence
        As for `conv`, and narrower than the window.
    ceil_mode : bool
        Whether a last window may reach past the padding.
    count_include_pad : bool
        Whether the padding counts as zeros, or not at all.
    out : ndarray, optional
        Where to write the result.

    Examples
    --------
    >>> lw.avg_pool([[[3.0, 6.0, 9.0, 12.0]]], 3, stride=2, padding=1, count_include_pad=False)
    array([[[4.5, 9. ]]])
    """
    options = ("size", size, "stride", stride, "padding", padding, "ceil_mode", ceil_mode)
    return _native.apply(
        "AvgPool", (*options, "count_include_pad", count_include_pad), x, None, None, None, out
    )
