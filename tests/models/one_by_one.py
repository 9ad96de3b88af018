"""Running a graph with each node as a model of its own, so that nothing is folded or rewritten."""

import numpy as np

from models.building import helper, model


def _run_body(body, values, inputs=()):
    values = values | dict(zip((each.name for each in body.input), inputs, strict=True))
    for each in body.node:
        run_node(each, values)
    return [values[each.name] for each in body.output]


def _run_loop(body, values, count, goes_on, *carried):
    scans = []
    while goes_on and len(scans) < count:
        goes_on, *results = _run_body(body, values, [np.array(len(scans)), goes_on, *carried])
        carried = results[: len(carried)]
        scans.append(results[len(carried) :])
    return [*carried, *map(np.stack, zip(*scans, strict=True))]


def run_node(node, values):
    """Add its outputs to `values`."""
    inputs = {name: values[name] for name in node.input if name}
    if node.op_type == "If":
        branch = "then_branch" if values[node.input[0]] else "else_branch"
        results = _run_body(helper.get_node_attr_value(node, branch), values)
    elif node.op_type == "Loop":
        results = _run_loop(node.attribute[0].g, values, *map(values.get, node.input))
    else:
        results = model([node], " ".join(inputs), " ".join(node.output)).run(None, inputs)
    values.update(zip(node.output, results, strict=True))
