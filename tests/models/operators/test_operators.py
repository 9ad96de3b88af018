"""Single nodes against ONNX Runtime, with operands that are fed, strided and constant."""

import numpy as np
import pytest

from models.building import assert_close, model, model_bytes
from models.operators import microsoft_cases
from models.operators.operator_cases import FAMILIES

onnxruntime = pytest.importorskip("onnxruntime")


def reference(nodes, feeds, outputs, opset):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    file = model_bytes(nodes, feeds, outputs, opset=opset)
    return onnxruntime.InferenceSession(file, options).run(None, feeds)


def strided(array):
    """Return the same elements, with the axes in the opposite order and one of them backward."""
    return np.flip(np.flip(array, -1).copy("F"), -1) if array.ndim else array


def check(case):
    nodes, arrays, outputs = case.parts()
    expected = reference(nodes, arrays, outputs, case.opset)
    for fed_count in {0, 1, len(arrays)}:
        feeds, constants = dict([*arrays.items()][:fed_count]), dict([*arrays.items()][fed_count:])
        loaded = model(nodes, feeds, outputs, constants, case.opset)
        for layout in (np.asarray, strided)[: 1 + fed_count]:
            results = loaded.run(None, {name: layout(array) for name, array in feeds.items()})
            for result, wanted in zip(results, expected, strict=True):
                note = f"{case}, with {fed_count} fed"
                assert_close(result, wanted, note=note)


@pytest.mark.parametrize("family", FAMILIES + microsoft_cases.FAMILIES)
def test_operators(family):
    for case in family():
        check(case)
