"""Compares a fused function with the same function run by NumPy."""

import inspect

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import eager_to_fuse, steps_in, strict


def floats(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def integers(*shape, low=0, high=100, dtype=np.int32):
    return np.random.default_rng(shape).integers(low, high, shape).astype(dtype)


def assert_same(got, wanted, ulps):
    if isinstance(wanted, lw.QuantizedArray):
        assert got.quantization == wanted.quantization
        got, wanted = got.values, wanted.values
    if isinstance(wanted, tuple | list):
        assert len(got) == len(wanted)
        for got_part, wanted_part in zip(got, wanted, strict=True):
            assert_same(got_part, wanted_part, ulps)
        return
    assert type(got) is type(wanted)
    if ulps and isinstance(wanted, np.ndarray | np.generic) and wanted.dtype.kind == "f":
        bound = ulps * np.finfo(wanted.dtype).eps
        np.testing.assert_allclose(got, wanted, rtol=bound, atol=bound, strict=True)
    else:
        np.testing.assert_array_equal(got, wanted, strict=True)


def check(function, *args, ulps=0, steps=""):
    """Check a function that fuses wholly, but for the calls whose names are among `steps`."""
    with np.errstate(all="ignore"):
        wanted = function(*args)
        assert_same(strict(function)(*args), wanted, ulps)
        left = steps_in(strict(function), *args)
    assert [name for name in left if not any(step in name for step in steps.split())] == []


def check_interrupted(function, *args, ulps=0):
    """Check a function of which NumPy may run any part, on lazy arrays wherever they can be."""
    with np.errstate(all="ignore"):
        wanted = function(*args)
        assert_same(eager_to_fuse(function)(*args), wanted, ulps)


def each(*functions):
    """Run a test for each function, named after its line."""
    lines = [f"line{inspect.unwrap(f).__code__.co_firstlineno}" for f in functions]
    return pytest.mark.parametrize("function", functions, ids=lines)
