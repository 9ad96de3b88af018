"""A residual add, a batch norm and an activation in one pass."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lanewise import _native
from lanewise._checks import require
from lanewise._ops.activation import SPEC_BY_NAME, Activation, ActivationSpec, activation_spec
from lanewise._quantization import (
    Quantization,
    QuantizedArray,
    codes_of,
)
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_OP = "add_mul_add"


def add_mul_add(
    x1: ArrayLike | QuantizedArray,
    x2: ArrayLike | QuantizedArray,
    mul: ArrayLike | QuantizedArray,
    add: ArrayLike | QuantizedArray,
    *,
    axis: int = -1,
    activation: str | Activation | None = None,
    return_sum: bool = False,
    sum_out: Array | QuantizedArray | None = None,
    out_quant: Quantization | None = None,
    sum_quant: Quantization | None = None,
    out: Array | QuantizedArray | None = None,
) -> Any:
    """Compute ``activation((x1 + x2) * mul + add)`` in one pass over memory.

    float32 and float64 give NumPy's bits. Half and quantized types are computed in float32, and
    rounded once.

    Parameters
    ----------
    x1, x2 : array_like or QuantizedArray
        Of one shape and type: float16, bfloat16, float32, float64, or 8-bit codes quantized per
        tensor.
    mul, add : 1-D array_like or QuantizedArray
        One value for each index along `axis`. Lists, or arrays of a float type no wider than the
        one computed in; they may be quantized if `x1` is.
    axis : int
        The channel axis.
    activation : str or Activation, optional
        A name such as ``"relu"``, ``"relu6"`` or ``"gelu"``, or an `Activation`.
    return_sum : bool
        Also return ``x1 + x2``.
    sum_out : ndarray or QuantizedArray, optional
        Where to write that sum.
    out_quant, sum_quant : Quantization, optional
        Of the result and the sum. Quantized inputs need them, unless `out` and `sum_out` have them.
    out : ndarray or QuantizedArray, optional
        Where to write the result.

    Returns
    -------
    ndarray or QuantizedArray
        The result, or (result, sum) with `return_sum`.

    Examples
    --------
    >>> x = np.array([[1, -4], [2, 3]], np.float32)
    >>> lw.add_mul_add(x, x, [0.5, 1], [10, 0], activation="relu")
    array([[11.,  0.],
           [12.,  6.]], dtype=float32)
    """
    # A call costs a tiny array a twentieth of its time, so known names skip it.
    spec = (type(activation) is str and SPEC_BY_NAME.get(activation)) or activation_spec(activation)
    if type(x1) is QuantizedArray:
        result = _output(x1, "out", out, "out_quant", out_quant)
        total = None
        if return_sum or sum_out is not None:
            total = _output(x1, "sum_out", sum_out, "sum_quant", sum_quant)
        elif sum_quant is not None:
            raise ValueError(f"[{_OP}] expected return_sum or sum_out with sum_quant, got neither")
        y, s = _run_quantized(
            [x1, require(_OP, "x2", x2, QuantizedArray), mul, add], axis, spec, result, total
        )
        y = y if out is None else out
        return (y, s if sum_out is None else sum_out) if return_sum else y
    if out_quant is not None or sum_quant is not None:
        raise TypeError(
            f"[{_OP}] expected a QuantizedArray for x1 with out_quant or sum_quant, "
            f"got {type(x1).__name__}"
        )
    return _native.add_mul_add(x1, x2, mul, add, axis, spec, return_sum, sum_out, out, None)


def _output(
    x1: QuantizedArray, name: str, given: object, quant_name: str, quant: object
) -> tuple[Array | None, Quantization]:
    """Return the codes to write, if the caller gave any, and their quantization."""
    if quant is None and given is not None:
        quant = require(_OP, name, given, QuantizedArray).quantization
    if quant is None:
        raise ValueError(f"[{_OP}] expected {quant_name} for quantized inputs, got None")
    q = require(_OP, quant_name, quant, Quantization)
    if q.dtype != x1.quantization.dtype:
        raise TypeError(
            f"[{_OP}] expected {quant_name} of x1's type {x1.quantization.dtype}, got {q.dtype}"
        )
    if q.axis is not None:
        raise ValueError(f"[{_OP}] expected {quant_name} to be per tensor, got axis {q.axis}")
    return None if given is None else codes_of(_OP, name, given, q), q


def _run_quantized(
    inputs: list[Any],
    axis: int,
    activation: ActivationSpec,
    result: tuple[Array | None, Quantization],
    total: tuple[Array | None, Quantization] | None,
) -> tuple[Any, QuantizedArray | None]:
    x1, x2, mul, add = [x.values if type(x) is QuantizedArray else x for x in inputs]
    specs = [
        x.quantization._spec(len(x.shape)) if type(x) is QuantizedArray else None for x in inputs
    ]
    specs += [output and output[1]._spec(0) for output in (total, result)]
    codes = _native.add_mul_add(
        x1, x2, mul, add, axis, activation, total is not None, total and total[0], result[0], specs
    )
    if total is None:
        return QuantizedArray(codes, result[1]), None
    return QuantizedArray(codes[0], result[1]), QuantizedArray(codes[1], total[1])
