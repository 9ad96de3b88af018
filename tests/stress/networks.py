"""Models that take any float32 matrix, for the soak and the scaling script. They need onnx."""

from importlib.util import find_spec

import numpy as np

import lanewise as lw
from support.catalogue import Entry


def image_file():
    """Convolutions of floats and of bytes, a pool, and a product of bfloat16 weights."""
    from models.building import floats, ints, model_bytes, node

    random = np.random.default_rng(0)
    constants = {"axes": ints([0, 1]), "rows": ints([-1, 32]), "scale": floats(0.5)}
    constants |= {"zero": np.uint8(128), "codes": random.integers(-9, 9, (32, 32, 1, 1), "i1")}
    for name, shape in {
        "first": (32, 1, 8, 8),
        "second": (32, 32, 3, 3),
        "last": (32, 512),
    }.items():
        constants[name] = floats(random.integers(-4, 5, shape) / 32)
    nodes = [
        node("Unsqueeze", "x axes", "image"),
        node("Conv", "image first", "a", strides=[8, 8], pads=[1] * 4),
        node("Conv", "a second", "b", pads=[1] * 4),
        node("Add", "a b", "c"),
        node("QuantizeLinear", "c scale zero", "d"),
        node("ConvInteger", "d codes zero", "e"),
        node("Cast", "e", "f", to=1),
        node("MaxPool", "f", "g", kernel_shape=[4, 4], strides=[4, 4], ceil_mode=1),
        node("Reshape", "g rows", "h"),
        node("MatMul", "h last", "i"),
        node("Gelu", "i"),
    ]
    return model_bytes(nodes, constants=constants)


def model_entries():
    if not find_spec("onnx"):
        return {}
    data = image_file()
    kept = lw.Model(data)
    return {
        "model": Entry(lambda x, **_: kept(x), is_elementwise=False),
        "model, loaded anew": Entry(lambda x, **_: lw.Model(data)(x), is_elementwise=False),
    }
