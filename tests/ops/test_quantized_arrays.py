"""select, reshape and transpose move codes and keep their meaning."""

import numpy as np
import pytest

import lanewise as lw
from support import assert_same_bytes, random_bits, random_values
from support.references import dequantize

SHAPE = (4, 3, 10)
each_code_type = pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16])
each_axis = pytest.mark.parametrize("axis", [None, 0, 1, -1])


def quantized(axis, dtype=np.int8, seed=0):
    steps = 5 if axis is None else np.arange(1, SHAPE[axis] + 1)
    q = lw.Quantization(steps / 7, steps, dtype=dtype, axis=axis)
    return lw.QuantizedArray(random_bits(SHAPE, dtype, seed), q)


@each_code_type
@each_axis
def test_select(dtype, axis):
    cond, x, y = random_values(SHAPE, bool), quantized(axis, dtype), quantized(axis, dtype, 1)
    expected = np.where(cond, dequantize(x), dequantize(y))
    assert_same_bytes(dequantize(lw.select(cond, x, y)), expected)
    assert lw.select(cond, x, y, out=y) is y
    assert_same_bytes(dequantize(y), expected)


@each_code_type
@each_axis
@pytest.mark.parametrize("axes", [None, (2, 0, 1), (0, -1, 1)])
def test_transpose_carries_the_channel_axis(dtype, axis, axes):
    x = quantized(axis, dtype)
    result = lw.transpose(x, axes)
    out = lw.QuantizedArray(np.zeros(result.shape, dtype), result.quantization)
    assert lw.transpose(x, axes, out=out) is out
    for each in (result, out):
        assert_same_bytes(dequantize(each), dequantize(x).transpose(axes))


@pytest.mark.parametrize(
    ("axis", "shape"),
    [(None, -1), (0, (4, 30)), (0, (1, 4, 5, 6)), (1, (2, 2, 3, -1)), (-1, (12, 10, 1))],
)
@pytest.mark.parametrize("copy", [None, True])
def test_reshape_keeps_the_channels(axis, shape, copy):
    x = quantized(axis)
    result = lw.reshape(x, shape, copy=copy)
    assert_same_bytes(dequantize(result), dequantize(x).reshape(shape))
    assert np.shares_memory(result.values, x.values) == (not copy)


@pytest.mark.parametrize(("axis", "shape"), [(0, (2, 60)), (1, (3, 40)), (2, (10, 12)), (1, -1)])
def test_reshape_refuses_to_break_up_the_channels(axis, shape):
    with pytest.raises(ValueError, match="keeps the channels"):
        lw.reshape(quantized(axis), shape)


def test_an_axis_may_be_counted_from_either_end():
    assert lw.select(np.ones(4, bool), quantized(2), quantized(-1)).shape == SHAPE


def test_add_mul_add_takes_quantizations_from_its_outputs():
    x = lw.QuantizedArray([2, 4], lw.Quantization(0.5))
    out, total = (lw.QuantizedArray([0, 0], lw.Quantization(1, zero)) for zero in (10, 20))
    results = lw.add_mul_add(x, x, [2, 2], [1, 1], return_sum=True, out=out, sum_out=total)
    assert results[0] is out
    assert results[1] is total
    assert (out.values.tolist(), total.values.tolist()) == ([15, 19], [22, 24])
