"""Types, and seeded data of each."""

import functools
import math

import ml_dtypes
import numpy as np

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOAT_TYPES = (np.dtype("f2"), BFLOAT16, np.dtype("f4"), np.dtype("f8"))
INTEGER_TYPES = tuple(np.dtype(f"{kind}{size}") for size in (1, 2, 4, 8) for kind in "iu")
NUMERIC_TYPES = (np.dtype(bool), *INTEGER_TYPES, *FLOAT_TYPES)
#: What select, reshape and transpose move: every vector width, and sizes that fit none.
PLAIN_TYPES = tuple(
    map(np.dtype, ["f4", "u1", "f2", "f8", BFLOAT16, "c16", "S3", "M8[ns]", "i2,f4", "V40", ">i4"])
)


def is_float(dtype):
    return np.dtype(dtype).kind == "f" or dtype == BFLOAT16


def random_bits(shape, dtype, seed=0):
    """Every bit pattern of `dtype` is equally likely."""
    size = math.prod(np.atleast_1d(shape).astype(int)) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, bytearray(np.random.default_rng(seed).bytes(size)))


def special_values(dtype):
    if not is_float(dtype):
        info = np.iinfo(dtype)
        return np.array([0, 1, 2, info.max, info.max - 1, info.min, info.min + 1], dtype)
    info = ml_dtypes.finfo(dtype)
    sizes = [0, 0.5, 1, 1.5, 2, 2.5, info.smallest_subnormal, info.tiny, info.max, np.inf, np.nan]
    return np.array([sign * float(size) for size in sizes for sign in (1, -1)]).astype(dtype)


def random_values(shape, dtype, seed=0, *, specials=True):
    """Small numbers. With `specials`, a third are zeros, limits, NaNs and the like, or any size."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if is_float(dtype):
        values = np.asarray(rng.normal(0, 3, shape)).astype(dtype)
    else:
        values = np.asarray(rng.integers(-70 if dtype.kind == "i" else 0, 70, shape)).astype(dtype)
    if specials:
        draw = rng.random(shape)
        np.copyto(values, random_bits(shape, dtype, seed), where=draw < 1 / 3)
        np.copyto(values, rng.choice(special_values(dtype), shape), where=draw < 1 / 5)
    return values


@functools.cache
def operand(dtype, position=0):
    """A read-only vector. Those of positions 0 and 1 hold every pair of special values."""
    specials = np.resize([False, True] if dtype.kind == "b" else special_values(dtype), 22)
    grid = specials.repeat(22) if position == 0 else np.tile(specials, 22)
    if position == 2:
        grid = np.random.default_rng(0).permutation(grid)
    values = np.concatenate([grid, random_values(547, dtype, position)])
    values.flags.writeable = False
    return values
