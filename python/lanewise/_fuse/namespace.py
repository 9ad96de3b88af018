"""Lets a function call `np.asarray` and its kin, which NumPy does not dispatch, on traced arrays.

Nothing is patched: a copy of the function runs, which finds stand-ins under its global and free
names. A type or a helper is replaced only where it is called, so ``t is np.float32`` still holds.
"""

from __future__ import annotations

import builtins
import dis
import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import CellType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from lanewise._fuse.array import TracedArray
from lanewise._fuse.recording import recording, this_thread
from lanewise._fuse.storage import Local
from lanewise._fuse.values import cast, common_type, holds_live, lift, operand, scalar_if_0d

# They convert or make arrays, or dispatch on only some of their arguments.
_FUNCTIONS = """arange array asanyarray asarray ascontiguousarray asfortranarray copy empty
    empty_like eye full full_like identity linspace ones ones_like take zeros zeros_like"""
_MODULES = (np, np.linalg, np.lib, np.lib.stride_tricks)
_NUMPY_CALLABLES = (np.ufunc, type(np.sum))
_STORE_GLOBAL = dis.opmap["STORE_GLOBAL"]


def _dispatching(function: Callable[..., Any]) -> Callable[..., Any]:
    def stand_in(*args: Any, **kwargs: Any) -> Any:
        result = TracedArray.dispatch(function, args, kwargs)
        if function in (np.empty, np.empty_like) and isinstance(
            getattr(result, "storage", None), Local
        ):
            result.storage.is_blank = True
        return result

    return stand_in


def _construct(kind: type[np.generic], *args: Any) -> Any:
    if not holds_live(args):
        return kind(*args)
    return scalar_if_0d(np.astype(lift(args[0]), kind)[...])  # type: ignore[call-overload]


class _Joiner:
    """Stands in for `np.r_` or `np.c_`."""

    def __init__(self, real: Any, join: Callable[..., Any]) -> None:
        self._real, self._join = real, join

    def __getitem__(self, key: Any) -> Any:
        items = key if isinstance(key, tuple) else (key,)
        if not holds_live(items) or any(isinstance(item, str | slice) for item in items):
            return self._real[key]
        operands = [operand(item) for item in items]
        dtype = common_type(*operands)
        return self._join([np.atleast_1d(cast(x, dtype)) for x in operands])


def _join_columns(parts: list[Any]) -> Any:
    return np.concatenate([part[:, None] if part.ndim == 1 else part for part in parts], -1)


_STAND_INS: dict[int, Any] = {
    **{id(getattr(np, name)): _dispatching(getattr(np, name)) for name in _FUNCTIONS.split()},
    id(as_strided): _dispatching(as_strided),
    id(np.r_): _Joiner(np.r_, np.concatenate),
    id(np.c_): _Joiner(np.c_, _join_columns),
}


def _user_by_stack_depth(code: bytes, offset: int) -> str:
    """For Python 3.10, which has no columns, but leaves a result where its first operand was."""
    operations = (
        (dis.opname[code[i]], code[i], code[i + 1])
        for i in range(offset, len(code), 2)
        if code[i] != dis.EXTENDED_ARG
    )
    if next(operations)[0] == "LOAD_METHOD":
        return "CALL"
    depth = 0
    for name, opcode, argument in operations:
        if depth == 0 and name == "LOAD_METHOD":
            return name
        depth += dis.stack_effect(opcode, argument if opcode >= dis.HAVE_ARGUMENT else None)
        if depth <= 0 or "JUMP" in name:
            return name if depth == 0 else ""
    return ""


