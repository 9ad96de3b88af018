"""Seeded random operators, types, shapes and layouts, to find where NumPy is faster.

A row's name says how to repeat it: `12x5:F` is a (12, 5) array in Fortran order, and `.1` marks
the axis that a layout applies to. LANEWISE_SWEEP_SEED draws another set of rows.
"""

import math
import os
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import lanewise as lw

from .. import peers
from ..data import Shape, label
from ..model import Array, Case, Row
from . import sweep

_ROWS = 600
# From where the fixed cost of a call stops mattering, to well past L2.
_LOG2_ELEMENTS = (13, 19)
_LAYOUTS = ("C", "C", "F", "permuted", "stepped", "reversed", "cropped", "misaligned")
_COMMON_TYPES = ("float32", "float64", "uint8", "int32", "int64")
_VALUES = (0, 100)


@dataclass(frozen=True)
class _Operand:
    shape: Shape
    layout: str
    #: The axes from outermost to innermost, for "permuted". The other layouts take the first.
    axes: Shape

    def __str__(self) -> str:
        shown = {"permuted": self.axes, "C": (), "F": (), "misaligned": ()}
        axes = "".join(f".{axis}" for axis in shown.get(self.layout, self.axes[:1]))
        return f"{label(self.shape)}:{self.layout}{axes}"

    def make(self, dtype: str, bounds: sweep.Range = _VALUES, seed: int = 0) -> Array:
        x = sweep.operand(dtype, bounds, seed, self.shape)
        axis = self.axes[0]
        before = (slice(None),) * axis
        if self.layout == "F":
            return np.asfortranarray(x)
        if self.layout == "permuted":
            return x.transpose(self.axes).copy().transpose(np.argsort(self.axes))
        if self.layout == "stepped":
            return x.repeat(2, axis)[(*before, slice(None, None, 2))]
        if self.layout == "reversed":
            return np.flip(x, axis)
        if self.layout == "cropped":
            return np.concatenate([x.take([0], axis), x], axis)[(*before, slice(1, None))]
        if self.layout == "misaligned":
            return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
        return x


class _Draw(random.Random):
    def shape(self) -> Shape:
        """Half of all axes but one are as short as channels are."""
        elements = 2 ** self.uniform(*_LOG2_ELEMENTS)
        extents: list[int] = []
        for _ in range(self.randrange(4)):
            room = math.sqrt(elements / math.prod(extents))
            extents.append(
                self.choice([self.randint(2, 8), round(2 ** self.uniform(1, math.log2(room) + 1))])
            )
        extents.append(max(round(elements / math.prod(extents)), 2))
        return tuple(self.sample(extents, len(extents)))

    def axes(self, shape: Shape) -> Shape:
        return tuple(self.sample(range(len(shape)), len(shape)))

    def dtype(self, types: list[str] = sweep.ALL) -> str:
        common = [name for name in types if name in _COMMON_TYPES]
        return self.choice(self.choice([common, types]))

    def operand(self, shape: Shape) -> _Operand:
        return _Operand(shape, self.choice(_LAYOUTS), self.axes(shape))

    def operands(self, count: int) -> list[_Operand]:
        """After the first, each is laid out like it, or differently, or is broadcast."""
        first = self.operand(self.shape())
        operands = [first]
        for _ in range(count - 1):
            smaller = tuple(self.choice([1, extent]) for extent in first.shape)
            operands.append(self.choice([first, self.operand(first.shape), self.operand(smaller)]))
        return operands


#: A name, and how to build its case.
_Drawn = tuple[str, Callable[[], Case]]


def _op_row(op: sweep.Op, dtype: str, operands: list[_Operand]) -> _Drawn:
    def build() -> Case:
        pairs = enumerate(zip(operands, op.operands, strict=True))
        return sweep.op_case(op, [x.make(dtype, bounds, seed) for seed, (x, bounds) in pairs])

    options = (f"{key}={value}".replace(" ", "") for key, value in op.options)
    return " ".join([op.name, *options, dtype, *map(str, operands)]), build


def _elementwise(draw: _Draw) -> _Drawn:
    """Mostly the cheap operators, where a poor loop has nowhere to hide."""
    ops = [*sweep.elementwise(), *sweep.composites()]
    cheap = [op for op in ops if op.name in ("add", "multiply", "maximum", "less", "negative")]
    op = draw.choice(draw.choice([ops, cheap]))
    return _op_row(op, draw.dtype(op.types), draw.operands(len(op.operands)))


def _reduction(draw: _Draw) -> _Drawn:
    op, x = draw.choice(list(sweep.reductions())), draw.operand(draw.shape())
    axes = draw.axes(x.shape)
    several = tuple(sorted(axes[:2])) if "arg" not in op.name else axes[0]
    op = replace(op, options=(("axis", draw.choice([None, axes[0], axes[0], several])),))
    # NumPy's float16 sums overflow at these sizes.
    types = [name for name in op.types if name != "float16" or not op.ulps]
    return _op_row(op, draw.dtype(types), [x])


def _astype(draw: _Draw) -> _Drawn:
    source, target, x = draw.dtype(), draw.dtype(), draw.operand(draw.shape())
    return f"astype {source} to {target} {x}", lambda: sweep.astype_case(x.make(source), target)


def _where(draw: _Draw) -> _Drawn:
    dtype, (x, cond, y) = draw.dtype(), draw.operands(3)
    return (
        f"where {dtype} {cond} {x} {y}",
        lambda: sweep.where_case(cond.make("bool"), x.make(dtype, seed=1), y.make(dtype, seed=2)),
    )


def _take(draw: _Draw) -> _Drawn:
    dtype, x = draw.dtype(), draw.operand(draw.shape())
    axis = draw.randrange(len(x.shape))
    return f"take axis={axis} {dtype} {x}", lambda: sweep.take_case(x.make(dtype), axis)


def _transpose(draw: _Draw) -> _Drawn:
    dtype, operand = draw.dtype(), draw.operand(draw.shape())
    axes = draw.axes(operand.shape)

    def build() -> Case:
        x = operand.make(dtype)
        copy = x.transpose(axes).copy
        return Case(partial(lw.transpose, x, axes), copy(), (x,), [peers.numpy(copy)])

    return f"transpose axes={''.join(map(str, axes))} {dtype} {operand}", build


def rows() -> Iterator[Row]:
    draw = _Draw(int(os.environ.get("LANEWISE_SWEEP_SEED", "0")))
    families = (
        _elementwise,
        _elementwise,
        _reduction,
        _reduction,
        _astype,
        _where,
        _take,
        _transpose,
    )
    for number in range(_ROWS):
        name, build = families[number % len(families)](draw)
        yield sweep.row(f"random {name}", build)
