"""quantize, dequantize and Quantization.from_range."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanewise as lw
from lanewise import Quantization
from support import (
    FLOAT_TYPES,
    NUMERIC_TYPES,
    assert_result,
    assert_same_bits,
    assert_same_order,
    each_isa,
    guarded,
    laid_out,
    maybe_out,
    operand,
    peak_allocation,
    random_bits,
    random_values,
    references,
    seeds,
    shapes_of_all_sizes,
    skip_without_free_memory,
    thread_counts,
)

each_code_type = pytest.mark.parametrize("codes", [np.int8, np.uint8, np.int16, np.uint16])
SCALES = [0.5, 0.0231, 1.0, 3.0, 1e-4, 1e-39, 1e36]


@st.composite
def quantizations(draw, shape, codes):
    axis = draw(st.none() | st.integers(-len(shape), len(shape) - 1))
    channels, seed = () if axis is None else shape[axis], draw(seeds)
    scale = np.random.default_rng(seed).choice(SCALES, channels)
    return Quantization(scale, random_bits(channels, codes, seed), dtype=codes, axis=axis)


@each_code_type
@given(st.data(), shapes_of_all_sizes, st.sampled_from(FLOAT_TYPES), thread_counts, seeds)
def test_quantize(codes, data, shape, dtype, threads, seed):
    lw.set_num_threads(threads)
    x, q = laid_out(data, random_values(shape, dtype, seed)), data.draw(quantizations(shape, codes))
    out, expected = maybe_out(data, shape, codes), references.quantize(x, q)
    for isa in each_isa():
        result = lw.quantize(x, q, out=None if out is None else lw.QuantizedArray(out, q))
        assert result.quantization == q
        assert_result(result.values, expected, out, assert_same_bits, isa)
        if out is None:
            assert_same_order(result.values, np.empty_like(x))


@each_code_type
@given(st.data(), shapes_of_all_sizes, st.sampled_from(FLOAT_TYPES), thread_counts, seeds)
def test_dequantize(codes, data, shape, dtype, threads, seed):
    lw.set_num_threads(threads)
    values = laid_out(data, random_bits(shape, codes, seed))
    qx = lw.QuantizedArray(values, data.draw(quantizations(shape, codes)))
    out = maybe_out(data, shape, dtype)
    with np.errstate(over="ignore"):
        expected = references.dequantize(qx).astype(dtype)
    for isa in each_isa():
        result = lw.dequantize(qx, dtype=dtype, out=out)
        assert_result(result, expected, out, assert_same_bits, isa)
        if out is None:
            assert_same_order(result, np.empty_like(values))


@each_code_type
@pytest.mark.parametrize("scale", SCALES)
def test_every_code_and_the_values_beside_every_tie(codes, scale):
    q = Quantization(scale, 101, dtype=codes)
    every = lw.QuantizedArray(
        np.arange(np.iinfo(codes).min, np.iinfo(codes).max + 1, dtype=codes), q
    )
    with np.errstate(over="ignore"):
        ties = ((every.values - 100.5) * q.scale).astype(np.float32)
    x = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    expected, expected_values = references.quantize(x, q), references.dequantize(every)
    for isa in each_isa():
        assert_same_bits(lw.quantize(x, q).values, expected, isa)
        assert_same_bits(lw.dequantize(every), expected_values, isa)


@pytest.mark.parametrize("dtype", NUMERIC_TYPES, ids=str)
def test_any_numeric_type_is_quantized_from_float32(isa, dtype):
    x, q = operand(dtype), Quantization(0.3, -5)
    assert_same_bits(lw.quantize(x, q).values, references.quantize(x, q))


def test_ties_go_to_even_before_the_zero_point_is_added(isa):
    x = np.tile(np.float32([-5, -3, -1, 1, 3, 5, 7]), 10)
    assert lw.quantize(x, Quantization(2, 3)).values.tolist() == [1, 1, 3, 3, 5, 5, 7] * 10


@each_code_type
@pytest.mark.parametrize("side", ["start", "end"])
def test_nothing_outside_a_buffer_is_touched(codes, side):
    q = Quantization(0.1, 7, dtype=codes)
    for length in range(1, 71):
        values = random_values(length, np.float32)
        expected = lw.QuantizedArray(references.quantize(values, q), q)
        x, qx = guarded(values, side), lw.QuantizedArray(guarded(np.zeros(length, codes), side), q)
        for isa in each_isa():
            x[...], qx.values[...] = values, 0
            assert_same_bits(lw.quantize(x, q, out=qx).values, expected.values, isa)
            assert_same_bits(lw.dequantize(qx, out=x), references.dequantize(expected), isa)


def test_scalars():
    qx = lw.quantize(2.6, Quantization(0.5))
    assert (qx.shape, qx.values.item()) == ((), 5)
    assert_same_bits(lw.dequantize(qx), np.float32(2.5))


def test_no_full_size_temporary():
    x = np.ones((100_000, 3))
    qx = lw.quantize(x, Quantization([1, 2, 3], axis=1))
    assert peak_allocation(lambda: lw.quantize(x, qx.quantization, out=qx)) < 20_000
    assert peak_allocation(lambda: lw.dequantize(qx, dtype=x.dtype, out=x)) < 20_000


def test_past_2_to_the_31_elements():
    size = 2**31 + 9
    skip_without_free_memory(2 * size)
    codes = lw.quantize(np.broadcast_to(np.float32(6), size), Quantization(2)).values
    assert codes.shape == (size,)
    assert codes.min() == codes.max() == 3


QX = lw.QuantizedArray([1, 2], Quantization(1))


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda: lw.quantize([1.0], 0.5), TypeError, "a Quantization for q"),
        (lambda: lw.quantize([1j], Quantization(1)), TypeError, "got complex128"),
        (lambda: lw.quantize([1.0], Quantization([1, 2], axis=0)), ValueError, "2 channels"),
        (lambda: lw.quantize([5, 5], Quantization(2), out=QX), ValueError, "out to have"),
        (lambda: lw.quantize([5], Quantization(1), out=QX), ValueError, r"out of shape \(1,\)"),
        (lambda: lw.quantize([5, 5], Quantization(1), out=QX.values), TypeError, "for out"),
        (lambda: lw.dequantize(QX.values), TypeError, "a QuantizedArray for qx"),
        (lambda: lw.dequantize(QX, dtype=np.int32), TypeError, "got int32"),
        (lambda: lw.dequantize(QX, out=np.zeros(2)), TypeError, "out of type float32"),
        (lambda: Quantization.from_range(1, 0), ValueError, "lo <= hi"),
        (lambda: Quantization.from_range(0, np.inf), ValueError, "finite"),
        (lambda: Quantization.from_range(np.nan, 1), ValueError, "finite"),
        (lambda: Quantization.from_range([0], [1]), ValueError, "scalars without an axis"),
    ],
)
def test_bad_arguments(call, kind, cause):
    with pytest.raises(kind, match=cause):
        call()
    assert QX.values.tolist() == [1, 2]


bounds = st.just(0.0) | st.floats(2.0**-60, 2.0**100, width=32).flatmap(
    lambda size: st.sampled_from([size, -size])
)


@each_code_type
@given(st.tuples(bounds, bounds).map(sorted), st.booleans())
def test_a_range_is_covered_with_no_code_to_spare(codes, limits, symmetric):
    q, info = Quantization.from_range(*limits, dtype=codes, symmetric=symmetric), np.iinfo(codes)
    x = np.float32([*limits, 0])
    qx = lw.quantize(x, q)
    assert (np.abs(lw.dequantize(qx) - x) <= q.scale * 0.52).all()
    assert qx.values[2] == q.zero_point
    used = qx.values.astype(int)
    if symmetric:
        assert q.zero_point == (info.min + info.max + 1) // 2
    if not x.any():
        assert q.scale == 1
    elif symmetric:
        assert np.abs(used - q.zero_point).max() == info.max - q.zero_point
    else:
        assert np.ptp(used) >= info.max - info.min - 1


def test_ranges_per_channel():
    q = Quantization.from_range([0, -51, 0], [255, 0, 0], dtype=np.uint8, axis=1)
    assert q == Quantization([1, 0.2, 1], [0, 255, 0], dtype=np.uint8, axis=1)
