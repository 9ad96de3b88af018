"""The few steps that every traced call is made of: lift, apply, cast and assign."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from lanewise import _native
from lanewise._attributes import plain_attributes
from lanewise._fuse.array import Number, TracedArray, TracedScalar
from lanewise._fuse.dispatch import dispatch
from lanewise._fuse.recording import give_up, recording
from lanewise._fuse.selection import Selection, Shape, whole
from lanewise._fuse.storage import Storage, constant_id, numeric

FLOAT16, FLOAT32, FLOAT64 = map(np.dtype, "efd")


def weak_type(value: Any) -> type | None:
    """Return int or float for a Python number, which takes the type of the arrays beside it."""
    kind = value.kind if type(value) is Number else type(value)
    return kind if kind in (int, float) else None


def holds_traced(value: Any) -> bool:
    """Whether it is an operand or is made of one, or is a list or a tuple that holds such."""
    if isinstance(value, list | tuple):
        return any(map(holds_traced, value))
    return isinstance(value, TracedArray | Number)


def map_nested(function: Callable[[Any], Any], value: Any) -> Any:
    """Rebuild plain lists and tuples around what `function` makes of their items."""
    if type(value) in (list, tuple):
        return type(value)([map_nested(function, item) for item in value])
    return function(value)


def new_array(value: int) -> TracedArray:
    """Give a value a storage of its own."""
    shape, dtype, _, _ = recording().graph.describe(value)
    return TracedArray(Storage(value, shape or (), dtype))


def scalar_if_0d(array: TracedArray) -> TracedArray:
    """Finish a new result as a ufunc does."""
    return array if array.shape else TracedScalar(array.storage, array.selection)


def bounded(array: TracedArray, bound: int) -> TracedArray:
    """Record that the elements of a new array are at least 0 and less than `bound`, unless 0."""
    array.storage.bound = bound if 0 < bound < 2**62 and array.dtype.kind in "iu" else 0
    return array


def lift(value: Any) -> TracedArray:
    """Return anything like an array as a traced one."""
    if isinstance(value, TracedArray):
        return value
    if type(value) is Number:
        return cast(value, np.dtype(value.kind))
    if holds_traced(value):
        stacked: TracedArray = dispatch(np.stack, ([lift(item) for item in value],), {})
        return copy(stacked, "C")
    data = np.asarray(value)
    dtype = numeric(data.dtype)
    if data.size == 0:
        raise give_up()
    constant = TracedArray(Storage(constant_id(data), data.shape, dtype))
    is_natural = dtype.kind in "iu" and data.min() >= 0
    return bounded(constant, int(data.max()) + 1) if is_natural else constant


def operand(value: Any) -> Any:
    """Lift anything but a Python number, which is weak."""
    return value if weak_type(value) else lift(value)


def sample(value: Any) -> Any:
    """Return one element in place of an operand, for NumPy or an eager function to type."""
    if type(value) is Number:
        return value.kind(1)
    return np.ones((), value.dtype) if isinstance(value, TracedArray) else value


def common_type(*operands: Any) -> np.dtype[Any]:
    """Return `np.result_type` of operands."""
    return numeric(np.result_type(*map(sample, operands)))


def is_half(dtype: np.dtype[Any]) -> bool:
    """Whether it is float16 or bfloat16."""
    return dtype.itemsize == 2 and dtype.kind not in "iu"


def is_float(dtype: np.dtype[Any]) -> bool:
    """Whether a numeric type is a float one, as bfloat16 is."""
    return dtype.kind not in "biu"


@lru_cache(maxsize=256, typed=True)
def built_in(name: str, **attributes: Any) -> _native.Primitive:
    """Return a primitive that nobody changes."""
    primitive = _native.Primitive(name, "lanewise", True)
    primitive.set_attrs(plain_attributes(name, attributes))
    return primitive


def apply(name: str, *operands: Any, **attributes: Any) -> TracedArray:
    """Apply a built-in primitive that has one output."""
    ids = [lift(x).read() for x in operands]
    return new_array(recording().graph.apply(built_in(name, **attributes), ids)[0])


def cast(value: Any, dtype: np.dtype[Any]) -> TracedArray:
    """Return an operand in a type. A Python int that does not fit raises OverflowError."""
    if type(value) is Number:
        return TracedArray(Storage(recording().read((value.number, dtype, whole(()))), (), dtype))
    if weak_type(value):
        return lift(np.array(value, dtype))
    if value.dtype == dtype:
        return value  # type: ignore[no-any-return]
    fits = dtype.kind in "iu" and value.storage.bound <= np.iinfo(dtype).max
    return bounded(apply("Astype", value, dtype=dtype), value.storage.bound if fits else 0)


def strides_for(order: str | None, like: TracedArray) -> tuple[int, ...]:
    """Return strides that rank the axes as NumPy's `order` does for an array like this one."""
    if order == "A":
        order = "F" if like.T.selection.is_dense() and not like.selection.is_dense() else "C"
    if order not in ("C", "F", "K"):
        raise give_up()
    ranks = tuple(range(1, like.ndim + 1))
    own = like.storage.order if like.selection == like.storage.whole else None
    return {"C": ranks[::-1], "F": ranks, "K": own or like.selection.strides}[order]


