"""Small inputs that break libraries like this one, and the options of single ops."""

import itertools

import numpy as np
import pytest

import lanewise as lw
from support import (
    FLOAT_TYPES,
    NUMERIC_TYPES,
    assert_same_bits,
    assert_same_bytes,
    assert_same_order,
    each_isa,
    operand,
    peak_allocation,
)
from support.elementwise import converted, numpy_stand_ins

INF, NAN = np.inf, np.nan


def filled(values, dtype=np.float32):
    """Repeated to fill both a vector body and a tail."""
    return np.resize(np.array(values, dtype), 141)


def promoted(*arguments):
    stand_ins, half = numpy_stand_ins(arguments)
    dtype = np.result_type(*stand_ins)
    return half if dtype == np.float16 else dtype


@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (lw.relu, [NAN, -3, 2], [NAN, 0, 2]),
        (lw.gelu, [INF, 3e38, -3e38, -INF], [INF, 3e38, 0, 0]),
        (lambda x: lw.gelu(x, approximate="tanh"), [INF, 3e38, -3e38, -INF], [INF, 3e38, 0, 0]),
        (lw.hard_swish, [1e38, -INF], [1e38, 0]),
        (lw.silu, [INF, -INF], [INF, 0]),
        (lw.softplus, [INF, 3e38, -INF], [INF, 3e38, 0]),
        (lambda x: lw.elu(x, 2), [INF, -INF], [INF, -2]),
        (lambda x: lw.leaky_relu(x, 0), [INF, -INF, NAN], [INF, 0, NAN]),
        (lw.sigmoid, [-1e4, 0, 1e4], [0, 0.5, 1]),
    ],
)
def test_limits_of_activations(isa, function, values, expected):
    np.testing.assert_array_equal(function(filled(values)), filled(expected), strict=True)


def test_sigmoid_reaches_into_the_subnormals(isa):
    np.testing.assert_allclose(lw.sigmoid(filled([-90])), 8.194e-40, rtol=1e-4)


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_minus_zero_orders_below_plus_zero(isa, dtype):
    for length in range(1, 71):
        plus = np.zeros(length, dtype)
        for a, b in [(plus, -plus), (-plus, plus)]:
            assert_same_bytes(lw.minimum(a, b), -plus)
            assert_same_bytes(lw.maximum(a, b), plus)
        assert_same_bytes([lw.relu(-plus), lw.clip(-plus, 0.0, 1)], [plus, plus])
        assert_same_bytes(lw.clip(plus, None, -0.0), -plus)


def test_integers_never_trap(isa):
    x1, x2 = filled([-(2**31), 9, -9], np.int32), filled([-1, 0, 2], np.int32)
    assert_same_bits(lw.floor_divide(x1, x2), filled([-(2**31), 0, -5], np.int32))
    assert_same_bits(lw.remainder(x1, x2), filled([0, 0, 1], np.int32))


def test_a_negative_power_of_an_integer_is_refused_before_anything_is_written(isa):
    exponents, out = np.ones(300_000, np.int32), np.zeros(300_000, np.int32)
    exponents[-1] = -1
    with pytest.raises(ValueError, match=r"\[power\] .*negative"):
        lw.power(2, exponents, out=out)
    assert not out.any()


@pytest.mark.parametrize("rows", [3, 100_003])
def test_negative_strides(isa, rows):
    x = np.arange(rows * 4).reshape(rows, 4)[::-1, ::-2]
    assert_same_bits(lw.add(x, 1), x + 1)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i4", "u8"])
@pytest.mark.parametrize("cols", [4, 5, 8, 17, 32, 127])
def test_a_value_for_each_of_many_short_rows(isa, cols, dtype):
    random = np.random.default_rng(cols)
    x, each = (random.integers(1, 100, (301, n)).astype(dtype) for n in (cols, 1))
    for name in ["subtract", "multiply", "maximum", "less", "floor_divide", "divide"]:
        ours, numpys = getattr(lw, name), getattr(np, name)
        assert_same_bits(ours(x, each), numpys(x, each))
        assert_same_bits(ours(each, x), numpys(each, x))
    assert_same_bits(lw.where(each > 50, x, each), np.where(each > 50, x, each))
    expected = x + each
    assert_same_bits(lw.add(x, each, out=x), expected)


