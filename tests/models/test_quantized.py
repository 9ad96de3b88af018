"""Integer products, the forms in which files are quantized, and weights in blocks."""

from itertools import product

import numpy as np
import pytest

import lanewise as lw
from models.building import assert_close, floats, helper, model, node, onnx, proto
from support import each_isa, sliding

RANDOM = np.random.default_rng(0)


def codes(dtype, *shape, is_extreme=False):
    info = np.iinfo(dtype)
    choices = [info.min, info.max] if is_extreme else range(info.min, info.max + 1)
    return RANDOM.choice(choices, shape).astype(dtype)


def run_each_way(nodes, arrays):
    """Yield the result with ever fewer of the arrays constant, on each ISA."""
    for fed in range(1, len(arrays) + 1):
        feeds, constants = dict([*arrays.items()][:fed]), dict([*arrays.items()][fed:])
        loaded = model(nodes, feeds, constants=constants)
        for _ in each_isa():
            yield loaded(**feeds)


@pytest.mark.parametrize(("left", "right"), [*product("bB", repeat=2)])
@pytest.mark.parametrize("zeros", ["middle", "one", "each"])
def test_matmul_integer(left, right, zeros):
    a, b = codes(left, 2, 7, 70, is_extreme=True), codes(right, 70, 67, is_extreme=True)
    az, bz = codes(left), codes(right, *([67] if zeros == "each" else []))
    if zeros == "middle":
        bz = np.array(np.iinfo(right).min + 128, right)
    expected = ((a.astype("i8") - az) @ (b.astype("i8") - bz)).astype("i4")
    arrays = {"a": a, "az": az, "b": b, "bz": bz}
    for result in run_each_way([node("MatMulInteger", "a b az bz")], arrays):
        assert_close(result, expected)


@pytest.mark.parametrize(("left", "right"), ["Bb", "BB", "bb"])
@pytest.mark.parametrize(("inputs", "groups"), [(3, 1), (8, 1), (5, 2), (1, 18)])
def test_conv_integer(left, right, inputs, groups):
    x, w = codes(left, 2, inputs * groups, 7, 9), codes(right, 18, inputs, 3, 3, is_extreme=True)
    xz, wz = codes(left), np.full(18, 0, right)
    options = {"stride": (1, 2), "padding": ((1, 2), (0, 1)), "dilation": (1, 1), "groups": groups}
    expected = sliding.conv(x - xz.astype("f8"), w.astype("f8"), None, **options).astype("i4")
    nodes = [node("ConvInteger", "x w xz wz", strides=[1, 2], pads=[1, 0, 2, 1], group=groups)]
    for result in run_each_way(nodes, {"x": x, "xz": xz, "w": w, "wz": wz}):
        assert_close(result, expected)


def round_trip(name, result):
    return [
        node("QuantizeLinear", f"{name} scale zero", f"{name}_codes"),
        node("DequantizeLinear", f"{name}_codes scale zero", result),
    ]


@pytest.mark.parametrize(("dtype", "zero"), [("B", 0), ("B", 255), ("b", -128), ("b", 3)])
def test_quantizing_rounds_the_true_quotient_beside_every_tie(dtype, zero):
    """Generated code multiplies instead, but only for a scale that it has checked."""
    info = np.iinfo(dtype)
    specials = np.float32([0, -0.0, 1e-45, 3e38, -3e38, np.inf, -np.inf])
    # For the first four, the product rounds otherwise beside one tie.
    scales = [0.020141533, 0.0009460371, 0.093748, 0.08593736, *np.geomspace(1e-4, 100, 20)]
    for scale in np.float32(scales):
        ties = np.float32(np.arange(-300, 300) + 0.5) * scale
        beside = (ties.view("i4")[:, None] + np.arange(-4, 5, dtype="i4")).view("f")
        feeds = {"x": np.concatenate([beside.ravel(), specials])}
        with np.errstate(over="ignore"):
            expected = np.clip(np.rint(feeds["x"] / scale) + zero, info.min, info.max)
        constants = {"s": np.array(scale), "z": np.array(zero, dtype)}
        loaded = model([node("QuantizeLinear", "x s z")], feeds, constants=constants)
        for _ in each_isa():
            np.testing.assert_array_equal(loaded(**feeds), expected.astype(dtype))


