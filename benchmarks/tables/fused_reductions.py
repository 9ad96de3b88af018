"""Reductions and normalisations written in plain NumPy, checked against float64."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import lanewise as lw

from .. import peers
from ..data import Shape, values
from ..model import Array, Case, Tolerance
from . import maths

#: Lanewise's own function for the same job.
BUILT_IN = "built-in"
_TOLERANCE = Tolerance(1e-5, 4e-6)
_PEER_TOLERANCE = Tolerance(1e-4, 1e-5)


def softmax(shape: Shape) -> Case:
    """Each matrix of the batch has a mask for its columns. The built-in has no mask to apply."""
    built_in = maths.softmax(shape, axis=-1)
    x, mask = built_in.reads[0], values((shape[0], 1, shape[2]), np.bool_, 2)

    def masked_softmax(x: Array, mask: Array) -> Any:
        scores = np.where(mask, x, -np.inf)
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        return weights / weights.sum(-1, keepdims=True)

    # Peers add the mask, which is quicker for them than to choose.
    penalty = np.where(mask, np.float32(0), np.float32(-1e30))

    def numpy() -> Array:
        t: Array = x + penalty
        t -= t.max(-1, keepdims=True)
        np.exp(t, out=t)
        t *= 1 / t.sum(-1, keepdims=True)
        return t

    nodes = "scores = Add(x, penalty); out = Softmax<axis=-1>(scores)"
    recipes = [
        peers.numpy(numpy),
        *peers.torch_both(lambda torch, x, penalty: torch.softmax(x + penalty, -1), x, penalty),
        peers.onnxruntime(nodes, {"x": x, "penalty": penalty}),
        peers.jax_jit(lambda jax, x, penalty: jax.nn.softmax(x + penalty), x, penalty),
        peers.numba("fused.masked_softmax", x, mask),
    ]
    expected = masked_softmax(x.astype(np.float64), mask).astype(np.float32)
    call, tolerance = partial(lw.fuse(masked_softmax), x, mask), built_in.tolerance
    return Case(call, expected, (x,), recipes, tolerance, _PEER_TOLERANCE, {BUILT_IN: built_in})


def layer_norm(shape: Shape) -> Case:
    built_in = maths.layer_norm(shape)
    eps = built_in.lanewise.keywords["eps"]

    def normalise(x: Array, weight: Array, bias: Array) -> Any:
        centred = x - x.mean(-1, keepdims=True)
        variance = (centred**2).mean(-1, keepdims=True)
        return centred / np.sqrt(variance + eps) * weight + bias

    def jax_form(jax: Any, x: Any, weight: Any, bias: Any) -> Any:
        return jax.nn.standardize(x, epsilon=eps) * weight + bias

    call = partial(lw.fuse(normalise), *built_in.lanewise.args)
    recipes = [*built_in.recipes, peers.jax_jit(jax_form, *built_in.lanewise.args)]
    return replace(built_in, lanewise=call, recipes=recipes, baselines={BUILT_IN: built_in})


def squared_distance(shape: Shape) -> Case:
    x, y = (values(shape, np.float32, seed) for seed in (1, 2))

    def distance(x: Array, y: Array) -> Any:
        return np.sum((x - y) ** 2)

    def numpy() -> Any:
        difference = (x - y).ravel()
        return np.einsum("i,i", difference, difference)

    def torch_dot(torch: Any, x: Any, y: Any) -> Any:
        difference = (x - y).ravel()
        return difference @ difference

    nodes = "d = Sub(x, y); out = ReduceSumSquare<keepdims=0>(d)"
    recipes = [
        peers.numpy(numpy),
        peers.torch_eager(torch_dot, x, y),
        peers.torch_compile(lambda torch, x, y: ((x - y) ** 2).sum(), x, y),
        peers.onnxruntime(nodes, {"x": x, "y": y}),
        peers.numexpr("sum((x - y) ** 2)", x=x, y=y),
        peers.jax_jit(lambda jax, x, y: ((x - y) ** 2).sum(), x, y),
        peers.numba("fused.squared_distance", x.ravel(), y.ravel()),
        peers.opencv(lambda cv2: lambda: np.float32(cv2.norm(x, y, cv2.NORM_L2SQR))),
    ]
    expected = np.asarray(distance(x.astype(np.float64), y), np.float32)
    # Some peers keep one running total in float32.
    return Case(
        partial(lw.fuse(distance), x, y), expected, (x, y), recipes, _TOLERANCE, Tolerance(1e-2)
    )
