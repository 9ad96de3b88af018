"""Every array function as a call on one matrix, for tests of what all of them promise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

import lanewise as lw
from lanewise import _native

_CODES = lw.Quantization(0.25, 3)
_ON_INTEGERS = ("bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift")
REDUCTIONS = ("sum", "mean", "var", "std", "max", "min", "argmax", "argmin", "any", "all")
NORMALIZATIONS = ("softmax", "log_softmax", "layer_norm", "rms_norm")


@dataclass(frozen=True)
class Entry:
    #: Takes the matrix, which need only have a `shape`, and optionally `out`. Gives one array.
    call: Callable
    dtype: type = np.float32
    #: Whether each element of the result depends on that element of the matrix alone.
    is_elementwise: bool = True
    #: Whether the order of its sums, and so its last bits, may change with the strides.
    depends_on_layout: bool = False

    @property
    def is_fused(self):
        return hasattr(self.call, "explain")

    def sample(self, shape, seed=0):
        """Quarters from -4 to 4, which add up exactly in any order; or small integers."""
        steps = np.random.default_rng(seed).integers(-16, 17, shape, np.int8).astype(self.dtype)
        return steps / 4 if steps.dtype.kind == "f" else steps


def _elementwise(name, arity):
    function, scalars = getattr(lw, name), [(), (2,), (-1, 2)][arity - 1]
    dtype = np.int32 if name in _ON_INTEGERS else np.float32
    return Entry(lambda x, **out: function(x, *scalars, **out), dtype)


def _along(name, axis):
    call = partial(getattr(lw, name), axis=axis)
    return Entry(
        call, is_elementwise=False, depends_on_layout=name in ("var", "std", *NORMALIZATIONS)
    )


def _add_mul_add(x, activation, **out):
    mul, add = (np.broadcast_to(np.float32(value), x.shape[-1]) for value in (3, 1))
    return lw.add_mul_add(x, x, mul, add, activation=activation, **out)


def _quantize(x, out=None):
    return lw.quantize(
        x, _CODES, out=None if out is None else lw.QuantizedArray(out, _CODES)
    ).values


def _take(x, axis, **out):
    return lw.take(x, np.arange(x.shape[axis])[::-1], axis=axis, **out)


def _select(x, **out):
    return lw.select(np.broadcast_to(True, x.shape), x, x, **out)


def _reshape(x, **out):
    return lw.reshape(x, x.shape[::-1], copy=True, **out)


def _ones(*shape):
    return np.broadcast_to(np.float32(1), shape)


def _as_signals(x):
    return lw.reshape(x, (x.shape[0], 1, x.shape[-1]))


def _top_k(x, out=None):
    both = None if out is None else (out, np.empty(np.shape(out), np.int64))
    return lw.top_k(x, min(x.shape[-1], 2), out=both)[0]


LAYERS = {
    "matmul": lambda x, **out: lw.matmul(x, _ones(x.shape[-1], 5), **out),
    "conv": lambda x, **out: lw.conv(_as_signals(x), _ones(5, 1, 3), stride=5, padding=1, **out),
    "conv_transpose": lambda x, **out: lw.conv_transpose(_as_signals(x), _ones(1, 1, 3), **out),
    "max_pool": lambda x, **out: lw.max_pool(_as_signals(x), 2, ceil_mode=True, **out),
    "avg_pool": lambda x, **out: lw.avg_pool(_as_signals(x), 2, ceil_mode=True, **out),
    "resize": lambda x, **out: lw.resize(x, x.shape[-1] // 2 + 1, axes=-1, **out),
    "attention": lambda x, **out: lw.attention(x, _ones(4, x.shape[-1]), _ones(4, 3), **out),
    "top_k": _top_k,
}


def chain(x):
    return np.where(x > 1, x * x, 3 * x - 1)


def with_views(x):
    return np.concatenate([x[::-1], x + 1], -1).T


def with_reductions(x):
    return x - np.abs(x).sum(0) + x.sum(-1, keepdims=True)


CATALOGUE = {
    **{name: _elementwise(name, arity) for name, arity in _native.elementwise_ops()},
    **{
        f"{name} {axis}": _along(name, axis)
        for name in REDUCTIONS + NORMALIZATIONS
        for axis in (0, -1)
    },
    **{f"take {axis}": Entry(partial(_take, axis=axis), is_elementwise=False) for axis in (0, -1)},
    **{
        f"add_mul_add {name}": Entry(partial(_add_mul_add, activation=name))
        for name in ("relu", "gelu")
    },
    "astype": Entry(lambda x, **out: lw.astype(x, np.float16, **out)),
    "quantize": Entry(_quantize),
    "dequantize": Entry(
        lambda x, **out: lw.dequantize(lw.QuantizedArray(x, _CODES), **out), np.int8
    ),
    "select": Entry(_select),
    **{name: Entry(call, is_elementwise=False) for name, call in LAYERS.items()},
    "where": Entry(lambda x, **out: lw.where(x, x, -np.inf, **out)),
    "reshape": Entry(_reshape, is_elementwise=False),
    "transpose": Entry(lw.transpose, is_elementwise=False),
    "primitive": Entry(lw.Primitive("Tanh")),
    "fuse chain": Entry(lw.fuse(chain, fallback=False)),
    "fuse views": Entry(lw.fuse(with_views, fallback=False), is_elementwise=False),
    "fuse reductions": Entry(lw.fuse(with_reductions, fallback=False), is_elementwise=False),
}


def function_name(entry_name):
    return entry_name.split()[0]
