"""The largest few elements."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lanewise import _native
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def top_k(
    x: ArrayLike, k: int, *, axis: int = -1, out: tuple[Array, Array] | None = None
) -> tuple[Array, Array]:
    """Return the `k` largest elements along an axis, largest first, and their int64 indices.

    NaN counts as the largest, and of equal elements the one with the lower index comes first.

    Parameters
    ----------
    x : array_like
        Of any numeric type.
    k : int
        At most the extent of the axis.
    axis : int
        The axis to search.
    out : tuple of two ndarrays, optional
        Where to write the values and the indices.

    Examples
    --------
    >>> lw.top_k([3, 9, 4, 9], 3)
    (array([9, 9, 4]), array([1, 3, 2]))
    """
    results: tuple[Array, Array] = _native.apply(
        "TopK", ("k", k, "axis", axis), x, None, None, None, out
    )
    return results
