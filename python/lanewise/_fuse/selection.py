"""Which elements of a value an array shows."""

from __future__ import annotations

import math
from functools import lru_cache
from types import SimpleNamespace
from typing import NamedTuple, TypeAlias

import numpy as np

from lanewise._types import Array

Shape: TypeAlias = tuple[int, ...]

# Where stand-ins claim to lie. Their elements have no bytes, so nothing is ever read there.
_ORIGIN = 1 << 40


class Selection(NamedTuple):
    """Strides and offset count elements: of a value in C order, or of an operand's memory."""

    shape: Shape
    strides: tuple[int, ...]
    offset: int = 0

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def stand_in(self, is_writable: bool = True) -> Array:
        """Return an array from which NumPy itself can work out a view, or the error in one."""
        interface = {
            "version": 3,
            "typestr": "|V0",
            "shape": self.shape,
            "strides": self.strides,
            "data": (_ORIGIN + self.offset, not is_writable),
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface))

    def is_dense(self) -> bool:
        """Whether the elements follow one another without gaps."""
        dense = whole(self.shape).strides
        pairs = zip(self.shape, self.strides, dense, strict=True)
        return all(n == 1 or own == wanted for n, own, wanted in pairs)

    def may_repeat(self) -> bool:
        """Whether an element may be selected twice."""
        reach = 0
        for step, extent in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if extent > 1 and step <= reach:
                return True
            reach += step * (extent - 1)
        return False

    def reshaped(self, shape: Shape) -> Selection | None:
        """Return the same elements in another shape, if strides can describe that."""
        axes = [(n, step) for n, step in zip(self.shape, self.strides, strict=True) if n > 1]
        strides = []
        left, step = 1, 1  # Of a run of evenly spaced elements: what no new axis has taken yet.
        for extent in reversed(shape):
            while left % extent:
                outer, outer_step = axes.pop()
                if left == 1:
                    step = outer_step
                elif outer_step != step * left:
                    return None
                left *= outer
            strides.append(step)
            left, step = left // extent, step * extent
        return Selection(shape, tuple(reversed(strides)), self.offset)


@lru_cache(maxsize=256)
def whole(shape: Shape) -> Selection:
    """Return the selection of every element."""
    return Selection(shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))


def selection_of(stand_in: Array) -> Selection:
    """Reverse `Selection.stand_in`."""
    offset = stand_in.__array_interface__["data"][0] - _ORIGIN
    return Selection(stand_in.shape, stand_in.strides, offset)
