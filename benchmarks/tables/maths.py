"""Normalisations and elementwise functions, checked against float64."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import lanewise as lw

from .. import peers
from ..data import Shape, values
from ..model import Array, Case, Recipe, Tolerance

_ULP = 2.0**-23
_EPS = 1e-5
# Several peers trade accuracy for speed.
_PEER_TOLERANCE = Tolerance(1e-4, 1e-5)


def _case(call: partial[Any], exact: Array, recipes: list[Recipe], tolerance: Tolerance) -> Case:
    return Case(call, exact.astype(np.float32), call.args[:1], recipes, tolerance, _PEER_TOLERANCE)


def softmax(shape: Shape, axis: int) -> Case:
    def numpy(x: Array) -> Array:
        t: Array = x - x.max(axis, keepdims=True)
        np.exp(t, out=t)
        t *= 1 / t.sum(axis, keepdims=True)
        return t

    x = values(shape, np.float32, 1, -4, 4)
    recipes = [
        peers.numpy(numpy, x),
        *peers.torch_both(lambda torch, x: torch.softmax(x, axis), x),
        peers.onnxruntime(f"out = Softmax<axis={axis}>(x)", {"x": x}),
        peers.numba(f"operators.softmax_axis{axis}", x),
    ]
    exact = numpy(x.astype(np.float64))
    return _case(partial(lw.softmax, x, axis), exact, recipes, Tolerance(32 * _ULP))


def _rms_norm(x: Array, weight: Array, out: Array | None = None) -> Array:
    mean_square = np.einsum("ij,ij->i", x, x)[:, None] / x.shape[1]
    t: Array = np.multiply(x, 1 / np.sqrt(mean_square + _EPS), out=out)
    t *= weight
    return t


def _layer_norm(x: Array, weight: Array, bias: Array) -> Array:
    t: Array = x - x.mean(1, keepdims=True)
    _rms_norm(t, weight, out=t)
    t += bias
    return t


def layer_norm(shape: Shape) -> Case:
    x = values(shape, np.float32, 1)
    weight, bias = (values(shape[1:], np.float32, seed) for seed in (2, 3))

    def torch_form(torch: Any, x: Any, weight: Any, bias: Any) -> Any:
        return torch.layer_norm(x, weight.shape, weight, bias, _EPS)

    node = f"out = LayerNormalization<epsilon={_EPS:f}>(x, weight, bias)"
    recipes = [
        peers.numpy(_layer_norm, x, weight, bias),
        *peers.torch_both(torch_form, x, weight, bias),
        peers.onnxruntime(node, {"x": x}, weight=weight, bias=bias),
        peers.numba("operators.layer_norm", x, weight, bias, np.float32(_EPS)),
    ]
    call = partial(lw.layer_norm, x, weight, bias, eps=_EPS)
    exact = _layer_norm(x.astype(np.float64), weight, bias)
    return _case(call, exact, recipes, Tolerance(absolute=32 * _ULP))


def rms_norm(shape: Shape) -> Case:
    x, weight = values(shape, np.float32, 1), values(shape[1:], np.float32, 2)
    node = f"out = RMSNormalization<epsilon={_EPS:f}>(x, weight)"
    recipes = [
        peers.numpy(_rms_norm, x, weight),
        *peers.torch_both(lambda torch, x, w: torch.rms_norm(x, w.shape, w, _EPS), x, weight),
        peers.onnxruntime(node, {"x": x}, weight=weight),
        peers.numba("operators.rms_norm", x, weight, np.float32(_EPS)),
    ]
    exact = _rms_norm(x.astype(np.float64), weight)
    return _case(partial(lw.rms_norm, x, weight, eps=_EPS), exact, recipes, Tolerance(16 * _ULP))


def _unary(name: str, x: Array, exact: Callable[[Array], Array], *others: Recipe) -> Case:
    def torch_form(torch: Any, x: Any) -> Any:
        return getattr(torch.nn.functional if name == "gelu" else torch, name)(x)

    recipes = [
        *others,
        *peers.torch_both(torch_form, x),
        peers.onnxruntime(f"out = {name.capitalize()}(x)", {"x": x}),
        peers.numba(f"operators.{name}", x.ravel()),
    ]
    # 4 ULP, and half a ULP for rounding the reference.
    tolerance = Tolerance(4.5 * _ULP, 2 * _ULP if name == "gelu" else 0)
    return _case(partial(getattr(lw, name), x), exact(x.astype(np.float64)), recipes, tolerance)


def gelu(shape: Shape) -> Case:
    """The erf form, which NumPy, numexpr and OpenCV lack."""
    x = values(shape, np.float32, 1, -4, 4)
    return _unary("gelu", x, lambda x: x / 2 * np.vectorize(math.erfc)(-x / math.sqrt(2)))


def exp(shape: Shape) -> Case:
    x = values(shape, np.float32, 1, -4, 4)
    opencv = peers.opencv(lambda cv2: partial(cv2.exp, x))
    return _unary("exp", x, np.exp, peers.numpy(np.exp, x), peers.numexpr("exp(x)", x=x), opencv)


def tanh(shape: Shape) -> Case:
    x = values(shape, np.float32, 1, -4, 4)
    return _unary("tanh", x, np.tanh, peers.numpy(np.tanh, x), peers.numexpr("tanh(x)", x=x))


def sigmoid(shape: Shape) -> Case:
    def numpy(x: Array) -> Array:
        t = np.negative(x)
        np.exp(t, out=t)
        t += 1
        return np.divide(1, t, out=t)

    x = values(shape, np.float32, 1, -4, 4)
    numexpr = peers.numexpr("1 / (1 + exp(-x))", x=x)
    return _unary("sigmoid", x, numpy, peers.numpy(numpy, x), numexpr)


def add(shape: Shape) -> Case:
    x, y = (values(shape, np.float32, seed) for seed in (1, 2))
    recipes = [
        peers.numpy(np.add, x, y),
        *peers.torch_both(lambda torch, x, y: x + y, x, y),
        peers.onnxruntime("out = Add(x, y)", {"x": x, "y": y}),
        peers.numexpr("x + y", x=x, y=y),
        peers.numba("operators.add", x.ravel(), y.ravel()),
        peers.opencv(lambda cv2: partial(cv2.add, x, y)),
    ]
    return Case(partial(lw.add, x, y), x + y, (x, y), recipes)
