"""Each of ONNX's node cases passes, or is refused at load by name. None loads and is then wrong."""

import re

import numpy as np
import pytest

import lanewise as lw
from models.building import onnx
from support import BFLOAT16, each_isa
from support.onnx_cases import node_cases

ONNX_VERSION, CASE_COUNT, PASSING_COUNT = "1.24.0", 2228, 1730

#: The cases whose stored results we need not match. Each has a test of its own below.
BERNOULLI = [f"test_bernoulli{kind}_expanded" for kind in ("", "_double", "_seed")]
POOL = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
HALF_ATTENTION = "test_attention_4d_causal_fp16_expanded"


def arrays(values):
    return [
        onnx.numpy_helper.to_array(each) if isinstance(each, onnx.TensorProto) else np.asarray(each)
        for each in values
    ]


def check(case, model):
    for inputs, outputs in case.data_sets:
        feeds = dict(zip((port.name for port in model.get_inputs()), arrays(inputs), strict=True))
        for result, expected in zip(model.run(None, feeds), arrays(outputs), strict=True):
            assert (result.dtype, result.shape) == (expected.dtype, expected.shape), case.name
            if expected.dtype.kind in "biu":
                np.testing.assert_array_equal(result, expected, err_msg=case.name)
                continue
            # As ONNX's own runner does.
            rtol = max(case.rtol, 2**-6) if expected.dtype == BFLOAT16 else case.rtol
            pair = result.astype(np.float64), expected.astype(np.float64)
            if not np.allclose(*pair, rtol, case.atol, equal_nan=True):
                np.testing.assert_allclose(*pair, rtol, case.atol, err_msg=case.name)


def check_refusal(case, message):
    head, *lines = message.split("\n  ")
    assert head == "[Model] this model needs what Lanewise does not support:", case.name
    assert lines, case.name
    text = case.model.SerializeToString()
    for line in lines:
        named = re.match(
            r"(?:operator (?:\S+\.)?|attribute |\d+ outputs of |(?=Dropout))(\w+)", line
        )
        assert named[1].encode() in text if named else line.startswith(("type ", "opset ")), line
        assert ", in " in line


def test_every_case_passes_or_is_refused():
    loaded = []
    for case in node_cases():
        try:
            model = lw.Model(case.model.SerializeToString())
        except ValueError as error:
            check_refusal(case, str(error))
            continue
        if case.name not in (*BERNOULLI, POOL, HALF_ATTENTION):
            loaded.append((case, model))
    for _ in each_isa():
        for case, model in loaded:
            check(case, model)
    counts = onnx.__version__, len(node_cases()), len(loaded)
    assert counts == (ONNX_VERSION, CASE_COUNT, PASSING_COUNT)


def case_named(name):
    """Return its model, loaded and as ONNX's, with its inputs and its first stored result."""
    (case,) = (case for case in node_cases() if case.name == name)
    ((inputs, outputs),) = case.data_sets
    return lw.Model(case.model.SerializeToString()), case.model, arrays(inputs), arrays(outputs)[0]


@pytest.mark.parametrize("name", BERNOULLI)
def test_bernoulli_draws_zeros_and_ones(name):
    model, _, (chances,), stored = case_named(name)
    draws = np.stack([model(chances) for _ in range(20)])
    assert (draws.dtype, draws.shape[1:]) == (stored.dtype, stored.shape)
    assert set(draws.flat) == {0, 1}


def test_a_mean_does_not_count_what_ceil_mode_adds():
    """The stored result differs from ONNX Runtime's, and from `test_ceil_mode`'s rule."""
    model, source, (x,), _ = case_named(POOL)
    session = pytest.importorskip("onnxruntime").InferenceSession
    source = onnx.helper.make_model(source.graph, ir_version=10, opset_imports=source.opset_import)
    (expected,) = session(source.SerializeToString()).run(None, {source.graph.input[0].name: x})
    np.testing.assert_allclose(model(x), expected, atol=1e-6)


def test_half_attention_is_as_near_the_exact_result_as_the_stored_one():
    """The stored one comes from NumPy's softmax, which rounds each of its steps to float16."""
    model, _, inputs, stored = case_named(HALF_ATTENTION)
    q, k, v = (each.astype(np.float64) for each in inputs)
    weights = np.tril(np.exp(q @ k.mT / np.sqrt(q.shape[-1])))
    exact = weights / weights.sum(-1, keepdims=True) @ v
    assert np.abs(model(*inputs) - exact).max() <= np.abs(stored - exact).max()