def test_dense_inputs_with_their_axes_in_any_order():
    x = np.arange(120, dtype=np.float16).reshape(2, 3, 1, 20) - 50
    views = [
        x.transpose(axes).copy().transpose(np.argsort(axes))
        for axes in itertools.permutations(range(4))
    ]
    for a in views:
        single = a.astype(np.float32)
        pairs = [(lw.abs(a), np.abs(a)), (lw.negative(a), -a), (lw.astype(a, "f4"), single)]
        pairs += [
            (lw.less(single, b), single < b) for b in (view.astype("f4") / 2 for view in views)
        ]
        for result, expected in pairs:
            assert_same_bits(result, expected)
            assert_same_order(result, expected)


def test_an_input_of_one_element_still_adds_its_axes():
    for shapes in itertools.product([(), (1,), (1, 1), (1, 1, 1), (3, 5)], repeat=2):
        a, b = (
            filled(range(first, 99))[: np.prod(shape, dtype=int)].reshape(shape)
            for first, shape in zip((1, 40), shapes, strict=True)
        )
        assert_same_bits(lw.subtract(a, b), a - b)


def test_byte_order(isa):
    assert_same_bits(lw.multiply(filled([0.5, -8, 96], ">f4"), 2), filled([1, -16, 192]))


def test_weak_scalars(isa):
    assert_same_bits(lw.multiply(filled([3, 6]), 0.5), filled([1.5, 3]))
    assert_same_bits(lw.power(filled([5, 8], np.int32), -1.0), filled([0.2, 0.125], np.float64))
    with pytest.raises(OverflowError, match=r"\[add\] .*uint8"):
        lw.add(filled([1], np.uint8), 300)
    assert lw.multiply(filled([1]), np.float64(2)).dtype == np.float64


def test_64_bit_integers_compare_by_their_true_values(isa):
    signed, unsigned = filled([2**63 - 1, -1], np.int64), filled([2**63, 2**64 - 1], np.uint64)
    assert lw.less(signed, unsigned).all()
    assert not lw.equal(unsigned, signed).any()


def test_the_same_bits_on_any_number_of_threads(isa):
    x = np.sin(np.arange(300_007, dtype=np.float32))
    results = set()
    for threads in (1, 2, 3, 7):
        lw.set_num_threads(threads)
        results.add(lw.gelu(x).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("dtype", NUMERIC_TYPES[1:], ids=str)
def test_clip_with_open_and_weak_bounds(dtype):
    x = operand(dtype, 1)
    lows, highs = [None, 1, 2.5, -(2**70), np.int8(3)], [None, 5, 7.5, 2**70, NAN]
    for low, high in itertools.product(lows, highs):
        common = promoted(x, *(bound for bound in (low, high) if bound is not None))
        with np.errstate(all="ignore"):
            wide = converted(x, common).astype(np.float32 if common.kind == "V" else common)
            expected = np.clip(wide, low, high).astype(common)
            for isa in each_isa():
                result = lw.clip(x, low, high)
                assert result.dtype == common, (low, high)
                assert np.array_equal(result, expected, equal_nan=True), (isa, low, high)
                assert not np.shares_memory(result, x)


def test_a_clip_bound_that_the_result_cannot_hold():
    with pytest.raises(OverflowError, match=r"\[clip\] .*uint8"):
        lw.clip(np.uint8([1]), 300, None)


@pytest.mark.parametrize("dtype", NUMERIC_TYPES, ids=str)
def test_where_promotes(dtype):
    cond, x = operand(np.dtype(bool), 2), operand(dtype)
    for y in [*(operand(other, 1) for other in NUMERIC_TYPES), 3, 0.1, -INF, True, np.int16(-2)]:
        common = promoted(x, y)
        with np.errstate(all="ignore"):
            expected = np.where(cond, converted(x, common), converted(y, common))
        for isa in each_isa():
            assert_same_bits(lw.where(cond, x, y), expected, isa)
            assert_same_bits(lw.where(~cond, y, x), expected, isa)


@pytest.mark.parametrize(
    ("x", "y"),
    [(1, 2), (1, 2.5), (True, False), (1j, np.float32([1, 2])), ("a", ["bc", "d"]), ([1, 2], 0.5)],
)
@pytest.mark.parametrize("cond", [[1, 0], [0.0, NAN], [1j, 0], True])
def test_where_takes_what_numpy_does(cond, x, y):
    result = lw.where(cond, x, y)
    assert isinstance(result, np.ndarray)
    assert_same_bytes(result, np.where(cond, x, y))


def test_where_never_wraps_a_python_integer():
    with pytest.raises(OverflowError, match=r"\[where\] .*uint8"):
        lw.where(True, np.uint8([1]), 300)


def test_where_makes_no_full_size_temporary():
    cond, x, y, out = (np.ones(200_000, dtype) for dtype in ("f2", "i1", "f4", "f4"))
    assert peak_allocation(lambda: lw.where(cond, x, y, out=out)) < 20_000


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda: lw.gelu(1.0, approximate="fast"), ValueError, r"\[gelu\] .*'fast'"),
        (lambda: lw.elu(1.0, NAN), ValueError, r"\[elu\] .*alpha"),
        (lambda: lw.leaky_relu(1.0, [1, 2]), TypeError, r"\[leaky_relu\] .*slope"),
        (lambda: lw.exp(np.ones((1,) * 17)), ValueError, r"\[exp\] .*at most 16"),
        (lambda: lw.exp(np.longdouble(1)), TypeError, r"\[exp\] expected x "),
        (lambda: lw.add(1, None), TypeError, r"\[add\] expected x2 "),
    ],
)
def test_bad_options(call, kind, cause):
    with pytest.raises(kind, match=cause):
        call()


