"""Copies that change the order of elements."""

from functools import partial
from typing import Any

import numpy as np

import lanewise as lw

from .. import peers
from ..data import Shape, values
from ..model import Array, Call, Case, Recipe


def _permuting(x: Array, axes: Shape) -> list[Recipe]:
    view = x.transpose(axes)
    recipes = [
        peers.numpy(np.ascontiguousarray, view),
        *peers.torch_both(lambda torch, x: x.permute(axes).contiguous(), x),
        peers.onnxruntime(f"out = Transpose<perm={list(axes)}>(x)", {"x": x}),
    ]
    if x.itemsize > 1:  # numexpr has no 8-bit type.
        recipes.append(peers.numexpr("x", x=view))
    return recipes


def _transposing(x: Array) -> list[Recipe]:
    """The peers that have a special way with a 2-D array."""
    return [
        peers.opencv(lambda cv2: partial(cv2.transpose, x)),
        *(peers.numba("kernels.transpose", x, n, variant=f"tiles of {n}") for n in (8, 32, 128)),
        peers.numba("kernels.transpose_strips", x, variant="strips"),
    ]


def matrix(shape: Shape) -> Case:
    x = values(shape, np.float32, 1)
    recipes = [*_permuting(x, (1, 0)), *_transposing(x)]
    return Case(partial(lw.transpose, x), x.T.copy(), (x,), recipes)


def nchw_to_nhwc(shape: Shape) -> Case:
    """A batch of one, which makes it a 2-D transpose."""
    x, axes = values(shape, np.float32, 1), (0, 2, 3, 1)
    planes = x.reshape(shape[1], -1)
    recipes = [
        *_permuting(x, axes),
        *_transposing(planes),
        peers.torch_eager(lambda torch, x: x.t().contiguous(), planes, variant="2-D"),
    ]
    return Case(partial(lw.transpose, x, axes), x.transpose(axes).copy(), (x,), recipes)


def hwc_to_chw(shape: Shape) -> Case:
    x, axes = values(shape, np.uint8, 1), (2, 0, 1)
    expected = x.transpose(axes).copy()

    def bind_opencv(cv2: Any) -> Call:
        def call() -> Array:
            out = np.empty_like(expected)
            cv2.split(x, list(out))
            return out

        return call

    recipes = [
        *_permuting(x, axes),
        peers.opencv(bind_opencv),
        peers.numba("kernels.split_three_channels", x.reshape(len(x), -1)),
    ]
    return Case(partial(lw.transpose, x, axes), expected, (x,), recipes)


def _reshaping(view: Array, shape: Shape, base: Array, recipes: list[Recipe]) -> Case:
    call = partial(lw.reshape, view, shape, copy=True)
    return Case(call, view.copy().reshape(shape), (base,), recipes)


def flatten_transposed(shape: Shape) -> Case:
    x = values(shape, np.float32, 1)
    return _reshaping(x.T, (-1,), x, [*_permuting(x, (1, 0)), *_transposing(x)])


def merge_heads(shape: Shape) -> Case:
    """(batch, head, token, feature) to (batch, token, head * feature), as after attention."""
    x, axes = values(shape, np.float32, 1), (0, 2, 1, 3)
    recipes = [
        *_permuting(x, axes),
        peers.numba("kernels.merge_heads", x),
        peers.opencv(lambda cv2: partial(cv2.transposeND, x, axes)),
    ]
    return _reshaping(x.transpose(axes), (shape[0], shape[2], -1), x, recipes)


def flatten_sliced(shape: Shape) -> Case:
    """`shape` is that of the slice, which leaves out columns on both sides."""
    start, stop = 24, 24 + shape[1]
    x = values((shape[0], stop + 40), np.float32, 1)
    view = x[:, start:stop]
    recipes = [
        peers.numpy(np.ascontiguousarray, view),
        *peers.torch_both(lambda torch, x: x[:, start:stop].contiguous(), x),
        peers.onnxruntime(
            "out = Slice(x, start, stop, axis)", {"x": x}, start=[start], stop=[stop], axis=[1]
        ),
        peers.numexpr("x", x=view),
        peers.numba("kernels.copy_columns", x, start, stop),
        peers.opencv(lambda cv2: partial(cv2.copyTo, view, None)),
    ]
    return _reshaping(view, (-1,), view, recipes)