def miniature(array: TracedArray) -> Any:
    """Return a few zeros with axes in the same order, to see what order NumPy gives a result."""
    steps = [abs(step) for step in strides_for("K", array)]
    strides = [step and 2 ** sorted(steps).index(step) for step in steps]
    shape = [min(extent, 2) for extent in array.shape]
    return np.ndarray(shape, np.uint8, bytes(sum(strides) + 1), 0, strides)


def copy(array: TracedArray, order: str | None = None) -> TracedArray:
    """Return the elements as they are now, in a storage of their own."""
    storage = Storage(array.read(), array.shape, array.dtype)
    storage.bound = array.storage.bound
    if order not in (None, "K"):
        storage.order = strides_for(order, array)
    elif array.selection == array.storage.whole:
        storage.order = array.storage.order
    return TracedArray(storage)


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
    return TracedArray(array.storage, Selection(shape, strides, offset), is_writable=False)


def as_assigned(value: Any, dtype: np.dtype[Any]) -> TracedArray:
    """Convert the right-hand side of an assignment to an array of this type."""
    if type(value) is TracedScalar and dtype.kind in "iu" and not np.can_cast(value.dtype, dtype):
        raise give_up()  # NumPy refuses one that does not fit.
    if isinstance(value, TracedArray | Number):
        return cast(value, dtype)
    if holds_traced(value):  # The items never pass through a common type, which could round them.
        return lift([as_assigned(item, dtype) for item in value])
    data = np.empty(np.shape(value), dtype)
    data[...] = value
    return lift(data)


def as_mask(where: Any) -> TracedArray:
    """Convert a `where=` option. An array must be of type bool already."""
    mask = lift(where)
    if mask.dtype != bool and mask is where:
        raise TypeError(f"expected where to be of type bool, got {mask.dtype}")
    return cast(mask, np.dtype(bool))


def writable(target: Any) -> TracedArray:
    """Return the target of a write."""
    if type(target) is not TracedArray or not target.is_writable:
        raise TypeError("expected a writable array")
    return target


def assign(target: Any, value: Any) -> None:
    """Do ``target[...] = value``."""
    array = writable(target)
    source = broadcast(as_assigned(value, array.dtype), array.shape)
    array.storage.write(array.selection, source.read())


def deliver(result: Any, out: Any) -> Any:
    """Return the result, or `out` with the result in it."""
    if out is None or result is NotImplemented:
        return result
    if (writable(out).shape, out.dtype) != (result.shape, result.dtype):
        raise give_up()
    assign(out, result)
    return out


def note_widening(call: str, operands: Iterable[Any], result: np.dtype[Any]) -> None:
    """Tell `explain` if the largest of some arrays has become float64 here."""
    arrays = [x for x in operands if isinstance(x, TracedArray)]
    largest = [x.dtype for x in arrays if x.size == max(other.size for other in arrays)]
    narrow = [t for t in largest if t != FLOAT64 and (is_float(t) or FLOAT64 not in largest)]
    if result == FLOAT64 and narrow:
        recording().detail.append(f"{call} widens {narrow[0]} to float64")
