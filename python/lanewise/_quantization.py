"""Integer codes that stand for real values."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, cast, final

import numpy as np

from lanewise._checks import require
from lanewise._convert import as_ndarray
from lanewise._labels import check_labels
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

_CODE_TYPES = tuple(map(np.dtype, (np.int8, np.uint8, np.int16, np.uint16)))


def _code_type(op: str, dtype: DTypeLike) -> np.dtype[Any]:
    if np.dtype(dtype) not in _CODE_TYPES:
        raise TypeError(
            f"[{op}] expected dtype int8, uint8, int16 or uint16, got {np.dtype(dtype)}"
        )
    return np.dtype(dtype)


def _per_channel(op: str, axis: int | None, **named: ArrayLike) -> list[Array]:
    """Return real numbers as scalars without an axis, or as vectors of one length with one."""
    arrays = [as_ndarray(op, name, value) for name, value in named.items()]
    check_labels(op, list(named.values()))
    for name, array in zip(named, arrays, strict=True):
        if not np.can_cast(array.dtype, np.float64, "same_kind"):
            raise TypeError(f"[{op}] expected real numbers for {name}, got type {array.dtype}")
    shapes = {array.shape for array in arrays} - {()}
    if [len(shape) for shape in shapes] != ([] if axis is None else [1]):
        wanted = "scalars without an axis" if axis is None else "1-D, of one length, with an axis"
        got = " and ".join(str(array.shape) for array in arrays)
        raise ValueError(f"[{op}] expected {' and '.join(named)} to be {wanted}, got shapes {got}")
    return list(np.broadcast_arrays(*arrays))


def _frozen(array: Array) -> Array:
    return np.frombuffer(array.tobytes(), array.dtype)


@final
class Quantization:
    """How codes map to values: ``real = (code - zero_point) * scale``. Immutable.

    Parameters
    ----------
    scale : float or 1-D array_like
        Finite and positive; rounded to float32.
    zero_point : int or 1-D array_like
        The code of zero.
    dtype : dtype
        Of the codes: int8, uint8, int16 or uint16.
    axis : int, optional
        The axis that has a scale and zero point for each of its indices.

    Examples
    --------
    >>> lw.Quantization(0.5, 128, dtype=np.uint8)
    Quantization(0.5, 128, dtype='uint8')
    """

    __slots__ = ("_axis", "_dtype", "_scale", "_zero_point")

    def __init__(
        self,
        scale: ArrayLike,
        zero_point: ArrayLike = 0,
        *,
        dtype: DTypeLike = np.int8,
        axis: int | None = None,
    ) -> None:
        op = "Quantization"
        self._dtype = _code_type(op, dtype)
        if axis is not None and not hasattr(axis, "__index__"):
            raise TypeError(f"[{op}] expected an integer for axis, got {type(axis).__name__}")
        self._axis = None if axis is None else operator.index(axis)
        scales, zero_points = _per_channel(op, axis, scale=scale, zero_point=zero_point)
        with np.errstate(all="ignore"):
            scales = scales.astype(np.float32)
        if not np.all(np.isfinite(scales) & (scales > 0)):
            raise ValueError(f"[{op}] expected a finite, positive float32 scale, got {scale!r}")
        if zero_points.dtype.kind not in "iu":
            raise TypeError(f"[{op}] expected an integer zero_point, got type {zero_points.dtype}")
        codes = np.iinfo(self._dtype)
        if np.any((zero_points < codes.min) | (zero_points > codes.max)):
            raise ValueError(
                f"[{op}] expected a zero_point from {codes.min} to {codes.max}, got {zero_point!r}"
            )
        self._scale: float | Array = float(scales) if axis is None else _frozen(scales)
        self._zero_point: int | Array = (
            int(zero_points) if axis is None else _frozen(zero_points.astype(np.int32))
        )

    @classmethod
    def from_range(
        cls,
        lo: ArrayLike,
        hi: ArrayLike,
        *,
        dtype: DTypeLike = np.int8,
        symmetric: bool = False,
        axis: int | None = None,
    ) -> Quantization:
        """Return the quantization whose codes span `lo` to `hi`, widened to include zero.

        Parameters
        ----------
        lo, hi : float or 1-D array_like
            Finite, with ``lo <= hi``. A range of zero alone gives scale 1.
        dtype : dtype
            Of the codes.
        symmetric : bool
            Put zero at the middle code (0, 128 or 32768), with as many codes on each side.
        axis : int, optional
            The axis that `lo` and `hi` run along.

        Examples
        --------
        >>> lw.Quantization.from_range(-63.5, 10, symmetric=True)
        Quantization(0.5, 0, dtype='int8')
        """
        op = "Quantization.from_range"
        codes = np.iinfo(_code_type(op, dtype))
        low, high = (bound.astype(np.float64) for bound in _per_channel(op, axis, lo=lo, hi=hi))
        largest = np.finfo(np.float32).max
        if not np.all((-largest <= low) & (low <= high) & (high <= largest)):
            raise ValueError(f"[{op}] expected finite lo <= hi, got {lo!r} and {hi!r}")
        low, high = np.minimum(low, 0), np.maximum(high, 0)
        middle = (codes.min + codes.max + 1) // 2
        if symmetric:
            step = np.maximum(-low, high) / (codes.max - middle)
        else:
            step = (high - low) / (codes.max - codes.min)
        smallest = np.finfo(np.float32).tiny
        scale = np.where(low == high, 1, np.maximum(step, smallest)).astype(np.float32)
        zero_point = np.full_like(low, middle) if symmetric else codes.min - np.rint(low / scale)
        zero_point = np.clip(zero_point, codes.min, codes.max).astype(np.int32)
        return cls(scale, zero_point, dtype=dtype, axis=axis)

    @property
    def scale(self) -> float | Array:
        """A float, or a read-only float32 array with an axis."""
        return self._scale

    @property
    def zero_point(self) -> int | Array:
        """An int, or a read-only int32 array with an axis."""
        return self._zero_point

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the codes."""
        return self._dtype

    @property
    def axis(self) -> int | None:
        """The channel axis, or None for one scale for the whole tensor."""
        return self._axis

    def _check_fits(self, op: str, shape: tuple[int, ...]) -> None:
        if self._axis is None:
            return
        if not -len(shape) <= self._axis < len(shape):
            raise np.exceptions.AxisError(
                f"[{op}] expected the quantization's axis in shape {shape}, got axis {self._axis}"
            )
        if shape[self._axis] != np.size(self._scale):
            raise ValueError(
                f"[{op}] expected {np.size(self._scale)} channels on axis {self._axis}, "
                f"as the quantization has, got shape {shape}"
            )

    def _spec(self, ndim: int) -> tuple[float | Array, int | Array, int | None]:
        """Return what the extension reads, for an array that this fits."""
        return self._scale, self._zero_point, None if self._axis is None else self._axis % ndim

    def _along(self, axis: int) -> Quantization:
        return Quantization(self._scale, self._zero_point, dtype=self._dtype, axis=axis)

    def _key(self) -> tuple[object, ...]:
        parameters = (np.asarray(part).tobytes() for part in (self._scale, self._zero_point))
        return (self._dtype, self._axis, *parameters)

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Quantization) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        axis = "" if self._axis is None else f", axis={self._axis}"
        return f"Quantization({self._scale!r}, {self._zero_point!r}, dtype='{self._dtype}'{axis})"

    def __reduce__(self) -> tuple[Callable[..., Quantization], tuple[object, ...]]:
        make = partial(Quantization, dtype=self._dtype.name, axis=self._axis)
        return make, (self._scale, self._zero_point)


