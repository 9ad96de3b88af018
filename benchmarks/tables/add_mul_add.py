"""relu((x1 + x2) * mul + add), on floats and on 8-bit codes."""

from functools import partial
from typing import Any

import numpy as np

import lanewise as lw

from .. import peers
from ..data import Shape, dtype_named, values
from ..model import SHAPES, Array, Call, Case, Recipe, Tolerance

OUR_FLOAT32 = "our float32"

_ULP = {"float16": 2.0**-10, "bfloat16": 2.0**-7, "float32": 2.0**-23}
_ONNX = "s = Add(x1, x2); p = Mul(s, mul); t = Add(p, add)"


def _expression(x1: Array, x2: Array, mul: Array, add: Array) -> Array:
    result: Array = np.maximum((x1 + x2) * mul + add, 0)
    return result


def _in_place(x1: Array, x2: Array, mul: Array, add: Array) -> Array:
    s: Array = x1 + x2
    s *= mul
    s += add
    np.maximum(s, s.dtype.type(0), out=s)
    return s


def _through_float32(*arrays: Array) -> Array:
    return _in_place(*(array.astype(np.float32) for array in arrays)).astype(arrays[0].dtype)


def _torch_in_place(torch: Any, x1: Any, x2: Any, mul: Any, add: Any) -> Any:
    s = x1 + x2
    return torch.addcmul(add, s, mul, out=s).relu_()


def _torch_expression(torch: Any, x1: Any, x2: Any, mul: Any, add: Any) -> Any:
    return torch.relu((x1 + x2) * mul + add)


def _opencv_tiled(x1: Array, x2: Array, mul: Array, add: Array, cv2: Any) -> Call:
    """OpenCV does not broadcast, so the constants are expanded beforehand."""
    a, b, scale, shift = (
        np.ascontiguousarray(array).reshape(len(x1), -1)
        for array in np.broadcast_arrays(x1, x2, mul, add)
    )

    def call() -> Any:
        s = cv2.add(a, b)
        cv2.add(cv2.multiply(s, scale, s), shift, s)
        return cv2.threshold(s, 0, 0, cv2.THRESH_TOZERO, s)[1]

    return call


def _opencv_pixels(x1: Array, x2: Array, mul: Array, add: Array, cv2: Any) -> Call:
    matrix = np.column_stack([np.diag(mul), add])

    def call() -> Any:
        s = cv2.add(x1, x2)
        return cv2.threshold(cv2.transform(s, matrix, s), 0, 0, cv2.THRESH_TOZERO, s)[1]

    return call


def _recipes(x1: Array, x2: Array, mul: Array, add: Array) -> list[Recipe]:
    """The peers that broadcast; `mul` and `add` are shaped for it."""
    args = (x1, x2, mul, add)
    recipes = [
        peers.numpy(_expression, *args, variant="expression")
        if x1.shape == SHAPES["tiny"]
        else peers.numpy(_in_place, *args, variant="in place"),
        peers.torch_eager(_torch_in_place, *args),
        peers.torch_compile(_torch_expression, *args),
    ]
    if x1.dtype.name != "bfloat16":
        inputs = {"x1": x1, "x2": x2}
        recipes.append(peers.onnxruntime(f"{_ONNX}; out = Relu(t)", inputs, mul=mul, add=add))
    if x1.dtype.name == "float32":
        # numexpr's maximum() widens to float64 and its where() branches. It computes t once.
        t, half = "((x1 + x2) * mul + add)", np.float32(0.5)
        relu = f"({t} + abs({t})) * half"
        recipes.append(peers.numexpr(relu, x1=x1, x2=x2, mul=mul, add=add, half=half))
        recipes.append(peers.opencv(partial(_opencv_tiled, *args)))
    else:
        recipes.append(peers.numpy(_through_float32, *args, variant="through float32"))
    return recipes


def _channels_last(x1: Array, x2: Array, mul: Array, add: Array) -> list[Recipe]:
    recipes = []
    if x1.ndim == 3:
        recipes.append(peers.opencv(partial(_opencv_pixels, x1, x2, mul, add), "transform"))
        # Three channels fill no vector, so an expert repeats the constants along an image row.
        height, width, _ = x1.shape
        x1, x2 = x1.reshape(height, -1), x2.reshape(height, -1)
        mul, add = np.tile(mul, width), np.tile(add, width)
    wide = (mul.astype(np.float32), add.astype(np.float32))
    loop = peers.numba(f"kernels.add_mul_add_{x1.dtype.name}", x1, x2, *wide)
    return [*recipes, *_recipes(x1, x2, mul, add), loop]


