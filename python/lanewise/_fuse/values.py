"""The few steps that every traced call is made of: lift, apply, cast and assign."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from lanewise import _native
from lanewise._attributes import plain_attributes
from lanewise._fuse.array import TracedArray, TracedScalar
from lanewise._fuse.recording import recording, refusal, user_line
from lanewise._fuse.selection import Selection, Shape, whole
from lanewise._fuse.storage import Memory, Storage, constant_id, is_bfloat16, is_numeric, numeric

WEAK_TYPES = (int, float, complex)
FLOAT16, FLOAT32, FLOAT64 = map(np.dtype, "efd")
_PLAIN_TYPES = frozenset((bool, int, float, str, type(None)))


def holds_live(values: Iterable[Any]) -> bool:
    """Whether any of these, or of the lists and tuples among them, is live."""
    for value in values:
        if type(value) in _PLAIN_TYPES:
            continue
        if is_live(value) or (isinstance(value, list | tuple) and holds_live(value)):
            return True
    return False


def is_live(value: Any) -> bool:
    """Whether the values are unknown until the graph runs."""
    return getattr(type(value), "is_live", False) and value.is_live


def map_nested(function: Callable[[Any], Any], value: Any) -> Any:
    """Rebuild plain lists, tuples and dicts around what `function` makes of their items."""
    if type(value) in (list, tuple):
        return type(value)([map_nested(function, item) for item in value])
    if type(value) is dict:
        return {key: map_nested(function, item) for key, item in value.items()}
    return function(value)


def new_array(value: int, is_ordered: bool) -> TracedArray:
    """Give a value a storage of its own."""
    shape, dtype, _, _ = recording().graph.describe(value)
    return TracedArray(Storage(value, shape or (), dtype, is_ordered))


def scalar_if_0d(array: TracedArray) -> TracedArray:
    """Finish a new result as a ufunc does."""
    return array if array.shape else TracedScalar(array.storage, array.selection)


def plain(value: Any) -> Any:
    """Return the real array for something that is not live."""
    kind = type(value)
    is_array = isinstance(value, TracedArray | np.generic) or kind in (np.ndarray, np.memmap)
    if not is_array and hasattr(kind, "__array_ufunc__"):
        raise refusal(f"an operand of type {kind.__name__}", "it has arithmetic of its own")
    return np.asarray(value)


def lift(value: Any) -> TracedArray:
    """Return anything like an array as a traced one. A constant is frozen here."""
    if isinstance(value, TracedArray):
        return value
    if isinstance(value, list | tuple) and holds_live(value):
        stacked: TracedArray = np.stack([lift(item) for item in value])  # type: ignore[assignment]
        return stacked
    if is_live(value):
        raise value.refusal("this use")
    data = plain(value)
    if not is_numeric(data.dtype):
        data = data.astype(numeric(data.dtype.newbyteorder("="), "an operand"))
    is_ordered = data.flags.c_contiguous or Selection(data.shape, data.strides).is_ordered()
    storage = Storage(constant_id(data), data.shape, data.dtype, is_ordered)
    storage.is_dense = data.flags.c_contiguous
    storage.memory = Memory("a captured array")
    return TracedArray(storage)


def operand(value: Any) -> Any:
    """Lift anything but a Python number, which is weak."""
    return value if type(value) in WEAK_TYPES else lift(value)


def with_float16_for_bfloat16(resolve: Callable[[Any], Any], dtypes: Any) -> tuple[Any, ...]:
    """Apply one of NumPy's type rules, in which bfloat16 is to promote as float16 does."""
    brain = [dtype for dtype in dtypes if isinstance(dtype, np.dtype) and is_bfloat16(dtype)]
    if not brain:
        return tuple(resolve(dtypes))
    has_both = any(dtype is FLOAT16 for dtype in dtypes)
    substitute = FLOAT32 if has_both else FLOAT16
    resolved = resolve(tuple(substitute if dtype is brain[0] else dtype for dtype in dtypes))
    return tuple(brain[0] if dtype == FLOAT16 else dtype for dtype in resolved)


def common_type(*operands: Any) -> np.dtype[Any]:
    """Return `np.result_type` of operands."""
    kinds = [x if type(x) in WEAK_TYPES else x.dtype for x in operands]
    (dtype,) = with_float16_for_bfloat16(lambda kinds: [np.result_type(*kinds)], kinds)
    return numeric(dtype, "an operand")


def is_half(dtype: np.dtype[Any]) -> bool:
    """Whether it is float16 or bfloat16."""
    return dtype.itemsize == 2 and dtype.kind not in "iu"


def is_float(dtype: np.dtype[Any]) -> bool:
    """Whether a numeric type is a float one, as bfloat16 is."""
    return dtype.kind not in "biu"


@lru_cache(maxsize=1024, typed=True)
def built_in(name: str, **attributes: Any) -> _native.Primitive:
    """Return a primitive that nobody changes."""
    primitive = _native.Primitive(name, "lanewise", True)
    primitive.set_attrs(plain_attributes(name, attributes))
    return primitive


