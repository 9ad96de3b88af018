"""Functions and primitives, eager and fused, all follow one rule for Python scalars."""

import operator

import numpy as np
import pytest

import lanewise as lw
from support import BFLOAT16, assert_same_bits

SCALARS = [0, 3, -1, 300, 2**63, 2**64, -(2**70), 0.1, True]
ARRAYS = [np.array([0, 1, 100]).astype(dtype) for dtype in ("?", "u1", "i8", "u8", "f2", BFLOAT16)]


def assert_alike(function, name, x, arguments):
    """`arguments(x)` gives the inputs."""
    primitive = lw.Primitive(name)
    fused = lw.fuse(lambda x: primitive(*arguments(x)))
    try:
        expected = function(*arguments(x))
    except (OverflowError, TypeError) as error:
        for call in (lambda: primitive(*arguments(x)), lambda: fused(x)):
            with pytest.raises(type(error)):
                call()
        return
    assert_same_bits(primitive(*arguments(x)), expected)
    assert_same_bits(fused(x), expected)
    assert primitive.infer(*arguments(lw.TensorDesc((None,), x.dtype)))[0].dtype == expected.dtype


@pytest.mark.parametrize("x", ARRAYS, ids=lambda x: x.dtype.name)
def test_a_primitive_takes_scalars_as_its_function_does(x):
    for k in SCALARS:
        assert_alike(lw.add, "Add", x, lambda x, k=k: (x, k))
        assert_alike(lw.divide, "Divide", x, lambda x, k=k: (k, x))
        assert_alike(lw.less, "Less", x, lambda x, k=k: (x, k))
        assert_alike(lw.logical_and, "LogicalAnd", x, lambda x, k=k: (x, k))
        assert_alike(lw.where, "Where", x, lambda x, k=k: (x, k, x))
        assert_alike(lw.clip, "Clip", x, lambda x, k=k: (x, 1, k))
        assert_alike(lw.clip, "Clip", x, lambda x, k=k: (x, None, k))
        assert_alike(lw.clip, "Clip", x, lambda x, k=k: (x, k, None))


def test_clip_may_leave_its_upper_bound_out():
    x, clip = np.array([-3, 1, 7], np.int8), lw.Primitive("Clip")
    for low in (2, np.array(2, np.int8)):
        assert_same_bits(clip(x, low), np.array([2, 2, 7], np.int8))
        assert_same_bits(lw.fuse(clip)(x, low), np.array([2, 2, 7], np.int8))


def test_none_is_no_input_of_any_other_primitive():
    for name, inputs in [("Add", (1, None)), ("Clip", (None, 1, 2)), ("Where", (True, None, 1))]:
        with pytest.raises(TypeError, match=name):
            lw.Primitive(name)(*inputs)


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("less", "lt"),
        ("less_equal", "le"),
        ("equal", "eq"),
        ("not_equal", "ne"),
        ("greater", "gt"),
        ("greater_equal", "ge"),
    ],
)
def test_python_integers_of_any_size_compare_by_their_values(name, short):
    numbers = [-(2**65), -(2**64), -1, 2**63 - 1, 2**63, 2**64, 2**64 + 1, 2**65, 10**400]
    for a in numbers:
        for b in numbers:
            assert getattr(lw, name)(a, b) is np.bool_(getattr(operator, short)(a, b))
