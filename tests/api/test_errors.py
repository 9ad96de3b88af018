"""A bad call raises an error that names the function and the cause, and writes nothing."""

import re

import numpy as np
import pytest
from numpy.exceptions import AxisError
from numpy.lib.stride_tricks import as_strided

import lanewise as lw

X, V, COND = np.ones((4, 6), np.float32), np.ones(6, np.float32), np.ones((4, 6), bool)
Q = lw.Quantization(0.5)
QX = lw.QuantizedArray(np.ones((4, 6), np.int8), Q)
BY_ROW = lw.QuantizedArray(QX.values, lw.Quantization([1, 2, 3, 4], axis=0))
Q16 = lw.QuantizedArray(np.ones((4, 6), np.int16), lw.Quantization(1, dtype=np.int16))
GOOD_CALLS = {
    "add_mul_add": {"x1": X, "x2": X, "mul": V, "add": V},
    "select": {"cond": COND, "x": X, "y": X},
    "where": {"cond": COND, "x": X, "y": X},
    "reshape": {"x": X, "shape": (4, 6)},
    "transpose": {"x": X, "axes": (0, 1)},
}
each_op = pytest.mark.parametrize("op", GOOD_CALLS)


def assert_refused(op, changes, kind, cause):
    arguments = GOOD_CALLS[op] | changes
    is_quantized = isinstance(arguments.get("x1", arguments.get("x")), lw.QuantizedArray)
    codes = np.full((4, 6), 77, np.int8 if is_quantized else np.float32)
    arguments.setdefault("out", lw.QuantizedArray(codes, Q) if is_quantized else codes)
    with pytest.raises(kind, match=rf"^\[{op}\] expected .*{cause}") as caught:
        getattr(lw, op)(**arguments)
    assert type(caught.value) is kind
    assert (codes == 77).all()


@pytest.mark.parametrize(
    ("op", "changes", "kind", "cause"),
    [
        ("add_mul_add", {"x2": X[:1]}, ValueError, r"x2 .*\(4, 6\), got \(1, 6\)"),
        ("add_mul_add", {"x2": X.astype("f2")}, TypeError, "x2 of type float32, got float16"),
        ("add_mul_add", {"x1": X.astype("i4"), "out": None}, TypeError, "x1 .*got int32"),
        ("add_mul_add", {"x1": X.astype("c8")}, TypeError, "x1 .*got complex64"),
        ("add_mul_add", {"mul": V[:4]}, ValueError, r"mul .*\(6,\), got \(4,\)"),
        ("add_mul_add", {"mul": V[:1]}, ValueError, r"mul .*got \(1,\)"),
        ("add_mul_add", {"add": X}, ValueError, "add to be 1-D"),
        ("add_mul_add", {"add": V.astype("f8")}, TypeError, "add .*got float64"),
        ("add_mul_add", {"axis": 2}, AxisError, "got axis 2"),
        ("add_mul_add", {"axis": 2**32}, AxisError, "got axis 4294967296"),
        ("add_mul_add", {"axis": 1.0}, TypeError, "axis, got float"),
        ("add_mul_add", {"activation": "rleu"}, ValueError, "relu.*got 'rleu'"),
        ("add_mul_add", {"activation": np.tanh}, TypeError, "activation, got ufunc"),
        ("add_mul_add", {"sum_out": X.T.copy()}, ValueError, r"sum_out of shape \(4, 6\)"),
        ("add_mul_add", {"out_quant": Q}, TypeError, "QuantizedArray for x1"),
        ("add_mul_add", {"x2": QX}, TypeError, "x2, got QuantizedArray"),
        ("add_mul_add", {"x1": QX}, TypeError, "QuantizedArray for x2"),
        ("add_mul_add", {"x1": QX, "x2": QX, "out": None}, ValueError, "out_quant"),
        ("add_mul_add", {"x1": QX, "x2": QX, "return_sum": True}, ValueError, "sum_quant"),
        ("add_mul_add", {"x1": QX, "x2": QX, "sum_quant": Q}, ValueError, "return_sum"),
        ("add_mul_add", {"x1": QX, "x2": QX, "out": QX.values}, TypeError, "for out"),
        ("add_mul_add", {"x1": QX, "x2": BY_ROW}, ValueError, "x2 .*per tensor"),
        ("add_mul_add", {"x1": Q16, "x2": Q16, "out": Q16}, TypeError, "8-bit"),
        ("select", {"cond": COND.astype("i1")}, TypeError, "cond .*got int8"),
        ("select", {"cond": COND[0]}, ValueError, r"cond .*got \(6,\)"),
        ("select", {"cond": COND[:, :1]}, ValueError, r"cond .*got \(4, 1\)"),
        ("select", {"y": X[:1]}, ValueError, r"y .*got \(1, 6\)"),
        ("select", {"y": X.astype("i4")}, TypeError, "y of type float32, got int32"),
        ("select", {"x": X.astype("c8"), "y": X.astype("S8")}, TypeError, "y of type complex64"),
        ("select", {"x": QX, "y": BY_ROW}, ValueError, "y to have the quantization"),
        ("select", {"x": QX, "y": QX.values}, TypeError, "QuantizedArray for y"),
        ("where", {"y": X[:, :5]}, ValueError, r"y to broadcast .*got \(4, 5\)"),
        ("where", {"cond": COND.astype("S1")}, TypeError, "cond .*got .S1"),
        ("where", {"y": X.astype("M8[s]")}, TypeError, "common type"),
        ("reshape", {"shape": (4, 7)}, ValueError, r"\(4, 6\), got \(4, 7\)"),
        ("reshape", {"shape": (5, -1)}, ValueError, "as many elements"),
        ("reshape", {"shape": (-1, -1)}, ValueError, "one -1"),
        ("reshape", {"shape": (-4, -6)}, ValueError, "no negative extent"),
        ("reshape", {"shape": (0, -1)}, ValueError, "beside an extent of 0"),
        ("reshape", {"shape": (2**62, 4, 24)}, ValueError, r"under 2\^63 elements"),
        ("reshape", {"shape": 2**64}, ValueError, "64 bits"),
        ("reshape", {"shape": (4.0, 6)}, TypeError, "integer for shape, got float"),
        ("reshape", {"shape": (1,) * 16 + (24,)}, ValueError, "at most 16, got 17"),
        ("reshape", {"copy": False}, ValueError, "copy is False, got out"),
        ("reshape", {"x": QX, "out": BY_ROW}, ValueError, "out to have the quantization"),
        ("transpose", {"axes": (0, 0)}, ValueError, "none repeated"),
        ("transpose", {"axes": (0, 2)}, AxisError, "got axis 2"),
        ("transpose", {"axes": (0,)}, ValueError, "2 axes"),
        ("transpose", {"axes": "10"}, TypeError, "integer for axes, got str"),
    ],
)
def test_bad_configuration(op, changes, kind, cause):
    assert_refused(op, changes, kind, cause)


