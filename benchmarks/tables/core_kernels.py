"""Table A: the core kernels."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..data import Shape, label
from ..model import SHAPES, Case, Row, Table, Target, faster, within
from . import add_mul_add, layout, select

_STREAMING = {"L2": (), "L3": (within(1.15),), "DRAM": (within(1.15),)}
# No extent is a multiple of any vector's length.
_ODD = (3001, 251)


def _row(
    title: str, size: str, shape: Shape, build: Callable[..., Case], *targets: Target, **kw: Any
) -> Row:
    return Row(f"{title} {size} {label(shape)}", size, partial(build, shape, **kw), targets)


def _add_mul_add_rows() -> Iterator[Row]:
    floats, quantized, l3 = add_mul_add.floats, add_mul_add.quantized, SHAPES["L3"]
    title = "add_mul_add float32"
    yield _row(title, "tiny", SHAPES["tiny"], floats, faster(2.5, "numpy"))
    for size, targets in _STREAMING.items():
        yield _row(title, size, SHAPES[size], floats, *targets)
    yield _row(f"{title} odd", "L3", _ODD, floats, within(1.15))
    yield _row(f"{title} NCHW", "L3", (8, 64, 56, 56), floats, within(1.3), axis=1)
    yield _row(f"{title} NCHW odd", "L3", (31, 509, 7, 7), floats, within(1.3), axis=1)
    yield _row(f"{title} RGB", "L3", (512, 512, 3), floats, within(1.3))
    for dtype in ("float16", "bfloat16"):
        yield _row(f"add_mul_add {dtype}", "L3", l3, floats, within(1.3), dtype=dtype)
    for dtype in ("int8", "uint8"):
        target = within(1, add_mul_add.OUR_FLOAT32)
        yield _row(f"add_mul_add {dtype}", "L3", l3, quantized, target, dtype=dtype)


def _select_rows() -> Iterator[Row]:
    for dtype in ("uint8", "float32", "float64"):
        for size, targets in _STREAMING.items():
            yield _row(f"select {dtype}", size, SHAPES[size], select.select, *targets, dtype=dtype)
    yield _row("select float32 odd", "L3", _ODD, select.select, within(1.15), dtype="float32")
    yield _row("where float32", "tiny", SHAPES["tiny"], select.where, within(1, "numpy"))
    for size, shape in {"L2": (16, 49, 64), "L3": (16, 196, 256), "DRAM": (256, 256, 256)}.items():
        yield _row("where mask, scalar", size, shape, select.masked_fill, *_STREAMING[size])


def _layout_rows() -> Iterator[Row]:
    yield _row("reshape transposed", "L3", SHAPES["L3"], layout.flatten_transposed, within(2))
    yield _row("reshape merge heads", "L3", (8, 12, 128, 64), layout.merge_heads, within(2))
    yield _row("reshape sliced", "L3", SHAPES["L3"], layout.flatten_sliced, within(2))
    yield _row("transpose float32", "DRAM", (4096, 4096), layout.matrix, within(2))
    yield _row("transpose float32 odd", "L3", (1021, 787), layout.matrix, within(2))
    yield _row("transpose NCHW to NHWC", "L3", (1, 256, 56, 56), layout.nchw_to_nhwc, within(1.6))
    yield _row("transpose HWC to CHW uint8", "L3", (1080, 1920, 3), layout.hwc_to_chw, within(1.5))


TABLE = Table(
    "Core kernels", [*_add_mul_add_rows(), *_select_rows(), *_layout_rows()], mean_speedup=1.5
)
