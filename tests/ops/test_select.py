"""select and where against numpy.where, byte for byte."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lanewise as lw
from support import (
    NUMERIC_TYPES,
    PLAIN_TYPES,
    assert_result,
    assert_same_bytes,
    assert_same_order,
    broadcasting_to,
    each_isa,
    guarded,
    laid_out,
    maybe_out,
    random_bits,
    random_values,
    references,
    seeds,
    shapes_of_all_sizes,
    thread_counts,
)


def random_condition(shape, dtype, seed=0):
    """Half of the bytes are zero, and the others are anything."""
    codes = random_bits(shape, np.uint8, seed) * random_values(shape, bool, seed + 1)
    return np.asarray(codes).view(dtype)


def chosen_bytes(cond, x, y):
    raw = f"V{x.itemsize}"
    return np.where(cond.view(np.uint8) != 0, x.view(raw), y.view(raw)).view(x.dtype)


@settings(max_examples=settings().max_examples * 3)
@given(st.data(), shapes_of_all_sizes, st.sampled_from(PLAIN_TYPES), thread_counts, seeds)
def test_select(data, shape, dtype, threads, seed):
    lw.set_num_threads(threads)
    cond_shape = data.draw(st.sampled_from([shape, shape[:1]]))
    cond_type = data.draw(st.sampled_from([bool, np.uint8]))
    cond = laid_out(data, random_condition(cond_shape, cond_type, seed))
    x, y = (laid_out(data, random_bits(shape, dtype, seed + i)) for i in (2, 3))
    out = maybe_out(data, shape, dtype)
    spread = cond if cond_shape == shape else references.along(cond, 0, len(shape))
    expected = chosen_bytes(spread, x, y)
    for isa in each_isa():
        result = lw.select(cond, x, y, out=out)
        assert_result(result, expected, out, assert_same_bytes, isa)
        if out is None:
            assert_same_order(result, expected)


@settings(max_examples=settings().max_examples * 3)
@given(st.data(), shapes_of_all_sizes, st.sampled_from(NUMERIC_TYPES[1:]), thread_counts, seeds)
def test_where_broadcasts(data, shape, dtype, threads, seed):
    lw.set_num_threads(threads)
    cond = laid_out(data, random_condition(data.draw(broadcasting_to(shape)), bool, seed))
    x, y = (
        laid_out(data, random_bits(data.draw(broadcasting_to(shape)), dtype, seed + i))
        for i in (2, 3)
    )
    expected = chosen_bytes(cond, x, y)
    out = maybe_out(data, expected.shape, dtype)
    for isa in each_isa():
        result = lw.where(cond, x, y, out=out)
        assert_result(result, expected, out, assert_same_bytes, isa)
        if out is None:
            assert_same_order(result, expected)


@pytest.mark.parametrize("dtype", NUMERIC_TYPES, ids=str)
def test_where_takes_a_condition_of_any_numeric_type(isa, dtype):
    cond = random_values(1000, dtype)
    x, y = random_values((2, 1000), np.float32)
    with np.errstate(invalid="ignore"):
        assert_same_bytes(lw.where(cond, x, y), np.where(cond != 0, x, y))


@pytest.mark.parametrize("function", [lw.select, lw.where])
def test_it_is_a_bit_copy(isa, function):
    x, y, expected = (
        np.tile(np.float32(values), 23)
        for values in ([-0.0, np.nan, 7], [np.inf, -0.0, np.nan], [-0.0, -0.0, 7])
    )
    assert_same_bytes(function([True, False, True] * 23, x, y), expected)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8", "V3", "c16"])
@pytest.mark.parametrize("side", ["start", "end"])
def test_nothing_outside_a_buffer_is_touched(isa, dtype, side):
    for length in range(1, 71):
        for step in (1, (-1, 2)[length % 2]):
            cond = guarded(random_condition(length, bool), side, step)
            x, y, out = (guarded(random_bits(length, dtype, i), side, step) for i in range(3))
            assert_same_bytes(lw.select(cond, x, y, out=out), chosen_bytes(cond, x, y))


@pytest.mark.parametrize("function", [lw.select, lw.where])
@pytest.mark.parametrize("size", [70, 200_003])
@pytest.mark.parametrize(
    "view",
    [lambda m: m[0], lambda m: m[1], lambda m: m[2, ::-1], lambda m: m.reshape(-1, 3)[:, 1]],
    ids=["cond", "x", "y reversed", "all inputs"],
)
def test_out_is_written_as_if_inputs_were_read_first(isa, function, size, view):
    memory = random_condition((3, size), np.uint8)
    expected = np.where(*memory)
    assert_same_bytes(function(*memory, out=view(memory)), expected)


def test_a_broadcast_input_may_be_part_of_out(isa):
    out, cond = random_values((2, 300, 300), np.int32)
    expected = np.where(cond > 0, out[5], out[:, 7:8])
    assert_same_bytes(lw.where(cond > 0, out[5], out[:, 7:8], out=out), expected)


def test_scalars_give_a_0d_array_as_in_numpy():
    for function in (lw.select, lw.where):
        result = function(False, np.float32(1), np.float32(2))
        assert isinstance(result, np.ndarray)
        assert_same_bytes(result, np.float32(2))


@pytest.mark.parametrize("dtype", ["c16", "S3", "V24"])
def test_where_takes_a_wide_condition_with_elements_that_are_not_numbers(isa, dtype):
    cond = random_values(500, np.float64, specials=False).round()
    x, y = (random_bits(500, dtype, seed) for seed in (1, 2))
    assert_same_bytes(lw.Primitive("Where")(cond, x, y), chosen_bytes(cond != 0, x, y))
