"""Slice, Concat, Split, Expand, Tile and Pad give what NumPy gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanewise as lw
from support import (
    PLAIN_TYPES,
    assert_same_bits,
    broadcasting_to,
    each_isa,
    laid_out,
    random_bits,
    shapes,
)
from support.primitives import check

types = st.sampled_from([dtype for dtype in PLAIN_TYPES if dtype.isnative and dtype.kind != "b"])
small_shapes = shapes(min_rank=1, max_rank=4, max_size=600)
PAD_MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]


def per_axis(data, shape, low, high):
    return tuple(data.draw(st.integers(low, high)) for _ in shape)


def check_everywhere(data, op, inputs, reference):
    inputs = [laid_out(data, x) for x in inputs]
    for _ in each_isa():
        check(data, op, inputs, reference(*inputs))


@given(st.data(), small_shapes, types)
def test_slice(data, shape, dtype):
    axes = data.draw(st.lists(st.integers(0, len(shape) - 1), unique=True))
    bounds = st.integers(-9, 9) | st.sampled_from([-(2**63), 2**63 - 1])
    starts, ends = ([data.draw(bounds) for _ in axes] for _ in range(2))
    steps = [data.draw(bounds.filter(bool)) for _ in axes]
    index = [slice(None)] * len(shape)
    for axis, *parts in zip(axes, starts, ends, steps, strict=True):
        index[axis] = slice(*parts)
    op = lw.Primitive("Slice", {"starts": starts, "ends": ends, "axes": axes, "steps": steps})
    check_everywhere(data, op, [random_bits(shape, dtype)], lambda x: x[tuple(index)])


@given(st.data(), small_shapes, types, st.lists(st.integers(0, 5), min_size=1, max_size=9))
def test_concat_and_split(data, shape, dtype, sizes):
    axis = data.draw(st.integers(0, len(shape) - 1))
    parts = [
        random_bits((*shape[:axis], size, *shape[axis + 1 :]), dtype, seed)
        for seed, size in enumerate(sizes)
    ]
    concat = lw.Primitive("Concat", {"axis": axis - len(shape)})
    check_everywhere(data, concat, parts, lambda *xs: np.concatenate(xs, axis))
    split = lw.Primitive("Split", {"axis": axis, "sizes": sizes})
    cuts = np.cumsum(sizes)[:-1]
    whole = np.concatenate(parts, axis)
    check_everywhere(data, split, [whole], lambda x: tuple(np.split(x, cuts, axis)))


@given(st.data(), small_shapes, types)
def test_expand_broadcasts_both_ways(data, shape, dtype):
    own, target = (data.draw(broadcasting_to(shape)) for _ in range(2))
    both = np.broadcast_shapes(own, target)
    op = lw.Primitive("Expand", {"shape": target})
    check_everywhere(data, op, [random_bits(own, dtype)], lambda x: np.broadcast_to(x, both))


@given(st.data(), small_shapes, types)
def test_tile(data, shape, dtype):
    repeats = per_axis(data, shape, data.draw(st.sampled_from([1, 1, 1, 0])), 3)
    op = lw.Primitive("Tile", {"repeats": repeats})
    check_everywhere(data, op, [random_bits(shape, dtype)], lambda x: np.tile(x, repeats))


@pytest.mark.parametrize("mode", PAD_MODES)
@given(st.data(), shapes(min_rank=1, max_rank=3, max_size=200, empty=False), types)
def test_pad(mode, data, shape, dtype):
    before, after = (per_axis(data, shape, 0, 11) for _ in range(2))
    op = lw.Primitive("Pad", {"before": before, "after": after, "mode": mode})

    def padded(x):

        if mode == "constant":
            result = np.zeros(np.add(before, after) + shape, x.dtype)
            result[tuple(slice(b, b + n) for b, n in zip(before, shape, strict=True))] = x
            return result
        # Some versions of NumPy lose the period in wide margins that differ in width.
        for axis, (b, a) in enumerate(zip(before, after, strict=True)):
            width = 12 * shape[axis]
            sources = np.pad(np.arange(shape[axis]), width, mode)
            x = x.take(sources[width - b : width + shape[axis] + a], axis)
        return x

    check_everywhere(data, op, [random_bits(shape, dtype)], padded)


def test_pad_takes_a_weak_value_and_an_empty_array():
    pad = lw.Primitive("Pad", {"before": (1,), "after": (2,)})
    assert_same_bits(pad(np.float32([5]), 0.5), np.float32([0.5, 5, 0.5, 0.5]))
    assert_same_bits(pad(np.int8([]), -3), np.int8([-3, -3, -3]))


def test_quantized_padding_is_the_code_of_zero():
    codes = lw.QuantizedArray(np.int8([1, 2]), lw.Quantization(0.5, -7))
    padded = lw.Primitive("Pad", {"before": (1,), "after": (1,)})(codes)
    assert padded.values.tolist() == [-7, 1, 2, -7]
    assert padded.quantization == codes.quantization


def test_threads_share_large_pieces():
    lw.set_num_threads(2)
    x = random_bits((700, 900), "u4")
    assert_same_bits(lw.Primitive("Concat", {"axis": 1})(x, x[::-1]), np.hstack([x, x[::-1]]))
    pad = lw.Primitive("Pad", {"before": (600, 3), "after": (5, 800), "mode": "reflect"})
    assert_same_bits(pad(x), np.pad(x, ((600, 5), (3, 800)), "reflect"))


X = np.zeros((2, 3), "f4")
CHANNELS = lw.QuantizedArray(np.zeros((2, 3), "i1"), lw.Quantization([1, 2], [0, 0], axis=0))


@pytest.mark.parametrize(
    ("name", "attributes", "inputs", "error", "cause"),
    [
        ("Slice", {"starts": [0]}, [X], ValueError, "ends"),
        ("Slice", {"starts": [0], "ends": [1, 1]}, [X], ValueError, "as many"),
        ("Slice", {"starts": [0], "ends": [1], "steps": [0]}, [X], ValueError, "no zero"),
        ("Slice", {"starts": [0, 0], "ends": [1, 1], "axes": [1, -1]}, [X], ValueError, "twice"),
        ("Slice", {"starts": [0] * 3, "ends": [1] * 3}, [X], ValueError, "axis"),
        ("Slice", {"starts": [1], "ends": [2]}, [CHANNELS], ValueError, "per tensor"),
        ("Concat", {}, [X, X.T], ValueError, "differ only along axis 0"),
        ("Concat", {}, [X, X[0]], ValueError, "differ only along axis 0"),
        ("Concat", {}, [X, X.astype("f8")], TypeError, "one type"),
        ("Split", {"sizes": [1, 2]}, [X], ValueError, "add up"),
        ("Split", {"sizes": [3, -1]}, [X], ValueError, "negative"),
        ("Expand", {"shape": [4]}, [X], ValueError, "broadcast"),
        ("Tile", {"repeats": [2]}, [X], ValueError, "each axis"),
        ("Tile", {"repeats": [2**62, 1]}, [X], ValueError, "below 2\\^63"),
        ("Pad", {"before": [1, 1], "after": [1]}, [X], ValueError, "each axis"),
        ("Pad", {"before": [1], "after": [1], "mode": "mean"}, [X[0]], ValueError, "reflect"),
        ("Pad", {"before": [1], "after": [1], "mode": "edge"}, [X[0, :0]], ValueError, "repeat"),
        ("Pad", {"before": [1], "after": [1]}, [X[0], X[0]], ValueError, "shape \\(\\)"),
    ],
)
def test_bad_calls_name_their_cause(name, attributes, inputs, error, cause):
    with pytest.raises(error, match=f"\\[{name}\\].*{cause}"):
        lw.Primitive(name, attributes)(*inputs)
