"""Reductions of a float32 matrix along one axis."""

import math
from functools import partial
from typing import Any

import numpy as np

import lanewise as lw

from .. import peers
from ..data import Shape, values
from ..model import Array, Case, Recipe, Tolerance

_ULP = 2.0**-23
_TORCH = {"sum": "sum", "mean": "mean", "max": "amax", "argmax": "argmax"}
_ONNX = {"sum": "ReduceSum", "mean": "ReduceMean", "max": "ReduceMax"}
_OPENCV = {"sum": "REDUCE_SUM", "mean": "REDUCE_AVG", "max": "REDUCE_MAX"}
# Rows of three fill no vector. To reduce axis 0, an expert first folds this many into one.
_FOLD = 320


def _argmax_recipes(x: Array, axis: int) -> list[Recipe]:
    if x.shape[1] != 3:
        loop = peers.numba(f"operators.argmax_axis{axis}", x)
    elif axis == 0:
        loop = peers.numba("operators.argmax_axis0", x.reshape(-1, _FOLD * 3))
    else:
        loop = peers.numba("operators.argmax_axis1_of_three", x.ravel())
    return [
        loop,
        peers.torch_eager(lambda torch, x: x.max(axis).indices, x, variant="max"),
        peers.onnxruntime(f"out = ArgMax<axis={axis}, keepdims=0>(x)", {"x": x}),
        peers.opencv(lambda cv2: lambda: cv2.reduceArgMax(x, axis).astype(np.int64)),
    ]


def _folded_recipes(x: Array, name: str, scale: np.float32) -> list[Recipe]:
    wide, method = x.reshape(-1, _FOLD * 3), _TORCH[name]
    reduce = getattr(np, name)

    def torch_form(torch: Any, wide: Any) -> Any:
        return getattr(torch, method)(getattr(torch, method)(wide, 0).view(-1, 3), 0)

    return [
        peers.numpy(lambda: reduce(reduce(wide, 0).reshape(-1, 3), 0), variant="folded"),
        peers.torch_eager(torch_form, wide, variant="folded"),
        peers.torch_compile(torch_form, wide, variant="folded"),
        peers.numba(f"operators.{'max' if name == 'max' else 'sum'}_axis0", wide, scale),
    ]


def _by_columns(x: Array, name: str) -> Array:
    combine = np.maximum if name == "max" else np.add
    t: Array = combine(x[:, 0], x[:, 1])
    combine(t, x[:, 2], out=t)
    return np.divide(t, 3, out=t) if name == "mean" else t


def _value_recipes(x: Array, name: str, axis: int) -> list[Recipe]:
    scale = np.float32(1 / x.shape[axis] if name == "mean" else 1)
    kind = "max" if name == "max" else "sum"
    recipes = [
        peers.onnxruntime(f"out = {_ONNX[name]}<keepdims=0>(x, axes)", {"x": x}, axes=[axis]),
        peers.opencv(lambda cv2: partial(cv2.reduce, x, axis, getattr(cv2, _OPENCV[name]))),
        peers.numexpr(f"sum(x * scale, axis={axis})", x=x, scale=scale)
        if name == "mean"
        else peers.numexpr(f"{name}(x, axis={axis})", x=x),
    ]
    if kind == "sum":
        weights = np.full(x.shape[axis], scale)

        def product(torch: Any, x: Any, weights: Any) -> Any:
            return x @ weights if axis else weights @ x

        # NumPy's own matrix product would not keep to the thread count.
        subscripts = "ij,j->i" if axis else "ij,i->j"
        recipes.append(peers.numpy(np.einsum, subscripts, x, weights, variant="einsum"))
        recipes.append(peers.torch_eager(product, x, weights, variant="matrix product"))
    if x.shape[1] != 3:
        return [*recipes, peers.numba(f"operators.{kind}_axis{axis}", x, scale)]
    if axis == 0:
        return [*recipes, *_folded_recipes(x, name, scale)]
    return [
        *recipes,
        peers.numpy(_by_columns, x, name, variant="by columns"),
        peers.numba(f"operators.{kind}_axis1_of_three", x.ravel(), scale),
    ]


def reduce(shape: Shape, name: str, axis: int) -> Case:
    x, method = values(shape, np.float32, 1), _TORCH[name]
    recipes = [
        peers.numpy(getattr(x, name), axis),
        *peers.torch_both(lambda torch, x: getattr(torch, method)(x, axis), x),
        *(_argmax_recipes(x, axis) if name == "argmax" else _value_recipes(x, name, axis)),
    ]
    call = partial(getattr(lw, name), x, axis=axis)
    if name in ("max", "argmax"):
        return Case(call, getattr(x, name)(axis), (x,), recipes)
    count = shape[axis]
    unit = _ULP / count if name == "mean" else _ULP
    return Case(
        call,
        getattr(x, name)(axis, dtype=np.float64).astype(np.float32),
        (x,),
        recipes,
        # The error of a pairwise sum grows as the root of the count, a running sum's as the count.
        tolerance=Tolerance(absolute=32 * math.sqrt(count) * unit),
        peer_tolerance=Tolerance(absolute=4 * count * unit),
    )
