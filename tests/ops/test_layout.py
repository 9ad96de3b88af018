"""reshape and transpose against NumPy, byte for byte."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lanewise as lw
from support import (
    PLAIN_TYPES,
    assert_result,
    assert_same_bytes,
    each_isa,
    guarded,
    laid_out,
    maybe_out,
    random_bits,
    seeds,
    shapes,
    shapes_of_all_sizes,
    thread_counts,
)

WORDS = ["u1", "u2", "u4", "u8"]
more_examples = settings(max_examples=settings().max_examples * 4)


@st.composite
def shapes_of_size(draw, size):
    shape = []
    for _ in range(draw(st.integers(0, 3))):
        shape.append(math.gcd(size, draw(st.sampled_from([1, 2, 3, 12, 35, 64, 257 * 31 * 17]))))
        size //= shape[-1]
    return tuple(draw(st.permutations([*shape, size])))


@more_examples
@given(st.data(), shapes_of_all_sizes, st.sampled_from(PLAIN_TYPES), thread_counts, seeds)
def test_transpose(data, shape, dtype, threads, seed):
    lw.set_num_threads(threads)
    x = laid_out(data, random_bits(shape, dtype, seed))
    axes = data.draw(st.permutations(range(x.ndim)) | st.none())
    expected = x.transpose(axes)
    out = maybe_out(data, expected.shape, dtype)
    for isa in each_isa():
        result = lw.transpose(x, axes, out=out)
        assert_result(result, expected, out, assert_same_bytes, isa)
        assert out is not None or (result.flags.c_contiguous and not np.shares_memory(result, x))


@more_examples
@given(st.data(), shapes_of_all_sizes, st.sampled_from(PLAIN_TYPES), thread_counts, seeds)
def test_reshape_copies(data, shape, dtype, threads, seed):
    lw.set_num_threads(threads)
    x = laid_out(data, random_bits(shape, dtype, seed))
    expected = x.reshape(data.draw(shapes_of_size(x.size)))
    out = maybe_out(data, expected.shape, dtype)
    for isa in each_isa():
        result = lw.reshape(x, expected.shape, copy=True, out=out)
        assert_result(result, expected, out, assert_same_bytes, isa)
        assert out is not None or (result.flags.c_contiguous and not np.shares_memory(result, x))


@more_examples
@given(st.data(), shapes(max_size=500, empty=False))
def test_reshape_is_a_view_exactly_where_numpy_gives_one(data, shape):
    x = laid_out(data, random_bits(shape, np.int32))
    new_shape = (-1, *data.draw(shapes_of_size(x.size))[1:])
    result, expected = lw.reshape(x, new_shape), x.reshape(new_shape)
    assert_same_bytes(result, expected)
    assert np.shares_memory(result, x) == np.shares_memory(expected, x)
    if np.shares_memory(expected, x):
        assert np.shares_memory(lw.reshape(x, new_shape, copy=False), x)
    else:
        with pytest.raises(ValueError, match="copy is False"):
            lw.reshape(x, new_shape, copy=False)


def test_a_view_of_a_read_only_array_is_read_only():
    x = np.frombuffer(bytes(24), np.int32)
    assert not lw.reshape(x, (2, 3)).flags.writeable
    assert lw.reshape(x, (2, 3), copy=True).flags.writeable


@pytest.mark.parametrize("dtype", WORDS)
@pytest.mark.parametrize("side", ["start", "end"])
def test_tiles_and_channels_of_every_size_stay_inside_their_buffers(isa, dtype, side):
    for length in [*range(1, 71), 127, 128, 129, 300]:
        for width in (2, 3, 4, 71 - length % 70):
            x = guarded(random_bits((length, width), dtype), side)
            planes = lw.transpose(x, out=guarded(np.zeros((width, length), dtype), side))
            assert_same_bytes(planes, x.T)
            x[...] = 0
            assert_same_bytes(lw.transpose(planes, out=x), planes.T)


@pytest.mark.parametrize("dtype", [*WORDS, "V3"])
@pytest.mark.parametrize("step", [1, -1, 2, 3, 4])
def test_strided_copies_stay_inside_their_buffers(isa, dtype, step):
    for length in range(1, 71):
        side = ("start", "end", "end")[length % 3]
        x = guarded(random_bits(length, dtype), side, step)
        out = guarded(np.zeros(length, dtype), side, step)
        assert_same_bytes(lw.reshape(lw.reshape(x, -1, copy=True), -1, out=out), x)


@pytest.mark.parametrize(
    ("shape", "axes", "dtype"),
    [
        ((2048, 2064), (1, 0), "u4"),
        ((1451, 1453), (1, 0), "u8"),
        ((1200, 1201, 3), (2, 0, 1), "u4"),
        ((2, 1031, 1033), (0, 1, 2), "u8"),
    ],
)
def test_results_large_enough_for_streaming_stores(shape, axes, dtype):
    x = np.arange(math.prod(shape), dtype=dtype).reshape(shape)
    expected = x.transpose(axes).copy()
    misaligned = np.ndarray(expected.shape, dtype, np.empty(x.nbytes + 3, np.uint8), 3)
    for isa in each_isa():
        result = lw.transpose(x, axes)
        assert np.array_equal(result, expected), isa
        assert np.array_equal(lw.transpose(x, axes, out=misaligned), expected), isa
        result[...] = misaligned[...] = 0


@pytest.mark.parametrize("size", [9, 500])
def test_out_is_written_as_if_the_input_was_read_first(isa, size):
    x = random_bits((size, size), np.uint32)
    original = x.copy()
    assert_same_bytes(lw.transpose(x, out=x), original.T)
    assert_same_bytes(lw.reshape(x.T, -1, out=x.reshape(-1)), original.reshape(-1))
    assert_same_bytes(lw.transpose(x[:-1], (0, 1), out=x[1:]), original[:-1])


def test_broadcast_input(isa):
    x = np.broadcast_to(np.arange(70, dtype=np.int16), (33, 5, 70))
    assert_same_bytes(lw.transpose(x), x.T)
    assert_same_bytes(lw.reshape(x, (70, -1)), x.reshape(70, -1))


def test_lowest_and_highest_rank(isa):
    assert_same_bytes(lw.transpose(np.array(3.0)), np.array(3.0))
    assert_same_bytes(lw.reshape([[3.0]], (), copy=True), np.array(3.0))
    x = random_bits((2,) * 16, np.uint16)
    assert_same_bytes(lw.transpose(x), x.T)


def test_negative_axes():
    assert lw.transpose(np.zeros((2, 3, 4)), (-1, 0, 1)).shape == (4, 2, 3)


# Each order of walking a matrix: narrow, odd, aligned, and with either side's rows 4 KiB apart.
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.uint64])
@pytest.mark.parametrize("shape", [(37, 70), (203, 67), (576, 131), (131, 4096), (1024, 1024)])
def test_transpose_into_rows_at_any_offset(isa, dtype, shape):
    x = random_bits(shape, dtype, 0)
    for offset in (0, 1, 16, 40):
        memory = lw.negative(np.ones(x.nbytes + 64, np.int8))
        out = memory[offset : offset + x.nbytes].view(dtype).reshape(shape[::-1])
        assert np.array_equal(lw.transpose(x, out=out), x.T)
        assert (memory[:offset] == -1).all()
        assert (memory[offset + x.nbytes :] == -1).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.uint64, np.complex128])
@pytest.mark.parametrize("threads", [1, 3])
def test_every_order_of_short_axes(dtype, threads):
    lw.set_num_threads(threads)
    x = random_bits((3, 211, 7, 1, 19), dtype, 0)[:, ::-1, :, :, ::-1]
    for axes in itertools.permutations(range(x.ndim)):
        expected = x.transpose(axes)
        assert_same_bytes(lw.transpose(x, axes), expected)
        padded = np.zeros((*expected.shape[:-1], expected.shape[-1] + 1), dtype)
        assert_same_bytes(lw.transpose(x, axes, out=padded[..., 1:]), expected)
        assert not padded[..., 0].any()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [5, 7, 8, 15])
def test_pixels_of_many_channels_to_planes(isa, dtype, channels):
    for pixels in (16, 17, 33, 35, 67, 1091, 2500):
        x = guarded(random_bits((pixels, channels), dtype, 0))
        assert np.array_equal(lw.transpose(x), x.T)
        assert np.array_equal(lw.transpose(x[:, ::-1]), x.T[::-1])
