import functools
import math

import numpy as np
import pytest
from numpy import asarray, float32

import lanewise as lw
from fusion.comparing import strict
from fusion.traced_like_numpy import check, check_interrupted, each, floats

X = floats(4, 6)
MASKED = np.ma.masked_less(np.arange(6.0), 1)


def helper(x):
    return np.asarray(x, dtype=np.float64) + 1


def imports_numpy(x):
    import numpy
    from numpy import array

    return numpy.asarray(x) + array(x)


@np.errstate(divide="ignore")
def decorated(x):
    return np.array(x) / 0


@each(
    lambda x: (np.asarray(x) is x, np.asanyarray(x, float), asarray(x), np.array(x, ndmin=3)),
    lambda x: (np.ascontiguousarray(x.T), np.asfortranarray(x), np.asarray(x.max())),
    lambda x: np.array([[x.max(), 0], [1, x.min()]]),
    lambda x: np.array([row * 2 for row in x], np.float16),
    lambda x: (np.float64(x), np.uint8(abs(x) * 9), float32(x.argmax()), np.float32(2) * x),
    lambda x: (x.dtype.type is np.float32, x.dtype == float32, np.finfo(np.float32).eps * x),
    lambda x: (isinstance(x, np.ndarray), isinstance(x.max(), np.ndarray), np.iterable(x.max())),
    lambda x: [helper(row) for row in x * 2],
    lambda x: lw.fuse(helper)(x) * 2,
    lambda x: (np.max([x, -x], axis=0), np.maximum.reduce([x, X * 2]), np.abs([x[0, 0], -1])),
    lambda x: (np.r_[0, x[0], 1.5], np.c_[x, np.ones(4), x[:, 0]], np.r_[1:3] * x[0, 0]),
    imports_numpy,
    decorated,
)
def test_conversions(function):
    check(function, X, steps="AxisConcatenator")


def test_closures_partials_and_methods():
    convert, module = np.asarray, np

    def inner(x, scale):
        return convert(x) * module.array(scale)

    class Model:
        def __call__(self, x):
            return inner(np.array(x), 2)

    for function in (functools.partial(inner, scale=3), Model(), Model().__call__):
        check(function, X)


def swallows_the_error(x):
    try:
        return x * float(x.max())
    except TypeError:
        return x


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x if x.max() > 0 else -x, r"bool\(\)"),
        (lambda x: int(x.max()), r"int\(\)"),
        (lambda x: math.sqrt(x.max()), "math.sqrt"),
        (lambda x: x.max().item(), "ndarray.item"),
        (lambda x: x[: x.argmax()], "bound of a slice"),
        (lambda x: f"{x.max():.2f}", "formatting"),
        (lambda x: 0 in x, "`in`"),
        (lambda x: x[x > 0], "boolean mask"),
        (lambda x: x[x > 0].max(), "boolean mask"),
        (lambda x: x[x > 0] * 2, "boolean mask"),
        (lambda x: np.nonzero(x), "numpy.nonzero"),
        (lambda x: np.unique(x), "numpy.unique"),
        (lambda x: np.where(x), "numpy.where"),
        (lambda x: x.tobytes(), "ndarray.tobytes"),
        (lambda x: x * 1j, "complex"),
        (lambda x: (x + MASKED).data, "neither an array"),
        (swallows_the_error, r"float\(\)"),
    ],
)
def test_what_needs_values_interrupts_fusion_by_name_and_line(function, words):
    with pytest.raises(TypeError, match=words) as caught:
        strict(function)(X)
    assert "test_conversions.py, line " in str(caught.value)
    check_interrupted(function, X)