def _channels_first(x1: Array, x2: Array, mul: Array, add: Array) -> list[Recipe]:
    mean, var = np.zeros_like(mul), np.ones_like(mul)
    planes = (x1.shape[0] * len(mul), -1)
    # With the constants expanded to one image, short planes become long rows.
    rows: list[Array] = [x.reshape(len(x), -1) for x in (x1, x2)]
    rows += [np.repeat(constant, x1[0, 0].size) for constant in (mul, add)]
    return [
        *_recipes(x1, x2, mul[:, None, None], add[:, None, None]),
        peers.numpy(_in_place, *rows, variant="expanded"),
        peers.torch_eager(_torch_in_place, *rows, variant="expanded"),
        peers.onnxruntime(
            "s = Add(x1, x2); t = BatchNormalization<epsilon=0.0>(s, mul, add, mean, var);"
            "out = Relu(t)",
            {"x1": x1, "x2": x2},
            "BatchNormalization",
            mul=mul,
            add=add,
            mean=mean,
            var=var,
        ),
        peers.numba("kernels.add_mul_add_planes", x1.reshape(planes), x2.reshape(planes), mul, add),
        peers.numba("kernels.add_mul_add_float32", *rows, variant="expanded"),
    ]


def floats(shape: Shape, dtype: str = "float32", axis: int = -1) -> Case:
    """`axis` is -1, or 1 for NCHW."""
    x1, x2 = (values(shape, dtype_named(dtype), seed) for seed in (1, 2))
    mul, add = (values((shape[axis],), x1.dtype, seed) for seed in (3, 4))
    along_axis = (-1,) if axis == -1 else (-1, 1, 1)
    call = partial(lw.add_mul_add, x1, x2, mul, add, activation="relu")
    return Case(
        lanewise=call if axis == -1 else partial(call, axis=axis),
        expected=_through_float32(x1, x2, mul.reshape(along_axis), add.reshape(along_axis)),
        reads=(x1, x2),
        recipes=(_channels_last if axis == -1 else _channels_first)(x1, x2, mul, add),
        # Peers may fuse the multiply-add, or round intermediates as large as 10 to a half type.
        peer_tolerance=Tolerance(absolute=16 * _ULP[dtype]),
    )


def quantized(shape: Shape, dtype: str) -> Case:
    x1, x2 = (values(shape, dtype, seed) for seed in (1, 2))
    mul, add = (values(shape[-1:], np.float32, seed) for seed in (3, 4))
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    s1, s2, s_out = (float(np.float32(scale)) for scale in (0.017, 0.013, 0.031))
    z1, z2, z_out = low + 131, low + 120, low + 5

    def reference() -> Array:
        a, b = (x1.astype(np.float32) - z1) * s1, (x2.astype(np.float32) - z2) * s2
        codes: Array = np.clip(np.rint(_expression(a, b, mul, add) / s_out) + z_out, low, high)
        return codes.astype(dtype)

    # Peers fold the scales and zero points into three constants a channel, and relu into the
    # final clamp. That can move a result by one code.
    k1, k2 = mul * (s1 / s_out), mul * (s2 / s_out)
    k0 = add / s_out + z_out - k1 * z1 - k2 * z2
    folded = (x1, x2, k1, k2, k0)

    def numpy_folded() -> Array:
        t: Array = x1 * k1
        t += x2 * k2
        t += k0
        return np.rint(np.clip(t, z_out, high, out=t), out=t).astype(dtype)

    def torch_in_place(torch: Any, x1: Any, x2: Any, k1: Any, k2: Any, k0: Any) -> Any:
        t = x1.float()
        torch.addcmul(k0, t, k1, out=t).addcmul_(x2.float(), k2)
        return t.clamp_(z_out, high).round_().to(x1.dtype)

    def torch_expression(torch: Any, x1: Any, x2: Any, k1: Any, k2: Any, k0: Any) -> Any:
        return (x1 * k1 + x2 * k2 + k0).clamp(z_out, high).round().to(x1.dtype)

    onnx = peers.onnxruntime(
        "x1 = DequantizeLinear(q1, s1, z1); x2 = DequantizeLinear(q2, s2, z2);"
        f"{_ONNX}; r = Relu(t); out = QuantizeLinear(r, s_out, z_out)",
        {"q1": x1, "q2": x2},
        mul=mul,
        add=add,
        s1=np.float32(s1),
        s2=np.float32(s2),
        s_out=np.float32(s_out),
        z1=x1.dtype.type(z1),
        z2=x1.dtype.type(z2),
        z_out=x1.dtype.type(z_out),
    )
    return Case(
        lanewise=partial(
            lw.add_mul_add,
            lw.QuantizedArray(x1, lw.Quantization(s1, z1, dtype=x1.dtype)),
            lw.QuantizedArray(x2, lw.Quantization(s2, z2, dtype=x1.dtype)),
            mul,
            add,
            activation="relu",
            out_quant=lw.Quantization(s_out, z_out, dtype=x1.dtype),
        ),
        expected=reference(),
        reads=(x1, x2),
        recipes=[
            peers.numpy(numpy_folded),
            peers.torch_eager(torch_in_place, *folded),
            peers.torch_compile(torch_expression, *folded),
            onnx,
            peers.numba("kernels.add_mul_add_codes", *folded, np.float32(z_out), np.float32(high)),
        ],
        peer_tolerance=Tolerance(absolute=1),
        baselines={OUR_FLOAT32: floats(shape)},
    )
