"""If, Loop, local functions, and the random operators."""

import pickle

import numpy as np
import pytest

import lanewise as lw
from models.building import (
    assert_close,
    floats,
    function,
    graph,
    helper,
    ints,
    model,
    model_bytes,
    node,
    onnx,
    port,
)
from support import each_isa


def test_a_branch_that_is_not_taken_cannot_fail():
    failing = graph([node("Gather", "w far", "a", name="look")], "", "a")
    nodes = [
        node("If", "x", then_branch=failing, else_branch=graph([node("Neg", "w", "b")], "", "b"))
    ]
    loaded = model(nodes, constants={"w": floats(range(99)), "far": ints([99] * 50)})
    assert_close(loaded(np.array(False)), -floats(range(99)))
    with pytest.raises(IndexError, match="node 'look'"):
        loaded(np.array(True))
    with pytest.raises(ValueError, match="expected one element"):
        loaded(np.array([True, False]))


@pytest.mark.parametrize(
    ("inputs", "count", "goes_on", "iterations"),
    [
        ("n on", 9, True, 4),
        ("n on", 2, True, 2),
        ("n on", 9, False, 0),
        ("n on", -1, True, 0),
        ("- on", 2, True, 4),
        ("n -", 6, False, 6),
    ],
)
def test_how_a_loop_ends(inputs, count, goes_on, iterations):
    """Its state grows at each iteration. With no condition to start from, the body's is ignored."""
    nodes = [
        node("Less", "i three", "again"),
        node("Unsqueeze", "i zero", "item"),
        node("Concat", "seen item", "more", axis=0),
    ]
    body = graph(nodes, "i _ seen", [port("again"), port("more"), port("item", "i8", [1])])
    constants = {"three": ints(3), "zero": ints([0]), "none": ints([])}
    loop = model(
        [node("Loop", f"{inputs} none", "all scan", body=body)], "n on", "all scan", constants
    )
    state, scan = loop(ints(count), np.array(goes_on))
    assert_close(state, np.arange(iterations))
    assert_close(scan, np.arange(iterations).reshape(iterations, 1))


def test_a_loop_may_swap_its_states():
    body = graph([node("Add", "a b", "sum")], "i on a b", "on b sum a")
    loop = model(
        [node("Loop", "n - zero one", "a1 b1 y", body=body)],
        "n",
        constants={"zero": ints(0), "one": ints(1)},
    )
    assert loop(ints(8)).tolist() == [0, 1, 1, 2, 3, 5, 8, 13]


def test_what_a_loop_stacks_must_keep_its_shape():
    body = graph([node("Range", "zero i one", "part")], "i on", "on part")
    loop = model([node("Loop", "n", body=body)], "n", constants={"zero": ints(0), "one": ints(1)})
    with pytest.raises(ValueError, match="from every iteration"):
        loop(ints(2))


def test_functions_pass_on_attributes_and_absent_inputs():
    leaky = node("LeakyRelu", "x", "a")
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    inner = node("Inner", "x - high", domain="own")
    inner.attribute.add(name="slope", ref_attr_name="steep", type=onnx.AttributeProto.FLOAT)
    functions = [
        function(
            "Inner",
            [leaky, node("Clip", "a low high")],
            "x low high",
            attribute_protos=[helper.make_attribute("slope", 0.5)],
        ),
        function("Outer", [inner], "x high", attributes=["steep"]),
    ]
    nodes = [
        node("Outer", "x", "a", domain="own"),
        node("Outer", "x one", "b", domain="own", steep=2.0),
    ]
    loaded = model(nodes, "x", "a b", {"one": floats(1)}, functions=functions)
    assert [each.tolist() for each in loaded(floats([-4, 4]))] == [[-2, 4], [-8, 1]]
    with pytest.raises(ValueError, match="attribute flat of Outer"):
        model([node("Outer", "x", domain="own", flat=1)], functions=functions)


def drawing(kind="RandomUniform", count=8, **attributes):
    """Two equal nodes, with no inputs."""
    return model_bytes(
        [node(kind, "", name, shape=[count], **attributes) for name in "ab"], "", "a b"
    )


def test_random_nodes_are_neither_folded_nor_merged():
    first, second = lw.Model(drawing()), lw.Model(drawing())
    draws = [*first(), *first(), *second()]
    assert len({each.tobytes() for each in draws}) == 6


def test_each_iteration_draws_afresh():
    body = graph([node("RandomNormal", "", "r", shape=[4])], "i on", "on r")
    rows = model([node("Loop", "n", body=body)], "n")(ints(5))
    assert len({row.tobytes() for row in rows}) == 5


def test_a_seed_repeats_a_series_on_any_isa_and_threads():
    def series(loaded):
        return [each.tobytes() for _ in range(2) for each in loaded()]

    data = drawing(count=100_000)
    expected = series(lw.Model(data, seed=5, threads=1))
    assert len({*expected, *series(lw.Model(data, seed=6))}) == 8
    for _ in each_isa():
        assert series(pickle.loads(pickle.dumps(lw.Model(data, seed=5, threads=3)))) == expected
    assert series(lw.Model(drawing(seed=1.0))) == series(lw.Model(drawing(seed=1.0)))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_distributions(dtype):
    stats = pytest.importorskip("scipy.stats")
    options = {"count": 5000, "dtype": helper.np_dtype_to_tensor_dtype(np.dtype(dtype))}
    for data, law in [
        (drawing(low=-1.0, high=3.0, **options), stats.uniform(-1, 4)),
        (drawing("RandomNormal", mean=2.0, scale=0.5, **options), stats.norm(2, 0.5)),
    ]:
        a, b = lw.Model(data, seed=0)()
        assert a.dtype == dtype
        assert stats.kstest(np.float64(a), law.cdf).pvalue > 1e-3
        assert abs(np.corrcoef(a, b)[0, 1]) < 0.05
