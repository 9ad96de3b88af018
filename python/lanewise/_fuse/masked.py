"""``x[mask]``, whose shape depends on values. It can be computed with, summed and assigned back."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.mixins import NDArrayOperatorsMixin

from lanewise._fuse.array import TracedArray
from lanewise._fuse.recording import Untraceable, name_of, refusal, user_line
from lanewise._fuse.values import is_float, map_nested

_ELEMENTWISE = (np.around, np.clip, np.nan_to_num, np.round, np.where)
_TOTALS = (np.all, np.any, np.mean, np.std, np.sum, np.var)


class Masked(NDArrayOperatorsMixin):
    """Holds every element, selected or not. The mask's axes come first."""

    __slots__ = ("axis", "full", "line", "mask")
    is_live = True

    def __init__(self, full: Any, mask: TracedArray, axis: int, line: str = "") -> None:
        self.full, self.mask = full, mask
        #: Where NumPy would put the axis of unknown length.
        self.axis = axis
        #: Where the mask was applied.
        self.line = line or user_line()

    @property  # type: ignore[misc]
    def __class__(self) -> type[Any]:
        return np.ndarray

    @property
    def dtype(self) -> Any:
        return self.full.dtype

    @property
    def ndim(self) -> Any:
        return self.full.ndim - self.mask.ndim + 1

    def refusal(self, call: str, line: str = "") -> Untraceable:
        """Return the error for a use that needs the number of elements."""
        return refusal(
            f"{call} of an array indexed by a boolean mask",
            "its shape depends on values; use np.where",
            line,
        )

    def spread_mask(self) -> Any:
        """Return the mask, with axes added so that it broadcasts against `full`."""
        return self.mask[(..., *[None] * (self.ndim - 1))]

    def aligned(self, other: Any, call: str) -> Any:
        """Return what stands for an operand, when `full` stands for this."""
        if type(other) is Masked:
            if (other.mask.read(), other.axis, other.ndim) != (
                self.mask.read(),
                self.axis,
                self.ndim,
            ):
                raise self.refusal(f"{call} with another selection")
            return other.full
        if other is not None and np.ndim(other) > (0 if self.axis else self.ndim - 1):
            raise self.refusal(call)
        return other

    def map(self, function: Any, args: Any, kwargs: Any, options: Any, call: str = "") -> Masked:
        """Apply an elementwise function to arguments among which this is."""
        call = call or name_of(function)
        args, kwargs = map_nested(lambda x: self.aligned(x, call), (tuple(args), kwargs))
        return Masked(function(*args, **kwargs, **options), self.mask, self.axis, self.line)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        (out, *_) = options.pop("out", (None,))
        is_plain = method == "__call__" and ufunc.nout == 1 and ufunc.signature is None
        # A negative integer exponent among the elements left out would be an error.
        may_fail = ufunc is np.power and type(inputs[1]) is Masked and not is_float(inputs[1].dtype)
        if not is_plain or may_fail or "where" in options or type(out) not in (Masked, type(None)):
            raise self.refusal(name_of(ufunc))
        if out is None:
            return self.map(ufunc, inputs, {}, options)
        self.map(ufunc, inputs, {"out": out}, options)
        return out

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function in _ELEMENTWISE and (function is not np.where or len(args) == 3):
            return self.map(function, args, kwargs, {})
        if function in _TOTALS and len(args) in (1, 2) and {*kwargs} <= {"axis", "ddof", "dtype"}:
            return self._total(function, *args[1:], **kwargs)
        raise self.refusal(name_of(function))

    def _total(self, function: Any, axis: Any = None, **options: Any) -> Any:
        """Reduce over axes among which is the one of unknown length."""
        if axis is not None:
            axes = normalize_axis_tuple(axis, self.ndim)
            if self.axis not in axes:
                raise self.refusal(name_of(function))
            others = (self.mask.ndim + a - (a > self.axis) for a in axes if a != self.axis)
            axis = (*range(self.mask.ndim), *others)
        return function(self.full, axis, where=self.spread_mask(), **options)

    def astype(self, *args: Any, **kwargs: Any) -> Masked:
        """As for an array."""
        return Masked(self.full.astype(*args, **kwargs), self.mask, self.axis, self.line)

    def __getattr__(self, name: str) -> Any:
        if name in ("all", "any", "clip", "mean", "round", "std", "sum", "var"):
            return lambda *args, **kwargs: getattr(np, name)(self, *args, **kwargs)
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"'numpy.ndarray' object has no attribute '{name}'")
        raise self.refusal(f".{name}")

    def __getitem__(self, key: Any) -> Masked:
        first, *rest = key if isinstance(key, tuple) and key else (key,)
        is_basic = all(item is None or type(item) in (int, slice) for item in rest)
        if self.axis or type(first) is not slice or first != slice(None) or not is_basic:
            raise self.refusal("indexing")
        return Masked(self.full[(*[first] * self.mask.ndim, *rest)], self.mask, 0, self.line)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise self.refusal("this use")

    __array__ = __bool__ = __float__ = __int__ = __iter__ = __len__ = __setitem__ = _refuse
