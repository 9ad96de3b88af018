"""Nodes whose operators are written in Python. The tests of the C++ plug-in have its nodes."""

import numpy as np
import pytest

import lanewise as lw
from models.building import assert_close, floats, model, node, tensor

DOMAIN = "tests.models"


class Counter(lw.KernelInterface):
    """Adds the number of its calls so far, and keeps the attributes that it saw."""

    calls, attributes = 0, None

    def infer(self, inputs, primitive):
        return [lw.TensorDesc(inputs[0].shape, inputs[0].dtype)]

    def compute(self, inputs, outputs, primitive):
        if "fails" in primitive.attrs:
            raise KeyError("my own error")
        Counter.calls += 1
        Counter.attributes = dict(primitive.attrs)
        outputs[0][...] = inputs[0] + Counter.calls


class Distinct(lw.KernelInterface):
    def infer(self, inputs, primitive):
        (x,) = inputs
        count = None if x.value is None else len(np.unique(x.value))
        return [lw.TensorDesc((count,), x.dtype), lw.TensorDesc((count,), np.int64)]

    def compute(self, inputs, outputs, primitive):
        outputs[0][:], outputs[1][:] = np.unique(inputs[0], return_counts=True)


@pytest.fixture(autouse=True)
def _operators():
    Counter.calls = 0
    for kind in (Counter, Distinct):
        lw.register_op(kind.__name__, kind, provider=DOMAIN, replace=True)


def test_attributes_become_the_primitives():
    plain = {"count": 3, "scale": 0.5, "text": "é", "sizes": (1, 2), "words": ("a", "b")}
    custom = node("Counter", "a", "b", domain=DOMAIN, table=tensor(floats([7, 8])), **plain)
    loaded = model([node("Neg", "x", "a"), custom, node("Abs", "b")])
    assert_close(loaded(floats([5, -5])), floats([4, 6]))
    assert Counter.attributes.pop("table").tolist() == [7, 8]
    assert Counter.attributes == plain


def test_they_are_neither_folded_nor_merged():
    nodes = [node("Counter", "w", name, domain=DOMAIN) for name in "ab"]
    loaded = model([*nodes, node("Add", "a b")], "", constants={"w": floats([0])})
    assert (Counter.calls, loaded().item(), loaded().item()) == (0, 1 + 2, 3 + 4)


def test_shapes_that_depend_on_data():
    nodes = [
        node("Abs", "x", "a"),
        node("Distinct", "a", "values counts", domain=DOMAIN),
        node("CastLike", "counts x", "weights"),
        node("Mul", "values weights"),
    ]
    loaded = model(nodes)
    for x, expected in [([1, -1, 3], [2, 3]), ([2, 2, 2], [6]), ([], []), ([3, 2, 1], [1, 2, 3])]:
        assert_close(loaded(floats(x)), floats(expected))
    assert "Distinct" in str(loaded.profile({"x": floats([1, 1])}))


def test_their_errors_reach_the_caller():
    with pytest.raises(KeyError, match="my own error"):
        model([node("Counter", "x", domain=DOMAIN, fails=1)])(floats([1]))
    with pytest.raises(ValueError, match=r"at most 1 output\(s\)"):
        model([node("Counter", "x", "a y", domain=DOMAIN)])(floats([1]))


@pytest.mark.parametrize("domain", ["", "another"])
def test_the_domain_must_be_the_provider(domain):
    with pytest.raises(ValueError, match=f"operator {domain}.?Counter"):
        model([node("Counter", "x", domain=domain)])


def test_a_new_definition_serves_a_model_that_has_run():
    class Doubler(Counter):
        def compute(self, inputs, outputs, primitive):
            outputs[0][...] = 2 * inputs[0]

    loaded = model([node("Counter", "x", domain=DOMAIN)])
    assert loaded(floats([5])) == 6
    lw.register_op("Counter", Doubler, provider=DOMAIN, replace=True)
    assert loaded(floats([5])) == 10
