"""Table C: fused functions."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..data import Shape, label
from ..model import SHAPES, Case, FirstCall, Row, Table, Target, faster, within
from . import chains, fused_images, fused_layers, fused_reductions, numpy_jobs

# No extent is a multiple of any vector's length.
_ODD = (3001, 251)


def _row(
    title: str, size: str, shape: Shape, build: Callable[..., Case], *targets: Target, **kw: Any
) -> Row:
    return Row(f"{title} {size} {label(shape)}", size, partial(build, shape, **kw), targets)


def _chain_rows() -> Iterator[Row]:
    beats_numexpr = faster(3, "numexpr")
    four = (chains.four_ops, within(1.3), beats_numexpr)
    for dtype in ("float32", "float64"):
        for size in ("L3", "DRAM"):
            shape = SHAPES[size]
            yield _row(f"4-op chain {dtype}", size, shape, *four, dtype=dtype)
            title = f"12-op chain {dtype}"
            yield _row(title, size, shape, chains.twelve_ops, beats_numexpr, dtype=dtype)
    yield _row("4-op chain float32 odd", "L3", _ODD, *four, dtype="float32")
    tiny = (chains.four_ops, faster(2, "numpy"))
    yield _row("4-op chain float32", "tiny", SHAPES["tiny"], *tiny, dtype="float32")


def _rows() -> Iterator[Row]:
    l3 = SHAPES["L3"]
    yield _row("image to CHW", "DRAM", (1080, 1920, 3), fused_images.normalise, within(1.5))
    yield _row("image to CHW odd", "L3", (479, 641, 3), fused_images.normalise, within(1.5))
    yield from _chain_rows()
    yield _row("bias, GELU, residual", "L3", l3, fused_layers.bias_gelu_residual)
    yield _row("SwiGLU", "L3", l3, fused_layers.swiglu)
    yield _row("requantize", "L3", l3, fused_layers.requantize)

    like_built_in = within(1.5, fused_reductions.BUILT_IN)
    yield _row("masked softmax", "L3", (16, 196, 256), fused_reductions.softmax, like_built_in)
    yield _row("layer norm", "L3", (1024, 768), fused_reductions.layer_norm, like_built_in)
    yield _row("squared distance", "L3", l3, fused_reductions.squared_distance, within(1.5))

    yield from numpy_jobs.rows()
    first_call = FirstCall(f"{__package__}.first_call", ("torch.compile", "numba"))
    target = faster(1000, "torch.compile")
    yield Row("first call, 12-op chain", "L2", lambda: first_call, [target], "first call")


TABLE = Table(
    "Fused functions", list(_rows()), mean_speedup=1.5, group_speedups=numpy_jobs.GROUP_SPEEDUPS
)
