"""take, against numpy.take."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lanewise as lw
from support import (
    INTEGER_TYPES,
    PLAIN_TYPES,
    assert_result,
    assert_same_bits,
    assert_same_bytes,
    each_isa,
    guarded,
    laid_out,
    maybe_out,
    peak_allocation,
    random_bits,
    seeds,
    shapes,
    thread_counts,
)


def random_indices(shape, extent, dtype=np.int64, seed=0):
    limits = np.iinfo(dtype)
    low, high = max(-extent, limits.min), min(extent - 1, limits.max)
    return np.asarray(np.random.default_rng(seed).integers(low, high + 1, shape)).astype(dtype)


@settings(max_examples=3 * settings().max_examples)
@given(data=st.data(), seed=seeds, threads=thread_counts)
def test_any_type_axis_and_layout(data, seed, threads):
    shape = data.draw(shapes(min_rank=1, max_rank=4, max_size=5000, empty=False))
    table = laid_out(data, random_bits(shape, data.draw(st.sampled_from(PLAIN_TYPES)), seed))
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    room = 50_000 * shape[axis] // table.size
    index_shape = data.draw(shapes(min_rank=len(shape) == 1, max_rank=3, max_size=room))
    index_type = data.draw(st.sampled_from(INTEGER_TYPES))
    indices = laid_out(data, random_indices(index_shape, shape[axis], index_type, seed))
    expected = np.take(table, indices.astype(np.intp), axis)
    out = maybe_out(data, expected.shape, table.dtype)
    lw.set_num_threads(threads)
    for isa in each_isa():
        result = lw.take(table, indices, axis=axis, out=out)
        assert out is not None or result.flags.c_contiguous
        assert_result(result, expected, out, assert_same_bytes, isa)


@pytest.mark.parametrize("side", ["start", "end"])
def test_nothing_is_touched_past_either_end(isa, side):
    for length in (*range(1, 71), 200, 2500):
        table = guarded(random_bits((3, length), np.uint8), side)
        indices = guarded(random_indices(length, 3), side)
        out = guarded(np.zeros((4, length), np.uint8), side)
        assert_same_bytes(lw.take(table, [2, 0, 0, -1], out=out), table[[2, 0, 0, -1]])
        assert_same_bytes(lw.take(table[:, -1], indices), table[indices, -1])


@pytest.mark.parametrize("dtype", ["u1", "u2", "S3", "u4", "u8"])
def test_dense_tables_with_slices_of_any_length(isa, dtype):
    rng = np.random.default_rng(0)
    lw.set_num_threads(1)
    for shape, count in [
        ((1, 9, 1), 1100),
        ((3, 9, 1), 1100),
        ((2, 9, 2), 600),
        ((1, 9, 67), 9),
        ((2, 3, 2377), 5),
        ((1, 2, 131_101), 3),
    ]:
        noise = rng.bytes(np.prod(shape) * np.dtype(dtype).itemsize)
        table = guarded(np.frombuffer(noise, dtype).reshape(shape), "end")
        indices = guarded(rng.integers(-shape[1], shape[1], count), "end")
        assert_same_bytes(lw.take(table, indices, axis=-2), table.take(indices, 1))


@pytest.mark.parametrize("dtype", INTEGER_TYPES)
def test_an_index_out_of_range_is_refused_before_anything_is_written(isa, dtype):
    limits = np.iinfo(dtype)
    table = np.arange(1, 6)
    for stray in (5, limits.max, *((-6, limits.min) if limits.min else ())):
        for count, place in ((1, 0), (19, 0), (19, 9), (19, 18), (70_001, 70_000)):
            indices = np.zeros(count, dtype)
            indices[place] = stray
            for out in (None, np.zeros(count, table.dtype)):
                with pytest.raises(IndexError, match=rf"\[take\] .* extent 5, got index {stray}$"):
                    lw.take(table, indices, out=out)
                assert out is None or not out.any()


@pytest.mark.parametrize(("dtype", "extent"), [(np.uint8, 256), (np.int8, 128)])
def test_a_table_that_just_holds_every_index(dtype, extent):
    indices, out = np.arange(256).astype(dtype), np.zeros(256, int)
    with pytest.raises(IndexError):
        lw.take(np.arange(extent - 1), indices, out=out)
    assert not out.any()
    assert_same_bytes(lw.take(np.arange(extent), indices, out=out), np.arange(extent)[indices])


def test_empty_and_scalar_results():
    assert lw.take(np.ones((3, 2)), []).shape == (0, 2)
    assert lw.take(np.ones((0, 2)), np.zeros((4, 0), int)).shape == (4, 0, 2)
    assert lw.take(np.ones((3, 0)), np.broadcast_to(2, 2**40)).shape == (2**40, 0)
    result = lw.take(np.float32([4, 5]), -1)
    assert (type(result), result) == (np.float32, 5)
    for shape, index in (((0,), 0), ((0, 2), -1), ((3, 0), 3), ((3,), 2**70)):
        with pytest.raises(IndexError, match=f"got index {index}"):
            lw.take(np.ones(shape), [index])


def test_broadcast_and_byte_swapped_indices():
    table = np.arange(12).reshape(4, 3)
    for indices in (np.broadcast_to([3, -4], (50, 2)), np.array([1, 3], ">i2")):
        assert_same_bytes(lw.take(table, indices), table[indices])


def test_the_output_may_be_an_input():
    order = np.random.default_rng(0).permutation(5000)
    expected = order[order]
    assert_same_bytes(lw.take(order, order, out=order), expected)


def test_indices_are_not_widened_all_at_once():
    indices = np.zeros((1000, 1000), np.uint8).T
    out = np.empty(indices.shape, np.uint8)
    assert peak_allocation(lambda: lw.take(np.ones(9, np.uint8), indices, out=out)) < 2**16


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"indices": [0.0]}, TypeError, "indices of an integer type, got float64"),
        ({"indices": [True]}, TypeError, "indices of an integer type, got bool"),
        ({"indices": np.zeros((1,) * 16, int)}, ValueError, "rank of at most 16, got 17"),
        ({"table": np.array([None])}, TypeError, "plain fixed-size data"),
        ({"table": 3}, np.exceptions.AxisError, "rank 0"),
        ({"axis": -3}, np.exceptions.AxisError, "rank 2, got axis -3"),
        ({"axis": None}, TypeError, "an integer for axis"),
        ({"out": np.ones((2, 3))}, ValueError, r"out of shape \(1, 3\)"),
        ({"out": np.ones((1, 3), int)}, TypeError, "out of type float64"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=rf"\[take\] expected .*{message}"):
        lw.take(**{"table": np.ones((2, 3)), "indices": [0]} | options)


@pytest.mark.parametrize("dtype", ["u1", "f4", "c16"])
@pytest.mark.parametrize("step", [-1, 2, 3])
def test_long_slices_that_are_reversed_or_stepped(isa, dtype, step):
    rng = np.random.default_rng(0)
    table = rng.integers(0, 200, (3, 7, 2, 1_001)).astype(dtype)[..., ::step]
    for axis in range(3):
        indices = rng.integers(-2, 2, (2, 9))
        assert_same_bits(lw.take(table, indices, axis=axis), table.take(indices, axis))
