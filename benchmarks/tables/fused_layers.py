"""Elementwise layers that mix arithmetic with maths functions or quantization."""

import math
from functools import partial
from typing import Any

import numpy as np

import lanewise as lw

from .. import peers
from ..data import Shape, values
from ..model import Array, Case, Tolerance

_TOLERANCE = Tolerance(1e-6, 1e-6)
# Several peers trade accuracy for speed.
_PEER_TOLERANCE = Tolerance(1e-4, 1e-5)


def bias_gelu_residual(shape: Shape) -> Case:
    """The erf form of GELU, which NumPy, numexpr and OpenCV lack."""
    x, residual = (values(shape, np.float32, seed) for seed in (1, 2))
    bias = values(shape[1:], np.float32, 3)

    def layer(x: Array, bias: Array, residual: Array) -> Any:
        return lw.gelu(x + bias) + residual

    def torch_form(torch: Any, x: Any, bias: Any, residual: Any) -> Any:
        return torch.ops.aten.gelu_(x + bias).add_(residual)

    nodes = "s = Add(x, bias); g = Gelu(s); out = Add(g, residual)"
    recipes = [
        *peers.torch_both(torch_form, x, bias, residual),
        peers.onnxruntime(nodes, {"x": x, "residual": residual}, bias=bias),
        peers.jax_jit(lambda jax, x, b, r: jax.nn.gelu(x + b, False) + r, x, bias, residual),
        peers.numba("fused.bias_gelu_residual", x, bias, residual),
    ]
    s = (x + bias).astype(np.float64)
    expected = (s / 2 * np.vectorize(math.erfc)(-s / math.sqrt(2)) + residual).astype(np.float32)
    call = partial(lw.fuse(layer), x, bias, residual)
    return Case(call, expected, (x, residual), recipes, _TOLERANCE, _PEER_TOLERANCE)


def swiglu(shape: Shape) -> Case:
    gate, up = (values(shape, np.float32, seed, -4, 4) for seed in (1, 2))

    def layer(gate: Array, up: Array) -> Any:
        return gate / (1 + np.exp(-gate)) * up

    def numpy() -> Array:
        t: Array = np.negative(gate)
        np.exp(t, out=t)
        t += 1
        np.divide(gate, t, out=t)
        t *= up
        return t

    nodes = "s = Sigmoid(gate); g = Mul(gate, s); out = Mul(g, up)"
    recipes = [
        peers.numpy(numpy),
        *peers.torch_both(
            lambda torch, gate, up: torch.nn.functional.silu(gate).mul_(up), gate, up
        ),
        peers.onnxruntime(nodes, {"gate": gate, "up": up}),
        peers.numexpr("gate / (1 + exp(-gate)) * up", gate=gate, up=up),
        peers.jax_jit(lambda jax, gate, up: jax.nn.silu(gate) * up, gate, up),
        peers.numba("fused.swiglu", gate.ravel(), up.ravel()),
    ]
    expected = layer(gate.astype(np.float64), up).astype(np.float32)
    call = partial(lw.fuse(layer), gate, up)
    return Case(call, expected, (gate, up), recipes, _TOLERANCE, _PEER_TOLERANCE)


def requantize(shape: Shape) -> Case:
    """Dequantize, scale, clip, quantize. Peers may work out a table of the 256 results."""
    codes = values(shape, np.int8, 1)
    scale, zero, new_scale, new_zero = np.float32(0.047), -3, np.float32(0.043), 5
    gain, low, high = 1.7, -5.0, 4.5
    before, after = lw.Quantization(float(scale), zero), lw.Quantization(float(new_scale), new_zero)

    def layer(q: lw.QuantizedArray) -> lw.QuantizedArray:
        return lw.quantize(np.clip(lw.dequantize(q) * gain, low, high), after)

    def reference(codes: Array) -> Array:
        x = np.clip((codes.astype(np.float32) - zero) * scale * gain, low, high)
        result: Array = np.clip(np.rint(x / new_scale) + new_zero, -128, 127).astype(np.int8)
        return result

    # The four steps, folded into a product, a sum and a clamp.
    factor = float(scale * gain / new_scale)
    offset = new_zero - zero * factor
    bounds = [float(bound / new_scale + new_zero) for bound in (low, high)]

    def torch_form(torch: Any, codes: Any) -> Any:
        return codes.float().mul_(factor).add_(offset).clamp_(*bounds).round_().to(torch.int8)

    def jax_form(jax: Any, codes: Any) -> Any:
        return (codes.astype(np.float32) * factor + offset).clip(*bounds).round().astype(np.int8)

    table, as_bytes = reference(np.arange(256, dtype=np.uint8).view(np.int8)), codes.view(np.uint8)
    nodes = (
        "x = DequantizeLinear(codes, scale, zero); m = Mul(x, gain); c = Clip(m, low, high);"
        "out = QuantizeLinear(c, new_scale, new_zero)"
    )
    constants: dict[str, Any] = {
        "scale": scale,
        "zero": np.int8(zero),
        "gain": np.float32(gain),
        "low": np.float32(low),
        "high": np.float32(high),
        "new_scale": new_scale,
        "new_zero": np.int8(new_zero),
    }
    folded = map(np.float32, (factor, offset, *bounds))
    recipes = [
        peers.numpy(partial(table.take, mode="wrap"), as_bytes),
        *peers.torch_both(torch_form, codes),
        peers.onnxruntime(nodes, {"codes": codes}, **constants),
        peers.jax_jit(jax_form, codes),
        peers.numba("fused.requantize", codes.ravel(), *folded, variant="arithmetic"),
        peers.numba("fused.look_up", as_bytes.ravel(), table, variant="table"),
        peers.opencv(lambda cv2: partial(cv2.LUT, as_bytes, table)),
    ]
    call = partial(lw.fuse(layer), lw.QuantizedArray(codes, before))
    return Case(call, reference(codes), (codes,), recipes, peer_tolerance=Tolerance(absolute=1))
