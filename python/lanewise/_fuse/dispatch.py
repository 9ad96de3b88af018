"""The handler that traces each of NumPy's and Lanewise's functions."""

from __future__ import annotations

from collections.abc import Callable
from inspect import CO_VARARGS, CO_VARKEYWORDS
from typing import Any, TypeVar

import numpy as np

from lanewise._fuse.recording import give_up
from lanewise._fuse.rules import RULES, Kind, Rule, Work

Handler = TypeVar("Handler", bound=Callable[..., Any])

HANDLERS: dict[Any, Callable[..., Any]] = {}
#: The default of a parameter for which NumPy takes None as a value.
ABSENT: Any = object()
# Methods that take the same arguments as the function of their name, and do the same.
_LIKE_FUNCTIONS = """all any argmax argmin diagonal dot max mean min ravel repeat round squeeze
    std sum swapaxes take var"""
_METHODS = {getattr(np, name): getattr(np.ndarray, name) for name in _LIKE_FUNCTIONS.split()}


def traces(
    *functions: Any, kind: Kind = Kind.TRACED, work: Work = Work.BROADCAST, first_output: int = 1
) -> Callable[[Handler], Handler]:
    """Register a handler, whose parameters have NumPy's names.

    The call is left to NumPy if the handler lacks a parameter that it uses, or returns
    NotImplemented. `out` is seen to, if the handler has none.
    """

    def register(handler: Handler) -> Handler:
        for function in (*functions, *(_METHODS[f] for f in functions if f in _METHODS)):
            HANDLERS[function], RULES[function] = handler, Rule(kind, work, first_output)
        return handler

    return register


def parameters_of(handler: Callable[..., Any]) -> tuple[str, ...]:
    code = handler.__code__
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def _accepts(handler: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    code = handler.__code__
    if len(args) > code.co_argcount and not code.co_flags & CO_VARARGS:
        return False
    return bool(code.co_flags & CO_VARKEYWORDS) or {*kwargs} <= {*parameters_of(handler)}


def dispatch(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Trace a call of a function, a ufunc or an unbound method, or give up."""
    if isinstance(function, np.ufunc):
        function, args = np.ufunc, (function, *args)
    handler = HANDLERS.get(function)
    if handler is not None and _accepts(handler, args, kwargs):
        result = handler(*args, **kwargs)
        if result is not NotImplemented:
            return result
    raise give_up()
