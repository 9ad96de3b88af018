"""Traces one call of NumPy's or Lanewise's, for operands of given types, shapes and strides."""

from __future__ import annotations

from collections import deque
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from lanewise._fuse.array import Number, TracedArray, TracedScalar
from lanewise._fuse.dispatch import HANDLERS, dispatch, parameters_of
from lanewise._fuse.handlers.indexing import assign_all
from lanewise._fuse.recording import NotTraced, Outcome, Part, Recording, give_up, this_thread
from lanewise._fuse.selection import Selection, whole
from lanewise._fuse.storage import Fill, OperandStorage, Storage
from lanewise._fuse.values import deliver, holds_traced, lift, map_nested

_FORMS: tuple[type, ...] = (type(None), TracedArray, tuple, list)
# Their new results are plain arrays for a memmap too. Most other functions keep its class.
_FAMILIES_FOR_MEMMAPS = ("ufuncs", "reductions", "indexing", "lanewise_functions")
_FUNCTIONS_FOR_MEMMAPS = (np.where, np.array, np.asarray, np.ascontiguousarray)


class ResultKind(IntEnum):
    NEW = 0
    VIEW = 1
    OPERAND = 2


class Result(NamedTuple):
    kind: ResultKind
    #: For a new array: its output of the graph, its type, and its shape and order.
    part: Part
    is_scalar: bool = False
    is_writable: bool = True
    bound: int = 0
    fill: Fill = Fill.COMPUTED
    has_order: bool = False


class _Substitution:
    """Puts stand-ins in place of the operands, which the extension lists in the order of a walk."""

    def __init__(self, described: list[tuple[int, int, Any]]) -> None:
        self._left = deque(described)
        self.made: list[Any] = []
        self.has_memmap = False

    def __call__(self, position: int, value: Any) -> Any:
        if not self._left or self._left[0][:2] != (id(value), position):
            return value
        number, array = len(self.made), self._left.popleft()[2]
        made: Any
        if array is not None:
            dtype, shape, strides, is_writable, is_scalar, bound = array
            storage = OperandStorage(number, position, Selection(shape, strides), dtype)
            storage.bound = bound
            made = TracedScalar(storage) if is_scalar else TracedArray(storage, None, is_writable)
            self.has_memmap |= type(value) is np.memmap
        elif type(value) in (int, float):
            made = Number(number, position, type(value))
        else:
            made = TracedScalar(OperandStorage(number, position, whole(()), value.dtype))
        self.made.append(made)
        return made


def _call(function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if isinstance(function, np.ufunc) or getattr(function, "__objclass__", None) is np.ufunc:
        # NumPy puts the options of a ufunc into the one form that the handlers take.
        args = [lift(x) if type(x) in (list, tuple) and holds_traced(x) else x for x in args]
        if not any(isinstance(x, TracedArray) for x in (*args, *kwargs.values())):
            raise give_up()
        return function(*args, **kwargs)
    has_out = "out" in parameters_of(HANDLERS[function])
    out = None if has_out else kwargs.pop("out", None)
    return deliver(dispatch(function, tuple(args), kwargs), out)


def _result(trace: Recording, value: Any, operands: list[Any]) -> Result:
    if not isinstance(value, TracedArray) or value.size == 0:
        raise give_up()
    storage: Storage = value.storage
    is_scalar = isinstance(value, TracedScalar)
    if isinstance(storage, OperandStorage) and (value is operands[storage.number] or not is_scalar):
        kind = ResultKind.OPERAND if value is operands[storage.number] else ResultKind.VIEW
        return Result(
            kind, (storage.number, value.dtype, value.selection), False, value.is_writable
        )
    if not value.is_writable:
        raise give_up()
    order = storage.order if value.selection == storage.whole else None
    trace.outputs.append(value.read())
    part = (
        len(trace.outputs) - 1,
        value.dtype,
        Selection(value.shape, order or whole(value.shape)[1]),
    )
    fill = Fill.COMPUTED if is_scalar else storage.fill
    return Result(ResultKind.NEW, part, is_scalar, True, storage.bound, fill, order is not None)


def _family_of(function: Any) -> str:
    return HANDLERS.get(function, HANDLERS[np.ufunc]).__module__.rpartition(".")[2]


def _suits_memmaps(function: Any) -> bool:
    family = _family_of(function)
    takes = function in (np.take, np.ndarray.take, np.take_along_axis)
    return function in _FUNCTIONS_FOR_MEMMAPS or (family in _FAMILIES_FOR_MEMMAPS and not takes)


def _record(trace: Recording, function: Any, values: list[Any], names: Any, described: Any) -> None:
    substitute = _Substitution(described)
    values = [map_nested(lambda x, i=i: substitute(i, x), value) for i, value in enumerate(values)]  # type: ignore[misc]
    count = len(values) - len(names)
    returned = _call(function, values[:count], dict(zip(names, values[count:], strict=True)))
    trace.form = next(i for i, form in enumerate(_FORMS) if isinstance(returned, form))
    parts = [] if returned is None else [returned] if trace.form == 1 else returned
    trace.results = [_result(trace, part, substitute.made) for part in parts]
    if trace.outputs and substitute.has_memmap and not _suits_memmaps(function):
        raise give_up()
    is_truth = [x.is_scalar and x.part[1].kind == "b" for x in trace.results]
    if trace.form > 1 and any(is_truth):
        raise give_up()
    if trace.write is not None:
        copies_source = function is assign_all and len(trace.write[2].shape) > 1
        trace.reads_first = copies_source or _family_of(function) in (
            "ufuncs",
            "lanewise_functions",
        )
        trace.outputs.append(substitute.made[trace.write[0]].storage.value)


def trace(function: Any, values: list[Any], keywords: Any, operands: list[Any]) -> Recording:
    """Return what to do with calls like this one. Some of `values` are lazy, and are not touched.

    Each operand has its id, the position of the argument that it is in, and None if it is a number.
    An array has its type, shape and strides, whether it is writable or a scalar, and its bound.
    """
    outer, this_thread.recording = this_thread.recording, Recording()
    current: Recording = this_thread.recording
    try:
        with np.errstate(all="ignore"):
            _record(current, function, values, keywords or (), operands)
    except NotTraced:
        pass
    except (MemoryError, RecursionError):
        raise  # Another call may not meet it, so it must not be cached.
    except Exception as error:
        give_up(Outcome.RAISES, f"{type(error).__name__}: {error}")
    finally:
        this_thread.recording = outer
    return current
