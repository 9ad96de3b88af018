"""Activation, Quantization and QuantizedArray."""

import copy
import pickle

import numpy as np
import pytest

import lanewise as lw
from lanewise import Activation, Quantization, QuantizedArray
from lanewise.core import TensorInfo, Window

VALUES = [
    Activation.identity(),
    Activation.relu(),
    Activation.bounded_relu(3),
    Activation.clip(-1, 2),
    Activation.clip(None, 2),
    Activation.leaky_relu(0.2),
    Activation.linear(2, 3),
    Activation.tanh(2, 3),
    Activation.tanh(3, 2),
    Activation.gelu(),
    Quantization(0.1),
    Quantization(0.1, 1),
    Quantization(0.1, dtype=np.uint16),
    Quantization([0.1, 2], [3, -4], axis=0),
    Quantization([0.1, 2], [3, -4], axis=1),
    TensorInfo((), np.float32),
    TensorInfo((2, 3), np.int8),
    TensorInfo((2, 3), np.int8, quantization=Quantization(0.1)),
    Window(),
    Window(range(2, 2)),
    Window(range(3, 3)),
    Window(range(4), range(1, 9)),
]
each_value = pytest.mark.parametrize("value", VALUES, ids=repr)


@each_value
def test_a_value_equals_only_itself(value):
    assert [other for other in [*VALUES, None] if other == value] == [value]


@each_value
def test_copies_and_pickles_are_equal(value):
    for twin in (copy.deepcopy(value), *(pickle.loads(pickle.dumps(value, p)) for p in (2, 5))):
        assert (twin, hash(twin)) == (value, hash(value))
    assert b"lanewise._" not in pickle.dumps(value)
    assert b"core._" not in pickle.dumps(value)


@each_value
def test_repr_rebuilds_it(value):
    assert eval(repr(value), vars(np) | vars(lw) | vars(lw.core)) == value


@each_value
def test_it_is_immutable(value):
    for name in [*(name for name in dir(value) if not name.startswith("_")), "extra"]:
        with pytest.raises(AttributeError):
            setattr(value, name, 1)


def test_a_quantization_shares_nothing_that_can_change():
    scale = np.float32([1, 2])
    q = Quantization(scale, 3, axis=0)
    scale[0] = 9
    assert (q.scale.tolist(), q.zero_point.tolist()) == ([1, 2], [3, 3])
    with pytest.raises(ValueError, match="WRITEABLE"):
        q.scale.flags.writeable = True


def test_a_quantized_array_wraps_its_codes():
    codes = np.int8([[1, 2], [3, 4]])
    x = QuantizedArray(codes, Quantization([1, 2], axis=0))
    assert x.values is codes
    twin = pickle.loads(pickle.dumps(x))
    assert (twin.values.tolist(), twin.quantization) == (codes.tolist(), x.quantization)
    with pytest.raises(TypeError, match="dequantize"):
        np.asarray(x)


@pytest.mark.parametrize(
    ("make", "kind", "cause"),
    [
        (Activation, TypeError, "class method"),
        (lambda: Activation.clip(1, -1), ValueError, "lo <= hi"),
        (lambda: Activation.clip(np.nan, 1), ValueError, "lo, got nan"),
        (lambda: Activation.bounded_relu(-1), ValueError, "lo <= hi"),
        (lambda: Activation.leaky_relu(np.inf), ValueError, "finite slope"),
        (lambda: Activation.elu("1"), TypeError, "number for alpha"),
        (lambda: Quantization(0), ValueError, "positive"),
        (lambda: Quantization(1e-60), ValueError, "positive"),
        (lambda: Quantization(1e60), ValueError, "finite"),
        (lambda: Quantization([1, np.nan], axis=0), ValueError, "finite"),
        (lambda: Quantization("1"), TypeError, "real numbers for scale"),
        (lambda: Quantization(1, 128), ValueError, "from -128 to 127"),
        (lambda: Quantization(1, 0.5), TypeError, "integer zero_point"),
        (lambda: Quantization(1, dtype=np.int32), TypeError, "got int32"),
        (lambda: Quantization([1, 2]), ValueError, "scalars without an axis"),
        (lambda: Quantization(1, axis=0), ValueError, "1-D"),
        (lambda: Quantization([1, 2], [1, 2, 3], axis=0), ValueError, "one length"),
        (lambda: QuantizedArray(np.zeros(2), Quantization(1)), TypeError, "int8, got float64"),
        (lambda: QuantizedArray([300], Quantization(1)), OverflowError, "300"),
        (lambda: QuantizedArray([1], 0.5), TypeError, "a Quantization"),
        (lambda: QuantizedArray([1], Quantization([1, 2], axis=0)), ValueError, "2 channels"),
        (lambda: QuantizedArray([1], Quantization([1], axis=1)), ValueError, "got axis 1"),
    ],
)
def test_bad_arguments(make, kind, cause):
    with pytest.raises(kind, match=cause):
        make()
