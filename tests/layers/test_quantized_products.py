"""Matmul, convolution and the NE layers on 8-bit codes, against sums in int64."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanewise as lw
from lanewise import core
from support import assert_same_bits, each_isa, guarded, laid_out, sliding
from support.products import assert_close, check_everywhere, image_laid_out

extents = st.integers(0, 9) | st.sampled_from([1, 31, 64, 65, 300])


def draw_codes(data, shape, axis=None, lay_out=laid_out):
    """Return a QuantizedArray, and its codes less their zero points."""
    random = np.random.default_rng(data.draw(st.integers(0, 99)))
    info = np.iinfo(data.draw(st.sampled_from("bB")))
    choices = data.draw(st.sampled_from([[info.min, info.max], range(info.min, info.max + 1)]))
    codes = random.choice(choices, shape).astype(info.dtype)
    axis = axis if axis is not None and shape[axis] and data.draw(st.booleans()) else None
    count = () if axis is None else shape[axis]
    zeros = random.choice(data.draw(st.sampled_from([[info.min + 128], choices])), count)
    q = lw.Quantization(random.uniform(0.01, 0.02, count), zeros, dtype=info.dtype, axis=axis)
    return lw.QuantizedArray(lay_out(data, codes), q), codes - along(zeros, axis, len(shape))


def along(values, axis, rank):
    return values if axis is None else np.moveaxis(np.array(values, ndmin=rank), -1, axis)


def real(array):
    q, rank = array.quantization, len(array.shape)
    zeros, scales = (along(each, q.axis, rank) for each in (q.zero_point, q.scale))
    return (array.values.astype("f8") - zeros) * scales


def assert_codes(actual, expected):
    """Each is the nearest code, or as near as that but for float32's rounding."""
    q, info = actual.quantization, np.iinfo(actual.values.dtype)
    steps = np.clip(expected / q.scale + q.zero_point, info.min, info.max)
    np.testing.assert_allclose(actual.values, steps, rtol=0, atol=0.501)


@st.composite
def matrix_shapes(draw):
    m, k, n = draw(extents), draw(extents), draw(extents)
    pairs = [((m, k), (k, n))] * 3 + [((2, m, k), (k, n)), ((m, k), (3, k, n))]
    return draw(st.sampled_from([*pairs, ((k,), (k, n)), ((m, k), (k,)), ((k,), (k,))]))


@given(st.data(), matrix_shapes())
def test_matmul(data, both):
    a, left = draw_codes(data, both[0])
    b, right = draw_codes(data, both[1], -1 if len(both[1]) > 1 else None)
    for pair, expected in [
        ((a, b), left @ right),
        ((a.values, b.values), a.values.astype("i8") @ b.values.astype("i8")),
    ]:
        check_everywhere(
            data,
            lambda out, pair=pair: lw.matmul(*pair, dtype="i4", out=out),
            np.asarray(expected).astype("i4"),
            "i4",
            assert_same_bits,
        )
    expected = np.asarray(real(a) @ real(b))
    check_everywhere(data, lambda out: lw.matmul(a, b, out=out), expected, "f4")
    assert_codes(lw.matmul(a, b, out_quant=lw.Quantization(0.05, 7)), expected)


@pytest.mark.parametrize("rows", [1, 5])
def test_pairs_of_products_do_not_saturate(isa, rows):
    a, b = np.full((rows, 64), 250, "u1"), np.tile(np.int8([120, -120]), (64, 1))
    assert lw.matmul(guarded(a), guarded(b), dtype="i4").tolist() == [[1920000, -1920000]] * rows


def test_the_longest_sum_is_exact_and_a_longer_one_is_refused(isa):
    def codes(count, value, zero_point):
        return lw.QuantizedArray(np.full(count, value, "i1"), lw.Quantization(1, zero_point))

    assert (
        lw.matmul(codes(33025, 127, -128), codes(33025, -128, 127), dtype="i4") == -33025 * 255**2
    )
    with pytest.raises(ValueError, match="at most 33025"):
        lw.matmul(codes(33026, 0, 0), codes(33026, 0, 0))


