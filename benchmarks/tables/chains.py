"""Chains of plain arithmetic on two arrays, which must give NumPy's bits."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import lanewise as lw

from .. import peers
from ..data import Shape, values
from ..model import Array, Case, Recipe, Tolerance

#: The literals of the functions below, for peers that would take a literal as float64.
CONSTANTS = {"a": 0.3, "b": 1.5, "c": 0.7, "d": 1.1}


def four(x: Any, y: Any) -> Any:
    return ((x - y) * 0.3 + 1.5) * x


def twelve(x: Any, y: Any) -> Any:
    u = x * y - 1.5
    t = (x * 0.3 + y) * u + 0.7
    return (t * x - y) * 1.1 + u * u - x


def _four_in_place(x: Any, y: Any) -> Any:
    t = x - y
    t *= 0.3
    t += 1.5
    t *= x
    return t


def _twelve_in_place(x: Any, y: Any) -> Any:
    u = x * y
    u -= 1.5
    t = x * 0.3
    t += y
    t *= u
    t += 0.7
    t *= x
    t -= y
    t *= 1.1
    u *= u
    t += u
    t -= x
    return t


def _case(function: Callable[..., Any], x: Array, y: Array, recipes: list[Recipe]) -> Case:
    # Peers may fuse a product with a sum, or regroup them.
    loose = Tolerance(absolute=1000 * float(np.finfo(x.dtype).eps))
    call = partial(lw.fuse(function), x, y)
    return Case(call, function(x, y), (x, y), recipes, peer_tolerance=loose)


def four_ops(shape: Shape, dtype: str) -> Case:
    x, y = (values(shape, dtype, seed) for seed in (1, 2))
    a, b = (x.dtype.type(CONSTANTS[name]) for name in "ab")

    def opencv(cv2: Any) -> Any:
        t = cv2.addWeighted(x, 0.3, y, -0.3, 1.5)
        return cv2.multiply(t, x, dst=t)

    nodes = "s = Sub(x, y); m = Mul(s, a); t = Add(m, b); out = Mul(t, x)"
    recipes = [
        peers.numpy(four, x, y, variant="expression"),
        peers.numpy(_four_in_place, x, y, variant="in place"),
        peers.torch_eager(lambda torch, x, y: _four_in_place(x, y), x, y),
        peers.torch_compile(lambda torch, x, y: four(x, y), x, y),
        peers.onnxruntime(nodes, {"x": x, "y": y}, a=a, b=b),
        peers.numexpr("((x - y) * a + b) * x", x=x, y=y, a=a, b=b),
        peers.jax_jit(lambda jax, x, y: four(x, y), x, y),
        peers.numba("fused.four_ops", x.ravel(), y.ravel(), a, b),
        peers.opencv(lambda cv2: partial(opencv, cv2)),
    ]
    return _case(four, x, y, recipes)


def twelve_ops(shape: Shape, dtype: str) -> Case:
    x, y = (values(shape, dtype, seed) for seed in (1, 2))
    constants: dict[str, Any] = {name: x.dtype.type(value) for name, value in CONSTANTS.items()}

    def torch_form(torch: Any, x: Any, y: Any) -> Any:
        u = (x * y).sub_(1.5)
        t = torch.add(y, x, alpha=0.3).mul_(u).add_(0.7).mul_(x).sub_(y)
        return t.mul_(1.1).addcmul_(u, u).sub_(x)

    def opencv(cv2: Any) -> Any:
        u, t = cv2.multiply(x, y), cv2.scaleAdd(x, 0.3, y)
        u -= 1.5
        cv2.multiply(t, u, dst=t)
        t += 0.7
        cv2.addWeighted(cv2.multiply(t, x, dst=t), 1.1, y, -1.1, 0, dst=t)
        return cv2.subtract(cv2.add(t, cv2.multiply(u, u, dst=u), dst=t), x, dst=t)

    nodes = (
        "p = Mul(x, y); u = Sub(p, b); t1 = Mul(x, a); t2 = Add(t1, y); t3 = Mul(t2, u);"
        "t4 = Add(t3, c); t5 = Mul(t4, x); t6 = Sub(t5, y); t7 = Mul(t6, d); v = Mul(u, u);"
        "t8 = Add(t7, v); out = Sub(t8, x)"
    )
    expression = "(((x * a + y) * (x * y - b) + c) * x - y) * d + (x * y - b) ** 2 - x"
    recipes = [
        peers.numpy(_twelve_in_place, x, y),
        peers.torch_eager(torch_form, x, y),
        peers.torch_compile(lambda torch, x, y: twelve(x, y), x, y),
        peers.onnxruntime(nodes, {"x": x, "y": y}, **constants),
        peers.numexpr(expression, x=x, y=y, **constants),
        peers.jax_jit(lambda jax, x, y: twelve(x, y), x, y),
        peers.numba("fused.twelve_ops", x.ravel(), y.ravel(), *constants.values()),
        peers.opencv(lambda cv2: partial(opencv, cv2)),
    ]
    return _case(twelve, x, y, recipes)
