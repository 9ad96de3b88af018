"""ONNX's own node test cases, for the operators that are one call or a fold of one."""

import collections
import functools

import numpy as np
import pytest

import lanewise as lw
from support import NUMERIC_TYPES, each_isa, is_float
from support.onnx_cases import node_cases

onnx = pytest.importorskip("onnx", reason="the pinned onnx needs Python 3.11")


ONNX_VERSION, CASE_COUNT = "1.24.0", 494


class NotOursError(Exception):
    """The case needs something that Lanewise does not claim to do."""


def require(condition):
    if not condition:
        raise NotOursError


def folded(function):
    return lambda *inputs: functools.reduce(function, inputs[1:], inputs[0])


def divide(a, b):
    require(
        is_float(a.dtype) or (a >= 0).all() & (b >= 0).all()
    )  # ONNX truncates, and `//` floors.
    return lw.divide(a, b) if is_float(a.dtype) else lw.floor_divide(a, b)


def modulo(a, b, fmod=0):
    require(not fmod)
    return lw.remainder(a, b)


def cast(x, to, **float8_options):
    return lw.astype(x, onnx.helper.tensor_dtype_to_np_dtype(to))


def isinf(x, detect_negative=1, detect_positive=1):
    require(detect_negative and detect_positive)
    return lw.isinf(x)


def reshape(x, shape, allowzero=0):
    extents = [x.shape[i] if n == 0 and not allowzero else n for i, n in enumerate(shape)]
    return lw.reshape(x, extents, copy=True)


def quantization(scale, zero_point, dtype, axis):
    require(scale.ndim <= 1)
    zero_point = 0 if zero_point is None else zero_point.reshape(scale.shape)
    return lw.Quantization(scale, zero_point, dtype=dtype, axis=axis if scale.ndim else None)


def quantize(x, scale, zero_point=None, axis=1, block_size=0, output_dtype=0):
    require(not block_size)
    dtype = onnx.helper.tensor_dtype_to_np_dtype(output_dtype or onnx.TensorProto.UINT8)
    dtype = dtype if zero_point is None else zero_point.dtype
    return lw.quantize(x, quantization(scale, zero_point, dtype, axis)).values


def dequantize(x, scale, zero_point=None, axis=1, block_size=0):
    require(not block_size)
    qx = lw.QuantizedArray(x, quantization(scale, zero_point, x.dtype, axis))
    return lw.dequantize(qx, dtype=scale.dtype)


def quantize_dynamically(x):
    q = lw.Quantization.from_range(x.min(), x.max(), dtype=np.uint8)
    return lw.quantize(x, q).values, np.float32(q.scale), np.uint8(q.zero_point)


def batch_norm(x, scale, bias, mean, variance, epsilon=1e-5, training_mode=0):
    require(not training_mode)
    mul = scale * lw.rsqrt(variance + epsilon)
    return lw.add_mul_add(x, np.zeros_like(x), mul, bias - mean * mul, axis=1)


def swish(x, alpha=1.0):
    require(alpha == 1)
    return lw.silu(x)


def reduction(name):
    def reduce(x, axes=None, keepdims=1, noop_with_empty_axes=0):
        axes = () if axes is None else tuple(map(int, axes))
        # ONNX gives the extremes of an empty axis a value. NumPy's rule, and ours, is an error.
        require(x.size or name == "sum")
        axis = axes if axes or noop_with_empty_axes else None
        return getattr(lw, name)(x, axis=axis, keepdims=bool(keepdims))

    return reduce


def search(name):
    def find(x, axis=0, keepdims=1, select_last_index=0):
        if not select_last_index:
            return getattr(lw, name)(x, axis=axis, keepdims=bool(keepdims))
        return x.shape[axis] - 1 - find(np.flip(x, axis), axis, keepdims)

    return find


def layer_norm(x, weight, bias=None, axis=-1, epsilon=1e-5):
    axes = tuple(range(axis % x.ndim, x.ndim))
    mean, variance = (function(x, axis=axes, keepdims=True) for function in (lw.mean, lw.var))
    return (
        lw.layer_norm(x, weight, bias, axis=axes, eps=epsilon),
        mean,
        lw.rsqrt(variance + epsilon),
    )


def rms_norm(x, weight, axis=-1, epsilon=1e-5):
    return lw.rms_norm(x, weight, axis=tuple(range(axis % x.ndim, x.ndim)), eps=epsilon)


