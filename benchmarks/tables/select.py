"""Choosing elements by a random mask, half true."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import lanewise as lw

from .. import peers
from ..data import Shape, values
from ..model import Case

_FILL = -10000.0


def _torch_float_mask(torch: Any, mask: Any, x: Any, y: Any) -> Any:
    """On some CPUs, compiled code expands a bool mask one element at a time."""
    return torch.where(mask.float() > 0, x, y)


def select(shape: Shape, dtype: str) -> Case:
    cond, x, y = values(shape, np.bool_, 1), values(shape, dtype, 2), values(shape, dtype, 3)
    mask = cond.view(np.uint8)
    recipes = [
        peers.numpy(np.where, cond, x, y),
        *peers.torch_both(lambda torch, cond, x, y: torch.where(cond, x, y), cond, x, y),
        peers.torch_compile(_torch_float_mask, mask, x, y, variant="float mask"),
        peers.onnxruntime("out = Where(cond, x, y)", {"cond": cond, "x": x, "y": y}),
        peers.numba("kernels.select", mask.ravel(), x.ravel(), y.ravel()),
        peers.opencv(lambda cv2: lambda: cv2.copyTo(x, mask, y.copy())),
    ]
    if x.itemsize > 1:  # numexpr has no 8-bit type.
        recipes.append(peers.numexpr("where(cond, x, y)", cond=cond, x=x, y=y))
    return Case(partial(lw.select, cond, x, y), np.where(cond, x, y), (cond, x, y), recipes)


def where(shape: Shape) -> Case:
    case = select(shape, "float32")
    return replace(case, lanewise=partial(lw.where, *case.reads))


def masked_fill(shape: Shape) -> Case:
    """Attention masking: one mask for all of axis 0, and a scalar where it is false."""
    cond, x = values(shape[1:], np.bool_, 1), values(shape, np.float32, 2)
    fill = np.float32(_FILL)
    mask, rows = cond.view(np.uint8).ravel(), x.reshape(len(x), -1)

    def bind_opencv(cv2: Any) -> Any:
        tiled = np.tile(mask, (len(rows), 1))
        return lambda: cv2.copyTo(rows, tiled, np.full_like(rows, fill))

    recipes = [
        peers.numpy(np.where, cond, x, fill),
        *peers.torch_both(lambda torch, cond, x: torch.where(cond, x, _FILL), cond, x),
        peers.torch_compile(
            _torch_float_mask, cond.view(np.uint8), x, np.array(fill), variant="float mask"
        ),
        peers.onnxruntime("out = Where(cond, x, fill)", {"cond": cond, "x": x}, fill=fill),
        peers.numexpr("where(cond, x, fill)", cond=cond, x=x, fill=fill),
        peers.numba("kernels.masked_fill", mask, rows, fill),
        peers.opencv(bind_opencv),
    ]
    return Case(partial(lw.where, cond, x, _FILL), np.where(cond, x, fill), (cond, x), recipes)
