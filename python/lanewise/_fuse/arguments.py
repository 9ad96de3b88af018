"""A function's parameters, and the arguments that it is traced with."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, NamedTuple

from lanewise._fuse.structure import Container, container_of, is_array_argument

_ATOMS = (type(None), bool, int, float, str)


class Parameters(NamedTuple):
    """What lets the extension see that ``f(x, 2)``, ``f(x, k=2)`` and ``f(x)`` are one call."""

    #: For each, its keyword or None, and its default, or NotImplemented unless that is an atom.
    named: tuple[tuple[str | None, object], ...] = ()
    positional_count: int = 0

    def in_reading_order(self, keywords: Iterable[str], arg_count: int) -> list[str]:
        """Sort a call's keywords as the extension reads them."""
        left = self.named[min(arg_count, self.positional_count) :]
        places = {name: place for place, (name, _) in enumerate(left)}
        return sorted(keywords, key=lambda name: places.get(name, len(left)))


def parameters_of(function: Callable[..., Any]) -> Parameters:
    """Read a function's own code. Any other callable may tell the spellings of a call apart."""
    if type(function) is not FunctionType:
        return Parameters()
    code = function.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    trailing = zip(
        names[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1], strict=False
    )
    defaults = dict(trailing) | (function.__kwdefaults__ or {})
    atoms = {name: value for name, value in defaults.items() if type(value) in _ATOMS}
    named = tuple(
        (name if place >= code.co_posonlyargcount else None, atoms.get(name, NotImplemented))
        for place, name in enumerate(names)
    )
    return Parameters(named, code.co_argcount)


def has_out_parameter(function: Callable[..., Any]) -> bool:
    """Whether ``out=`` names a parameter of the function's own."""
    try:
        out = inspect.signature(function).parameters.get("out")
    except (TypeError, ValueError):
        return False
    return out is not None and out.kind in (out.POSITIONAL_OR_KEYWORD, out.KEYWORD_ONLY)


class Substitution:
    """Copies arguments, with traced arrays in place of the live ones."""

    def __init__(self, traced: Iterable[Any]) -> None:
        self._traced = iter(traced)
        self._copies: list[tuple[Any, Container]] = []

    def __call__(self, value: Any) -> Any:
        if is_array_argument(value):
            return next(self._traced)
        container = container_of(value)
        if container is None:
            return value
        items = tuple(map(self, container.items))
        if isinstance(value, tuple) and all(map(operator.is_, items, container.items)):
            return value
        copy = container.make(items)
        self._copies.append((copy, Container(items, container.make, container.keys)))
        return copy

    def changed_container(self) -> str | None:
        """Name the type of a copy that has been changed, which its original never would be."""
        for copy, before in self._copies:
            now = container_of(copy)
            is_same = now and now.keys == before.keys and len(now.items) == len(before.items)
            if not (now and is_same and all(map(operator.is_, now.items, before.items))):
                return type(copy).__name__
        return None