PLAIN = """
    Abs=abs Acos=arccos Add=add And=logical_and Asin=arcsin Atan=arctan BitwiseAnd=bitwise_and
    BitwiseNot=invert BitwiseOr=bitwise_or BitwiseXor=bitwise_xor Ceil=ceil Clip=clip Cos=cos
    Elu=elu Equal=equal Erf=erf Exp=exp Expm1=expm1 Floor=floor Gelu=gelu Greater=greater
    GreaterOrEqual=greater_equal HardSwish=hard_swish IsNaN=isnan Less=less LessOrEqual=less_equal
    Log=log Log1p=log1p Mul=multiply Neg=negative Not=logical_not Or=logical_or
    Reciprocal=reciprocal Relu=relu Round=rint Sigmoid=sigmoid Sign=sign Sin=sin Softplus=softplus
    Sqrt=sqrt Sub=subtract Tanh=tanh Where=where Xor=logical_xor
"""
OPERATORS = {op: getattr(lw, name) for op, name in (pair.split("=") for pair in PLAIN.split())} | {
    "ArgMax": search("argmax"),
    "ArgMin": search("argmin"),
    "BatchNormalization": batch_norm,
    "BitShift": lambda x, y, direction: getattr(lw, f"{direction.lower()}_shift")(x, y),
    "Cast": cast,
    "CastLike": lambda x, like: lw.astype(x, like.dtype),
    "DequantizeLinear": dequantize,
    "Div": divide,
    "DynamicQuantizeLinear": quantize_dynamically,
    "Gather": lambda x, indices, axis=0: lw.take(x, indices, axis=axis),
    "IsInf": isinf,
    "LayerNormalization": layer_norm,
    "LeakyRelu": lambda x, alpha=0.01: lw.leaky_relu(x, alpha),
    "LogSoftmax": lambda x, axis=-1: lw.log_softmax(x, axis),
    "Max": folded(lw.maximum),
    "Min": folded(lw.minimum),
    "Mod": modulo,
    "Pow": lambda x, y: lw.astype(lw.power(x, y), x.dtype),
    "QuantizeLinear": quantize,
    "RMSNormalization": rms_norm,
    "ReduceMax": reduction("max"),
    "ReduceMean": reduction("mean"),
    "ReduceMin": reduction("min"),
    "ReduceSum": reduction("sum"),
    "Reshape": reshape,
    "Softmax": lambda x, axis=-1: lw.softmax(x, axis),
    "Sum": folded(lw.add),
    "Swish": swish,
    "Transpose": lambda x, perm=None: lw.transpose(x, perm),
}


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def run(case):
    (node,), ((inputs, outputs),) = case.model.graph.node, case.data_sets
    inputs, outputs = ([np.asarray(as_array(v)) for v in values] for values in (inputs, outputs))
    require(all(array.dtype in NUMERIC_TYPES for array in inputs + outputs))
    named = dict(zip((value.name for value in case.model.graph.input), inputs, strict=True))
    options = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    options = {key: v.decode() if isinstance(v, bytes) else v for key, v in options.items()}
    for isa in each_isa():
        results = OPERATORS[node.op_type](*map(named.get, node.input), **options)
        results = results if isinstance(results, tuple) else (results,)
        for result, expected in zip(results, outputs, strict=True):
            note = f"{case.name} on {isa}"
            assert (result.dtype, result.shape) == (expected.dtype, expected.shape), note
            if is_float(expected.dtype):
                pair = result.astype(np.float64), expected.astype(np.float64)
                np.testing.assert_allclose(*pair, case.rtol, case.atol, err_msg=note)
            else:
                np.testing.assert_array_equal(result, expected, err_msg=note)


@pytest.fixture(scope="module")
def cases():
    """By operator. Cases with types that we lack are among them."""
    found = collections.defaultdict(list)
    for case in node_cases():
        if len(case.model.graph.node) == 1:
            found[case.model.graph.node[0].op_type].append(case)
    return found


def count_passed(cases):
    passed = 0
    for case in cases:
        try:
            run(case)
        except NotOursError:
            continue
        passed += 1
    return passed


@pytest.mark.parametrize("operator", OPERATORS)
def test_operator(cases, operator):
    assert count_passed(cases[operator]) > 0


def test_how_many_cases_apply(cases):
    total = sum(count_passed(cases[operator]) for operator in OPERATORS)
    assert (onnx.__version__, total) == (ONNX_VERSION, CASE_COUNT)