def test_pairs_around_float_operators_run_on_codes():
    # With powers of two for scales, float32 is exact too.
    scale, scales = floats(0.25), floats(2.0 ** -RANDOM.integers(9, 11, 16))
    constants = {"scale": scale, "zero": np.uint8(100), "scales": scales}
    constants |= {"w": codes("b", 16, 16, 3, 3), "v": codes("b", 4, 16), "b": floats(range(16))}
    nodes = [
        *round_trip("x", "input"),
        node("DequantizeLinear", "w scales", "filters", axis=0),
        node("Conv", "input filters b", "convolved", pads=[1] * 4),
        *round_trip("convolved", "branch"),
        node("Add", "branch input", "total"),
        *round_trip("total", "block"),
        node("MaxPool", "block", "pooled", kernel_shape=[2, 2], strides=[2, 2]),
        *round_trip("pooled", "features"),
        node("DequantizeLinear", "v scales", "matrix", axis=1),
        node("MatMul", "features matrix"),
    ]

    def rounded(x):
        return (np.clip(np.rint(x / scale) + 100, 0, 255) - 100) * scale

    x = floats(RANDOM.normal(size=(1, 16, 8, 8)) * 9)
    filters = constants["w"] * scales[:, None, None, None]
    convolved = sliding.conv(rounded(x), filters, constants["b"], (1, 1), [(1, 1)] * 2, (1, 1), 1)
    pooled = rounded(rounded(convolved) + rounded(x)).reshape(1, 16, 4, 2, 4, 2).max((3, 5))
    network = model(nodes, constants=constants)
    for _ in each_isa():
        assert_close(network(x), floats(pooled @ (constants["v"] * scales)), tolerance=0)
    assert network.explain({"x": x}).count("8-bit") == 2


def test_two_branches_of_a_sum_each_store_codes():
    """The first must not leave its sums in memory for the second's epilogue."""
    constants = {"scale": floats(0.25), "zero": np.uint8(100), "step": floats(2.0**-9)}
    nodes = round_trip("x", "input")
    for name in "ab":
        constants[name] = codes("b", 32, 48)
        nodes += [
            node("DequantizeLinear", f"{name} step", f"{name}_weights"),
            node("MatMul", f"input {name}_weights", f"{name}_sums"),
            *round_trip(f"{name}_sums", f"{name}_branch"),
        ]
    network = model([*nodes, node("Add", "a_branch b_branch")], constants=constants)

    def rounded(x):
        return (np.clip(np.rint(x * 4) + 100, 0, 255) - 100) / 4

    x = floats(RANDOM.normal(size=(40, 32)) * 9)
    expected = sum(rounded(rounded(x) @ (constants[name] / 512)) for name in "ab")
    assert_close(network(x), floats(expected), tolerance=0)
    assert network.explain({"x": x}).count("matmul, epilogue(") == 2


@pytest.mark.parametrize("kind", ["MatMul", "Conv"])
def test_sums_that_int32_cannot_hold_stay_floats(kind):
    depth = 40_000
    shapes = [(1, depth), (depth, 2)] if kind == "MatMul" else [(1, depth, 1), (2, depth, 1)]
    constants = {"scale": floats(1), "zero": np.uint8(0), "w": np.full(shapes[1], 255, "u1")}
    nodes = [
        *round_trip("x", "a"),
        node("DequantizeLinear", "w scale zero", "b"),
        node(kind, "a b"),
    ]
    result = model(nodes, constants=constants)(np.full(shapes[0], 255, "f4"))
    np.testing.assert_allclose(result.ravel(), [depth * 255.0**2] * 2, rtol=1e-3)


