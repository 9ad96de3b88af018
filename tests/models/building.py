"""Writing small ONNX models. Importing this skips a test's file if onnx is missing."""

import numpy as np
import pytest

import lanewise as lw

onnx = pytest.importorskip("onnx", reason="the pinned onnx needs Python 3.11")
helper = onnx.helper
OPSET = 21


def floats(values):
    return np.asarray(values, np.float32)


def ints(values):
    return np.asarray(values, np.int64)


def tensor(array, name=None):
    return onnx.numpy_helper.from_array(np.asarray(array), name)


def node(kind, inputs, outputs="y", **attributes):
    """Names are parted by spaces, and "-" is one that is left out."""
    inputs, outputs = (
        [name.replace("-", "") for name in names.split()] for names in (inputs, outputs)
    )
    return helper.make_node(kind, inputs, outputs, **attributes)


def port(name, dtype=None, shape=None):
    if dtype is None:
        return onnx.ValueInfoProto(name=name)
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, code, shape)


def graph(nodes, inputs="", outputs="y", constants=None):
    """Ports are a list, a string of names with no types, or a dict of arrays for their types."""

    def ports(given):
        if isinstance(given, dict):
            return [port(name, array.dtype) for name, array in given.items()]
        return list(map(port, given.split())) if isinstance(given, str) else given

    initializers = [tensor(array, name) for name, array in (constants or {}).items()]
    return helper.make_graph(nodes, "graph", ports(inputs), ports(outputs), initializers)


def proto(nodes, inputs="x", outputs="y", constants=None, opset=OPSET, functions=()):
    main = graph(nodes, inputs, outputs, constants)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(main, opset_imports=opsets, ir_version=10, functions=functions)


def model_bytes(*arguments, **options):
    return proto(*arguments, **options).SerializeToString()


def model(*arguments, **options):
    return lw.Model(model_bytes(*arguments, **options))


def function(name, nodes, inputs="x", outputs="y", **options):
    """One of the domain "own"."""
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("own", 1)]
    return helper.make_function(
        "own", name, inputs.split(), outputs.split(), nodes, opsets, **options
    )


def external(name, array, location, **entries):
    """Describe a tensor whose elements are in another file."""
    described = tensor(array, name)
    described.ClearField("raw_data")
    described.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        described.external_data.add(key=key, value=str(value))
    return described


def adding(weight):
    """Return the bytes of a model that adds this TensorProto to its input."""
    built = proto([node("Add", f"x {weight.name}")])
    built.graph.initializer.append(weight)
    return built.SerializeToString()


def small_network():
    """Return a model with weights that get packed, and a function of NumPy's that is its equal."""
    random = np.random.default_rng(0)
    w, v = (floats(random.normal(size=shape) / 12) for shape in [(160, 192), (192, 160)])
    nodes = [
        node("MatMul", "x w", "a", name="up"),
        node("Relu", "a", "b", name="rectify"),
        node("MatMul", "b v", "c", name="down"),
        node("Add", "c x", name="skip"),
    ]
    ports = ([port(name, "f4", ["rows", 160])] for name in "xy")
    return model_bytes(nodes, *ports, {"w": w, "v": v}), lambda x: np.maximum(x @ w, 0) @ v + x


def assert_close(actual, expected, tolerance=2e-5, note=""):
    """The same type, shape, NaNs and infinities, and the rest within a share of the largest."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), note
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected, err_msg=note)
        return
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0.1)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, err_msg=note)
