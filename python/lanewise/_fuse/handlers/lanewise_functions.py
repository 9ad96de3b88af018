"""Lanewise's own functions. Each handler has the arguments of its namesake in the extension."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from lanewise import _native
from lanewise._attributes import plain_options
from lanewise._fuse.array import TracedArray
from lanewise._fuse.dispatch import traces
from lanewise._fuse.handlers import views
from lanewise._fuse.handlers.indexing import as_indices, checked
from lanewise._fuse.handlers.ufuncs import primitive_name, short_cut_for_power
from lanewise._fuse.recording import recording
from lanewise._fuse.storage import numeric
from lanewise._fuse.values import (
    FLOAT32,
    FLOAT64,
    apply,
    built_in,
    cast,
    copy,
    deliver,
    holds_traced,
    lift,
    map_nested,
    new_array,
    note_widening,
    operand,
    sample,
    scalar_if_0d,
    weak_type,
)
from lanewise._operands import Spec
from lanewise._ops.activation import _FUNCTIONS as _ACTIVATIONS

_REDUCTIONS = ("Sum", "Mean", "Var", "Std", "Max", "Min", "Argmax", "Argmin", "Any", "All")
_PARAMETERS = {"leaky_relu": "slope", "elu": "alpha"}
_ACTIVATION_ARITY = {
    "bounded_relu": 1,
    "leaky_relu": 1,
    "elu": 1,
    "swish": 1,
    "linear": 2,
    "tanh": 2,
}


def _handles(handler: Callable[..., Any]) -> Callable[..., Any]:
    # `out` comes last, and so do the sum and the quantizations of add_mul_add.
    name, count = handler.__name__.removeprefix("_"), handler.__code__.co_argcount
    return traces(getattr(_native, name), first_output=count - (3 if count > 6 else 1))(handler)


def _hashable(value: Any) -> Any:
    """Return an attribute's value. An array among the arguments is asked for as it is."""
    if isinstance(value, TracedArray):
        raise value.storage.need_value()
    return tuple(np.asarray(value).tolist()) if np.ndim(value) else np.asarray(value).item()


def _attribute(spec: Spec, dtype: Any) -> tuple[Any, ...]:
    scale, zero_point, axis = spec
    return (_hashable(scale), _hashable(zero_point), dtype, *([] if axis is None else [axis]))


def _run(primitive: _native.Primitive, inputs: list[Any], specs: Any) -> list[TracedArray]:
    """Apply a primitive to codes and their quantizations, and return the codes of its outputs."""
    graph, ids = recording().graph, []
    for x, spec in zip(inputs, specs, strict=False):
        if spec is not None and holds_traced(spec):
            raise next(part for part in spec if holds_traced(part)).storage.need_value()
        ids.append(x.read() if spec is None else graph.reinterpret(x.read(), x.dtype, spec))
    results = []
    for value in graph.apply(primitive, ids):
        _, dtype, spec, _ = graph.describe(value)
        results.append(new_array(value if spec is None else graph.reinterpret(value, dtype, None)))
    return results


@_handles
def _unary(op: str, x: Any, out: Any) -> Any:
    if op == "_gelu_tanh":
        return deliver(scalar_if_0d(apply("Gelu", lift(x), approximate="tanh")), out)
    return deliver(scalar_if_0d(apply(primitive_name(op), lift(x))), out)


@_handles
def _binary(op: str, x1: Any, x2: Any, saturate: Any, out: Any) -> Any:
    if op in _PARAMETERS:
        result = apply(primitive_name(op), lift(x1), **{_PARAMETERS[op]: _hashable(x2)})
        return deliver(scalar_if_0d(result), out)
    operands = [operand(x1), operand(x2)]
    dtype = _native.binary(op, sample(operands[0]), sample(operands[1]), saturate, None).dtype
    if dtype.kind == "b":
        return deliver(getattr(np, op)(*operands), out)
    if op == "power":
        short_cut_for_power(x1, x2, dtype)
    note_widening(f"lanewise.{op}", operands, dtype)
    options = {"saturate": True} if saturate else {}
    result = apply(primitive_name(op), *(cast(x, dtype) for x in operands), **options)
    return deliver(scalar_if_0d(result), out)


@_handles
def _clip(x: Any, low: Any, high: Any, out: Any) -> Any:
    operands = [None if value is None else operand(value) for value in (x, low, high)]
    dtype = _native.clip(sample(operands[0]), sample(operands[1]), sample(operands[2]), None).dtype
    array = cast(operands[0], dtype)
    result = scalar_if_0d(copy(array)) if low is high is None else np.clip(array, *operands[1:])
    return deliver(scalar_if_0d(cast(result, dtype)), out)


@_handles
def _astype(x: Any, dtype: Any, saturate: Any, out: Any) -> Any:
    array = lift(x)
    wanted = _native.astype(sample(array), dtype, saturate, None).dtype
    result = apply("Astype", array, dtype=wanted, saturate=bool(saturate))
    return deliver(result if type(x) is TracedArray else scalar_if_0d(result), out)


@_handles
def _quantize(x: Any, dtype: Any, spec: Spec, out: Any) -> Any:
    (codes,) = _run(built_in("Quantize", q=_attribute(spec, dtype)), [lift(x)], [None])
    return deliver(codes, out)


@_handles
def _dequantize(codes: Any, spec: Spec, dtype: Any, out: Any) -> Any:
    primitive = built_in("Dequantize", dtype=numeric(dtype))
    (result,) = _run(primitive, [lift(codes)], [spec])
    return deliver(scalar_if_0d(result), out)


