"""Hypothesis strategies for shapes and for the ways an array can lie in memory."""

import math
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

_FILLER = 0xA5
# Around the lane counts of every ISA, and the channel counts that have their own loops.
_EXTENTS = (2, 3, 1, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 70, 129, 257)


@st.composite
def shapes(draw, min_rank=0, max_rank=5, max_size=20_000, empty=True):
    """Shapes of at most `max_size` elements; about one in twenty is empty."""
    shape = []
    for _ in range(draw(st.integers(min_rank, max_rank))):
        room = max_size // math.prod(shape)
        shape.append(draw(st.sampled_from([extent for extent in _EXTENTS if extent <= room])))
    if empty and shape and draw(st.sampled_from([False] * 19 + [True])):
        shape[0] = 0
    return tuple(draw(st.permutations(shape)))


@dataclass(frozen=True)
class Layout:
    """Axes from outermost to innermost, each axis's step and padding, and a byte offset."""

    order: tuple[int, ...]
    steps: tuple[int, ...]
    padding: tuple[int, ...]
    offset: int = 0

    def empty(self, shape, dtype):
        """Return an array with this layout, in a buffer of filler bytes."""
        strides, span = [0] * len(shape), np.dtype(dtype).itemsize
        for axis in reversed(self.order):
            strides[axis] = span * self.steps[axis]
            span *= max(shape[axis], 1) * abs(self.steps[axis]) + self.padding[axis]
        start = sum(-min(s, 0) * max(n - 1, 0) for s, n in zip(strides, shape, strict=True))
        buffer = np.full(self.offset + span + 64, _FILLER, np.uint8)
        return np.ndarray(shape, dtype, buffer, self.offset + start, strides)

    def of(self, values):
        """Return a copy of `values` with this layout."""
        array = self.empty(values.shape, values.dtype)
        array[...] = values
        return array

    @staticmethod
    def assert_gaps_untouched(array):
        """Nothing but the elements of an array from `empty` or `of` has been written."""
        buffer = array.base.copy()
        start = array.ctypes.data - array.base.ctypes.data if array.size else 0
        shape, strides = (*array.shape, array.itemsize), (*array.strides, 1)
        np.ndarray(shape, np.uint8, buffer, start, strides)[...] = _FILLER
        assert (buffer == _FILLER).all()


@st.composite
def layouts(draw, rank):
    """Contiguous, permuted, or also stepped, reversed, padded and misaligned."""
    kind = draw(st.sampled_from(["contiguous", "permuted", "sliced", "any"]))
    order = range(rank)
    if kind in ("permuted", "any"):
        order = draw(st.permutations(order))
    if kind in ("contiguous", "permuted"):
        return Layout(tuple(order), (1,) * rank, (0,) * rank)
    steps = draw(st.tuples(*[st.sampled_from([1, 1, 1, -1, 2, -2, 3])] * rank))
    padding = draw(st.tuples(*[st.sampled_from([0, 0, 1])] * rank))
    return Layout(tuple(order), steps, padding, draw(st.sampled_from([0, 8, 1])))


seeds = st.integers(0, 2**16)
thread_counts = st.sampled_from([2, 1, 3, 7])
#: A third of these are large enough to be split between threads.
shapes_of_all_sizes = st.one_of(
    shapes(min_rank=1),
    shapes(min_rank=1, max_size=3000),
    st.sampled_from(
        [(70_001,), (3, 23_003), (257, 263), (2, 67, 9, 61), (3, 151, 150), (2, 2, 17_001)]
    ).flatmap(lambda shape: st.permutations(shape).map(tuple)),
)


@st.composite
def broadcasting_to(draw, shape):
    """`shape` itself, or with leading axes dropped and others cut to 1."""
    if draw(st.booleans()):
        return shape
    kept = shape[draw(st.integers(0, len(shape))) :]
    return tuple(draw(st.sampled_from([extent, 1])) for extent in kept)


def laid_out(data, values):
    """Return a copy of `values` with a layout drawn from Hypothesis's `data`."""
    return data.draw(layouts(values.ndim)).of(values)


def maybe_out(data, shape, dtype):
    """Draw None, or an array to write to."""
    return data.draw(layouts(len(shape))).empty(shape, dtype) if data.draw(st.booleans()) else None


def assert_result(result, expected, out, compare, note=""):
    """`result` is `out`, written with nothing around it, or else is new, aligned and writable."""
    compare(result, expected, note)
    if out is None:
        assert result.flags.writeable
        assert result.size == 0 or result.ctypes.data % 64 == 0
    else:
        assert result is out
        Layout.assert_gaps_untouched(out)
        # The next call must not be able to pass on what this one wrote.
        out.base[...] = _FILLER
