"""Each built-in gives what its function gives, and inference agrees with running it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanewise as lw
from support import (
    FLOAT_TYPES,
    NUMERIC_TYPES,
    PLAIN_TYPES,
    assert_same_bits,
    broadcasting_to,
    laid_out,
    random_bits,
    random_values,
    shapes,
)
from support.primitives import check

MOVED_TYPES = [dtype for dtype in PLAIN_TYPES if dtype.isnative]
SMALL = {"max_rank": 4, "max_size": 600}


@given(st.data(), shapes(min_rank=1, **SMALL), st.sampled_from([*FLOAT_TYPES, np.dtype("i1")]))
def test_add_mul_add(data, shape, dtype):
    activations = [None, "relu", "relu6", lw.Activation.clip(-1, 2), lw.Activation.bounded_relu(3)]
    options = {
        "axis": data.draw(st.integers(-len(shape), len(shape) - 1)),
        "activation": data.draw(st.sampled_from(activations)),
        "return_sum": data.draw(st.booleans()),
    }
    xs = [laid_out(data, random_values(shape, dtype, seed)) for seed in (0, 1)]
    if dtype == np.int8:
        xs = [lw.QuantizedArray(x, lw.Quantization(0.5, 1)) for x in xs]
        options["out_quant"] = lw.Quantization(0.25, -3)
        options["sum_quant"] = lw.Quantization(2) if options["return_sum"] else None
    inputs = xs + [random_values(shape[options["axis"]], "f4", seed) for seed in (2, 3)]
    check(data, lw.Primitive("AddMulAdd", options), inputs, lw.add_mul_add(*inputs, **options))


@given(st.data(), shapes(**SMALL), st.sampled_from(MOVED_TYPES), st.booleans())
def test_select(data, shape, dtype, by_row):
    cond = random_bits(shape[:1] if by_row else shape, "u1") < 128
    inputs = [laid_out(data, np.asarray(cond))]
    inputs += [laid_out(data, random_bits(shape, dtype, seed)) for seed in (1, 2)]
    check(data, lw.Primitive("Select"), inputs, lw.select(*inputs))


@given(st.data(), shapes(**SMALL))
def test_where(data, shape):
    inputs = [
        random_values(data.draw(broadcasting_to(shape)), data.draw(st.sampled_from(types)), seed)
        for seed, types in enumerate([NUMERIC_TYPES] + 2 * [NUMERIC_TYPES[:9] + FLOAT_TYPES[::2]])
    ]
    with np.errstate(all="ignore"):
        expected = np.where(*inputs)
    check(data, lw.Primitive("Where"), [laid_out(data, x) for x in inputs], expected)


@given(st.data(), shapes(**SMALL), st.sampled_from(MOVED_TYPES), st.booleans())
def test_reshape(data, shape, dtype, by_input):
    x = laid_out(data, random_bits(shape, dtype))
    target = [*data.draw(st.permutations(shape)), 1]
    if x.size and data.draw(st.booleans()):
        target[-2:] = [-1]
    if by_input:
        check(data, lw.Primitive("Reshape"), [x], x.reshape(target), [np.int32(target)])
    else:
        check(data, lw.Primitive("Reshape", {"shape": target}), [x], x.reshape(target))


@given(st.data(), shapes(**SMALL), st.sampled_from(MOVED_TYPES))
def test_transpose(data, shape, dtype):
    x = laid_out(data, random_bits(shape, dtype))
    axes = data.draw(st.none() | st.permutations(range(-len(shape), 0)))
    check(data, lw.Primitive("Transpose", {"axes": axes}), [x], x.transpose(axes))


@given(st.data(), shapes(min_rank=1, **SMALL), st.sampled_from(NUMERIC_TYPES))
def test_softmax_and_the_norms(data, shape, dtype):
    # The order of a sum follows the layout. Over two elements, every order gives the same bits.
    axis = data.draw(st.integers(0, len(shape)))
    x = laid_out(data, random_values((*shape[:axis], 2, *shape[axis:]), dtype, specials=False))
    weight, bias = random_values((2, 2), np.float16, specials=False)
    for name, function, inputs, options in [
        ("Softmax", lw.softmax, [x], {}),
        ("LogSoftmax", lw.log_softmax, [x], {}),
        ("LayerNorm", lw.layer_norm, [x, weight, bias], {"eps": 0.5}),
        ("RmsNorm", lw.rms_norm, [x, weight][: data.draw(st.integers(1, 2))], {}),
    ]:
        op = lw.Primitive(name, {"axis": axis, **options})
        check(data, op, inputs, function(*inputs, axis=axis, **options))


def test_a_long_group_takes_several_kernels():
    x = random_values((300, 1000), np.float32, specials=False)
    result = lw.Primitive("LayerNorm", {"axis": (0, 1)})(x, 2.0)
    assert_same_bits(result, lw.layer_norm(x, 2.0, axis=(0, 1)))


@given(st.data(), shapes(min_rank=1, empty=False, **SMALL), st.sampled_from(MOVED_TYPES))
def test_take(data, shape, dtype):
    table = laid_out(data, random_bits(shape, dtype))
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    indices = np.int16([[0, -1, shape[axis] // 2]])
    check(data, lw.Primitive("Take", {"axis": axis}), [table, indices], table.take(indices, axis))


def test_take_checks_every_index_before_it_writes():
    out = np.zeros(5001)
    with pytest.raises(IndexError, match="got index 5000"):
        lw.Primitive("Take")(np.ones(5000), np.arange(5001), out=out)
    assert not out.any()


@pytest.mark.parametrize(
    ("name", "attrs", "inputs", "expected"),
    [
        ("AddMulAdd", {}, [(2, None, None), (None, 3, None), (4,), None], (2, 3, 4)),
        ("Select", {}, [(2,), None, (None, 3)], (2, 3)),
        ("Where", {}, [(None, 1), (5, None), (1,)], (5, None)),
        ("Where", {}, [None, (5,), (5,)], None),
        ("Reshape", {"shape": (-1, 2)}, [None], (None, 2)),
        ("Reshape", {}, [(6,), (2,)], (None, None)),
        ("Reshape", {}, [(6,), (None,)], None),
        ("Transpose", {"axes": (1, 0)}, [None], (None, None)),
        ("Transpose", {}, [(None, 3)], (3, None)),
        ("LayerNorm", {"axis": (2, 0)}, [(None, None, None), (4, 1), (5,)], (4, None, 5)),
        ("Softmax", {}, [None], None),
        ("Take", {"axis": 1}, [(2, None, 3), (None, 7)], (2, None, 7, 3)),
    ],
)
def test_what_is_known_is_kept(name, attrs, inputs, expected):
    dtype = "f4" if name in ("AddMulAdd", "LayerNorm", "Softmax") else "u1"
    descs = [lw.TensorDesc(shape, dtype) for shape in inputs]
    assert lw.Primitive(name, attrs).infer(*descs) == [lw.TensorDesc(expected, dtype)]


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (np.float16([1]), 0.1),
        (np.int8([1]), 2.5),
        (2, np.complex64([1])),
        (np.float32([1]), np.complex64([2j])),
    ],
)
def test_where_promotes_scalars_and_complex_numbers(x, y):
    assert_same_bits(lw.Primitive("Where")([0, 1], x, y), np.where([0, 1], x, y))


def test_channels_follow_their_axis():
    x = lw.QuantizedArray(random_bits((2, 3, 4), "i1"), lw.Quantization([1, 2, 3], axis=-2))
    for op, expected in [
        (lw.Primitive("Transpose", {"axes": (1, 2, 0)}), lw.transpose(x, (1, 2, 0))),
        (lw.Primitive("Reshape", {"shape": (1, 2, 3, -1)}), lw.reshape(x, (1, 2, 3, -1))),
    ]:
        out = lw.QuantizedArray(np.zeros_like(expected.values), expected.quantization)
        assert op(x).quantization == expected.quantization
        assert op(x, out=out) is out
        assert_same_bits(out.values, expected.values)
    with pytest.raises(ValueError, match="channels of axis 1"):
        lw.Primitive("Reshape", {"shape": -1})(x)


def test_out_may_overlap_an_input():
    x = np.arange(250_000).reshape(500, 500)
    expected = x.T.copy()
    assert lw.Primitive("Transpose")(x, out=x) is x
    assert_same_bits(x, expected)


X = np.ones((2, 3), np.float32)
V = np.ones(3, np.float32)


@pytest.mark.parametrize(
    ("name", "attrs", "inputs", "error", "message"),
    [
        ("Reshape", {}, [X], ValueError, "shape as an attribute or a second input"),
        ("Reshape", {"shape": "6"}, [X], TypeError, "integers for attribute shape, got 6"),
        ("Reshape", {"shape": 5}, [X], ValueError, "as many elements"),
        ("Reshape", {"shape": 6}, [X, [3, 2]], ValueError, "to agree"),
        ("Reshape", {}, [X, [6.0]], TypeError, "integers for shape, got float64"),
        ("Reshape", {}, [X, np.uint64([2**64 - 1])], ValueError, "to fit int64"),
        ("Reshape", {"shape": [1] * 17}, [X], ValueError, "at most 16"),
        ("Transpose", {"axis": 0}, [X], TypeError, "attributes among axes, got axis"),
        ("Transpose", {"axes": (0, 2)}, [X], np.exceptions.AxisError, "got axis 2"),
        ("Transpose", {}, [X, X], TypeError, "the inputs x, got 2"),
        ("Transpose", {}, [[object()]], TypeError, "a plain array for input 0"),
        ("Select", {}, [X, X, X], TypeError, "cond of type bool or uint8"),
        ("Select", {}, [True, np.complex64(1), np.datetime64(1, "s")], TypeError, "of one type"),
        ("Softmax", {"axis": 2}, [X], np.exceptions.AxisError, "got axis 2"),
        ("LayerNorm", {"axis": 0}, [X, V], ValueError, "weight to broadcast"),
        ("RmsNorm", {"eps": -1.0}, [X], ValueError, "eps to be finite"),
        ("Take", {}, [X, V], TypeError, "indices of an integer type"),
        ("Where", {}, [[1, 0], X, X], ValueError, "to broadcast"),
        ("AddMulAdd", {"axis": 1.0}, [X, X, V, V], TypeError, "an integer for attribute axis"),
        ("AddMulAdd", {"activation": "nope"}, [X, X, V, V], ValueError, "one of identity relu"),
        ("AddMulAdd", {"activation": ("clip", 1)}, [X, X, V, V], ValueError, "after clip"),
        ("AddMulAdd", {"out_quant": 1}, [X, X, V, V], TypeError, "scale, zero point"),
        ("AddMulAdd", {}, [X, X.astype("f8"), V, V], TypeError, "x2 of type float32"),
    ],
)
def test_inference_and_running_refuse_alike(name, attrs, inputs, error, message):
    op = lw.Primitive(name, attrs)
    for use in (op, op.infer):
        with pytest.raises(error, match=message):
            use(*inputs)


@pytest.mark.parametrize(
    "out",
    [np.empty((2, 3), "f4"), np.empty((3, 2)), np.broadcast_to(V[0], (3, 2)), (), [1], (None,)],
)
def test_bad_out(out):
    with pytest.raises((TypeError, ValueError), match=r"\[Transpose\] expected"):
        lw.Primitive("Transpose")(X, out=out)
