"""Between float32 and narrower types."""

from functools import partial
from typing import Any

import numpy as np

import lanewise as lw

from .. import peers
from ..data import Shape, dtype_named, values
from ..model import Array, Case, Tolerance

_SCALE = float(np.float32(0.0147))
_ZERO_POINT = -3
_CONSTANTS: dict[str, Any] = {"scale": np.float32(_SCALE), "zero": np.int8(_ZERO_POINT)}


def quantize(shape: Shape) -> Case:
    x = values(shape, np.float32, 1)

    def numpy() -> Array:
        t: Array = x / _SCALE
        np.rint(t, out=t)
        t += _ZERO_POINT
        return np.clip(t, -128, 127, out=t).astype(np.int8)

    def torch_form(torch: Any, x: Any) -> Any:
        return (x * (1 / _SCALE)).round_().add_(_ZERO_POINT).clamp_(-128, 127).to(torch.int8)

    def torch_builtin(torch: Any, x: Any) -> Any:
        return torch.quantize_per_tensor(x, _SCALE, _ZERO_POINT, torch.qint8)

    recipes = [
        peers.numpy(numpy),
        *peers.torch_both(torch_form, x),
        peers.torch_eager(torch_builtin, x, variant="quantize_per_tensor"),
        peers.onnxruntime("out = QuantizeLinear(x, scale, zero)", {"x": x}, **_CONSTANTS),
        peers.numba(
            "operators.quantize", x.ravel(), np.float32(1 / _SCALE), np.float32(_ZERO_POINT)
        ),
        peers.opencv(
            lambda cv2: partial(cv2.addWeighted, x, 1 / _SCALE, x, 0, _ZERO_POINT, dtype=cv2.CV_8S)
        ),
    ]
    call = partial(lw.quantize, x, lw.Quantization(_SCALE, _ZERO_POINT))
    # A peer may multiply by the reciprocal, which can move a result by one code.
    return Case(call, numpy(), (x,), recipes, peer_tolerance=Tolerance(absolute=1))


def dequantize(shape: Shape) -> Case:
    q = values(shape, np.int8, 1)
    offset = -_ZERO_POINT * _SCALE

    def numpy() -> Array:
        t = q.astype(np.float32)
        t -= _ZERO_POINT
        t *= _SCALE
        return t

    def wrap_for_torch(torch: Any, q: Any) -> Any:
        return torch._make_per_tensor_quantized_tensor(q, _SCALE, _ZERO_POINT).dequantize

    recipes = [
        peers.numpy(numpy),
        *peers.torch_both(lambda torch, q: q.float().sub_(_ZERO_POINT).mul_(_SCALE), q),
        peers.torch_bound(wrap_for_torch, q, variant="quantized tensor"),
        peers.onnxruntime("out = DequantizeLinear(q, scale, zero)", {"q": q}, **_CONSTANTS),
        peers.numba("operators.dequantize", q.ravel(), np.float32(_SCALE), np.float32(_ZERO_POINT)),
        peers.opencv(
            lambda cv2: partial(cv2.addWeighted, q, _SCALE, q, 0, offset, dtype=cv2.CV_32F)
        ),
    ]
    call = partial(lw.dequantize, lw.QuantizedArray(q, lw.Quantization(_SCALE, _ZERO_POINT)))
    return Case(call, numpy(), (q,), recipes, peer_tolerance=Tolerance(absolute=1e-6))


def astype(shape: Shape, dtype: str) -> Case:
    x, target = values(shape, np.float32, 1), dtype_named(dtype)
    recipes = [
        peers.numpy(x.astype, target),
        *peers.torch_both(lambda torch, x: x.to(getattr(torch, dtype)), x),
        peers.numba(f"kernels.astype_{dtype}", x.ravel()),
    ]
    if dtype == "float16":  # ONNX Runtime cannot return bfloat16 to NumPy.
        recipes.append(peers.onnxruntime("out = Cast<to=10>(x)", {"x": x}))
    return Case(partial(lw.astype, x, target), x.astype(target), (x,), recipes)
