"""add_mul_add against NumPy, bit for bit, with the activations that clamp."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanewise as lw
from support import (
    FLOAT_TYPES,
    assert_result,
    assert_same_bits,
    assert_same_order,
    each_isa,
    guarded,
    laid_out,
    maybe_out,
    random_bits,
    random_values,
    references,
    seeds,
    shapes_of_all_sizes,
    thread_counts,
    ufunc_result_like,
)

CLAMPS = [
    (None, (-np.inf, np.inf)),
    ("relu", (0, np.inf)),
    ("relu6", (0, 6)),
    (lw.Activation.bounded_relu(2.5), (0, 2.5)),
    (lw.Activation.clip(-1.1, 3.3), (-1.1, 3.3)),
    (lw.Activation.clip(None, -0.0), (-np.inf, -0.0)),
]


def expected_of(x1, *rest):
    with np.errstate(all="ignore"):
        return [array.astype(x1.dtype) for array in references.add_mul_add(x1, *rest)]


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
@given(st.data(), shapes_of_all_sizes, st.sampled_from(CLAMPS), thread_counts, seeds)
def test_floats(dtype, data, shape, clamp, threads, seed):
    lw.set_num_threads(threads)
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    x1, x2 = (laid_out(data, random_values(shape, dtype, seed + i)) for i in (0, 1))
    vector_types = st.sampled_from([dtype, *FLOAT_TYPES[:3]])
    mul, add = (
        laid_out(data, random_values(shape[axis], data.draw(vector_types), seed + i))
        for i in (2, 3)
    )
    out, sum_out = maybe_out(data, shape, dtype), maybe_out(data, shape, dtype)
    return_sum = sum_out is not None or data.draw(st.booleans())
    options = {"axis": axis, "activation": clamp[0], "out": out, "sum_out": sum_out}
    expected, expected_sum = expected_of(x1, x2, mul, add, axis, clamp[1])
    for isa in each_isa():
        result = lw.add_mul_add(x1, x2, mul, add, return_sum=return_sum, **options)
        if return_sum:
            result, total = result
            assert_result(total, expected_sum, sum_out, assert_same_bits, isa)
        assert_result(result, expected, out, assert_same_bits, isa)
        if out is None:
            assert_same_order(result, ufunc_result_like(x1, x2))


def quantizations(dtype):
    codes = np.iinfo(dtype)
    scales = st.sampled_from([0.5, 0.0231, 0.007, 1.0, 3.0, 1e-6, 1e-39, 1e36])
    zero_points = st.integers(codes.min, codes.max)
    return st.builds(lw.Quantization, scales, zero_points, dtype=st.just(dtype))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@given(st.data(), shapes_of_all_sizes, st.sampled_from(CLAMPS), thread_counts, seeds)
def test_quantized(dtype, data, shape, clamp, threads, seed):
    def operand(shape, dtype, seed):
        if dtype is np.float32:
            return random_values(shape, dtype, seed)
        codes = laid_out(data, random_bits(shape, dtype, seed))
        return lw.QuantizedArray(codes, data.draw(quantizations(dtype)))

    lw.set_num_threads(threads)
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    vector_types = st.sampled_from([np.float32, np.int8, np.uint8, np.int16, np.uint16])
    inputs = [operand(shape, dtype, seed + i) for i in (0, 1)]
    inputs += [operand(shape[axis], data.draw(vector_types), seed + i) for i in (2, 3)]
    out_quant, sum_quant = data.draw(quantizations(dtype)), data.draw(quantizations(dtype))
    codes = maybe_out(data, shape, dtype)
    options = {"axis": axis, "activation": clamp[0], "out_quant": out_quant}
    options["out"] = None if codes is None else lw.QuantizedArray(codes, out_quant)
    exact, exact_sum = references.add_mul_add(*inputs, axis, clamp[1])
    expected = references.quantize(exact, out_quant)
    expected_sum = references.quantize(exact_sum, sum_quant)
    for isa in each_isa():
        result, total = lw.add_mul_add(*inputs, return_sum=True, sum_quant=sum_quant, **options)
        assert (result.quantization, total.quantization) == (out_quant, sum_quant)
        assert_result(result.values, expected, codes, assert_same_bits, isa)
        assert_same_bits(total.values, expected_sum, isa)
        assert_same_bits(lw.add_mul_add(*inputs, **options).values, expected, isa)


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
@pytest.mark.parametrize("axis", [0, 1])
def test_every_short_row(isa, dtype, axis):
    for length in range(1, 71):
        shape = (37, length)
        inputs = [random_values(s, dtype, i) for i, s in enumerate([shape] * 2 + [shape[axis]] * 2)]
        assert_same_bits(lw.add_mul_add(*inputs, axis=axis), expected_of(*inputs, axis)[0])


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
@pytest.mark.parametrize("side", ["start", "end"])
def test_nothing_outside_a_buffer_is_touched(isa, dtype, side):
    for length in range(1, 71):
        shape, step = (1 + length % 3, length), (1, 1, -1, 2)[length % 4]
        shapes = [shape, shape, length, length, shape, shape]
        *inputs, out, total = (
            guarded(random_values(s, dtype, i), side, step) for i, s in enumerate(shapes)
        )
        lw.add_mul_add(*inputs, out=out, sum_out=total)
        assert_same_bits([out, total], expected_of(*inputs))


@pytest.mark.parametrize("size", [70, 100_003])
@pytest.mark.parametrize("name", ["out", "sum_out"])
@pytest.mark.parametrize(
    "view",
    [lambda m: m[0], lambda m: m[1, ::-1], lambda m: m[2], lambda m: m.reshape(-1, 4)[:, 1]],
    ids=["x1", "x2 reversed", "mul", "all inputs"],
)
def test_outputs_are_written_as_if_inputs_were_read_first(isa, size, name, view):
    memory = random_values((4, size), np.float32, specials=False)
    expected = dict(zip(["out", "sum_out"], expected_of(*memory), strict=True))
    results = lw.add_mul_add(*memory, return_sum=True, **{name: view(memory)})
    assert_same_bits(results, list(expected.values()))
    assert_same_bits(view(memory), expected[name])


def test_sum_out_alone_returns_only_the_result():
    x, total = np.ones((2, 3)), np.zeros((2, 3))
    assert_same_bits(lw.add_mul_add(x, x, [1, 2, 3], [0, 0, 1], sum_out=total), x * [2, 4, 7])
    assert (total == 2).all()


def test_a_list_takes_the_type_that_is_computed_in_without_a_warning():
    x = np.float32([1, 1])
    assert_same_bits(lw.add_mul_add(x, x, [1e300, 0.1], [0, 0]), np.float32([np.inf, 0.2]))


def test_broadcast_views_are_inputs_like_any_other(isa):
    x1 = np.broadcast_to(np.float32([2, 5, 9]), (50, 3))
    x2 = np.broadcast_to(np.arange(50, dtype=np.float32)[:, None], (50, 3))
    vector = np.broadcast_to(np.float32(3), 3)
    assert_same_bits(lw.add_mul_add(x1, x2, vector, vector), (x1 + x2) * 3 + 3)


def test_nan_passes_through_a_clamp(isa):
    x, ones = np.full(70, np.inf, np.float32), np.ones(70, np.float32)
    assert np.isnan(lw.add_mul_add(x, -x, ones, ones, activation="relu")).all()
    assert np.isposinf(lw.add_mul_add(x, x, ones, ones, activation="relu")).all()


def test_a_half_sum_may_overflow_on_the_way(isa):
    x, mul, add = (np.full(70, value, np.float16) for value in (60000, 0.25, 0))
    assert (lw.add_mul_add(x, x, mul, add) == 30000).all()


def test_quantized_ties_go_to_even(isa):
    codes = np.tile(np.int8([-5, -3, -1, 1, 3, 5, 7]), 10)
    x, zeros = (lw.QuantizedArray(values, lw.Quantization(1)) for values in (codes, codes * 0))
    result = lw.add_mul_add(x, zeros, [1] * 70, [0] * 70, out_quant=lw.Quantization(2, 3))
    assert result.values.tolist() == [1, 1, 3, 3, 5, 5, 7] * 10


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("cols", [77, 2048 + 45])
def test_bfloat16_rounds_every_value_at_and_beside_a_tie(isa, axis, cols):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    x = np.resize(np.arange(1 << 16, dtype=np.uint16), (-(-(1 << 16) // cols), cols)).view(bfloat16)
    zeros = np.zeros_like(x)
    # All bits set is a NaN that rounding would carry into zero.
    nan = np.uint32(0xFFFFFFFF).view(np.float32)
    for factors in ([1, 1.5, 1 + 2**-8, 1 + 2**-8 - 2**-23, 1 + 2**-8 + 2**-23], [*[3] * 40, nan]):
        mul = np.resize(np.array(factors, np.float32), x.shape[axis])
        with np.errstate(all="ignore"):
            exact = (x.astype(np.float32) + 0) * np.expand_dims(mul, 1 - axis) + 0
            expected = exact.astype(bfloat16)
        assert_same_bits(lw.add_mul_add(x, zeros, mul, np.zeros_like(mul), axis=axis), expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_small_planes_in_place(isa, dtype):
    rng = np.random.default_rng(0)
    for size in (8, 16, 25, 33, 49, 64, 127, 128, 255):
        x1, x2 = rng.standard_normal((2, 2, 9, size)).astype(dtype)
        mul, add = rng.standard_normal((2, 9)).astype(dtype)
        wide = [x.astype(np.promote_types(dtype, np.float32)) for x in (x1, x2, mul, add)]
        expected = np.maximum((wide[0] + wide[1]) * wide[2][:, None] + wide[3][:, None], 0)
        x1 = guarded(x1)
        lw.add_mul_add(x1, guarded(x2), mul, add, axis=1, activation="relu", out=x1)
        assert np.array_equal(x1, expected.astype(dtype))