def _users(code: CodeType, offset: int) -> Iterator[str]:
    """Name the instructions of the expression that starts with the name loaded here, if any."""
    if sys.version_info < (3, 11):
        yield _user_by_stack_depth(code.co_code, offset)
        return
    known = recording().spans
    if id(code) not in known:
        known[id(code)] = code, list(code.co_positions())
    spans = known[id(code)][1]
    own, expression = spans[offset // 2], None
    for place in range(offset // 2 + 1, 0 if None in own else len(spans)):
        span = spans[place]
        if span != own and None not in span and span[::2] <= own[::2] and span[1::2] >= own[1::2]:
            expression = expression or span
            if span != expression or span[::2] != own[::2]:
                return
            yield dis.opname[code.co_code[2 * place]]


def _is_callee(code: CodeType, offset: int) -> bool:
    """Whether the value that this instruction loads is called straight away."""
    return any(name.startswith("CALL") for name in _users(code, offset))


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _uses(code: CodeType, name: str) -> Iterator[tuple[CodeType, dis.Instruction]]:
    for inner in _codes(code):
        for instruction in dis.get_instructions(inner):
            if instruction.argval == name and instruction.opname.endswith("_DEREF"):
                yield inner, instruction


def _call_helper(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return intercepting(function)(*args, **kwargs)


def _call_numpy(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    # NumPy does not look into the list in np.mean([a, b]).
    if not any(type(x) in (list, tuple) and holds_live(x) for x in args):
        return function(*args, **kwargs)
    if isinstance(getattr(function, "__self__", function), np.ufunc):
        # The ufunc itself puts its options into the one form that the handlers take.
        return function(*(lift(x) if holds_live([x]) else x for x in args), **kwargs)
    return TracedArray.dispatch(function, args, kwargs)


def _when_called(value: Any) -> Any:
    """Return what to call in place of a value, or None."""
    if type(value) is FunctionType:
        return partial(_call_helper, value)
    if type(value) is type and issubclass(value, np.number | np.bool_):
        return partial(_construct, value)
    return partial(_call_numpy, value) if type(value) in _NUMPY_CALLABLES else None


def _stand_in(value: Any, reader: FrameType | None = None) -> Any:
    """Return what a frame is to find in place of a value."""
    if this_thread.recording is None:
        return value
    if type(value) is ModuleType:
        return _Module(value) if value in _MODULES else value
    if id(value) in _STAND_INS or reader is None:
        return _STAND_INS.get(id(value), value)
    if type(value) is FunctionType and value.__module__ != reader.f_globals.get("__name__"):
        return value
    callee = _when_called(value)
    if callee is not None and _is_callee(reader.f_code, reader.f_lasti):
        return callee
    if type(value) is np.ufunc and "reduce" in reader.f_code.co_names:
        user = next(_users(reader.f_code, reader.f_lasti), "")
        return _Ufunc(value) if user in ("LOAD_METHOD", "LOAD_ATTR") else value
    return value


class _Ufunc:
    """Stands in for a ufunc whose attribute is about to be read."""

    def __init__(self, ufunc: np.ufunc) -> None:
        self._ufunc = ufunc
        self.reduce = partial(_call_numpy, ufunc.reduce)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ufunc, name)


class _Module:
    """Stands in for NumPy."""

    __slots__ = ("_module",)

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return _stand_in(getattr(self._module, name), sys._getframe(1))

    def __eq__(self, other: object) -> bool:
        return self._module is getattr(other, "_module", other)

    def __hash__(self) -> int:
        return hash(self._module)


def _import(name: str, *args: Any, **kwargs: Any) -> Any:
    return _stand_in(builtins.__import__(name, *args, **kwargs))


class _Globals(dict[str, Any]):
    """Reads through to a module's globals. Python writes past a subclass, so `flush` copies."""

    def __init__(self, real: dict[str, Any], code: CodeType) -> None:
        super().__init__(real)
        self.real = real
        self.flushed = {
            instruction.argval: real.get(instruction.argval, self)
            for inner in _codes(code)
            if _STORE_GLOBAL in inner.co_code[::2]
            for instruction in dis.get_instructions(inner)
            if instruction.opcode == _STORE_GLOBAL
        }
        if any("numpy" in inner.co_names for inner in _codes(code)):
            self.update(__builtins__={**vars(builtins), "__import__": _import})

    def flush(self) -> None:
        """Pass on the function's assignments, and take over everybody else's."""
        for name, before in self.flushed.items():
            if self.get(name, self) is not before:
                self.real[name] = self.get(name)
            if name in self.real:
                self[name] = self.flushed[name] = self.real[name]

    def __getitem__(self, name: str) -> Any:
        self.flush()
        return _stand_in(self.real[name], sys._getframe(1))


def _cell(code: CodeType, name: str, cell: CellType) -> CellType:
    try:
        value = cell.cell_contents
    except ValueError:
        return cell
    if id(value) not in _STAND_INS and _when_called(value) is not None:
        is_only_called = all(_is_callee(inner, use.offset) for inner, use in _uses(code, name))
        return CellType(_when_called(value)) if is_only_called else cell
    replaced = _stand_in(value)
    if replaced is value or any(use.opname == "STORE_DEREF" for _, use in _uses(code, name)):
        return cell
    return CellType(replaced)


def intercepting(function: Any) -> Any:
    """Return a callable that does the same, and can convert traced arrays."""
    if type(function) is MethodType:
        return partial(intercepting(function.__func__), function.__self__)
    if type(function) is partial:
        return partial(intercepting(function.func), *function.args, **function.keywords)
    if id(function) in _STAND_INS:
        return _STAND_INS[id(function)]
    if type(function) is not FunctionType:
        call = getattr(type(function), "__call__", None)  # noqa: B004
        return partial(intercepting(call), function) if type(call) is FunctionType else function
    code, names = function.__code__, function.__globals__
    if isinstance(names, _Globals) or names.get("__name__", "").startswith("lanewise."):
        return function
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    closure = tuple(_cell(code, name, cell) for name, cell in cells)
    scope = _Globals(names, code)
    twin = FunctionType(code, scope, function.__name__, function.__defaults__, closure)
    twin.__kwdefaults__, twin.__qualname__ = function.__kwdefaults__, function.__qualname__

    def run(*args: Any, **kwargs: Any) -> Any:
        try:
            return twin(*args, **kwargs)
        finally:
            scope.flush()

    return run if scope.flushed else twin
