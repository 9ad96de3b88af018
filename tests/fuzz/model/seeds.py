"""Writes the first corpus of the model fuzzer, from ONNX's node cases: seeds.py FOLDER.

Those are single nodes, so patterns.txt adds the graphs that the optimiser rewrites.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests

LARGEST_SEED = 2500


def with_constants(case, is_constant):
    """Turn some inputs into initializers, whose elements the fuzzer can then change."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    del model.graph.input[:]
    for port, value in zip(case.model.graph.input, case.data_sets[0][0], strict=False):
        if isinstance(value, np.ndarray | np.generic) and is_constant(value):
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, port.name))
        else:
            model.graph.input.append(port)
    # A run then gets to its end whatever types its nodes give.
    for port in model.graph.output:
        port.ClearField("type")
    return model


def in_function(model):
    graph, opsets = model.graph, list(model.opset_import)
    inputs = [value.name for value in (*graph.input, *graph.initializer)]
    outputs = [port.name for port in graph.output]
    function = onnx.helper.make_function("own", "F", inputs, outputs, graph.node, opsets)
    call = onnx.helper.make_node("F", inputs, outputs, domain="own")
    for attribute in function.node[0].attribute:
        call.attribute.append(attribute)
        function.attribute.append(attribute.name)
        attribute.ref_attr_name = attribute.name
    model.functions.append(function)
    del graph.node[:]
    graph.node.append(call)
    return model


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for text in Path(__file__).with_name("patterns.txt").read_text().split("\n\n"):
        model = onnx.parser.parse_model(f'<opset_import: ["" : 21]> {text}')
        (folder / model.graph.name).write_bytes(model.SerializeToString())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    for index, case in enumerate(cases):
        models = {"fed": with_constants(case, lambda value: value.size <= 8)}
        if index % 3 == 0:
            models["folded"] = with_constants(case, lambda _: True)
        if index % 40 == 0:
            models["function"] = in_function(with_constants(case, lambda value: value.size <= 8))
        for kind, model in models.items():
            if model.ByteSize() <= LARGEST_SEED:
                (folder / f"{case.name}-{kind}").write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
