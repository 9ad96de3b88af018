"""Seeded inputs, allocated by NumPy as a user's would be."""

import importlib

import numpy as np
import numpy.typing as npt

from .model import Array

Shape = tuple[int, ...]


def dtype_named(name: str) -> np.dtype[np.generic]:
    if name == "bfloat16":
        importlib.import_module("ml_dtypes")  # Registers the name with NumPy.
    return np.dtype(name)


def values(
    shape: Shape, dtype: npt.DTypeLike, seed: int, low: float = -2.0, high: float = 2.0
) -> Array:
    """Floats uniform in [low, high), integers over their whole range, or booleans, half true."""
    rng = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.integers(0, 2, shape, dtype=np.bool_)
    if dtype.kind in "iu":
        info = np.iinfo(dtype.name)
        return rng.integers(info.min, info.max, shape, dtype=dtype, endpoint=True)
    result: Array = rng.random(shape, dtype=np.float64 if dtype.itemsize == 8 else np.float32)
    result *= high - low
    result += low
    return result.astype(dtype, copy=False)


def label(shape: Shape) -> str:
    return "x".join(map(str, shape))
