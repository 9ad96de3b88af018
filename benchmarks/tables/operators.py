"""Table B: the operators, on float32."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..data import Shape, label
from ..model import SHAPES, Case, Row, Table, Target, faster, within
from . import conversions, maths, random_sweep, reductions, sweep

_SHAPE = (1024, 768)
_PIXELS = (1080 * 1920, 3)
# No extent is a multiple of any vector's length.
_ODD = (1021, 787)


def _row(title: str, shape: Shape, build: Callable[..., Case], *targets: Target, **kw: Any) -> Row:
    size = "tiny" if shape == SHAPES["tiny"] else "L3"
    return Row(f"{title} {label(shape)}", size, partial(build, shape, **kw), targets)


def _rows() -> Iterator[Row]:
    for axis in (1, 0):
        yield _row(f"softmax axis {axis}", _SHAPE, maths.softmax, faster(1.2), axis=axis)
    yield _row("softmax axis 1 odd", _ODD, maths.softmax, faster(1.2), axis=1)
    yield _row("layer_norm", _SHAPE, maths.layer_norm, within(1.5))
    yield _row("layer_norm odd", _ODD, maths.layer_norm, within(1.5))
    yield _row("rms_norm", _SHAPE, maths.rms_norm, within(1.5))
    yield _row("gelu", _SHAPE, maths.gelu, faster(1.3))
    for function in (maths.exp, maths.tanh, maths.sigmoid):
        yield _row(function.__name__, _SHAPE, function)

    yield _row("quantize", _SHAPE, conversions.quantize, within(1.5))
    yield _row("dequantize", _SHAPE, conversions.dequantize, within(1.3))
    for dtype in ("float16", "bfloat16"):
        yield _row(f"astype {dtype}", _SHAPE, conversions.astype, within(1.3), dtype=dtype)

    reduce = reductions.reduce
    for name in ("sum", "mean", "max", "argmax"):
        for shape in (_SHAPE, _PIXELS):
            for axis in (0, 1):
                yield _row(f"{name} axis {axis}", shape, reduce, within(1.3), name=name, axis=axis)
    yield _row("sum axis 1 odd", _ODD, reduce, within(1.3), name="sum", axis=1)

    yield _row("add tiny", SHAPES["tiny"], maths.add, within(1.5, "numpy"))


TABLE = Table(
    "Operators", list(_rows()), mean_speedup=1.2, sweep=[*sweep.rows(), *random_sweep.rows()]
)
