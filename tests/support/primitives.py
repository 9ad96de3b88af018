"""Checks a primitive's results, and its inference with and without unknown extents."""

from hypothesis import strategies as st

import lanewise as lw
from support.compare import assert_same_bits
from support.layouts import maybe_out


def split(x):
    """Return an array's elements, and its quantization or None."""
    return (x.values, x.quantization) if isinstance(x, lw.QuantizedArray) else (x, None)


def desc_of(x, shape):
    values, quantization = split(x)
    return lw.TensorDesc(shape, values.dtype, quantization=quantization)


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def blurred(data, x):
    """Describe `x` with any subset of its extents unknown, or even its rank."""
    if data.draw(st.integers(0, 5)) == 0:
        return desc_of(x, None)
    return desc_of(x, [data.draw(st.sampled_from([extent, None])) for extent in x.shape])


def check(data, op, inputs, expected, constants=()):
    expected = as_tuple(expected)
    outs = None
    if not isinstance(expected[0], lw.QuantizedArray):
        outs = tuple(maybe_out(data, e.shape, e.dtype) for e in expected)
        outs = None if any(out is None for out in outs) else outs
    for result, wanted in zip(as_tuple(op(*inputs, *constants, out=outs)), expected, strict=True):
        assert split(result)[1] == split(wanted)[1]
        assert_same_bits(split(result)[0], split(wanted)[0])

    exact = [desc_of(e, e.shape) for e in expected]
    assert op.infer(*(desc_of(x, x.shape) for x in inputs), *constants) == exact
    partial = op.infer(*(blurred(data, x) for x in inputs), *constants)
    for desc, full in zip(partial, exact, strict=True):
        assert (desc.dtype, desc.quantization) == (full.dtype, full.quantization)
        if desc.shape is not None:
            assert all(n in (None, m) for n, m in zip(desc.shape, full.shape, strict=True))
