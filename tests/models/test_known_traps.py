"""Cases that other runtimes have got wrong, with answers worked out by hand.

Each runs alone, and in a batch that is large enough for threads.
"""

import numpy as np
import pytest

import lanewise as lw
from models.building import assert_close, floats, ints, model, node, port


@pytest.fixture(params=[1, 200_000], ids=["alone", "threads"])
def batch(request, isa):
    """Repeats arrays along their first axis, until the first has about this many elements."""
    lw.set_num_threads(3)

    def repeated(*arrays):
        copies = max(request.param // arrays[0].size, 1)
        return [np.repeat(array, copies, axis=0) for array in arrays]

    return repeated


def line(*values):
    return floats(values).reshape(1, 1, -1)


def check(batch, nodes, x, expected, constants=None, **options):
    """With the other operands as constants, and as inputs."""
    x, expected = batch(x, expected)
    assert_close(model(nodes, constants=constants, **options)(x), expected)
    if constants:
        assert_close(model(nodes, {"x": x, **constants}, **options)(x, **constants), expected)


@pytest.mark.parametrize(
    ("padding", "expected"),
    [("SAME_UPPER", [30, 41, 52, 3, 4]), ("SAME_LOWER", [20, 30, 41, 52, 3])],
)
def test_same_padding_with_dilation(batch, padding, expected):
    conv = node("Conv", "x w", auto_pad=padding, dilations=[3])
    check(batch, [conv], line(1, 2, 3, 4, 5), line(*expected), {"w": line(1, 10)})


def test_depth_multiplier(batch):
    x = floats([1, 10]).reshape(1, 2, 1, 1) * np.ones((3, 3), "f4")
    w = floats(range(1, 7)).reshape(6, 1, 1, 1) * np.ones((3, 3), "f4")
    expected = floats([9, 18, 27, 360, 450, 540]).reshape(1, 6, 1, 1)
    check(batch, [node("Conv", "x w", group=2)], x, expected, {"w": w})


def test_half_sums_do_not_overflow(batch):
    x, w = np.full((1, 16, 8, 8), 2000, "f2"), np.full((16, 16, 3, 3), 1 / 256, "f2")
    check(batch, [node("Conv", "x w")], x, np.full((1, 16, 6, 6), 1125, "f2"), {"w": w})


def test_last_tiles(batch):
    conv = model([node("Conv", "x w")], constants={"w": np.ones((16, 16, 3, 3), "f4")})
    for width in range(3, 31):
        sums = floats(np.indices((1, 16, 9, width))[2:].sum(0))
        x, expected = batch(sums, 144 * (sums[..., :-2, :-2] + 2))
        assert_close(conv(x[:40]), expected[:40])


def test_transposed_convolution(batch):
    conv = node("ConvTranspose", "x w", strides=[2], dilations=[3], output_padding=[1], pads=[1, 0])
    check(batch, [conv], line(1, 2, 3), line(0, 2, 10, 3, 20, 0, 30, 0), {"w": line(1, 10)})


def test_a_kernel_that_is_too_large(batch):
    conv = model([node("Conv", "x w", name="wide")], constants={"w": np.ones((1, 1, 3, 3), "f4")})
    with pytest.raises(ValueError, match=r"in node 'wide' \(Conv\): .*expected .*got"):
        conv(*batch(np.ones((1, 1, 2, 6), "f4")))


@pytest.mark.parametrize(("counts", "expected"), [(1, [3, 9, 6]), (0, [4.5, 9, 12])])
def test_ceil_mode(batch, counts, expected):
    window = {"kernel_shape": [3], "strides": [2], "pads": [1, 1]}
    pool = node("AveragePool", "x", ceil_mode=1, count_include_pad=counts, **window)
    check(batch, [pool], line(3, 6, 9, 12), line(*expected))


@pytest.mark.parametrize(("ties", "expected"), [("ceil", [2, 7, 11]), ("floor", [2, 6, 11])])
def test_nearest_ties(batch, ties, expected):
    resize = node("Resize", "x - - size", axes=[2], nearest_mode=f"round_prefer_{ties}")
    check(batch, [resize], line(*range(14)), line(*expected), {"size": ints([3])})


@pytest.mark.parametrize(
    ("up", "down"), [(1, 3), (1, 5), (1, 10), (2, 5), (2, 3), (4, 3), (11, 10)]
)
def test_nearest_by_a_scale_that_float32_rounds_up(batch, up, down):
    options = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    resize = node("Resize", "x - scale", axes=[2], **options)
    expected = line(*(index * down // up for index in range(60 * up // down)))
    check(batch, [resize], line(*range(60)), expected, {"scale": floats([up / down])})


def test_scale_or_size(batch):
    x = line(0, 10, 20, 30, 40)
    by_scale = node("Resize", "x - scale", axes=[2], mode="linear")
    check(batch, [by_scale], x, line(5, 25), {"scale": floats([0.5])})
    by_size = node("Resize", "x - - size", axes=[2], mode="linear")
    check(batch, [by_size], x, line(7.5, 32.5), {"size": ints([2])})


def heads(*values):
    return floats(values).reshape(1, 1, -1, 1)


def test_a_query_with_every_key_masked(batch):
    q, k, v, expected = batch(heads(0, 0), heads(0, 0, 0), heads(2, 4, 9), heads(3, 0))
    attention = model([node("Attention", "q k v mask")], "q k v mask", opset=23)
    assert_close(attention(q, k, v, np.bool([[1, 1, 0], [0, 0, 0]])), expected)


def test_causal_attention_with_a_cache(batch):
    v = heads(2, 4, 6, 8, 100)
    *inputs, expected = batch(heads(0, 0), 0 * v, v, ints([4]), heads(4, 5))
    attention = node("Attention", "q k v - - - lengths", is_causal=1)
    assert_close(model([attention], "q k v lengths", opset=24)(*inputs), expected)


def test_a_result_owes_nothing_to_the_memory_that_it_reuses(batch):
    product = model([node("MatMul", "x w")], constants={"w": np.ones((3, 19), "f4")})
    x, expected = batch(np.ones((7, 3), "f4"), np.full((7, 19), 3, "f4"))
    assert np.isnan(product(x * np.nan)).all()
    assert_close(product(x), expected)


def test_weights_that_are_fed_are_read_afresh(batch):
    product, w = model([node("MatMul", "x w")], "x w"), np.eye(2, dtype="f4")
    x, swapped = batch(floats([[1, 2]]), floats([[6, 3]]))
    assert_close(product(x, w), x)
    w[:] = [[0, 3], [3, 0]]
    assert_close(product(x, w), swapped)


def test_a_transpose_that_changes_nothing(batch):
    nodes = [
        node("Transpose", "x", "a", perm=[0, 1]),
        node("MatMul", "a w", "b"),
        node("Add", "b c"),
    ]
    x = floats([[1, 2], [3, 4]])
    check(batch, nodes, x, x + 10, {"w": np.eye(2, dtype="f4"), "c": floats(10)})


def test_allowzero():
    nodes = [node("Reshape", "x first", "a"), node("Reshape", "a second", allowzero=1)]
    shapes = {"first": ints([2, -1]), "second": ints([0, 5])}
    check(lambda *arrays: arrays, nodes, np.ones((4, 0), "f4"), np.ones((0, 5), "f4"), shapes)


def test_relu_and_clip_keep_their_type(batch):
    nodes = [node("Relu", "x", "a"), node("Clip", "a low high")]
    bounds = {"low": np.array(-2.0), "high": np.array(2.0)}
    check(batch, nodes, np.array([-3, 0.5, 7]), np.array([0, 0.5, 2]), bounds)


def test_a_new_buffer_and_size_each_time(batch):
    conv = model([node("ConvTranspose", "x w", strides=[2])], constants={"w": line(1, 10)})
    for size in (3, 40, 3, 17, 40):
        x = line(*np.random.default_rng(size).integers(9, size=size))
        x, expected = batch(x, np.kron(x, line(1, 10)))
        assert_close(conv(x), expected)


def test_a_fed_initializer(batch):
    nodes = [node("Mul", "two w", "a"), node("Add", "x a")]
    ports = [port("x", "f4"), port("w", "f4", [2])]
    affine = model(nodes, ports, constants={"w": floats([1, 2]), "two": floats(2)})
    x, usual, fed = batch(floats([[1, 1]]), floats([[3, 5]]), floats([[21, 41]]))
    assert_close(affine(x), usual)
    assert_close(affine(x, w=floats([10, 20])), fed)
    assert_close(affine(x), usual)
    assert [each.name for each in affine.get_inputs()] == ["x"]


@pytest.mark.parametrize(("opset", "expected"), [(11, 1 / 8), (13, 1 / 2)])
def test_softmax_before_and_after_opset_13(batch, opset, expected):
    x = np.zeros((1, 2, 4), "f4")
    check(batch, [node("Softmax", "x", axis=1)], x, x + expected, opset=opset)


def test_a_part_of_a_split_that_has_no_name_still_counts():
    assert model([node("Split", "x", "y -")], opset=13)(floats([1, 2, 3, 4])).tolist() == [1, 2]


def test_a_grid_of_halves_is_not_rounded_again():
    x, grid = floats(range(4001)).reshape(1, 1, 1, -1), np.float16([[[[0.5 + 2**-11, 0]]]])
    sample = model([node("GridSample", "x grid", align_corners=1)], "x grid")
    assert sample(x, grid).item() == 2000 * (1.5 + 2**-11)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_a_grid_at_infinity_takes_the_border(mode):
    sample = model([node("GridSample", "x grid", mode=mode, padding_mode="border")], "x grid")
    grid = floats([[[[-np.inf, 0], [np.inf, 0]]]])
    assert_close(sample(floats([[[[1, 5, 2]]]]), grid), floats([[[[1, 2]]]]))


def test_an_empty_sequence_keeps_its_state():
    """ONNX Runtime gives zeros. The specification does not say."""
    gru = model([node("GRU", "x w w - n h", "y last", hidden_size=1)], "x w n h", "y last")
    y, last = gru(floats([[[1]]]), np.ones((1, 3, 1), "f4"), np.int32([0]), floats([[[7]]]))
    assert (y.item(), last.item()) == (0, 7)
