"""Tensors and their descriptions, in the form that the extension reads and writes."""

from __future__ import annotations

import ast
from typing import Any, TypeAlias

import numpy as np

from lanewise import _native
from lanewise._convert import as_ndarray
from lanewise._labels import check_input_labels
from lanewise._quantization import Quantization, QuantizedArray, codes_of
from lanewise._tensor_desc import TensorDesc
from lanewise._types import Array

# Scales, zero points and an axis, as `Quantization._spec` gives them.
Spec: TypeAlias = tuple[Any, Any, int | None]
# A shape with -1 for an unknown extent, a dtype, a quantization and a value.
DescTuple: TypeAlias = tuple[tuple[int, ...] | None, np.dtype[Any], Spec | None, Array | None]

# None is an open bound of Clip.
_WEAK_TYPES = (int, float, complex, type(None))


def operand_of(desc: TensorDesc) -> DescTuple:
    """Convert a description, whose quantization has no negative axis."""
    shape, q = desc.shape, desc.quantization
    if shape is not None and None in shape:
        shape = tuple(-1 if extent is None else extent for extent in shape)
    return shape, desc.dtype, q and (q.scale, q.zero_point, q.axis), desc.value


def desc_of(operand: DescTuple) -> TensorDesc:
    """Reverse `operand_of`. The extension has checked the operand, so nothing here does."""
    shape, dtype, spec, value = operand
    desc = object.__new__(TensorDesc)
    has_unknown = shape is not None and -1 in shape
    desc._shape = tuple(None if n < 0 else n for n in shape or ()) if has_unknown else shape
    desc._dtype = dtype
    desc._quantization = spec and _quantization(spec, dtype)
    desc._value = value
    return desc


def _quantization(spec: Spec, dtype: np.dtype[Any]) -> Quantization:
    return Quantization(spec[0], spec[1], dtype=dtype, axis=spec[2])


def _describe(op: str, name: str, value: object) -> TensorDesc:
    q = value.quantization if isinstance(value, QuantizedArray) else None
    array = value.values if isinstance(value, QuantizedArray) else as_ndarray(op, name, value)
    try:
        return TensorDesc(array.shape, array.dtype, quantization=q, value=array)
    except (TypeError, ValueError) as error:
        raise type(error)(f"[{op}] expected a plain array for {name}: {error}") from None


def operands_of(
    op: str,
    primitive: _native.Primitive,
    arguments: tuple[Any, ...],
    promoted: list[int],
    takes_descs: bool,
) -> list[DescTuple]:
    """Convert a primitive's arguments. Among the `promoted` ones, Python scalars are weak."""
    if not takes_descs and any(isinstance(argument, TensorDesc) for argument in arguments):
        raise TypeError(f"[{op}] expected arrays, got a TensorDesc, which only `infer` takes")
    items = {
        i: argument
        if isinstance(argument, TensorDesc) or (i in promoted and type(argument) in _WEAK_TYPES)
        else _describe(op, f"input {i}", argument)
        for i, argument in enumerate(arguments)
    }
    check_input_labels(op, primitive, arguments)
    kinds = tuple(item.dtype if isinstance(item, TensorDesc) else item for item in items.values())
    if promoted and (scalars := _native.weak_operands(primitive, kinds)) is not None:
        items |= {i: _describe(op, f"input {i}", array) for i, array in scalars.items()}
    else:
        _promote_in_numpy(op, items, [i for i in promoted if i in items])
    return [operand_of(item) for item in items.values()]


def _promote_in_numpy(op: str, items: dict[int, Any], group: list[int]) -> None:
    """Do what the kernels cannot, such as promote complex numbers for `Where`."""
    for i in group:
        if items[i] is None:
            items[i] = _describe(op, f"input {i}", None)
    weak = [i for i in group if not isinstance(items[i], TensorDesc)]
    if weak or any(items[i].dtype.kind not in "biufV" for i in group):
        try:
            dtype = np.result_type(*(items[i] if i in weak else items[i].dtype for i in group))
        except TypeError as error:
            raise TypeError(f"[{op}] expected inputs that have a common type: {error}") from error
        for i in weak if dtype.kind in "biufV" else group:
            items[i] = _converted(items[i], dtype)


def _converted(item: Any, dtype: np.dtype[Any]) -> TensorDesc:
    shape, value = (item.shape, item.value) if isinstance(item, TensorDesc) else ((), item)
    if isinstance(item, TensorDesc) and item.quantization is not None:
        return item
    with np.errstate(all="ignore"):
        return TensorDesc(shape, dtype, value=None if value is None else np.asarray(value, dtype))


def quantized_array(codes: Array, spec: Spec) -> QuantizedArray:
    """Give codes their meaning."""
    return QuantizedArray(codes, _quantization(spec, codes.dtype))


def codes_to_fill(op: str, out: object, operand: DescTuple) -> Array:
    """Return the codes of `out`, which must have the quantization of the output described."""
    assert operand[2] is not None
    return codes_of(op, "out", out, _quantization(operand[2], operand[1]))


def opaque_name(dtype: np.dtype[Any]) -> str:
    """Name a type that the kernels move but do not know, so that `opaque_dtype` finds it again."""
    return str(np.dtype((np.void, dtype)) if dtype.names is not None else dtype)


def opaque_dtype(name: str, size: int) -> np.dtype[Any]:
    """Reverse `opaque_name`. A name that NumPy does not know for this size gives raw bytes."""
    try:
        dtype = np.dtype(ast.literal_eval(name) if name.startswith(("[", "{")) else name)
    except (SyntaxError, TypeError, ValueError):
        return np.dtype((np.void, size))
    return dtype if dtype.itemsize == size and not dtype.hasobject else np.dtype((np.void, size))
