"""How `out=` fits the arrays that a function returns, and the containers around them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from lanewise import _native
from lanewise._quantization import QuantizedArray, codes_of

# Lazy arrays answer `isinstance`, `shape` and `dtype` without being computed.
_ARRAYS = (np.ndarray, np.generic)
_REAL = (np.ndarray, np.memmap)


def _field_names(value: Any) -> list[str] | None:
    if isinstance(value, SimpleNamespace):
        return list(vars(value))
    fields = getattr(type(value), "__dataclass_fields__", None)
    return None if fields is None else [name for name in fields if hasattr(value, name)]


def _rebuilt(container: Any, items: dict[Any, Any]) -> Any:
    """Return a copy of a tuple, a list, a dict or a record, with other items."""
    if isinstance(container, tuple):
        return tuple.__new__(type(container), items.values())
    made = copy.copy(container)
    for key, item in items.items():
        if isinstance(made, list | dict):
            made[key] = item
        else:
            object.__setattr__(made, key, item)
    return made


def _items_of(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, tuple | list | dict):
        return dict(value) if isinstance(value, dict) else dict(enumerate(value))
    names = _field_names(value)
    return None if names is None else {name: getattr(value, name) for name in names}


def map_arrays(function: Callable[[Any], Any], value: Any) -> Any:
    """Return nested arguments with what `function` makes of each array. What holds none stays."""
    if isinstance(value, QuantizedArray):
        return QuantizedArray(function(value.values), value.quantization)
    if not isinstance(value, tuple | list | dict):
        return function(value) if isinstance(value, np.ndarray) else value
    before = _items_of(value) or {}
    after = {key: map_arrays(function, item) for key, item in before.items()}
    return value if all(after[key] is before[key] for key in before) else _rebuilt(value, after)


def _outs_for(name: str, result: Any, keys: Sequence[Any], out: Any) -> Sequence[Any]:
    if isinstance(result, tuple | list):
        if not isinstance(out, tuple | list):
            raise TypeError(
                f"[{name}] expected a tuple for out, as there are {len(keys)} results, "
                f"got {type(out).__name__}"
            )
        if len(out) != len(keys):
            raise ValueError(f"[{name}] expected {len(keys)} item(s) in out, got {len(out)}")
        return out
    if type(out) is type(result) and not isinstance(out, dict):
        return [getattr(out, key, None) for key in keys]
    if not isinstance(out, dict):
        raise TypeError(f"[{name}] expected a dict for out, got {type(out).__name__}")
    if not out.keys() <= set(keys):
        raise ValueError(f"[{name}] expected keys among {tuple(keys)} in out, got {tuple(out)}")
    return [out.get(key) for key in keys]


def _place(name: str, result: Any, out: Any, pairs: list[tuple[Any, Any]]) -> Any:
    """Return the result with the arrays of `out` in it, and list each beside its value."""
    if out is None:
        return result
    if isinstance(result, QuantizedArray):
        pairs.append((codes_of(name, "out", out, result.quantization), result.values))
        return out
    if isinstance(result, _ARRAYS):
        if isinstance(result, np.ndarray) and result.__class__ not in _REAL:
            raise TypeError(
                f"[{name}] expected a plain array for out, got a {type(result).__name__}"
            )
        pairs.append((out, result))
        return out
    items = _items_of(result)
    if items is None:
        raise TypeError(
            f"[{name}] expected None in out for a result that is no array, got {type(out).__name__}"
        )
    outs = _outs_for(name, result, list(items), out)
    placed = (_place(name, *pair, pairs) for pair in zip(items.values(), outs, strict=True))
    return _rebuilt(result, dict(zip(items, placed, strict=True)))


def deliver(function: Any, result: Any, out: Any) -> Any:
    """Write the results of a fused function to `out`, as if all of them were read first."""
    name = function.__name__
    if type(out) is tuple and len(out) == 1 and isinstance(result, (*_ARRAYS, QuantizedArray)):
        out = out[0]  # As a ufunc allows.
    pairs: list[tuple[Any, Any]] = []
    placed = _place(name, result, out, pairs)
    outs = [target for target, _ in pairs]
    _native.check_outs(name, outs, [value for _, value in pairs])

    def kept_apart(value: Any) -> Any:
        if type(value) not in _REAL or not any(
            np.may_share_memory(value, target) for target in outs
        ):
            return value
        _native.flush()
        return value.copy()

    # A result may be an argument, or a view of one, that is about to be written over.
    if placed is not out or type(pairs[0][1]) in _REAL:
        pairs.clear()
        placed = _place(name, map_arrays(kept_apart, result), out, pairs)
    for target, value in pairs:
        _native.assign_lazily(target, value)
    return placed
