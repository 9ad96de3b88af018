"""Each type that an operator's schema allows gives what float32 gives, as nearly as it can."""

import numpy as np
import pytest

from models.building import assert_close, model, onnx
from models.operators.operator_cases import FAMILIES
from support import BFLOAT16, NUMERIC_TYPES, is_float

OPSET = 22
TOLERANCES = {np.dtype("f2"): 2e-3, BFLOAT16: 2e-2}
NAMES = {"float32": "float", "float64": "double"}


def run(case, inputs):
    nodes, arrays, outputs = case._replace(inputs=inputs).parts()
    return model(nodes, arrays, outputs, opset=case.opset).run(None, arrays)


def check(case, dtype, shares_the_type):
    def converted(x):
        return (
            x if is_float(dtype) else np.minimum(np.abs(x) * 2, 5) + (dtype.kind != "b")
        ).astype(dtype)

    with np.errstate(all="ignore"):
        pairs = [
            (converted(x), converted(x).astype("f4")) if shares and x is not None else (x, x)
            for x, shares in zip(case.inputs, shares_the_type, strict=True)
        ]
        own, usual = (run(case, inputs) for inputs in zip(*pairs, strict=True))
        for result, exact in zip(own, usual, strict=True):
            expected = exact.astype(result.dtype)
            assert result.dtype in (dtype, exact.dtype)
            # How an integer rounds and overflows is left to other tests.
            if not is_float(result.dtype):
                expected = np.where(expected == exact, expected, result)
            assert_close(result, expected, TOLERANCES.get(dtype, 1e-4), f"{case} in {dtype}")


def variants(family):
    """Yield a few cases of each operator, in each type."""
    cases = {}
    for case in family():
        if np.asarray(case.inputs[0]).dtype == "f4":
            cases.setdefault(case.kind, []).append(case)
    for kind, each in cases.items():
        newest = onnx.defs.get_schema(kind, OPSET)
        allowed = {rule.type_param_str: rule.allowed_type_strs for rule in newest.type_constraints}
        names = allowed.get(newest.inputs[0].type_str, [])
        for case in each[:: 1 + len(each) // 6]:
            ports = onnx.defs.get_schema(kind, case.opset).inputs
            types = [ports[min(k, len(ports) - 1)].type_str for k in range(len(case.inputs))]
            interpolates = case.attributes.get("mode") in ("linear", "bilinear", "cubic")
            for dtype in NUMERIC_TYPES:
                if interpolates and not is_float(dtype):
                    continue
                if f"tensor({NAMES.get(dtype.name, dtype.name)})" in names:
                    yield case, dtype, [name == types[0] for name in types]


@pytest.mark.parametrize("family", FAMILIES)
def test_types(family):
    all_variants = list(variants(family))
    assert all_variants
    for variant in all_variants:
        check(*variant)
