"""The sixteen activations of add_mul_add."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanewise as lw
from lanewise import Activation
from support import (
    FLOAT_TYPES,
    accuracy,
    assert_result,
    assert_same_bits,
    each_isa,
    laid_out,
    maybe_out,
    operand,
    random_bits,
    random_values,
    references,
    seeds,
    shapes_of_all_sizes,
    thread_counts,
)
from support.elementwise import REFERENCES, Expected, Reference


def clamp(low, high):
    return Reference(lambda x: REFERENCES["clip"].values(x, x.dtype.type(low), x.dtype.type(high)))


def approximately(function):
    return Reference(function, np.sqrt, ulps=4, has_absolute_bound=True)


ACTIVATIONS = {
    Activation.identity(): Reference(np.positive),
    Activation.bounded_relu(): clamp(0, 6),
    Activation.clip(-1.1, 2.2): clamp(-1.1, 2.2),
    Activation.leaky_relu(0.3): Reference(lambda x: np.where(x > 0, x, x * 0.3)),
    Activation.linear(): Reference(lambda x: x + 0.0),
    Activation.linear(1.7, -0.3): Reference(lambda x: x * 1.7 - 0.3),
    Activation.tanh(2, -0.25): Reference(lambda x: 2 * np.tanh(-0.25 * x), np.sqrt, ulps=4),
    Activation.elu(0.75): approximately(lambda x: accuracy.elu(x, 0.75)),
    Activation.swish(): REFERENCES["silu"],
    Activation.swish(1.75): approximately(lambda x: accuracy.swish(x, 1.75)),
    Activation.swish(-0.5): approximately(lambda x: accuracy.swish(x, -0.5)),
}
SAME_AS_AN_OP = [
    "relu",
    "leaky_relu",
    "abs",
    "square",
    "sqrt",
    "sigmoid",
    "tanh",
    "softplus",
    "elu",
    "hard_swish",
    "gelu",
]
ACTIVATIONS |= {getattr(Activation, name)(): REFERENCES[name] for name in SAME_AS_AN_OP}
each_activation = pytest.mark.parametrize("activation", ACTIVATIONS, ids=repr)


def activated(x, activation):
    """The activation alone: adding -0 changes no value."""
    zeros = np.full_like(x, -0.0).reshape(-1, 1)
    result = lw.add_mul_add(x.reshape(-1, 1), zeros, [1], [-0.0], activation=activation)
    return result.reshape(x.shape)


def test_all_sixteen_are_here():
    names = {repr(activation).partition("(")[0].split(".")[1] for activation in ACTIVATIONS}
    assert names == {name for name in vars(Activation) if name[0] != "_"}
    assert len(names) == 16


@each_activation
@pytest.mark.parametrize("dtype", FLOAT_TYPES[2:], ids=str)
def test_values(activation, dtype):
    x = np.concatenate([operand(dtype, 1), random_values(5000, dtype)])
    expected = Expected(ACTIVATIONS[activation], x)
    for isa in each_isa():
        expected.check(activated(x, activation), isa)


@pytest.mark.parametrize("name", [*SAME_AS_AN_OP, "silu"])
def test_a_name_gives_the_bits_of_the_function(isa, name):
    x = random_values(1000, np.float32)
    assert_same_bits(activated(x, name), getattr(lw, name)(x))


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
@given(st.data(), shapes_of_all_sizes, st.sampled_from(list(ACTIVATIONS)), thread_counts, seeds)
def test_floats_round_once_on_any_layout(dtype, data, shape, activation, threads, seed):
    lw.set_num_threads(threads)
    axis = data.draw(st.integers(0, len(shape) - 1))
    sizes = [shape, shape, shape[axis], shape[axis]]
    inputs = [laid_out(data, random_values(s, dtype, seed + i)) for i, s in enumerate(sizes)]
    linear, total = references.add_mul_add(*inputs, axis)
    out, sum_out = maybe_out(data, shape, dtype), maybe_out(data, shape, dtype)
    for isa in each_isa():
        result = lw.add_mul_add(*inputs, axis=axis, activation=activation, out=out, sum_out=sum_out)
        with np.errstate(all="ignore"):
            expected = activated(linear, activation).astype(dtype)
            assert_result(result, expected, out, assert_same_bits, isa)
            if sum_out is not None:
                assert_result(sum_out, total.astype(dtype), sum_out, assert_same_bits, isa)


@each_activation
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_quantized_is_dequantize_then_float32_then_quantize(activation, dtype):
    q = [lw.Quantization(scale, 100, dtype=dtype) for scale in (0.02, 0.03, 0.011, 0.05)]
    x1, x2 = (lw.QuantizedArray(random_bits((70, 33), dtype, i), q[i]) for i in (0, 1))
    mul, add = random_values((2, 33), np.float32)
    linear, total = references.add_mul_add(x1, x2, mul, add)
    for isa in each_isa():
        results = lw.add_mul_add(
            x1, x2, mul, add, activation=activation, return_sum=True, out_quant=q[2], sum_quant=q[3]
        )
        expected = references.quantize(activated(linear, activation), q[2])
        assert_same_bits(results[0].values, expected, isa)
        assert_same_bits(results[1].values, references.quantize(total, q[3]), isa)


@pytest.mark.parametrize("size", [70, 10_007])
@pytest.mark.parametrize("places", [(0, 1), (1, 0), (2, 3), (3, 0)])
def test_both_outputs_in_place(isa, size, places):
    memory = random_values((4, size), np.float32, specials=False)
    linear, total = references.add_mul_add(*memory)
    out, sum_out = (memory[place] for place in places)
    lw.add_mul_add(*memory, activation="square", out=out, sum_out=sum_out)
    assert_same_bits([out, sum_out], [linear * linear, total])
