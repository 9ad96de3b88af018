"""Outputs of 16 MiB or more, which are written past the caches where their rows allow."""

from functools import cache

import numpy as np
import pytest

import lanewise as lw
from support import assert_same_bits, references

# Rows that end on a cache line, rows that do not, and one long row with a tail.
SHAPES = [(16384, 256), (4099, 1031), (1, 4194313)]


@cache
def operands(shape):
    rng = np.random.default_rng(0)
    return rng.standard_normal((2, *shape), dtype=np.float32)


@pytest.mark.parametrize("shape", SHAPES)
def test_kernels(isa, shape):
    x, y = operands(shape)
    mul, add = x[0], y[0]
    result, total = lw.add_mul_add(x, y, mul, add, return_sum=True)
    assert np.array_equal(total, x + y)
    assert np.array_equal(result, (x + y) * mul + add)
    assert np.array_equal(lw.where(x > 0, x, y), np.where(x > 0, x, y))
    assert np.array_equal(lw.subtract(x, y), x - y)
    assert np.array_equal(lw.transpose(x), x.T)
    assert np.array_equal(lw.reshape(x[:, ::-1], shape, copy=True), x[:, ::-1])


@pytest.mark.parametrize("offset", [0, 1, 4])
def test_out_at_any_alignment_and_in_place(isa, offset):
    x, y = operands(SHAPES[0])
    memory = lw.negative(np.ones(x.size + 16, np.float32))
    out = memory[offset : offset + x.size].reshape(x.shape)
    assert np.array_equal(lw.add(x, y, out=out), x + y)
    assert np.array_equal(lw.multiply(out, y, out=out), (x + y) * y)
    assert np.array_equal(lw.transpose(x.reshape(256, -1), out=out), x.reshape(256, -1).T)
    assert (memory[:offset] == -1).all()
    assert (memory[offset + x.size :] == -1).all()


def test_quantize(isa):
    x = np.broadcast_to(operands(SHAPES[0])[0].reshape(-1), (4, 16384 * 256))
    q = lw.Quantization(0.037, 5)
    expected = references.quantize(x[0], q)
    for row in lw.quantize(x, q).values:
        assert_same_bits(row, expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint64])
def test_transpose_of_other_sizes_into_misaligned_rows(isa, dtype):
    x = operands(SHAPES[0]).view(dtype).reshape(2048, -1)[:, 3:]
    out = lw.negative(np.ones(x.size + 3, dtype))[3:].reshape(x.shape[::-1])
    assert np.array_equal(lw.transpose(x, out=out), x.T)
