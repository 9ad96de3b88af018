import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import strict
from fusion.traced_like_numpy import check, each, floats, integers
from lanewise import _native

X, W, N = floats(4, 6), floats(6, seed=1), integers(4, 6, high=4, dtype=np.uint8)
Q = lw.Quantization(0.05, 3)
PER_ROW = lw.Quantization([0.1, 0.2, 0.3, 0.4], axis=0)


@pytest.mark.parametrize(("name", "arity"), _native.elementwise_ops())
def test_every_elementwise_function(name, arity):
    function = getattr(lw, name)
    x = N if "bitwise" in name or "shift" in name or name == "invert" else X
    check(lambda x: function(*[x, x[0], 2][:arity]), x)
    check(lambda n: function(*[n, 2, 3][:arity]), N)


@each(
    lambda x, w, n: (lw.gelu(x, approximate="tanh"), lw.elu(x, 0.5), lw.leaky_relu(x, 0.2)),
    lambda x, w, n: (lw.add(n, 254, saturate=True), lw.astype(x * 200, "B", saturate=True)),
    lambda x, w, n: (lw.clip(x, None, 0), lw.clip(n, -5, 300), lw.clip(x), lw.less(n, 300)),
    lambda x, w, n: (lw.where(n, x, 0), lw.select(x > 0, x, X), lw.add([x.max(), 1], 2)),
    lambda x, w, n: (lw.take(w, n), lw.take(X, n[0], axis=1), lw.take(w, 2), lw.relu(x.max())),
    lambda x, w, n: (lw.reshape(x, -1), lw.transpose(x), lw.reshape(x.T, (2, 12), copy=True)),
    lambda x, w, n: (lw.sum(n, (0, 1), dtype="f"), lw.argmax(x, 1), lw.any(n, keepdims=True)),
    lambda x, w, n: (lw.quantize(x, Q), lw.dequantize(lw.quantize(x, PER_ROW), dtype=float)),
    lambda x, w, n: (lw.transpose(lw.quantize(x, PER_ROW)), lw.quantize(x, Q).values + 1),
    lambda x, w, n: lw.dequantize(lw.QuantizedArray(n.astype(np.int8), Q)),
    lambda x, w, n: lw.add_mul_add(x, x, w, W, activation="relu6", return_sum=True),
    lambda x, w, n: lw.add_mul_add(
        x, X, [1, 2, 3, 4], x[:, 0], axis=0, activation=lw.Activation.clip(-1, 2)
    ),
    lambda x, w, n: lw.add_mul_add(
        lw.quantize(x, Q), lw.quantize(-x / 2, Q), w, w, out_quant=Q, sum_quant=Q, return_sum=True
    ),
    lambda x, w, n: (lw.Primitive("Add")(n, 2), lw.Primitive("Quantize", {"q": Q})(x)),
    lambda x, w, n: lw.add(np.ones(6, "f"), 1, out=np.zeros(6, "f")) + x,
)
def test_exact_functions(function):
    check(function, X, W, N, steps="clip() binary() Primitive")


@each(
    lambda x, w: (lw.softmax(x), lw.log_softmax(x, 0), lw.var(x, 1, ddof=1), lw.mean(x)),
    lambda x, w: (lw.layer_norm(x, w, w), lw.layer_norm(x, None, 2), lw.rms_norm(x, axis=(0, 1))),
)
def test_functions_that_round(function):
    check(function, X, W, ulps=8)


class Halves(lw.KernelInterface):
    def infer(self, inputs, primitive):
        return [lw.TensorDesc((inputs[0].shape[0] // 2,), inputs[0].dtype)] * 2

    def compute(self, inputs, outputs, primitive):
        outputs[0][:], outputs[1][:] = np.split(inputs[0], 2)


def test_a_custom_operator():
    lw.register_op("Halves", Halves, provider="tracing")
    check(lambda w: np.subtract(*lw.Primitive("Halves")(w * 2)), W, steps="Primitive")


def test_eager_errors_are_unchanged_by_the_tracer():
    strict(lambda x: lw.relu(x))(X)
    for function in (lambda x: lw.invert(x), strict(lambda x: lw.invert(x))):
        with pytest.raises(TypeError, match=r"\[invert\] expected"):
            function(X)
