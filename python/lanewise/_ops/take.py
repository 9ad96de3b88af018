"""Looking up elements by index."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lanewise import _native
from lanewise._convert import as_ndarray
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def _as_indices(value: object) -> Array:
    """Convert indices that are not an ndarray. The extension calls this off its fast path."""
    indices = as_ndarray("take", "indices", value)
    if indices.size == 0 and isinstance(value, list | tuple | range):
        return indices.astype(np.intp)
    if indices.dtype == object and all(type(index) is int for index in indices.flat):
        widest = max(indices.flat, key=abs, default=0)
        # Python refuses to print a very long integer.
        got = f"index {widest}" if widest.bit_length() < 256 else "a far larger one"
        raise IndexError(f"[take] expected indices that fit 64 bits, got {got}")
    return indices


def take(table: ArrayLike, indices: ArrayLike, *, axis: int = 0, out: Array | None = None) -> Any:
    """Take elements or slices of `table` along an axis, bit for bit.

    This is `numpy.take`, except that `axis` is 0 by default and never flattens the table.

    Parameters
    ----------
    table : array_like
        Of any fixed-size type.
    indices : array_like of int
        Of any shape, which takes the place of `axis` in the result's. Negative ones count from the
        end.
    axis : int
        The axis of `table` to index.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray or scalar
        In C order.

    Raises
    ------
    IndexError
        If an index is out of range. `out` is then unchanged.

    Examples
    --------
    >>> lw.take([[1, 2], [3, 4], [5, 6]], [2, 0, -1])
    array([[5, 6],
           [1, 2],
           [5, 6]])
    """
    return _native.take(table, indices, axis, out)