@pytest.mark.parametrize("name", ["leaky_relu", "elu"])
def test_a_parameter_must_be_finite_in_the_type_computed_in(name):
    function, parameter = getattr(lw, name), {"leaky_relu": "slope", "elu": "alpha"}[name]
    primitive = lw.Primitive(name.title().replace("_", ""), {parameter: -1e39})
    for call in (lambda x: function(x, -1e39), primitive):
        assert call(np.float64([0, 2])).tolist() == [0, 2]
        for dtype in (np.float32, np.float16, np.int8):
            with pytest.raises(ValueError, match=f"{parameter} to be finite in float32"):
                call(np.zeros(2, dtype))
    assert function(np.float16([0, 2]), 3e38).tolist() == [0, 2]


@pytest.mark.parametrize("name", ["leaky_relu", "elu", "swish", "linear", "tanh"])
def test_so_must_that_of_an_activation(name):
    def activated(x):
        activation = getattr(lw.Activation, name)(1e39)
        return lw.add_mul_add(x, x, [1], [0], activation=activation)

    assert activated(np.float64([0])) == 0
    with pytest.raises(ValueError, match="finite in float32"):
        activated(np.float32([0]))


@pytest.mark.parametrize("flags", [bool, np.float32])
def test_where_writes_only_0_and_1_but_select_keeps_each_byte(isa, flags):
    cond = filled([1, 0, 0, 1], flags)
    x, y = (filled(codes, np.uint8).view(bool) for codes in ([2, 0, 255], [128, 0, 1, 7, 0]))
    chosen = np.where(cond, x.view(np.uint8), y.view(np.uint8))
    assert_same_bytes(lw.where(cond, x, y), chosen != 0)
    assert_same_bytes(lw.Primitive("Where")(cond, x, y), chosen != 0)
    assert_same_bytes(lw.where(cond[:1], x[:1], y), np.ones(len(y), bool))
    assert_same_bytes(lw.select(cond != 0, x, y), chosen.view(bool))


@pytest.mark.parametrize("threads", [2, 5, 64])
@pytest.mark.parametrize("shape", [(301, 167), (1_201, 1_003)])
def test_dense_calls_shared_by_threads(shape, threads):
    x, y = np.random.default_rng(0).normal(0, 99, (2, *shape)).astype(np.float32)
    half = x.astype(np.float16)
    lw.set_num_threads(1)
    alone = lw.exp(x)
    lw.set_num_threads(threads)
    assert_same_bits(lw.exp(x), alone)
    assert_same_bits(lw.subtract(x.T, y.T), x.T - y.T)
    assert_same_bits(lw.less(x, 3), x < 3)
    assert_same_bits(lw.clip(x, -5, y), np.clip(x, -5, y))
    assert_same_bits(lw.negative(half), -half)
    assert_same_bits(lw.astype(x, np.float16), half)
    assert_same_bits(lw.astype(half, np.int64), half.astype(np.int64))
    scale = np.float32(1.7)
    codes = np.clip(np.rint(x.T / scale) + 3, -128, 127).astype(np.int8)
    quantized = lw.quantize(x.T, lw.Quantization(scale, 3, dtype=np.int8))
    assert_same_bits(quantized.values, codes)
    assert_same_bits(lw.dequantize(quantized), (codes.astype(np.float32) - 3) * scale)
