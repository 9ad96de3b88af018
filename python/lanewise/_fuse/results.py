"""What a function returns around its arrays, and how `out` fits that."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lanewise import _native
from lanewise._fuse.recording import refusal
from lanewise._fuse.structure import container_of, record_of, rule_for
from lanewise._fuse.trace import is_traced
from lanewise._quantization import Quantization, QuantizedArray, codes_of

_MAX_DEPTH = 64
_ATOMS = (type(None), type(...), bool, int, float, complex, str, bytes, range)
_LASTING: tuple[type, ...] = (type, enum.Enum, ModuleType, np.ufunc, np.dtype, np.generic)


class Nest(NamedTuple):
    """A container among the results. The extension reads the first two fields."""

    make: Callable[[tuple[Any, ...]], Any]
    forms: tuple[Form, ...]
    kind: type
    keys: tuple[Any, ...] | None
    quantization: Quantization | None


# The index of an output; ~index of an argument that counts by identity; a plain value, alone in a
# tuple; or a container.
Form: TypeAlias = int | tuple[Any] | Nest


def _is_array(value: object) -> bool:
    if isinstance(value, np.generic) and not is_traced(value):
        return _native.is_numeric(value.dtype)
    return isinstance(value, np.ndarray) or is_traced(value)


def _is_plain(value: Any) -> bool:
    """Whether every call can return this very object, which holds no traced array."""
    if type(value) in _ATOMS or isinstance(value, _LASTING):
        return True
    if isinstance(value, FunctionType):
        return not (value.__closure__ or value.__defaults__ or value.__kwdefaults__)
    if isinstance(value, BuiltinFunctionType):
        return _is_plain(value.__self__)
    if isinstance(value, tuple | frozenset):
        return all(not _is_array(item) and _is_plain(item) for item in value)
    rule = rule_for(type(value))
    parts = rule and rule(value)
    if not isinstance(parts, tuple) or parts[1] or type(value).__hash__ is None:
        return isinstance(value, slice) and _is_plain((value.start, value.stop, value.step))
    return isinstance(value, Quantization) or _is_plain(parts[0])


def form_of(
    result: Any, arrays: list[Any], objects: Sequence[object] | None, depth: int = 0
) -> Form:
    """Describe a result, and append its arrays to `arrays`.

    `objects` are the arguments that count by identity, or None if the form is used only once.
    """
    if _is_array(result):
        arrays.append(result)
        return len(arrays) - 1
    for index, argument in enumerate(objects or ()):
        if result is argument:
            return ~index
    if type(result) is set and _is_plain(tuple(result)):
        return Nest(set, tuple((item,) for item in result), set, None, None)
    container = container_of(result) or record_of(result)
    if container is None or depth == _MAX_DEPTH:
        if objects is None or (container is None and _is_plain(result)):
            return (result,)
        what = f"a result of type {type(result).__name__}"
        raise refusal(what, "return arrays and plain data, in tuples, lists, dicts or dataclasses")
    count = len(arrays)
    forms = tuple(form_of(item, arrays, objects, depth + 1) for item in container.items)
    if objects is not None and any(map(is_traced, container.keys or ())):
        raise refusal("a result with an array for a key", "keys must be plain data")
    if len(arrays) == count and isinstance(result, tuple) and _is_plain(result):
        return (result,)
    quantization = result.quantization if isinstance(result, QuantizedArray) else None
    return Nest(container.make, forms, type(result), container.keys, quantization)


def place_out(name: str, form: Form, out: Any, outs: list[Any]) -> Form:
    """Put the arrays of `out` into `outs`, by output, and return the form of the result."""
    is_one_array = isinstance(form, int) or (isinstance(form, Nest) and form.quantization)
    if is_one_array and type(out) is tuple and len(out) == 1:
        out = out[0]  # As a ufunc allows.
    return _place(name, form, out, outs)


def _place(name: str, form: Form, out: Any, outs: list[Any]) -> Form:
    if out is None:
        return form
    if isinstance(form, int) and form >= 0:
        outs[form] = out
        return form
    if not isinstance(form, Nest):
        raise TypeError(
            f"[{name}] expected None in out for a result that is no array, got {type(out).__name__}"
        )
    if form.quantization is not None:
        _place(name, form.forms[0], codes_of(name, "out", out, form.quantization), outs)
        return (out,)
    pairs = zip(form.forms, _items_for(name, form, out), strict=True)
    return form._replace(forms=tuple(_place(name, *pair, outs) for pair in pairs))


def _items_for(name: str, nest: Nest, out: Any) -> Sequence[Any]:
    if nest.keys is None:
        count = len(nest.forms)
        if not isinstance(out, tuple | list):
            raise TypeError(
                f"[{name}] expected a tuple for out, as there are {count} results, "
                f"got {type(out).__name__}"
            )
        if len(out) != count:
            raise ValueError(f"[{name}] expected {count} item(s) in out, got {len(out)}")
        return out
    if type(out) is nest.kind and not isinstance(out, dict):
        return [getattr(out, key, None) for key in nest.keys]
    if not isinstance(out, dict):
        raise TypeError(f"[{name}] expected a dict for out, got {type(out).__name__}")
    if not out.keys() <= set(nest.keys):
        raise ValueError(f"[{name}] expected keys among {nest.keys} in out, got {tuple(out)}")
    return [out.get(key) for key in nest.keys]


def _check_traced_out(name: str, out: Any, result: Any) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"[{name}] expected a NumPy array for out, got {type(out).__name__}")
    if out.dtype != result.dtype:
        raise TypeError(f"[{name}] expected out of type {result.dtype}, got {out.dtype}")
    if out.shape != result.shape:
        raise ValueError(f"[{name}] expected out of shape {result.shape}, got {out.shape}")


def copy_into(name: str, result: Any, out: Any, is_tracing: bool) -> Any:
    """Give `out` its meaning for a function that has run without a plan."""
    arrays: list[Any] = []
    form = form_of(result, arrays, None)
    outs: list[Any] = [None] * len(arrays)
    form = place_out(name, form, out, outs)
    given = [index for index, array in enumerate(outs) if array is not None]
    if is_tracing:
        for index in given:
            _check_traced_out(name, outs[index], arrays[index])
    elif any(isinstance(arrays[index], np.ma.MaskedArray) for index in given):
        raise TypeError(f"[{name}] expected results without a mask for out, got a masked array")
    else:
        _native.check_outs(name, outs, arrays)
    # One result may be a view of the memory that another is about to be written to.
    if len(arrays) > 1:
        arrays = [
            array.copy()
            if is_tracing or any(np.may_share_memory(array, outs[index]) for index in given)
            else array
            for array in arrays
        ]
    for index in given:
        outs[index][...] = arrays[index]
        arrays[index] = outs[index]
    return _native.build_result(form, arrays)
