"""An optimised model gives what its nodes give one by one.

LANEWISE_MODEL_SEEDS=10 runs ten times as many graphs. A failure prints the graph.
"""

import os

import numpy as np
import pytest

import lanewise as lw
from models.building import assert_close, floats, ints, model, node, onnx
from models.generator import RandomGraph
from support import each_isa

GROUPS = 8 * int(os.environ.get("LANEWISE_MODEL_SEEDS", "1"))
GRAPHS_IN_A_GROUP = 75


def check(seed):
    drawn = RandomGraph(seed)
    loaded = lw.Model(drawn.file(), threads=3)
    tolerance = 1e-4 if drawn.dtype == "f4" else 1e-10
    try:
        for isa in each_isa():
            for name, result in zip(drawn.outputs, loaded.run(None, drawn.feeds), strict=True):
                assert_close(result, drawn.values[name], tolerance, f"{name} on {isa}")
    except Exception:
        print(f"Seed {seed}:", onnx.printer.to_text(onnx.load_from_string(drawn.file())))
        raise


@pytest.mark.parametrize("group", range(GROUPS))
def test_random_graphs(group):
    for seed in range(group * GRAPHS_IN_A_GROUP, (group + 1) * GRAPHS_IN_A_GROUP):
        check(seed)


def test_the_graphs_reach_every_rewrite():
    operators, kernels, absorbed = set(), "", set()
    for seed in range(250):
        drawn = RandomGraph(seed)
        rows = lw.Model(drawn.file()).profile(drawn.feeds)
        ran = {name for row in rows for name in row.operators}
        operators |= ran
        kernels += "".join(row.kernels for row in rows)
        absorbed |= {each.op_type for each in drawn.nodes} - ran
    # The generator writes none of these itself.
    assert {"Gelu", "LayerNormalization", "RMSNormalization", "LogSoftmax"} <= operators
    assert "attention" in kernels.lower()
    assert {"Pad", "BatchNormalization"} <= absorbed


@pytest.mark.parametrize("axis", [1, -1])
@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_an_exponent_of_a_higher_rank(dtype, axis):
    """It adds an axis to the squares, and so changes what their axis 1 is."""
    nodes = [
        node("Pow", "x two", "squares"),
        node("ReduceMean", "squares axes", "mean"),
        node("Add", "mean half", "sum"),
        node("Sqrt", "sum", "root"),
        node("Div", "x root"),
    ]
    constants = {"two": np.full((1, 1, 1), 2, dtype), "axes": ints([axis]), "half": floats(0.5)}
    x = floats([[1, 2, 3], [4, 5, 9]])
    expected = x / np.sqrt(np.mean(x[None] ** 2, axis, keepdims=True) + 0.5)
    assert_close(model(nodes, constants=constants)(x), expected)
