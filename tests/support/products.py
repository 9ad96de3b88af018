"""Checks that the tests of matmul, convolution and their kin share."""

import numpy as np
from hypothesis import strategies as st

import lanewise as lw
from support.compare import assert_same_bits
from support.layouts import assert_result, laid_out, maybe_out
from support.process import each_isa

_EPSILON = {"float64": 2.0**-52, "float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": 2.0**-7}


def normal(shape, dtype="f4", seed=0):
    return np.asarray(np.random.default_rng(seed).standard_normal(shape)).astype(dtype)


def channels_last(x):
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(x, 1, -1)), -1, 1)


def image_laid_out(data, x):
    return channels_last(x) if data.draw(st.booleans()) else laid_out(data, x)


def assert_close(actual, expected, note=""):
    """Within a rounding of the result's type, and a few of the sums' at the result's scale."""
    assert actual.shape == expected.shape, note
    summed = _EPSILON["float64" if actual.dtype == np.float64 else "float32"]
    scale = np.max(np.abs(expected), initial=1, where=np.isfinite(expected))
    tolerances = {"rtol": _EPSILON[actual.dtype.name], "atol": 24 * summed * scale}
    np.testing.assert_allclose(actual.astype("f8"), expected, **tolerances, err_msg=note)


def check_everywhere(data, function, expected, dtype, compare=assert_close):
    """`function(out=...)` is right on every ISA, and has the same bits on any number of threads."""
    out = maybe_out(data, expected.shape, dtype)
    for isa in each_isa():
        lw.set_num_threads(1)
        result = np.asarray(function(out=out))
        alone = result.copy()
        assert result.dtype == dtype
        compare(result, expected, isa) if out is None else assert_result(
            result, expected, out, compare, isa
        )

        lw.set_num_threads(data.draw(st.sampled_from([2, 3, 7])))
        assert_same_bits(function(out=out), alone, isa)