@final
class QuantizedArray:
    """Integer codes with the quantization that gives them meaning.

    Parameters
    ----------
    values : array_like
        Codes of the quantization's type. An array is not copied.
    quantization : Quantization

    Examples
    --------
    >>> qx = lw.QuantizedArray(np.array([1, 2, 3], np.int8), lw.Quantization(0.5))
    >>> qx.shape, qx.quantization.scale
    ((3,), 0.5)
    """

    __slots__ = ("_quantization", "_values")

    def __init__(self, values: ArrayLike, quantization: Quantization) -> None:
        op = "QuantizedArray"
        self._quantization = require(op, "quantization", quantization, Quantization)
        is_ready = type(values) is np.ndarray and values.dtype is quantization.dtype
        self._values = (
            cast("Array", values) if is_ready else _as_codes(op, values, quantization.dtype)
        )
        quantization._check_fits(op, self._values.shape)

    @property
    def values(self) -> Array:
        """The codes."""
        return self._values

    @property
    def quantization(self) -> Quantization:
        """Their scale and zero point."""
        return self._quantization

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the codes."""
        return tuple(self._values.shape)

    if not TYPE_CHECKING:  # Type checkers would take the method to make this an ArrayLike.

        def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
            # Codes taken for values would be a silent misread.
            raise TypeError("a QuantizedArray is not an array: dequantize it, or take its .values")

    def __repr__(self) -> str:
        return f"QuantizedArray({self._values!r}, {self._quantization!r})"

    def __reduce__(self) -> tuple[type[QuantizedArray], tuple[Array, Quantization]]:
        return QuantizedArray, (self._values, self._quantization)


def _as_codes(op: str, values: ArrayLike, dtype: np.dtype[Any]) -> Array:
    codes = values if type(values) is np.ndarray else as_ndarray(op, "values", values)
    if isinstance(values, list | tuple | int) and (codes.dtype.kind in "iu" or codes.size == 0):
        codes = np.array(codes.tolist(), dtype).reshape(codes.shape)
    if not np.can_cast(codes.dtype, dtype, "equiv"):
        raise TypeError(f"[{op}] expected values of type {dtype}, got {codes.dtype}")
    return codes.astype(dtype, copy=False)


def codes_of(op: str, name: str, value: object, quantization: Quantization) -> Array:
    """Return the codes of `value`, which must be a QuantizedArray with this quantization."""
    array = require(op, name, value, QuantizedArray)
    ndim = max(len(array.shape), 1)
    own, wanted = (
        q if q.axis is None or not -ndim <= q.axis < 0 else q._along(q.axis + ndim)
        for q in (array.quantization, quantization)
    )
    if own != wanted:
        kind = ValueError if own.dtype == wanted.dtype else TypeError
        raise kind(f"[{op}] expected {name} to have the quantization {wanted}, got {own}")
    return array.values


def quantized_result(
    op: str, quantization: Quantization, out: object, compute: Callable[[Array | None], Array]
) -> QuantizedArray:
    """Return `out`, or a new QuantizedArray, after ``compute(out's codes or None)``."""
    if out is None:
        return QuantizedArray(compute(None), quantization)
    compute(codes_of(op, "out", out, quantization))
    return require(op, "out", out, QuantizedArray)
