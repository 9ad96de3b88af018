"""Past 2^31 elements, in every family of functions. Run them with `pytest -m large`."""

import numpy as np
import pytest

import lanewise as lw
from support import assert_same_bits, skip_without_free_memory

pytestmark = pytest.mark.large

SIZE = 2**31 + 9
CODES = lw.Quantization(0.5)
#: Both ends, and either side of where a 32-bit count of elements or bytes would wrap.
PLACES = np.add.outer([70, 2**29, 2**30, 2**31 - 61], np.arange(-70, 70)).ravel()


@pytest.fixture
def x():
    """Zeros, which take no memory, but for other values at PLACES."""
    skip_without_free_memory(3 * SIZE)
    values = np.zeros(SIZE, np.int8)
    values[PLACES] = np.arange(PLACES.size) % 97 + 1
    return values


def quantized_add_mul_add(x, activation):
    codes = lw.QuantizedArray(x[:, None], CODES)
    return lw.add_mul_add(codes, codes, [0.5], [1], activation=activation, out_quant=CODES).values[
        :, 0
    ]


ELEMENTWISE = {
    "add": lambda x: lw.add(x, 3),
    "a cast and a comparison": lambda x: lw.less(x, np.int16(40)),
    "reversed": lambda x: lw.negative(x[::-1])[::-1],
    "astype": lambda x: lw.astype(x, np.float16),
    "dequantize": lambda x: lw.dequantize(lw.QuantizedArray(x, CODES), dtype=np.float16),
    "select": lambda x: lw.select(x.view(bool), x, np.broadcast_to(np.int8(-1), x.shape)),
    "add_mul_add": lambda x: quantized_add_mul_add(x, "relu"),
    "add_mul_add with a program": lambda x: quantized_add_mul_add(x, "abs"),
    "take, of many indices": lambda x: lw.take(-np.arange(100, dtype=np.int8), x),
    "take, of a long row": lambda x: lw.take(x[None], [0])[0],
    "max, with many results": lambda x: lw.max(np.broadcast_to(x, (2, x.size)), 0),
    "primitive": lw.Primitive("Square"),
    "fused": lw.fuse(lambda x: np.where(x[::-1] > 9, x[::-1] * 3, 1)[::-1]),
}


@pytest.mark.parametrize("call", ELEMENTWISE.values(), ids=ELEMENTWISE)
def test_elementwise(x, call):
    result = call(x)
    assert result.shape == x.shape
    for places in (PLACES, slice(None, None, 65_521)):
        assert_same_bits(result[places], call(x[places].copy()))


def test_transpose_and_reshape(x):
    x = x[1:].reshape(-1, 8)
    for result in (lw.transpose(x), lw.reshape(x.T, -1)):
        places = PLACES[1:] - 1
        assert_same_bits(result.reshape(8, -1)[places % 8, places // 8], x.ravel()[places])


def test_take_from_a_long_table(x):
    for indices in (PLACES, PLACES.astype(np.uint32), PLACES - SIZE):
        assert_same_bits(lw.take(x, indices), x[PLACES])
    assert_same_bits(lw.take(x, np.int32([-1, -(2**31)])), x[[-1, -(2**31)]])


def test_reductions(x):
    x[-1], x[-2] = 127, -5
    few = x[PLACES].astype(np.float64)
    assert (lw.max(x), lw.min(x), lw.argmax(x), lw.argmin(x)) == (127, -5, SIZE - 1, SIZE - 2)
    assert lw.sum(x) == few.sum()
    assert lw.fuse(lambda x: (np.abs(x).sum(), (x + 0).argmax()))(x) == (abs(few).sum(), SIZE - 1)
    assert lw.mean(x) == few.sum() / SIZE
    assert lw.var(x) == pytest.approx((few**2).sum() / SIZE - (few.sum() / SIZE) ** 2)
    assert lw.any(x[2**30 + 70 :])
    assert lw.argmax(np.broadcast_to(x[:, None], (SIZE, 1)), 0) == [SIZE - 1]


@pytest.mark.parametrize("name", ["log_softmax", "rms_norm"])
def test_one_long_group(x, name):
    few = x[PLACES].astype(np.float64)
    expected = {
        "log_softmax": few - np.log(np.exp(few).sum() + SIZE - few.size),
        "rms_norm": few / np.sqrt((few**2).sum() / SIZE + 1e-5),
    }[name]
    np.testing.assert_allclose(getattr(lw, name)(x)[PLACES], expected, rtol=1e-3)


@pytest.mark.parametrize("dtype", ["i1", "i4"])
def test_matmul(x, dtype):
    rows, weights = x[1:].reshape(-1, 8), np.arange(8, dtype="i1")[:, None]
    places = (PLACES[1:] - 1) // 8
    expected = (rows[places].astype("i8") @ weights).astype(dtype)
    assert_same_bits(lw.matmul(rows, weights, dtype=dtype)[places], expected)


def test_one_long_dot(x):
    assert lw.matmul(x, x, dtype="i8") == np.square(x[PLACES].astype("i8")).sum()


WINDOWS = {
    "conv": lambda x: lw.conv(x, np.float16([[range(8)]]), stride=8),
    "max_pool": lambda x: lw.max_pool(x, 8),
    "resize": lambda x: lw.resize(x.reshape(-1, 8), 1, axes=-1).reshape(1, 1, -1),
}


@pytest.mark.parametrize("call", WINDOWS.values(), ids=WINDOWS)
def test_windows(x, call):
    rows, places = x[1:].reshape(-1, 8), (PLACES[1:] - 1) // 8
    result = call(rows.reshape(1, 1, -1))[0, 0]
    assert_same_bits(result[places], call(rows[places].reshape(1, 1, -1))[0, 0])


def test_top_k(x):
    x[-1], x[2**30] = 127, 126
    assert [each.tolist() for each in lw.top_k(x, 2)] == [[127, 126], [SIZE - 1, 2**30]]


def test_attention(x):
    keys = np.zeros((SIZE // 64 + 1, 64), np.float16)
    keys[-1] = 8
    assert_same_bits(lw.attention(keys[-1:], keys, keys), keys[-1:])


def test_a_model(x):
    from models.building import model, node

    nodes = [node("Neg", "x", "negated"), node("Gather", "negated places", "few")]
    negated, few = model(nodes, "x", "negated few", {"places": PLACES})(x)
    assert_same_bits(negated[PLACES], -x[PLACES])
    assert_same_bits(few, -x[PLACES])
