"""The built-ins that the op list generates, and the three conversions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_built_in_primitives import SMALL, check

import lanewise as lw
from lanewise import _native
from support import (
    FLOAT_TYPES,
    NUMERIC_TYPES,
    assert_same_bits,
    broadcasting_to,
    laid_out,
    random_values,
    shapes,
)

SATURATE = {"saturate": st.booleans()}
OPTIONS = {
    "add": SATURATE,
    "subtract": SATURATE,
    "multiply": SATURATE,
    "leaky_relu": {"slope": st.floats(-2, 2)},
    "elu": {"alpha": st.floats(-2, 2)},
    "gelu": {"approximate": st.sampled_from(["none", "tanh"])},
}
types = st.sampled_from(NUMERIC_TYPES)


@pytest.mark.parametrize(("name", "arity"), _native.elementwise_ops())
@settings(max_examples=12)
@given(data=st.data(), shape=shapes(**SMALL))
def test_op(name, arity, data, shape):
    options = data.draw(st.fixed_dictionaries({}, optional=OPTIONS.get(name, {})))
    inputs = [
        laid_out(data, random_values(data.draw(broadcasting_to(shape)), data.draw(types), seed))
        for seed in range(arity)
    ]
    op = lw.Primitive("".join(map(str.capitalize, name.split("_"))), options)
    try:
        expected = np.asarray(getattr(lw, name)(*inputs, **options))
    except (TypeError, ValueError) as refusal:
        with pytest.raises(type(refusal)):
            op(*inputs)
    else:
        check(data, op, inputs, expected)


@given(st.data(), shapes(**SMALL), types, types, st.booleans())
def test_astype(data, shape, source, target, saturate):
    x = laid_out(data, random_values(shape, source))
    op = lw.Primitive("Astype", {"dtype": target, "saturate": saturate})
    check(data, op, [x], lw.astype(x, target, saturate=saturate))


@given(st.data(), shapes(min_rank=1, **SMALL), st.sampled_from(FLOAT_TYPES), st.booleans())
def test_quantize_and_dequantize(data, shape, dtype, per_channel):
    x = laid_out(data, random_values(shape, dtype))
    q = lw.Quantization(0.25, 3, dtype=data.draw(st.sampled_from(["i1", "u1", "i2", "u2"])))
    if per_channel and shape[0]:
        q = lw.Quantization(1 / np.arange(1, shape[0] + 1), 3, dtype=q.dtype, axis=0)
    qx = lw.quantize(x, q)
    check(data, lw.Primitive("Quantize", {"q": q}), [x], qx)
    check(data, lw.Primitive("Dequantize", {"dtype": dtype}), [qx], lw.dequantize(qx, dtype=dtype))


@pytest.mark.parametrize("dtype", NUMERIC_TYPES, ids=str)
@pytest.mark.parametrize("scalar", [3, 0.5])
def test_python_scalars_are_weak(dtype, scalar):
    x = np.ones(4, dtype)
    result, expected = lw.Primitive("Multiply")(x, scalar), lw.multiply(x, scalar)
    assert (result.dtype, result.tobytes()) == (expected.dtype, expected.tobytes())


@pytest.mark.parametrize(
    ("name", "attrs", "error", "cause"),
    [
        ("Gelu", {"approximate": "erf"}, ValueError, "approximate"),
        ("LeakyRelu", {"slope": float("inf")}, ValueError, "slope"),
        ("Exp", {"saturate": True}, TypeError, "saturate"),
        ("Astype", {}, ValueError, "dtype"),
        ("Quantize", {}, ValueError, "attribute q"),
        ("Dequantize", {}, TypeError, "quantized type"),
        ("Invert", {}, TypeError, "float32"),
    ],
)
def test_inference_refuses(name, attrs, error, cause):
    with pytest.raises(error, match=cause):
        lw.Primitive(name, attrs).infer(lw.TensorDesc((None,), "float32"))


def test_an_integer_that_does_not_fit_counts_as_it_does_for_the_function():
    x = np.uint8([0, 200])
    assert lw.Primitive("Less")(x, 300).tolist() == [True, True]
    assert lw.Primitive("Equal")(-56, x).tolist() == [False, False]
    assert lw.Primitive("Divide")(x, 400).tolist() == [0, 0.5]
    assert_same_bits(lw.Primitive("Clip")(x, 5, 300), np.uint8([5, 200]))
    assert lw.Primitive("Divide").infer(lw.TensorDesc((None,), "u1"), -1)[0].dtype == np.float64
    with pytest.raises(OverflowError, match=r"\[add\] .*uint8"):
        lw.Primitive("Add")(x, 300)