@each_op
@pytest.mark.parametrize(
    ("value", "kind", "cause"),
    [
        (np.ma.masked_array(X, COND), TypeError, "masked"),
        (list(np.ma.masked_array(X, COND)), TypeError, "masked"),
        (X.astype(object), TypeError, "object"),
        (X.astype("T"), TypeError, "StringDType"),
        (None, TypeError, "object"),
        ([[1], [1, 2]], ValueError, "got list"),
        (np.ones((1,) * 17, np.float32), ValueError, "at most 16, got 17"),
    ],
    ids=["masked", "masked rows", "objects", "strings", "None", "ragged", "rank 17"],
)
def test_bad_input(op, value, kind, cause):
    for name, good in GOOD_CALLS[op].items():
        if isinstance(good, np.ndarray):
            assert_refused(op, {name: value}, kind, rf"\b{name}\b.*{cause}")


@each_op
@pytest.mark.parametrize(
    ("out", "kind", "cause"),
    [
        (np.zeros((4, 6)), TypeError, "out of type float32, got float64"),
        (np.zeros((4, 6), ">f4"), TypeError, "out of type float32, got >f4"),
        (np.zeros((6, 4), "f4"), ValueError, "out of shape (4, 6), got (6, 4)"),
        (np.zeros((1, 4, 6), "f4"), ValueError, "out of shape (4, 6), got (1, 4, 6)"),
        (np.frombuffer(bytes(96), "f4").reshape(4, 6), ValueError, "out to be writable"),
        (as_strided(np.zeros(6, "f4"), (4, 6), (0, 4)), ValueError, "not to overlap itself"),
        (as_strided(np.zeros(24, "f4"), (4, 6), (22, 4)), ValueError, "not to overlap itself"),
        (np.zeros((4, 6)).tolist(), TypeError, "array for out, got list"),
        (np.ma.zeros((4, 6), "f4"), TypeError, "out without a mask"),
    ],
)
def test_bad_out(op, out, kind, cause):
    assert_refused(op, {"out": out}, kind, re.escape(cause))
    assert not np.any(out)


@pytest.mark.parametrize("shift", [0, 1])
def test_outputs_that_overlap_each_other(shift):
    memory = np.zeros((5, 6), np.float32)
    outputs = {"out": memory[:4], "sum_out": memory[shift:][:4]}
    assert_refused("add_mul_add", outputs, ValueError, "out not to overlap sum_out")
    assert not memory.any()


def test_a_result_too_large_to_describe_or_to_allocate():
    row = np.broadcast_to(np.float32(1), 2**31)
    with pytest.raises(ValueError, match=r"under 2\^61 bytes"):
        lw.where(True, row, row[:, None])
    with pytest.raises(MemoryError, match="cannot allocate"):
        lw.where(True, row, row[: 2**27, None])
