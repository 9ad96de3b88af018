"""The `fuse` decorator. The rest of this package loads when it is first used."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, overload

_P = ParamSpec("_P")
_Rest = ParamSpec("_Rest")
_Owner = TypeVar("_Owner")
_R = TypeVar("_R")
_R_co = TypeVar("_R_co", covariant=True)

_is_in_use = False


def _finish_loading() -> None:
    """Keep a forked child from waiting for ever for a module that another thread was loading."""
    if _is_in_use:
        from lanewise._fuse import function  # noqa: F401


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_finish_loading)


class Fused(Protocol[_P, _R_co]):
    """A fused function, as type checkers see it."""

    __name__: str

    @property
    def __wrapped__(self) -> Callable[_P, _R_co]: ...

    # A ParamSpec cannot be given one more keyword, so a call with `out` is checked less.
    @overload
    def __call__(self, /, *args: _P.args, **kwargs: _P.kwargs) -> _R_co: ...
    @overload
    def __call__(self, /, *args: Any, out: object, **kwargs: Any) -> _R_co: ...

    @overload
    def explain(self, /, *args: _P.args, **kwargs: _P.kwargs) -> str: ...
    @overload
    def explain(self, /, *args: Any, out: object, **kwargs: Any) -> str: ...

    def clear_cache(self) -> None: ...

    # A checker does not say whether a method is static or of the class, so what is looked up on
    # a class takes any arguments, and what is looked up on an instance loses its first parameter.
    @overload
    def __get__(self, instance: None, owner: type, /) -> Fused[..., _R_co]: ...
    @overload
    def __get__(
        self: Fused[Concatenate[_Owner, _Rest], _R], instance: _Owner, owner: type, /
    ) -> Fused[_Rest, _R]: ...


class _Decorator(Protocol):
    def __call__(self, function: Callable[_P, _R], /) -> Fused[_P, _R]: ...


@overload
def fuse(function: Callable[_P, _R], /, *, fallback: bool = True) -> Fused[_P, _R]: ...
@overload
def fuse(*, fallback: bool = True) -> _Decorator: ...
def fuse(function: Any = ..., /, *, fallback: bool = True) -> Any:
    """Run a NumPy function in as few passes over memory as its operations allow.

    The result does what the function does: it gives the same values and types, has the same side
    effects and raises the same errors. Its body runs at every call. Operations on large arrays are
    put off until their values are needed, and then run together. NumPy runs the rest.

    Parameters
    ----------
    function : callable
        Without it, `fuse` returns a decorator.
    fallback : bool
        If False, arrays of any size are fused, and whatever interrupts fusion, such as an ``if``
        on an array's values, raises TypeError.

    Returns
    -------
    callable
        It has the function's name, docstring and parameters. Unless these accept ``out``, it
        also takes ``out=``: an array, or arrays nested as the results are.
        ``explain(*args, **kwargs)`` makes a call on copies of the arrays and describes its passes,
        and ``clear_cache()`` frees the cached plans.

    Examples
    --------
    >>> @lw.fuse
    ... def scale(x, gain=2):
    ...     return np.maximum(x * gain - 1, 0)
    >>> x = np.array([0, 1, 2], np.float32)
    >>> scale(x)
    array([0., 1., 3.], dtype=float32)
    >>> scale(x, gain=3, out=x)
    array([0., 2., 5.], dtype=float32)
    """
    if function is ...:
        return partial(fuse, fallback=fallback)
    global _is_in_use
    _is_in_use = True
    from lanewise._fuse.function import fused

    return fused(function, bool(fallback), fuse)
