"""The values that a primitive's attributes may have."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NoReturn

import numpy as np

from lanewise._ops.activation import Activation
from lanewise._quantization import Quantization

_MAX_DEPTH = 32


def _plain(op: str, name: str, value: object, depth: int) -> object:
    if isinstance(value, np.bool_ | np.integer | np.floating):
        value = float(value) if isinstance(value, np.floating) else value.item()
    if isinstance(value, str):
        return str.__str__(value)  # An enum's value, not its name.
    if value is None or isinstance(value, int | float | np.dtype | np.ndarray):
        return value
    if isinstance(value, type) and (issubclass(value, np.generic) or value in (bool, int, float)):
        return np.dtype(value)
    if isinstance(value, Activation):
        method, parameters = value.__reduce__()
        return (method.__name__, *parameters)
    if isinstance(value, Quantization):
        numbers = [np.asarray(part).tolist() for part in (value.scale, value.zero_point)]
        value = [*numbers, value.dtype] + ([] if value.axis is None else [value.axis])
    if not isinstance(value, list | tuple):
        raise TypeError(
            f"[{op}] expected None, a bool, a number, a string, a dtype, an array or a sequence "
            f"of them for attribute {name}, got {type(value).__name__}"
        )
    if depth == _MAX_DEPTH:
        raise ValueError(f"[{op}] expected attribute {name} to nest at most {_MAX_DEPTH} deep")
    return tuple(_plain(op, name, item, depth + 1) for item in value)


def plain_attributes(op: str, attrs: Mapping[str, object]) -> dict[str, object]:
    """Return the attributes in the few types that the extension reads."""
    if not isinstance(attrs, Mapping):
        raise TypeError(f"[{op}] expected a mapping of attributes, got {type(attrs).__name__}")
    for name in attrs:
        if not isinstance(name, str):
            raise TypeError(f"[{op}] expected a string for an attribute's name, got {name!r}")
    return {name: _plain(op, name, value, 0) for name, value in attrs.items()}


def plain_options(op: str, options: tuple[Any, ...]) -> tuple[object, ...]:
    """Do the same for names and values that alternate."""
    return tuple(_plain(op, options[i - i % 2], item, 0) for i, item in enumerate(options))


class _Attributes(dict[str, Any]):
    __slots__ = ("op",)
    op: str

    def __missing__(self, name: str) -> NoReturn:
        raise KeyError(f"[{self.op}] expected attribute {name}, got only {sorted(self)}")


def read_only(op: str, values: dict[str, Any]) -> Mapping[str, Any]:
    """Return a mapping whose KeyError names the operator."""
    attrs = _Attributes(values)
    attrs.op = op
    return MappingProxyType(attrs)
