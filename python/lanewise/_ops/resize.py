"""Resampling images and signals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from lanewise import _native
from lanewise._types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def resize(
    x: ArrayLike,
    size: int | Sequence[int],
    *,
    axes: int | Sequence[int],
    mode: Literal["nearest", "linear", "cubic"] = "linear",
    antialias: bool = False,
    align_corners: bool = False,
    out: Array | None = None,
) -> Any:
    """Resample some axes to new extents, on pixel centres, as PyTorch's `interpolate` does.

    The result has the type and the layout of `x`. Integers of up to 16 bits are interpolated as
    floats, rounded once and saturated.

    Parameters
    ----------
    x : array_like
        Of any rank.
    size, axes : int or sequence of int
        The new extent of each of these axes, or one for all.
    mode : {"nearest", "linear", "cubic"}
        "nearest" is PyTorch's "nearest-exact", and takes any numeric type.
    antialias : bool
        Widen the filter when shrinking, so that every input counts, as Pillow does.
    align_corners : bool
        Put the first and last outputs on the first and last inputs.
    out : ndarray, optional
        Where to write the result.

    Examples
    --------
    >>> lw.resize([0.0, 10.0, 20.0, 30.0, 40.0], 2, axes=0)
    array([ 7.5, 32.5])
    >>> lw.resize(np.zeros((1080, 1920, 3), np.uint8), (224, 224), axes=(0, 1)).shape
    (224, 224, 3)
    """
    options = ("size", size, "axes", axes, "mode", mode, "antialias", antialias)
    return _native.apply(
        "Resize", (*options, "align_corners", align_corners), x, None, None, None, out
    )
