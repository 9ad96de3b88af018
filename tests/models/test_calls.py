"""Inputs, results, and what a model says of itself."""

import numpy as np
import pytest

import lanewise as lw
from models.building import (
    assert_close,
    floats,
    helper,
    ints,
    model,
    model_bytes,
    node,
    port,
    proto,
    small_network,
)
from support import each_isa

A, B = floats([[1, 2, 3]]), floats([[10, 20, 30]])


@pytest.fixture(scope="module")
def pair():
    nodes = [node("Add", "a b", "sum"), node("Sub", "a b", "difference", name="minus")]
    inputs = [port("a", "f4", ["n", 3]), port("b", "f4", ["n", -1])]
    built = proto(nodes, inputs, [port("sum", "f4", [None, 3]), port("difference")])
    built.producer_name, built.model_version = "tests", 7
    helper.set_model_props(built, {"labels": "cat, dog"})
    return lw.Model(built.SerializeToString())


def test_the_ways_to_call(pair):
    expected = [(A + B).tolist(), (A - B).tolist()]
    feeds = {"b": B, "a": A}
    for results in (
        pair(A, B),
        pair(A, b=B),
        pair(**feeds),
        pair.run(None, feeds),
        pair.run([], feeds, None),
    ):
        assert [each.tolist() for each in results] == expected
    assert (type(pair(A, B)), type(pair.run(None, feeds))) == (tuple, list)
    assert [each.tolist() for each in pair.run(["difference", "sum"], feeds)] == expected[::-1]


def test_what_it_says_of_itself(pair):
    assert [(*each, each.dtype) for each in pair.get_inputs() + pair.get_outputs()] == [
        ("a", ["n", 3], "tensor(float)", np.float32),
        ("b", ["n", None], "tensor(float)", np.float32),
        ("sum", [None, 3], "tensor(float)", np.float32),
        ("difference", [], "tensor(undefined)", None),
    ]
    about = pair.get_modelmeta()
    assert (about.producer_name, about.version) == ("tests", 7)
    assert about.custom_metadata_map == {"labels": "cat, dog"}
    assert pair.get_providers() == ["CPUExecutionProvider"]


def test_names_of_extents_constrain_nothing(pair):
    assert pair(A, np.ones((4, 1), "f4"))[0].tolist() == [[2, 3, 4]] * 4


def test_other_kinds_of_input(pair):
    unaligned = np.frombuffer(b"\0" + A.tobytes(), "f4", offset=1).reshape(1, 3)
    for a in ([[1, 2, 3]], memoryview(A), unaligned, A[:, ::-1].copy()[:, ::-1], A.astype(">f4")):
        assert_close(pair(a, B)[0], A + B)
    assert_close(pair(np.broadcast_to(floats(1), (1, 3)), B)[0], B + 1)


def test_python_numbers_must_fit_their_input():
    same = model([node("Identity", "x")], [port("x", "u1")])
    assert_close(same([0, 255]), np.uint8([0, 255]))
    with pytest.raises(ValueError, match="numbers that fit uint8"):
        same([256])
    with pytest.raises(TypeError, match="expected uint8"):
        same([0.5])


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda m: m(A), ValueError, r"'b' of float32 \(n, \?\) is missing"),
        (lambda m: m(A, B, c=B), ValueError, "the inputs 'a', 'b', got 'c'"),
        (lambda m: m(A, B, B), TypeError, r"2 input\(s\) \('a', 'b'\), got 3"),
        (lambda m: m(A, a=A), TypeError, "got 'a' twice"),
        (lambda m: m(np.float64(A), B), TypeError, r"float32 \(n, 3\) for input 'a', got float64"),
        (lambda m: m(A[0], B), ValueError, r"\(n, 3\) for input 'a', got float32 \(3,\)"),
        (lambda m: m(A.T, B), ValueError, r"\(n, 3\) for input 'a', got float32 \(3, 1\)"),
        (lambda m: m(A, None), TypeError, "input 'b'"),
        (lambda m: m(A, np.array([["text"]])), TypeError, "input 'b'"),
        (lambda m: m(A, B[:, :2]), ValueError, r"in an unnamed Add node: .*\(1, 2\)"),
        (lambda m: m.run(["product"], {}), ValueError, "among 'sum', 'difference', got 'product'"),
        (lambda m: m.run("sum", {}), TypeError, "a list of names"),
        (lambda m: m.run(None, [A, B]), TypeError, "a dict of inputs, got list"),
    ],
)
def test_bad_calls(pair, call, kind, cause):
    with pytest.raises(kind, match=rf"^\[Model\] .*{cause}"):
        call(pair)
    assert_close(pair(A, B)[0], A + B)


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"threads": 0}, ValueError),
        ({"threads": 1.5}, TypeError),
        ({"seed": -1}, ValueError),
        ({"model": 3}, TypeError),
    ],
)
def test_bad_options(options, kind):
    with pytest.raises(kind, match=r"^\[Model\] expected"):
        lw.Model(**{"model": model_bytes([node("Relu", "x")]), **options})


