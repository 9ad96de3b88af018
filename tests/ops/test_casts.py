"""astype between all types."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lanewise as lw
from support import (
    BFLOAT16,
    FLOAT_TYPES,
    NUMERIC_TYPES,
    accuracy,
    assert_result,
    assert_same_bits,
    assert_same_order,
    each_isa,
    guarded,
    is_float,
    laid_out,
    maybe_out,
    operand,
    peak_allocation,
    random_values,
    seeds,
    shapes_of_all_sizes,
    thread_counts,
)

each_source = pytest.mark.parametrize("source", NUMERIC_TYPES, ids=str)


def cast(x, dtype, saturate=False):
    exact = accuracy.widened(x, np.float64 if x.itemsize == 8 else np.float32)
    with np.errstate(invalid="ignore"):
        if dtype.kind == "b":
            return exact != 0
        if is_float(dtype):
            return accuracy.rounded(exact.astype(np.longdouble) if dtype == "f8" else exact, dtype)
        if not (saturate or is_float(x.dtype)):
            return x.astype(dtype)
        info, whole = np.iinfo(dtype), np.where(np.isnan(exact), 0, np.trunc(exact))
        inside = np.maximum(whole, info.min).astype(dtype)
        return np.where(whole >= info.max, dtype.type(info.max), inside)


def hard_values(dtype):
    """Every value of a small type. Else those around each limit, and each tie of a float type."""
    if dtype.itemsize <= 2:
        bits = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}")
        return bits.view(dtype)
    digits = [ml_dtypes.finfo(narrow).nmant + 1 for narrow in FLOAT_TYPES]
    ties = [1, *(1 + np.longdouble(k) / 2**d for d in digits for k in (-0.5, 1, 3))]
    powers = [*range(-27, 66), *range(-152, -124), 127, 128]
    marks = np.ldexp(np.array(ties, np.longdouble), np.array(powers)[:, None]).ravel()
    with np.errstate(all="ignore"):
        marks = np.concatenate([marks, -marks]).astype(dtype)
    bits = marks.view(f"i{dtype.itemsize}")
    return np.concatenate([operand(dtype), *((bits + step).view(dtype) for step in (-1, 0, 1))])


@each_source
@pytest.mark.parametrize("target", NUMERIC_TYPES, ids=str)
def test_every_pair_of_types(source, target):
    x = hard_values(source)
    for saturate in (False, True):
        expected = cast(x.view(np.uint8) != 0 if source.kind == "b" else x, target, saturate)
        for isa in each_isa():
            assert_same_bits(lw.astype(x, target, saturate=saturate), expected, isa)


@settings(max_examples=settings().max_examples * 2)
@given(st.data(), shapes_of_all_sizes, thread_counts, seeds)
def test_shapes_layouts_and_threads(data, shape, threads, seed):
    lw.set_num_threads(threads)
    source, target = (data.draw(st.sampled_from(NUMERIC_TYPES)) for _ in range(2))
    x, out = laid_out(data, random_values(shape, source, seed)), maybe_out(data, shape, target)
    expected = cast(x, target)
    for isa in each_isa():
        result = lw.astype(x, target, out=out)
        assert_result(result, expected, out, assert_same_bits, isa)
        if out is None:
            assert_same_order(result, np.empty_like(x))
            assert not np.shares_memory(result, x)


@each_source
def test_nothing_outside_a_buffer_is_touched(source):
    x = guarded(random_values(70, source))
    for target in NUMERIC_TYPES:
        expected = cast(x, target)
        out = guarded(expected)
        for isa in each_isa():
            for start in range(70):
                out[...] = 0
                lw.astype(x[start:], target, out=out[start:])
                assert_same_bits(out[start:], expected[start:], isa)


def test_out_of_range(isa):
    x = np.tile(np.float32([-7, 300, np.nan, np.inf, 41.9]), 15)
    assert lw.astype(x, np.uint8).tolist() == [0, 255, 0, 255, 41] * 15


@pytest.mark.parametrize("target", [np.int8, np.uint8, np.int16, np.uint16, np.int32])
@pytest.mark.parametrize("source", [np.float32, np.float64])
def test_one_float_out_of_range_among_many(isa, source, target):
    limits = np.iinfo(target)
    for stray, code in [(np.nan, 0), (2.0**31, limits.max), (-(2.0**31), limits.min)]:
        is_stray = np.eye(70, 200, dtype=bool)
        result = lw.astype(np.where(is_stray, stray, 7.9).astype(source), target)
        assert np.array_equal(result, np.where(is_stray, code, 7))


@pytest.mark.parametrize("source", [np.int64, np.uint64])
def test_one_large_integer_among_many_rounds_once(isa, source):
    # Each is just past a tie of float32, and the larger would round onto it as doubles.
    strays = [2**power + 2 ** (power - 24) + 1 for power in (30, 49, 50, 51, 52, 53, 62)]
    for stray in strays + [-value for value in strays if source is np.int64]:
        x = np.where(np.eye(20, 50, dtype=bool), source(stray), source(7))
        assert_same_bits(lw.astype(x, np.float32), x.astype(np.float32))


def test_every_bfloat16_tie_and_its_neighbours(isa):
    tops = np.arange(2**16, dtype=np.uint32)[:, None] << 16
    x = (tops | np.uint32([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF])).view(np.float32)
    with np.errstate(invalid="ignore"):
        assert_same_bits(lw.astype(x, BFLOAT16), x.astype(BFLOAT16))


def test_nan_stays_nan_in_bfloat16(isa):
    x = np.tile(np.uint32([0x7F800400, 0x40008000, 0x40018000]), 23).view(np.float32)
    expected = np.tile(np.uint16([0x7FC0, 0x4000, 0x4002]), 23).view(BFLOAT16)
    assert_same_bits(lw.astype(x, BFLOAT16), expected)


@pytest.mark.parametrize("size", [70, 200_003])
def test_out_may_be_the_memory_of_x_as_another_type(isa, size):
    memory = np.arange(size, dtype=np.int32)
    expected = np.arange(size, dtype=np.float32)
    assert_same_bits(lw.astype(memory, "f4", out=memory.view("f4")), expected)
    narrow = memory.view(np.int16)[:size]
    expected = narrow.astype(np.int32)
    assert_same_bits(lw.astype(narrow, np.int32, out=memory), expected)


def test_no_full_size_temporary():
    x, out = np.ones((200_000, 2), np.int64)[:, 0], np.empty(200_000, np.float16)
    assert peak_allocation(lambda: lw.astype(x, np.float16, out=out)) < 20_000


def test_a_scalar_gives_a_scalar_and_an_array_an_array():
    assert type(lw.astype(np.float32(2.5), int)) is np.int64
    assert type(lw.astype(np.array(2.5), int)) is np.ndarray


@pytest.mark.parametrize("dtype", [complex, object, "S4", ">f4", "no such type"])
def test_a_type_that_is_not_computed_with(dtype):
    with pytest.raises(TypeError, match=r"dtype|data type"):
        lw.astype([1.0], dtype)
