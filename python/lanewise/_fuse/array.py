"""What the function sees in place of an array."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from lanewise._fuse.recording import recording, refusal
from lanewise._fuse.selection import Selection, Shape
from lanewise._fuse.storage import Local, Storage
from lanewise._types import Array

_DEPENDS_ON_VALUES = "it needs values, which are not known while tracing"
_NO_CONVERSION = (
    f"{_DEPENDS_ON_VALUES}. For table[indices] with a captured table, write "
    "lw.take(table, indices) or pass the table as an argument. A captured array cannot be "
    "written to. np.asarray and its kin work only in the fused function and the plain functions "
    "of its module"
)


def _dispatch(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return TracedArray.dispatch(function, args, kwargs)


def _method(name: str) -> Callable[..., Any]:
    function = getattr(np.ndarray, name)
    return lambda *args, **kwargs: TracedArray.dispatch(function, args, kwargs)


def _needing_values(name: str, call: str, advice: str = "") -> Callable[..., Any]:
    def method(self: TracedArray, *args: Any) -> Any:
        if self.is_live:
            raise refusal(call, _DEPENDS_ON_VALUES + advice)
        return getattr(self.lend(), name)(*args)

    return method


class TracedArray(NDArrayOperatorsMixin):
    """Some elements of a storage. It is live, unless it is made of constants alone."""

    __slots__ = ("is_writable", "selection", "storage")

    #: Runs or records a NumPy call. Set by the module that knows them all.
    dispatch: Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]

    def __init__(
        self, storage: Storage, selection: Selection | None = None, is_writable: bool = True
    ) -> None:
        self.storage = storage
        self.selection = selection or storage.whole
        self.is_writable = is_writable

    @property
    def is_live(self) -> bool:
        """Whether the values are unknown until the graph runs."""
        return self.storage.data is None

    @property
    def is_ordered(self) -> bool:
        """Whether NumPy is known to lay out what it computes from this in C order."""
        storage, selection = self.storage, self.selection
        return storage.is_ordered and (selection is storage.whole or selection.is_ordered())

    def read(self) -> int:
        """Return the id of the elements, as they are now."""
        return self.storage.read(self.selection)

    def lend(self) -> Array:
        """Return the real array, of one that is not live."""
        assert isinstance(self.storage, Local)
        view = self.storage.lend(self.selection)
        view.flags.writeable = self.is_writable
        return view

    @property  # type: ignore[misc]
    def __class__(self) -> type[Any]:
        return np.ndarray

    @property
    def shape(self) -> Shape:
        return self.selection.shape

    @shape.setter
    def shape(self, shape: Shape) -> None:
        raise refusal("an assignment to ndarray.shape", "use reshape")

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
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        self._require_layout("strides")
        return tuple(step * self.itemsize for step in self.selection.strides)

    @property
    def flags(self) -> _Flags:
        return _Flags(self)

    def _require_layout(self, name: str) -> None:
        if self.is_live:
            if not self.storage.is_dense:
                raise refusal(f"ndarray.{name}", "the array's layout is not known while tracing")
            recording().depends_on_layout = True

    device = "cpu"
    T = property(lambda self: _dispatch(np.transpose, self))
    mT = property(lambda self: _dispatch(np.matrix_transpose, self))
    real = property(lambda self: self)
    imag = property(lambda self: _dispatch(np.imag, self))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self.__class__, name):
            raise AttributeError(f"'numpy.ndarray' object has no attribute '{name}'")
        if name == "resize":
            raise refusal("ndarray.resize", "it changes a shape in place; use np.resize")
        if callable(getattr(np.ndarray, name, None)):
            return _method(name).__get__(self)
        if self.is_live:
            raise refusal(f"ndarray.{name}", "a traced array has no memory or values")
        return getattr(self.lend(), name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return TracedArray.dispatch(function, inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return TracedArray.dispatch(function, args, kwargs)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if self.is_live:
            self.read()  # One that has escaped has a better error.
            raise refusal("a conversion to a real array (np.asarray)", _NO_CONVERSION)
        return np.array(self.lend(), dtype, copy=copy)

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return np.empty(0).__array_namespace__(api_version=api_version)  # type: ignore[arg-type]

    __getitem__ = _method("__getitem__")
    __setitem__ = _method("__setitem__")

    def __pow__(self, exponent: Any) -> Any:
        # ndarray takes this short cut, in which bool becomes int8 and not int64.
        is_square = type(exponent) is int and exponent == 2
        return _dispatch(np.square, self) if is_square else _dispatch(np.power, self, exponent)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        if not self.shape:
            raise TypeError("iteration over a 0-d array")
        return (self[i] for i in range(len(self)))

    def __copy__(self) -> Any:
        return self.copy("K")

    def __deepcopy__(self, memo: object) -> Any:
        return self.copy("K")

    __bool__ = _needing_values("__bool__", "bool()", "; use np.where in place of `if`")
    __int__ = _needing_values("__int__", "int()", "; use .astype")
    __float__ = _needing_values("__float__", "float()", "; use .astype")
    __complex__ = _needing_values("__complex__", "complex()")
    __contains__ = _needing_values("__contains__", "`in`")
    __reduce_ex__ = _needing_values("__reduce_ex__", "pickling")
    item = _needing_values("item", "ndarray.item()")
    tolist = _needing_values("tolist", "ndarray.tolist()")
    _index = _needing_values(
        "__index__", "the use of an array as a Python integer", "; pass sizes and axes as ints"
    )

    def __index__(self) -> Any:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return self._index()

    def __format__(self, specification: str) -> str:
        if self.is_live and specification:
            raise refusal("format()", _DEPENDS_ON_VALUES)
        return repr(self) if self.is_live else format(self.lend(), specification)

    def __repr__(self) -> str:
        if self.is_live:
            return f"<traced {self.dtype} array of shape {self.shape}>"
        return repr(self.lend())


class TracedScalar(TracedArray):
    """Stands for a NumPy scalar, which is immutable: `s += 1` makes a new one."""

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type[Any]:
        return self.dtype.type

    def __getattribute__(self, name: str) -> Any:
        if name in ("__iter__", "__len__"):  # By these, code tells a scalar from an array.
            raise AttributeError(name)
        return object.__getattribute__(self, name)

    __iter__ = None  # type: ignore[assignment]

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, list | tuple):
            raise refusal("the repetition of a list or tuple", _DEPENDS_ON_VALUES)
        return super().__mul__(other)

    __rmul__ = __mul__

    def _not_in_place(self, other: Any) -> Any:
        return NotImplemented

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = _not_in_place
    __ipow__ = __ilshift__ = __irshift__ = __iand__ = __ior__ = __ixor__ = _not_in_place

    def __pow__(self, exponent: Any) -> Any:
        return _dispatch(np.power, self, exponent)

    def __round__(self, ndigits: int | None = None) -> Any:
        if ndigits is None:
            raise refusal("round()", f"{_DEPENDS_ON_VALUES}; use np.rint")
        return _dispatch(np.round, self, ndigits)

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise TypeError(f"'numpy.{self.dtype}' object does not support item assignment")

    __hash__ = _needing_values("__hash__", "hash()")


class _Flags:
    """Tells whether an array is contiguous."""

    __slots__ = ("_array",)

    def __init__(self, array: TracedArray) -> None:
        self._array = array

    def __getattr__(self, name: str) -> Any:
        if not self._array.is_live:
            return getattr(self._array.lend().flags, name)
        if name not in ("c", "c_contiguous", "contiguous"):
            raise refusal(f"ndarray.flags.{name}", "a traced array has no memory")
        self._array._require_layout("flags")
        return self._array.selection.is_dense()

    def __getitem__(self, name: str) -> Any:
        return getattr(self, {"C": "c_contiguous"}.get(name, name.lower()))

    def __setattr__(self, name: str, value: object) -> None:
        if name != "_array":
            raise refusal(f"an assignment to ndarray.flags.{name}", "a traced array has no memory")
        object.__setattr__(self, name, value)