@pytest.mark.parametrize("index", [3, -4, 2**40])
@pytest.mark.parametrize(
    "kind", ["Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND"]
)
def test_an_index_out_of_range_names_its_node(kind, index):
    indices = {"i": ints([[0], [index]] if kind.endswith("ND") else [0, index])}
    nodes = [node(kind, "x i u" if "Scatter" in kind else "x i", name="look")]
    x, updates = floats([1, 2, 3]), {"u": floats([5, 6])}
    for feeds, constants in [
        ({"x": x, **indices}, updates),
        ({"x": x}, indices | updates),
        ({}, {"x": x} | indices | updates),
    ]:
        loaded = model(nodes, feeds, constants=constants)
        with pytest.raises(IndexError, match="node 'look'"):
            loaded(**feeds)


def test_results_are_dense_and_owned():
    """Also those that are an input, a constant, a view, or another result."""
    w = floats(np.arange(6).reshape(2, 3))
    nodes = [
        node("Transpose", "x", "t"),
        node("Neg", "t", "n"),
        node("Identity", "n", "same"),
        node("Shape", "x", "s"),
    ]
    loaded = model(nodes, "x", "x w t n same n s", {"w": w})
    x = w + 1
    expected = [w + 1, w, x.T.copy(), -x.T, -x.T, -x.T, ints([2, 3])]
    kept = loaded(x)
    for _ in range(2):
        for result, wanted in zip(loaded(x), expected, strict=True):
            assert_close(result, wanted)
            assert result.flags.c_contiguous
            result[...] = 99
    loaded(x * 2)
    x[...] = 0
    for result, wanted in zip(kept, expected, strict=True):
        assert_close(result, wanted)


def test_each_set_of_initializers_can_be_fed():
    names = "abcd"
    loaded = model([node("Sum", "a b c d")], "a b c d", constants=dict.fromkeys(names, floats(0)))
    for bits in [*range(16), *range(16)]:
        feeds = {name: floats(1 << k) for k, name in enumerate(names) if bits >> k & 1}
        assert loaded(**feeds) == bits


def test_any_shape_on_any_isa_with_one_set_of_weights():
    data, reference = small_network()
    loaded, random = lw.Model(data), np.random.default_rng(1)
    for rows in (1, 0, 70, 3, 1):
        x = floats(random.normal(size=(rows, 160)))
        for isa in each_isa():
            assert_close(loaded(x), reference(x), note=isa)


def test_a_weight_that_was_packed_can_still_be_read():
    w = floats(np.random.default_rng(2).integers(-3, 4, (32, 64, 3, 3)))
    nodes = [node("Conv", "x w"), node("Gather", "w i", "picked")]
    loaded = model(nodes, "x i", "y picked w", {"w": w})
    for index, size in enumerate((3, 18)):
        for _ in each_isa():
            y, picked, whole = loaded(np.ones((1, 64, size, size), "f4"), ints([index]))
            assert_close(y, w.sum((1, 2, 3)).reshape(1, 32, 1, 1) + np.zeros((size - 2,) * 2, "f4"))
            assert_close(picked, w[[index]], tolerance=0)
            assert_close(whole, w, tolerance=0)


def test_explain_and_profile():
    loaded, feeds = lw.Model(small_network()[0]), {"x": np.ones((9, 160), "f4")}
    text = loaded.explain(feeds)
    assert text.startswith("1 plan, with at most")
    assert "MatMul 'up', Relu 'rectify'" in text
    rows = loaded.profile(feeds)
    assert [name for row in rows for name in row.nodes] == ["up", "rectify", "down", "skip"]
    assert sum(row.share for row in rows) == pytest.approx(1)
    assert sum(row.work_share for row in rows) == pytest.approx(1)
    assert "MatMul, Relu" in str(rows)


@pytest.mark.parametrize("number", [-1, 3])
def test_lengths_and_labels_out_of_range(number):
    ones = np.ones((1, 3, 1), "f4")
    for nodes, x in [
        ([node("ReverseSequence", "x n")], np.ones((2, 2), "f4")),
        ([node("GRU", "x w w - n", hidden_size=1)], np.ones((2, 2, 1), "f4")),
        ([node("NegativeLogLikelihoodLoss", "x n")], np.ones((2, 3), "f4")),
    ]:
        with pytest.raises(IndexError, match=r"^\[Model\] in "):
            model(nodes, "x n", constants={"w": ones})(x, ints([1, number]))


def test_a_dropout_cannot_be_fed_into_training():
    loaded = model(
        [node("Dropout", "x - trains")], "x trains", constants={"trains": np.array(False)}
    )
    assert_close(loaded(A, trains=np.array(False)), A)
    with pytest.raises(ValueError, match="training_mode to be false"):
        loaded(A, trains=np.array(True))