@_handles
def _select(cond: Any, x: Any, y: Any, out: Any) -> Any:
    return deliver(apply("Select", lift(cond), lift(x), lift(y)), out)


@_handles
def _where(cond: Any, x: Any, y: Any, out: Any) -> Any:
    choices = [operand(x), operand(y)]
    dtype = _native.where(np.ones((), bool), sample(choices[0]), sample(choices[1]), None).dtype
    return deliver(apply("Where", lift(cond), *(cast(c, dtype) for c in choices)), out)


@_handles
def _reduce(number: int, x: Any, axis: Any, keepdims: Any, option: Any, out: Any) -> Any:
    name, array = _REDUCTIONS[number], lift(x)
    axis = axis if axis is None else _hashable(axis)
    option = float(option) if holds_traced(option) else option
    _native.reduce(
        int(number), np.ones((1,) * array.ndim, array.dtype), axis, keepdims, option, None
    )
    options = {} if axis is None else {"axis": axis}
    if option is not None:
        options |= (
            {"ddof": float(option)} if name in ("Var", "Std") else {"dtype": np.dtype(option)}
        )
    result = apply(name, array, keepdims=bool(keepdims), **options)
    return deliver(scalar_if_0d(result), out)


@_handles
def _softmax(x: Any, axis: Any, out: Any) -> Any:
    return deliver(apply("Softmax", lift(x), axis=_hashable(axis)), out)


@_handles
def _log_softmax(x: Any, axis: Any, out: Any) -> Any:
    return deliver(apply("LogSoftmax", lift(x), axis=_hashable(axis)), out)


def _norm(op: str, x: Any, weight: Any, bias: Any, axis: Any, eps: Any, out: Any) -> Any:
    array = lift(x)
    if weight is None and bias is not None:
        weight = 1
    given = [operand(value) for value in (weight, bias) if value is not None]
    samples = [*map(sample, given), None, None][:2]
    dtype = getattr(_native, op)(np.ones(1, array.dtype), *samples, -1, float(eps), None).dtype
    inputs = [cast(value, dtype) if weak_type(value) else value for value in given]
    result = apply(primitive_name(op), array, *inputs, axis=_hashable(axis), eps=float(eps))
    return deliver(result, out)


@_handles
def _layer_norm(x: Any, weight: Any, bias: Any, axis: Any, eps: Any, out: Any) -> Any:
    return _norm("layer_norm", x, weight, bias, axis, eps, out)


@_handles
def _rms_norm(x: Any, weight: Any, bias: Any, axis: Any, eps: Any, out: Any) -> Any:
    return _norm("rms_norm", x, weight, bias, axis, eps, out)


@_handles
def _take(table: Any, indices: Any, axis: Any, out: Any) -> Any:
    array, index = lift(table), as_indices(indices)
    axis = normalize_axis_index(axis, array.ndim)
    index = checked(index, array.shape[axis])
    return deliver(scalar_if_0d(apply("Take", array, index, axis=axis)), out)


@traces(_native.apply, first_output=6)
def _apply(name: str, options: Any, x1: Any, x2: Any, x3: Any, x4: Any, out: Any) -> Any:
    values = map_nested(lambda x: _hashable(x) if holds_traced(x) else x, options)
    plain = plain_options(name, values)
    primitive = _native.Primitive(name, "lanewise", True)
    primitive.set_attrs(
        {str(key): value for key, value in zip(plain[::2], plain[1::2], strict=True)}
    )
    inputs = [x1, x2, x3, x4]
    while inputs[-1] is None:
        inputs.pop()
    results = _run(primitive, [lift(x) for x in inputs], [None] * len(inputs))
    if len(results) > 1:
        return tuple(results) if out is None else NotImplemented
    return deliver(scalar_if_0d(results[0]), out)


@_handles
def _reshape(x: Any, shape: Any, copy: Any, out: Any) -> Any:
    return deliver(views.reshape(np.atleast_1d(lift(x)), shape, copy=copy), out)


@_handles
def _transpose(x: Any, axes: Any, out: Any) -> Any:
    return deliver(copy(lift(x).transpose(axes), "C"), out)


@_handles
def _add_mul_add(
    x1: Any,
    x2: Any,
    mul: Any,
    add: Any,
    axis: Any,
    activation: Any,
    return_sum: Any,
    sum_out: Any,
    out: Any,
    specs: Any,
) -> Any:
    number, a, b = activation
    inputs = [lift(x) for x in (x1, x2, mul, add)]
    for i, given in ((2, mul), (3, add)):
        if isinstance(given, list | tuple):
            inputs[i] = cast(inputs[i], FLOAT64 if inputs[0].dtype == FLOAT64 else FLOAT32)
    name = _ACTIVATIONS[number]
    parameters = (b, a) if name == "clip" else (a, b)[: _ACTIVATION_ARITY.get(name, 0)]
    has_sum = bool(return_sum) or sum_out is not None
    options = {"axis": _hashable(axis), "activation": (name, *parameters), "return_sum": has_sum}
    specs = specs or [None] * 6
    for option, spec in zip(("sum_quant", "out_quant"), specs[4:], strict=True):
        if spec is not None:
            options[option] = _attribute(spec, inputs[0].dtype)
    results = _run(built_in("AddMulAdd", **options), inputs, specs)
    total = deliver(results[1], sum_out) if has_sum else None
    result = deliver(results[0], out)
    return (result, total) if return_sum else result
