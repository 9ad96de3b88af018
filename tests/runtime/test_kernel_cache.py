"""The eager functions reuse configured kernels. A call must never get that of a different call."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw
from support import assert_same_bits, each_isa, random_values

X = random_values((6, 6), "f4", specials=False) * 40
V = random_values(6, "f4", 1, specials=False)
BYTES = np.arange(36, dtype="u1").reshape(6, 6) * 7
SCALES = [lw.Quantization(0.5), lw.Quantization(0.25), lw.Quantization(0.5, 1)]
SCALES += [lw.Quantization(np.arange(1, 7), [0] * 6, axis=axis) for axis in (0, 1)]
CODES = [lw.QuantizedArray(BYTES.view("i1"), q) for q in SCALES]
LAYOUTS = [X, X.T, X[::-1], X[:1], X[:, :1], X[0], X.view("i4"), X.astype("f8")]

# Each has a function, and then the choices for each of its arguments.
VARIANTS = {
    "op": (lambda f, x: f(x, X), [lw.add, lw.subtract, lw.less], LAYOUTS),
    "scalar": (lambda x, n: lw.multiply(x, n), [X, BYTES], [2, 3, 2.0, np.float64(2)]),
    "saturate": (lambda s: lw.add(BYTES, BYTES, saturate=s), [False, True]),
    "out": (lambda out: lw.add(X, X, out=out), [None, np.empty_like(X), np.empty_like(X).T]),
    "parameter": (lambda f, n: f(X, n), [lw.leaky_relu, lw.elu], [0.1, 0.2]),
    "gelu": (lambda how: lw.gelu(X / 40, approximate=how), ["none", "tanh"]),
    "clip": (lambda low, high: lw.clip(X, low, high), [None, -1, 2], [3, 4]),
    "astype": (lambda t, s: lw.astype(BYTES, t, saturate=s), ["i1", "f2", "i2"], [False, True]),
    "quantize": (lambda q: lw.quantize(X, q).values, [*SCALES, lw.Quantization(0.5, dtype="i2")]),
    "dequantize": (lambda x, t: lw.dequantize(x, dtype=t), CODES, ["f4", "f2"]),
    "where": (lambda f, c: f(c, X, X.T), [lw.select, lw.where], [X > 0, V > 0]),
    "add_mul_add": (
        lambda axis, f: lw.add_mul_add(X, X, V, V, axis=axis, activation=f),
        [0, 1],
        [None, "relu", "gelu", lw.Activation.clip(0, 1), lw.Activation.clip(0, 2)],
    ),
    "its_codes": (
        lambda x, q: lw.add_mul_add(x, x, V, V, out_quant=q).values,
        CODES[:3],
        SCALES[:3],
    ),
    "reduction": (
        lambda f, axis, keep: f(X, axis, keepdims=keep),
        [lw.sum, lw.max, lw.argmax],
        [None, 0, 1],
        [False, True],
    ),
    "ddof": (lambda n: lw.var(X, ddof=n), [0, 1]),
    "dtype": (lambda t: lw.sum(BYTES, dtype=t), [None, "u1", "f4"]),
    "norm": (
        lambda f, w, axis, eps: f(X, w, axis=axis, eps=eps),
        [lw.layer_norm, lw.rms_norm],
        [None, V],
        [0, 1],
        [1e-5, 9],
    ),
    "bias": (lambda name: lw.layer_norm(X, **{name: V}), ["weight", "bias"]),
    "softmax": (lambda f, axis: f(X, axis), [lw.softmax, lw.log_softmax], [0, 1]),
    "take": (lambda axis: lw.take(X, np.array([2, 1]), axis=axis), [0, 1]),
    "transpose": (lambda axes: lw.transpose(X, axes), [(0, 1), (1, 0)]),
    "reshape": (lambda x, shape: lw.reshape(x, shape, copy=True), [X, X.T], [(4, 9), (9, 4)]),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_call_gives_what_it_gives_with_nothing_cached(name):
    function, *choices = VARIANTS[name]
    calls = list(itertools.product(*choices))
    for _ in each_isa():
        fresh = []
        for arguments in calls:
            lw.empty_cache()
            fresh.append(np.array(function(*arguments)))
        for arguments, expected in 2 * list(zip(calls, fresh, strict=True)):
            assert_same_bits(function(*arguments), expected, arguments)


def test_a_cached_kernel_reads_new_values():
    indices = np.array([0, 1])
    assert_same_bits(lw.take(X, indices), X[indices])
    indices[1] = 6
    with pytest.raises(IndexError):
        lw.take(X, indices)
    assert lw.power(indices, indices).tolist() == [1, 6**6]
    with pytest.raises(ValueError, match="negative"):
        lw.power(indices, -indices)


def test_threads_share_and_replace_kernels():
    x = random_values(100_400, "f4", specials=False)

    def work(seed):
        for length in np.random.default_rng(seed).integers(100_000, 100_400, 400):
            assert np.array_equal(lw.add(x[:length], seed), x[:length] + seed)
            if length % 97 == 0:
                lw.empty_cache()

    with ThreadPoolExecutor(4) as pool:
        assert len(list(pool.map(work, range(4)))) == 4
