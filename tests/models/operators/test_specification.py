"""What the specification's text says and its node cases do not check, worked out by hand."""

import numpy as np
import pytest

from models.building import assert_close, floats, ints, model, node, port
from models.operators.operator_cases import case, normal
from support import BFLOAT16

INF, NAN = np.inf, np.nan
MICROSOFT = {"domain": "com.microsoft"}


def results(given):
    """Yield the outputs of one node, with its inputs fed and then as constants."""
    nodes, arrays, outputs = given.parts()
    yield model(nodes, arrays, outputs, opset=given.opset).run(None, arrays)
    yield model(nodes, "", outputs, arrays, given.opset).run(None, {})


def check(given, *expected):
    for outputs in results(given):
        for result, wanted in zip(outputs, expected, strict=True):
            assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape)
            if result.dtype == BFLOAT16:
                result, wanted = floats(result), floats(wanted)
            np.testing.assert_array_equal(result, wanted)


def check_close(given, expected):
    for outputs in results(given):
        assert_close(outputs[0], expected)


def line(*values):
    return floats(values).reshape(1, 1, -1)


@pytest.mark.parametrize("dtype", ["f2", BFLOAT16, "f4", "f8"])
def test_nan_is_the_last_of_the_smallest(dtype):
    x = np.array([NAN, INF, 2, NAN, -INF, INF, 2]).astype(dtype)
    order = ints([4, 2, 6, 1, 5, 0, 3])
    for k in (1, 4, 7):
        check(case("TopK", 24, x, [k], outputs=2, largest=0), x[order[:k]], order[:k])


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8"])
def test_the_mean_of_integers_is_exact_and_rounds_toward_zero(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = np.array([[high, high, high - 1], [low + 1, low + 1, low + 2], [low] * 3, [1, 2, 5]], dtype)
    expected = np.array([high - 1, low + 2 if low else 1, low, 2], dtype)
    check(case("ReduceMean", 13, x, axes=[1], keepdims=0), expected)


@pytest.mark.parametrize("dtype", ["i1", "i8", "u8"])
def test_a_scattered_mean_of_integers_is_exact_and_rounds_down(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x, updates = np.array([high, low, 7], dtype), np.array([high, low + 1, high - 1], dtype)
    mean = case("ScatterElements", 29, x, [0, 1, 0], updates, reduction="mean")
    check(mean, np.array([high - 1, low, 7], dtype))


def test_whole_attributes_keep_large_integers():
    big = 2**60 + 1
    check(case("Shrink", 9, [big, -big, 0], bias=2.0), ints([big - 2, 2 - big, 0]))
    check(case("Gemm", 13, [[big]], [[1]], [big], alpha=2.0, beta=-1.0), ints([[big]]))


def test_gemm_scales_halves_before_it_rounds_them():
    a = np.float16([[2**14]])
    check(case("Gemm", 13, a, a, alpha=2.0**-26), np.float16([[4]]))
    check(case("Gemm", 13, a, np.float16([[8]]), a, beta=-7.0), a)


def test_an_exponent_keeps_its_own_precision():
    check(case("Pow", 15, floats([-1, -1]), [2**24 + 1, 2**24]), floats([-1, 1]))
    check(case("Pow", 15, floats([-1]), np.array(1 + 2.0**-40)), floats([NAN]))


@pytest.mark.parametrize(
    ("dtype", "largest"),
    [
        ("f2", 65504),
        (BFLOAT16, 255 * 2.0**120),
        ("f4", np.finfo("f4").max),
        ("f8", np.finfo("f8").max),
    ],
)
def test_the_usual_bounds_of_clip_are_finite(dtype, largest):
    def typed(values):
        return np.array(values, "f8").astype(dtype)

    x = typed([-INF, 1, NAN, INF])
    check(case("Clip", 13, x, typed(0)), typed([0, 1, NAN, largest]))
    check(case("Clip", 13, x, None, typed(0)), typed([-largest, 0, NAN, 0]))
    old = min(float(largest), float(np.finfo("f4").max))
    check(case("Clip", 7, x), typed([-old, 1, NAN, old]))


def test_an_empty_input_of_axes_squeezes_none():
    check(case("Squeeze", 13, line(1, 2), []), line(1, 2))
    check(case("Squeeze", 13, line(1, 2)), floats([1, 2]))


@pytest.mark.parametrize("axes", [[], [0, 1, -1]])
def test_mean_variance_normalization_of_all_axes(axes):
    norm = node("MeanVarianceNormalization", "x")
    norm.attribute.add(name="axes", type=7, ints=axes)
    assert_close(model([norm], opset=29)(floats([[1, 5], [1, 5]])), floats([[-1, 1], [-1, 1]]))


@pytest.mark.parametrize(("opset", "expected"), [(10, [1, 12, 23]), (11, [12, 23, 30])])
def test_which_end_an_output_shape_crops(opset, expected):
    conv = case("ConvTranspose", opset, line(1, 2, 3), line(1, 10), output_shape=[3])
    check(conv, line(*expected))


def test_a_scale_applies_to_the_cropped_region():
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "mode": "linear"}
    x = floats(range(9))
    check_close(case("Resize", 19, x, floats([0, 0.5]), floats([2]), **crop), x / 2)


def one_step(x, memory, **attributes):
    """An LSTM of one cell, each of whose gates sees `x`."""
    w, state = np.ones((1, 4, 1), "f4"), line(memory)
    return case("LSTM", 14, line(x), w, 0 * w, None, None, None, state, **attributes)


def test_clip_bounds_the_input_of_every_activation():
    # The gates are 2, so the memory is 2 * 5 + 2 * 2, which the last activation sees as 2.
    check(one_step(3, 5, clip=2.0, activations=["Relu"] * 3), line(4)[None])


def test_a_recurrent_threshold_is_inclusive():
    check(one_step(1, 2, activations=["ThresholdedRelu"] * 3), line(3)[None])


def test_the_values_of_attention_have_a_type_of_their_own():
    q, v = np.zeros((1, 1, 1, 1), "f2"), floats([[[[1 + 2**-20]]]])
    attention = case("Attention", 23, q, q, v, None, q, v, outputs=3)
    check(attention, q + 1, q.repeat(2, 2), v.repeat(2, 2))


def test_a_negative_softcap_caps():
    q, k = floats([[[[1]]]]), floats([[[[0], [100]]]])
    check_close(case("Attention", 23, q, k, k, softcap=-1.0), q * 100 / (1 + np.e**-1))


def test_capped_scores_of_halves_do_not_overflow():
    q, k = np.full((1, 2, 16), 256, "f2"), np.full((1, 2, 16), 256, "f2")
    k[0, 1] = 128
    v = np.float16([[[1] * 16, [0] * 16]])
    lengths = np.int32([1]), np.array(2, "i4")
    options = {"num_heads": 1, "kv_num_heads": 1, "scale": 2.0**-19, "softcap": 100.0}
    attention = case(
        "GroupQueryAttention", 21, q, k, v, None, None, *lengths, **options, **MICROSOFT
    )
    for (y,) in results(attention):
        assert_close(y[0, :, 0], np.float16([1, 1 / (1 + np.e**-1)]), 2e-3)


def test_empty_axes_that_leave_nothing_to_compute():
    q, k = np.ones((1, 1, 2, 4), "f4"), np.ones((1, 1, 0, 4), "f4")
    check(case("Attention", 23, q, k, k, softcap=1.0), 0 * q)
    check(case("LRN", 13, normal(2, 0, 3), size=3), normal(2, 0, 3))


def test_a_local_response_norm_far_wider_than_its_channels():
    x = normal(2, 5, 3)
    expected = x / (1 + np.square(x).sum(1, keepdims=True)) ** 0.75
    assert_close(model([node("LRN", "x", size=2**30, alpha=2.0**30)])(x), expected)


@pytest.mark.parametrize("kind", ["AveragePool", "LpPool", "MaxPool"])
def test_a_huge_window_of_padding_is_refused(kind):
    pool = model([node(kind, "x", auto_pad="SAME_LOWER", kernel_shape=[2**24])])
    with pytest.raises(ValueError, match="8 for each pixel"):
        pool(normal(1, 1, 6))


def test_a_written_norm_may_name_an_axis_twice():
    nodes = [
        node("Mul", "x x", "squares"),
        node("ReduceMean", "squares", "mean", axes=[1, -1]),
        node("Add", "mean zero", "sum"),
        node("Sqrt", "sum", "root"),
        node("Div", "x root"),
    ]
    norm = model(nodes, constants={"zero": floats(0)}, opset=13)
    assert_close(norm(floats([[1, 7]])), floats([[0.2, 1.4]]))


@pytest.mark.parametrize("columns", [1, 4, 32])
def test_a_product_with_packed_weights_is_not_the_scores_of_attention(columns):
    sizes = {"K": 32, "N": columns, "block_size": 32, "bits": 8}
    nodes = [
        node("MatMulNBits", "x codes scales", "scores", **sizes, **MICROSOFT),
        node("Softmax", "scores", "weights"),
        node("MatMul", "weights v"),
    ]
    codes = np.random.default_rng(0).integers(256, size=(columns, 1, 32), dtype="u1")
    x, v, scales = normal(3, 32), normal(columns, 2), np.full(columns, 2**-8, "f4")
    weights = np.exp(x @ (floats(codes[:, 0].T) - 128) * scales)
    loaded = model(nodes, "x v", constants={"codes": codes, "scales": scales})
    assert_close(loaded(x, v), weights / weights.sum(1, keepdims=True) @ v)


@pytest.mark.parametrize(("key_heads", "value_heads"), [(6, 2), (2, 6), (2, 3), (1, 3)])
def test_keys_and_values_that_are_repeated_differently(key_heads, value_heads):
    q, k, v = normal(2, 6, 3, 4), normal(2, key_heads, 1, 4, 5), normal(2, value_heads, 1, 5, 4)
    nodes, constants = [], {}
    for name, x in {"k": k, "v": v}.items():
        constants[f"{name}1"] = ints([6 // x.shape[1], 1, 1])
        constants[f"{name}2"] = ints([2, 6, *x.shape[3:]])
        nodes.append(node("Expand", f"{name} {name}1", f"{name}3"))
        nodes.append(node("Reshape", f"{name}3 {name}2", f"{name}4"))
    nodes += [node("MatMul", "q k4", "s"), node("Softmax", "s", "w"), node("MatMul", "w v4")]
    weights = np.exp(q @ k[:, :, 0].repeat(6 // key_heads, 1))
    expected = weights / weights.sum(3, keepdims=True) @ v[:, :, 0].repeat(6 // value_heads, 1)
    assert_close(model(nodes, "q k v", constants=constants)(q, k, v), expected)


def out_of_range(end):
    """Cases whose one length, label or index is past its range, or negative."""
    for bad in (end, -1):
        lengths, x = np.int32([bad]), np.ones((end - 1, 1, 1), "f4")
        yield case("ReverseSequence", 10, x, [bad])
        yield case("GRU", 14, x, normal(1, 3, 1), normal(1, 3, 1), None, lengths)
        yield case("LSTM", 14, x, normal(1, 4, 1), normal(1, 4, 1), None, lengths)
        yield case("NegativeLogLikelihoodLoss", 13, normal(1, end), [bad])
        yield case("SoftmaxCrossEntropyLoss", 13, normal(1, end), [bad])
        yield case("RoiAlign", 16, normal(end, 1, 2, 2), floats([[0, 0, 1, 1]]), [bad])
        yield case("TensorScatter", 24, normal(1, end, 1), normal(1, 1, 1), [bad])


@pytest.mark.parametrize("given", list(out_of_range(3)), ids=lambda given: given.kind)
def test_what_is_out_of_range_raises_index_error(given):
    nodes, arrays, outputs = given.parts()
    for feeds, constants in ((arrays, {}), ({}, arrays)):
        loaded = model(nodes, feeds, outputs, constants, given.opset)
        with pytest.raises(IndexError):
            loaded.run(None, feeds)


INVALID = [
    (case("MaxPool", 12, line(1, 2), kernel_shape=[2], auto_pad="VALID", pads=[1, 0]), "auto_pad"),
    (case("Split", 13, floats([1, 2, 3]), [1, 1, 1], outputs=2), "2 outputs"),
    (case("Split", 18, floats([1, 2, 3]), outputs=2, num_outputs=3), "2 outputs"),
    (case("ReverseSequence", 10, normal(2, 2), [1]), "a length for each"),
    (case("TensorScatter", 24, normal(3, 1), normal(1, 1), axis=0), "the batch"),
    (case("QuantizeLinear", 21, line(1), floats(1), np.uint8(0), output_dtype=3), "output_dtype"),
    (
        case("RotaryEmbedding", 21, normal(1, 2, 2), [0, 1], *[normal(4, 1)] * 2, **MICROSOFT),
        "position_ids",
    ),
]


@pytest.mark.parametrize(("given", "message"), INVALID, ids=[each.kind for each, _ in INVALID])
def test_what_contradicts_itself_is_refused(given, message):
    with pytest.raises(ValueError, match=f"expected .*{message}"):
        next(results(given))


def test_dropout_cannot_be_fed_a_training_mode():
    ports = [port("x", "f4"), port("trains", "?", [])]
    dropout = model([node("Dropout", "x - trains")], ports, constants={"trains": np.False_})
    assert dropout(floats([1]), trains=np.array(False)).tolist() == [1]
    with pytest.raises(ValueError, match="training_mode to be false"):
        dropout(floats([1]), trains=np.array(True))
