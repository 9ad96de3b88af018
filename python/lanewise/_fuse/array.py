"""What handlers see in place of arrays and of numbers that may change. No user's code sees them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from lanewise._fuse.dispatch import dispatch
from lanewise._fuse.recording import Outcome, give_up
from lanewise._fuse.selection import Selection, Shape
from lanewise._fuse.storage import Storage


def _call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return dispatch(function, args, kwargs)


class TracedArray(NDArrayOperatorsMixin):
    """Some elements of a storage. Handlers build on one another by calling NumPy on it."""

    __slots__ = ("is_writable", "selection", "storage")

    def __init__(
        self, storage: Storage, selection: Selection | None = None, is_writable: bool = True
    ) -> None:
        self.storage = storage
        self.selection = selection or storage.whole
        self.is_writable = is_writable

    def read(self) -> int:
        """Return the id of the elements, as they are now."""
        return self.storage.read(self.selection)

    @property
    def shape(self) -> Shape:
        return self.selection.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.storage.dtype

    @property
    def ndim(self) -> int:
        return len(self.selection.shape)

    @property
    def size(self) -> int:
        return self.selection.size

    @property
    def T(self) -> Any:
        return _call(np.transpose, self)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(_call, getattr(np.ndarray, name), self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if method == "__call__":
            return dispatch(ufunc, inputs, kwargs)
        return dispatch(getattr(np.ufunc, method), (ufunc, *inputs), kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return dispatch(function, args, kwargs)

    def __getitem__(self, key: Any) -> Any:
        return _call(np.ndarray.__getitem__, self, key)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def _need_values(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise give_up() if self.shape else self.storage.need_value()

    __array__ = __bool__ = __float__ = __index__ = __int__ = _need_values


class TracedScalar(TracedArray):
    """Stands for a NumPy scalar, which is immutable and has no views."""

    __slots__ = ()


class Number:
    """Stands for a Python int or float that is an operand, so that another needs no new plan."""

    __slots__ = ("kind", "number", "position")
    ndim = 0
    shape = ()

    def __init__(self, number: int, position: int, kind: type) -> None:
        self.number, self.position, self.kind = number, position, kind

    def _need_value(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise give_up(Outcome.NEEDS_VALUE, self.position)

    __array__ = __bool__ = __float__ = __index__ = __int__ = __abs__ = __hash__ = _need_value
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _need_value