@given(st.data(), st.integers(1, 3), st.sampled_from([1, 1, 2, 19]))
def test_conv(data, rank, groups):
    def per_axis(low, high):
        return tuple(data.draw(st.integers(low, high)) for _ in range(rank))

    inputs = data.draw(st.sampled_from([1, 0, 3, 4, 18] if groups < 3 else [1, 1, 2]))
    filters = groups * data.draw(st.sampled_from([1, 2, 20] if groups < 3 else [1, 2]))
    padding = tuple(zip(per_axis(0, 2), per_axis(0, 2), strict=True))
    options = {"stride": per_axis(1, 2), "padding": padding, "dilation": per_axis(1, 2)}
    options["groups"] = groups
    shape = (2, groups * inputs, *per_axis(5, [0, 70, 12, 6][rank]))
    x, _ = draw_codes(data, shape, lay_out=image_laid_out)
    weight, _ = draw_codes(data, (filters, inputs, *per_axis(1, 3)), 0)
    steps = np.arange(filters, dtype="i4") * 100 - 900
    bias = (steps * x.quantization.scale * weight.quantization.scale).astype("f4")
    expected = sliding.conv(real(x), real(weight), bias, **options)
    given_bias = data.draw(st.sampled_from([bias, steps]))
    check_everywhere(
        data, lambda out: lw.conv(x, weight, given_bias, **options, out=out), expected, "f4"
    )
    out = lw.QuantizedArray(np.empty(expected.shape, "u1"), lw.Quantization(0.03, 9, dtype="u1"))
    lw.conv(x, weight, given_bias, **options, activation="relu", out=out)
    assert_codes(out, np.maximum(expected, 0))


def layer_result(layer, inputs, shape, *arguments, **options):
    out = lw.QuantizedArray(
        np.empty(shape, inputs[0].values.dtype),
        lw.Quantization(0.04, 3, dtype=inputs[0].values.dtype),
    )
    tensors = [core.Tensor(each, constant=k > 0) for k, each in enumerate(inputs)]
    layer.configure(*tensors, core.Tensor(out), *arguments, **options)
    layer.run()
    return out


@given(st.data())
def test_layers(data):
    x, _ = draw_codes(data, (2, 6, 5, 7), lay_out=image_laid_out)
    matrix, _ = draw_codes(data, (20, 7), 0)
    weight, _ = draw_codes(data, (20, 6, 3, 3), 0)
    bias = np.linspace(-1, 1, 20, dtype="f4")
    product = real(x) @ real(matrix).T
    for _ in each_isa():
        for layer, inputs, arguments, options, expected in [
            (core.NEMatMul, [x, matrix], [], {"transpose_b": True}, product),
            (core.NEFullyConnectedLayer, [x, matrix, bias], [], {}, product + bias),
            (
                core.NEConvolutionLayer,
                [x, weight, bias],
                [],
                {"padding": 1},
                lw.conv(real(x), real(weight), bias, padding=1),
            ),
            (core.NEPoolingLayer, [x], ["max", 2], {}, lw.max_pool(real(x), 2)),
            (
                core.NEPoolingLayer,
                [x],
                ["avg", 3],
                {"padding": 1},
                lw.avg_pool(real(x), 3, padding=1),
            ),
            (core.NEScale, [x], [], {}, lw.resize(real(x), (9, 4), axes=(2, 3))),
        ]:
            assert_codes(
                layer_result(layer(), inputs, expected.shape, *arguments, **options), expected
            )


def test_inside_a_fused_function():
    q = lw.Quantization(0.05)
    x = np.random.default_rng(0).normal(size=(300, 200)).astype("f4")
    weights = lw.quantize(x.T, q)

    def layer(x):
        return lw.matmul(lw.quantize(x * 2, q), weights) + 1

    assert_close(lw.fuse(layer)(x), layer(x))


def test_what_is_refused():
    codes = np.ones((4, 4), "i1")
    whole, by_row = (
        lw.QuantizedArray(codes, q) for q in (lw.Quantization(1), lw.Quantization([1] * 4, axis=0))
    )
    wide = lw.QuantizedArray(codes.astype("i2"), lw.Quantization(1, dtype="i2"))
    image = lw.QuantizedArray(codes[None], whole.quantization)
    filters = lw.QuantizedArray(codes[..., None], whole.quantization)
    for error, cause, call in [
        (TypeError, "both inputs quantized", lambda: lw.matmul(codes * 0.5, whole)),
        (TypeError, "to 8 bits", lambda: lw.matmul(wide, wide)),
        (
            TypeError,
            "quantized inputs",
            lambda: lw.matmul(codes, codes, out_quant=lw.Quantization(1)),
        ),
        (ValueError, "each output channel", lambda: lw.matmul(whole, by_row)),
        (ValueError, "first input", lambda: lw.matmul(by_row, whole)),
        (
            ValueError,
            "got both",
            lambda: lw.matmul(whole, whole, dtype="f4", out_quant=lw.Quantization(1)),
        ),
        (TypeError, "of floats or of int32", lambda: lw.matmul(whole, whole, dtype="i1")),
        (TypeError, "a bias of int32", lambda: lw.conv(image, filters, np.ones(4, "i8"))),
    ]:
        with pytest.raises(error, match=cause):
            call()
