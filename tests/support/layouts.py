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