def packed(values, bits):
    """Along the last axis, from the low bits up."""
    step = 8 // bits
    values = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % step)])
    return sum(values[..., k::step] << (k * bits) for k in range(step)).astype("u1")


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("zeros", [None, "packed", "floats"])
@pytest.mark.parametrize(
    ("block", "depth", "dtype"), [(16, 75, "f4"), (32, 288, "f2"), (256, 700, "f4")]
)
def test_weights_in_blocks(bits, zeros, block, depth, dtype):
    lw.set_num_threads(3)
    cols, blocks = 150, -(-depth // block)
    steps = RANDOM.integers(0, 1 << bits, (cols, blocks, block))
    middles = RANDOM.integers(0, 1 << bits, (cols, blocks)) if zeros else np.array(1 << (bits - 1))
    scales = RANDOM.normal(size=(cols, blocks)).astype(dtype) / 64
    constants = {"b": packed(steps, bits), "scales": scales}
    if zeros:
        constants["zeros"] = packed(middles, bits) if zeros == "packed" else middles.astype(dtype)
    sizes = {"K": depth, "N": cols, "bits": bits, "block_size": block}
    nodes = [node("MatMulNBits", " ".join(["x", *constants]), domain="com.microsoft", **sizes)]
    layer = model(nodes, constants=constants)
    weights = ((steps - middles[..., None]) * scales[..., None]).reshape(cols, -1)[:, :depth].T
    for rows in (1, 3, 7, 140):
        x = RANDOM.normal(size=(1, rows, depth)).astype(dtype)
        for _ in each_isa():
            assert_close(layer(x), (x @ weights).astype(dtype), 2e-5 if dtype == "f4" else 1e-3)
    assert (f"{bits}-bit weights" in layer.explain({"x": x})) == (bits > 2)


@pytest.mark.parametrize("rows", [1, 20])
def test_outliers_meet_only_their_own_weights(isa, rows):
    steps = RANDOM.integers(9, 16, (16, 2, 32))
    steps[:, 0, 3] = 8
    constants = {"b": packed(steps, 4), "scales": np.ones((16, 2), "f4")}
    sizes = {"K": 64, "N": 16, "block_size": 32}
    layer = model(
        [node("MatMulNBits", "x b scales", domain="com.microsoft", **sizes)], constants=constants
    )
    for place, value, scale in [(3, 1e9, 1), (4, np.inf, 1), (3, 0, 1e-36)]:
        x = floats(RANDOM.random((rows, 64)) * scale)
        x[:, place] = value
        expected = (x[:, None] * (steps.reshape(16, 64) - 8)).sum(-1)
        np.testing.assert_allclose(layer(x), expected, rtol=1e-5)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize(("dtype", "has_zeros"), [("b", False), ("b", True), ("B", True)])
@pytest.mark.parametrize(("block", "depth"), [(0, 70), (0, 300), (16, 75), (64, 128)])
def test_quantized_weights_of_a_float_product_stay_narrow(bits, dtype, has_zeros, block, depth):
    low = -(1 << (bits - 1)) * (dtype == "b")
    shape = (-(-depth // block), 90) if block else (90,)
    w, zeros = (
        RANDOM.integers(low, low + (1 << bits), n).astype(dtype) for n in [(depth, 90), shape]
    )
    constants = {"w": w, "scales": floats(RANDOM.normal(size=shape))}
    constants |= {"zeros": zeros} if has_zeros else {}
    decode = node(
        "DequantizeLinear", " ".join(constants), "v", axis=int(not block), block_size=block
    )
    layer = model([decode, node("MatMul", "x v")], constants=constants)
    scales, zeros = (
        each.repeat(block, 0)[:depth] if block else each
        for each in (constants["scales"], zeros * has_zeros)
    )
    for rows in [(), (2, 3), (40,)]:
        x = floats(RANDOM.normal(size=(*rows, depth)))
        for _ in each_isa():
            assert_close(layer(x), floats(x @ ((w.astype("f8") - zeros) * scales)))
    assert f"{bits}-bit weights" in layer.explain({"x": x})
    with pytest.raises(ValueError, match=f"rows of {depth}"):
        layer(x[:, 1:])


def with_nibbles(nodes, values, is_signed, constants):
    built = proto(nodes, constants=constants)
    kind = onnx.TensorProto.INT4 if is_signed else onnx.TensorProto.UINT4
    data = packed(values.ravel() & 15, 4).tobytes()
    built.graph.initializer.append(helper.make_tensor("w", kind, values.shape, data, raw=True))
    return lw.Model(built.SerializeToString())


@pytest.mark.parametrize("is_signed", [False, True])
def test_tensors_of_four_bits_can_only_be_decoded(is_signed):
    values = RANDOM.integers(0, 16, (5, 33)) - 8 * is_signed
    scales = floats(RANDOM.normal(size=(5, 3)))
    table, rows = floats(values * scales.repeat(16, 1)[:, :33]), np.array([4, 0, -2])
    for nodes in (
        [node("DequantizeLinear", "w scales", "all", block_size=16), node("Gather", "all x")],
        [node("GatherBlockQuantized", "w x scales", domain="com.microsoft", block_size=16)],
    ):
        assert_close(with_nibbles(nodes, values, is_signed, {"scales": scales})(rows), table[rows])
    with pytest.raises(ValueError, match=r"type u?int4"):
        with_nibbles([node("QuantizeLinear", "x scales w")], values, is_signed, {"scales": scales})


def test_groups_by_index_are_refused_at_load():
    sizes = {"K": 16, "N": 1, "block_size": 16}
    with pytest.raises(ValueError, match=r"the inputs of com\.microsoft\.MatMulNBits"):
        model([node("MatMulNBits", "x x x - x", domain="com.microsoft", **sizes)])