def apply(name: str, *operands: Any, **attributes: Any) -> TracedArray:
    """Apply a built-in primitive that has one output."""
    trace = recording()
    primitive = built_in(name, **attributes)
    ids, is_ordered = [], True
    for array in map(lift, operands):
        ids.append(array.read())
        is_ordered = is_ordered and array.is_ordered
    key = (primitive, *ids)
    if key not in trace.ids:
        (trace.ids[key],) = trace.graph.apply(primitive, ids)
    return new_array(trace.ids[key], is_ordered)


def cast(value: Any, dtype: np.dtype[Any]) -> TracedArray:
    """Return an operand in a type. A Python int that does not fit raises OverflowError."""
    if type(value) in WEAK_TYPES:
        if value == 0 or 1e-4 < abs(value) < 1e4:  # No warning is possible, and errstate is slow.
            data = np.array(value, dtype)
        else:
            with np.errstate(all="ignore"):
                data = np.array(value, dtype)
        return TracedArray(Storage(constant_id(data), (), dtype, True))
    return value if value.dtype == dtype else apply("Astype", value, dtype=dtype)


def copy(array: TracedArray, in_c_order: bool = False) -> TracedArray:
    """Return the elements as they are now, in a storage of their own."""
    value = recording().graph.contiguous(array.read()) if in_c_order else array.read()
    return TracedArray(Storage(value, array.shape, array.dtype, in_c_order or array.is_ordered))


def empty(shape: Shape, dtype: np.dtype[Any], is_ordered: bool) -> TracedArray:
    """Return an array for parts to be assigned to."""
    return new_array(recording().graph.empty(shape, dtype), is_ordered)


def broadcast(array: TracedArray, shape: Shape) -> TracedArray:
    """Broadcast as an assignment does, which also drops leading axes of one element."""
    if array.shape == shape:
        return array
    own, strides, offset = array.selection
    while len(own) > len(shape) and own[0] == 1:
        own, strides = own[1:], strides[1:]
    missing = len(shape) - len(own)
    if missing < 0 or any(n not in (1, m) for n, m in zip(own, shape[missing:], strict=True)):
        raise ValueError(f"could not broadcast input array from shape {array.shape} into {shape}")
    strides = (0,) * missing + tuple(0 if n == 1 else s for n, s in zip(own, strides, strict=True))
    selection = whole(shape) if 0 in shape else Selection(shape, strides, offset)
    return TracedArray(array.storage, selection, is_writable=False)


def as_assigned(value: Any, dtype: np.dtype[Any]) -> TracedArray:
    """Convert the right-hand side of an assignment to an array of this type."""
    if isinstance(value, TracedArray | np.ndarray) and not isinstance(value, np.generic):
        return cast(lift(value), dtype)
    if is_live(value):
        return cast(lift(value), dtype)
    if holds_live([value]):  # The items never pass through a common type, which could round them.
        return lift([as_assigned(item, dtype) for item in value])
    data = np.empty(np.shape(value), dtype)
    with np.errstate(all="ignore"):
        data[...] = value
    return lift(data)


def as_mask(where: Any, call: str) -> TracedArray:
    """Convert a `where=` option. An array must be of type bool already."""
    mask = lift(where)
    if mask.dtype != bool and isinstance(where, np.ndarray):
        raise TypeError(f"[{call}] expected where to be of type bool, got {mask.dtype}")
    return cast(mask, np.dtype(bool))


def writable(target: Any, call: str) -> TracedArray:
    """Return the target of a write, if the function may write to it."""
    if isinstance(target, np.generic) or not isinstance(target, np.ndarray):
        raise TypeError(f"[{call}] expected an array to write to, got {target.__class__.__name__}")
    array: Any = target
    owner = "a captured array"
    if isinstance(array, TracedArray) and (array.is_live or array.storage.trace is recording()):
        if not array.is_writable:
            raise ValueError("assignment destination is read-only")
        if array.storage.memory.owner is None:
            return array
        owner = array.storage.memory.owner
    raise refusal(call, f"it writes to {owner}, or to what may be a view of one; copy that first")


def assign(target: Any, value: Any, call: str = "an assignment") -> None:
    """Do ``target[...] = value``."""
    array = writable(target, call)
    source = broadcast(as_assigned(value, array.dtype), array.shape)
    if array.size == array.storage.whole.size and array.is_ordered and not source.is_ordered:
        source = copy(source, in_c_order=True)  # The target keeps its layout.
    array.storage.write(array.selection, source.read())


def note_widening(call: str, operands: Iterable[Any], result: np.dtype[Any]) -> None:
    """Tell `explain` if narrower live values have become float64 here."""
    if result != FLOAT64:
        return
    live = [x.dtype for x in operands if is_live(x) and not _is_constant(x)]
    narrow = [dtype for dtype in live if dtype != FLOAT64]
    if FLOAT64 in live:
        narrow = [dtype for dtype in narrow if is_float(dtype)]
    if narrow:
        note = f"{call} widens {narrow[0]} to float64 at {user_line()}"
        if note not in recording().notes:
            recording().notes.append(note)


def _is_constant(array: TracedArray) -> bool:
    return array.storage.memory.owner == "a captured array"
