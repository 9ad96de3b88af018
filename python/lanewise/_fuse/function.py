"""The object that `fuse` returns. The extension runs its calls."""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Callable
from functools import partial, update_wrapper
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from lanewise import _native
from lanewise._fuse import callbacks  # noqa: F401 (Importing it connects it.)
from lanewise._fuse.explain import Log
from lanewise._fuse.instrument import IS_SUPPORTED, instrument
from lanewise._fuse.results import map_arrays

_PICKLERS_BY_VALUE = {"cloudpickle", "dill", "dask", "distributed"}


def _name_of(function: Any) -> str:
    while isinstance(function, partial):
        function = function.func
    name = getattr(function, "__name__", None)
    return name if isinstance(name, str) else type(function).__name__


def _accepts_out(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind_partial(out=None)
    except (TypeError, ValueError):
        return False
    return True


def _why_off() -> str:
    if os.environ.get("LANEWISE_FUSE", "").strip() == "0":
        return "LANEWISE_FUSE is 0"
    if not IS_SUPPORTED or not _native.can_move_arrays:
        return "this version of Python or NumPy is newer than fusion knows"
    return ""


class FusedCallable(_native.Dispatcher):
    """A fused callable that, like its original, does not become a method in a class."""

    __slots__ = ("__dict__", "__weakref__", "_decorator", "_why_off")

    _decorator: Callable[..., Any]
    _why_off: str
    __name__: str
    __qualname__: str

    def __new__(cls, function: Callable[..., Any], fallback: bool, decorator: Any) -> FusedCallable:
        why_off, takes_out = _why_off(), not _accepts_out(function)
        smallest_work = 0 if why_off else _native.SMALLEST_FUSED_WORK
        self = super().__new__(cls, function, not fallback, takes_out, smallest_work)
        self._decorator, self._why_off = decorator, why_off
        self.__name__ = self.__qualname__ = _name_of(function)
        updated = ("__dict__",) if isinstance(function, FunctionType) else ()
        update_wrapper(self, function, updated=updated)
        if isinstance(function, FunctionType) and not why_off:
            instrument(function.__code__)  # Now, so that the first call is as quick as it can be.
        return self

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """Make a call on copies of the arrays among these arguments, and describe how it ran."""
        if self._why_off:
            return f"{self.__name__} runs in plain NumPy: {self._why_off}"
        copies: dict[int, Any] = {}

        def copied(array: Any) -> Any:
            return copies.setdefault(id(array), np.array(array, subok=True))

        log = Log()
        self._call_logged(log, *map_arrays(copied, args), **map_arrays(copied, kwargs))
        return log.text(self.__name__)

    def clear_cache(self) -> None:
        """Free the cached plans, which all fused functions share. No result depends on them."""
        _native.clear_fusion_caches()

    def __repr__(self) -> str:
        return f"lanewise.fuse({self._function!r}{', fallback=False' if self._is_strict else ''})"

    def __copy__(self) -> FusedCallable:
        return self

    def __deepcopy__(self, memo: object) -> FusedCallable:
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Go by name where the function would, so that Dask's tokens tell the same ones apart."""
        goes_by_value = bool(_pickling_packages() & _PICKLERS_BY_VALUE)
        module = sys.modules.get(self.__module__)
        found: Any = module
        for part in self.__qualname__.split("."):
            found = getattr(found, part, None)
        if found is self and not (goes_by_value and _is_sent_by_value(self.__module__)):
            return str(self.__qualname__)
        if module is not None and "<" in self.__qualname__ and not goes_by_value:
            # Plain pickle cannot store a lambda or a local function, but can find a global.
            for name, value in vars(module).copy().items():
                if value is self:
                    return str(name)
        decorator = partial(self._decorator, fallback=False) if self._is_strict else self._decorator
        return decorator, (self._function,)


class FusedFunction(FusedCallable):
    """A fused function, which becomes a method in a class."""

    __slots__ = ()

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else FusedMethod(self, instance)


class FusedMethod:
    """A fused function with its `self`. Python's own methods would not pass that to `explain`."""

    __slots__ = ("__func__", "__self__", "__weakref__")

    def __init__(self, function: FusedFunction, instance: object) -> None:
        self.__func__, self.__self__ = function, instance

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__func__(self.__self__, *args, **kwargs)

    @property
    def __wrapped__(self) -> Any:
        return self.__func__._function.__get__(self.__self__)

    @property
    def __doc__(self) -> Any:  # type: ignore[override]
        return self.__func__.__doc__

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """Describe how a call with these arguments would run."""
        return self.__func__.explain(self.__self__, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__func__, name)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FusedMethod):
            return NotImplemented
        return self.__func__ is other.__func__ and self.__self__ is other.__self__

    def __hash__(self) -> int:
        return hash((self.__func__, id(self.__self__)))

    def __repr__(self) -> str:
        return f"<fused method {self.__func__.__qualname__} of {self.__self__!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if getattr(self.__self__, self.__func__.__name__, None) == self:
            return getattr, (self.__self__, self.__func__.__name__)
        return partial, (self.__func__, self.__self__)


def _pickling_packages() -> set[str]:
    """Name the packages on the path of the module that has asked for `__reduce__`."""
    frame: Any = sys._getframe(1).f_back
    while frame is not None and frame.f_globals.get("__name__") in ("pickle", __name__):
        frame = frame.f_back
    return set(frame.f_globals.get("__name__", "").split(".") if frame is not None else ())


def _is_sent_by_value(module: str) -> bool:
    """Whether the process that unpickles may lack this module."""
    cloudpickle = sys.modules.get("cloudpickle")
    registered = cloudpickle.list_registry_pickle_by_value() if cloudpickle else ()
    return any(f"{module}.".startswith(f"{name}.") for name in ("__main__", *registered))


def fused(function: Any, fallback: bool, decorator: Callable[..., Any]) -> Any:
    """Return what `fuse` does. Pickles name `decorator`."""
    if isinstance(function, classmethod | staticmethod):
        return type(function)(fused(function.__func__, fallback, decorator))
    if isinstance(function, FusedCallable):
        function = function._function
    if not callable(function):
        raise TypeError(f"[fuse] expected a function, got {type(function).__name__}")
    binds = hasattr(type(function), "__get__") and not isinstance(function, partial | MethodType)
    return (FusedFunction if binds else FusedCallable)(function, fallback, decorator)
