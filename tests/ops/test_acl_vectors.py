"""Agreement with outputs of the real Arm Compute Library. See data/acl/README.md."""

import json
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from support import assert_same_bits, assert_same_bytes, references

FOLDER = Path(__file__).parents[1] / "data" / "acl"
CASES = json.loads((FOLDER / "vectors.json").read_text())["cases"]
with np.load(FOLDER / "vectors.npz") as archive:
    ARRAYS = dict(archive)


def cases(op, quantized=None):
    chosen = [c for c in CASES if c["op"] == op and quantized in (None, bool(c["quant"]))]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["name"])


def tensors(case):
    named = {role: ARRAYS[key] for role, key in (case["inputs"] | case["outputs"]).items()}
    for role, (scale, zero_point) in case["quant"].items():
        q = lw.Quantization(scale, zero_point, dtype=named[role].dtype)
        named[role] = lw.QuantizedArray(named[role], q)
    return named


def bounds(case):
    return {
        None: (-np.inf, np.inf),
        "RELU": (0, np.inf),
        "BOUNDED_RELU": (0, case["a"]),
        "LU_BOUNDED_RELU": (case["b"], case["a"]),
    }[case["activation"]]


def operands(named):
    return [named[role] for role in ("input1", "input2", "bn_mul", "bn_add")]


def test_every_case_is_here():
    assert len(CASES) == 71
    assert {case["op"] for case in CASES} == {"add_mul_add", "select", "reshape"}


@cases("add_mul_add", quantized=False)
def test_float_add_mul_add(isa, case):
    named = tensors(case)
    x1, x2, mul, add = operands(named)
    activation = lw.Activation.clip(*bounds(case))
    result, total = lw.add_mul_add(x1, x2, mul, add, activation=activation, return_sum=True)
    if "add_output" in named:
        assert_same_bits(total, named["add_output"])

    limits = np.finfo(x1.dtype)
    with np.errstate(all="ignore"):
        size = np.abs(total.astype(np.float64) * mul) + np.abs(add)
        error = np.abs(result.astype(np.float64) - named["final_output"])
        assert_same_bits(
            result, references.add_mul_add(x1, x2, mul, add, -1, bounds(case))[0].astype(x1.dtype)
        )
    # Upstream clamps infinities, so it is a reference only where no step overflows.
    is_finite = size <= limits.max
    assert is_finite.all() or ("specials" in case["tags"] and is_finite.any())
    assert (error <= 2 * float(limits.eps) * size)[is_finite].all()


@cases("add_mul_add", quantized=True)
def test_quantized_add_mul_add(isa, case):
    named = tensors(case)
    roles = [role for role in ("final_output", "add_output") if role in named]
    results = lw.add_mul_add(
        *operands(named),
        activation=lw.Activation.clip(*bounds(case)),
        return_sum=True,
        out_quant=named[roles[0]].quantization,
        sum_quant=named[roles[-1]].quantization,
    )
    exact = references.add_mul_add(*operands(named), bounds=bounds(case))
    for role, result, values in zip(roles, results, exact, strict=False):
        assert_same_bytes(result.values, references.quantize(values, result.quantization))
        if "acl_quirk" not in case["tags"]:
            distance = np.abs(result.values.astype(int) - named[role].values).max()
            assert distance <= (1 if "ties" in case["tags"] else 0)


@cases("select")
def test_select(isa, case):
    named = tensors(case)
    cond, x, y = named["condition"], named["x"], named["y"]
    if "acl_quirk" in case["tags"]:
        # Upstream drops a leading axis of length 1, and so runs the condition along axis 1.
        with pytest.raises(ValueError, match="1-D over axis 0"):
            lw.select(cond, x, y)
        assert_same_bytes(lw.select(cond, x[0], y[0]), named["output"][0])
    else:
        assert_same_bytes(lw.select(cond, x, y), named["output"])


@cases("reshape")
def test_reshape(isa, case):
    named = tensors(case)
    result, expected = lw.reshape(named["input"], case["shape"], copy=True), named["output"]
    if case["quant"]:
        assert result.quantization == expected.quantization
        result, expected = result.values, expected.values
    assert_same_bytes(result, expected)
