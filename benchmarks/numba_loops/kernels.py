# mypy: ignore-errors
"""The Numba loops of table A, and all that convert half types.

`peers.numba` compiles a copy of this file, so it stands alone.
Inner loops count from zero over one-dimensional slices. That lets LLVM drop the test for a
negative index, which would keep it from vectorising.
"""

import numpy as np
from llvmlite import ir
from numba import njit, prange, types
from numba.extending import intrinsic

ZERO = np.float32(0)


@intrinsic
def from_float16(context, bits):
    def generate(context, builder, signature, args):
        return builder.fpext(builder.bitcast(args[0], ir.HalfType()), ir.FloatType())

    return types.float32(types.uint16), generate


@intrinsic
def to_float16(context, value):
    def generate(context, builder, signature, args):
        return builder.bitcast(builder.fptrunc(args[0], ir.HalfType()), ir.IntType(16))

    return types.uint16(types.float32), generate


@njit
def from_bfloat16(bits):
    return np.uint32(np.uint32(bits) << 16).view(np.float32)


@njit
def to_bfloat16(value):
    bits = np.float32(value).view(np.uint32)
    return np.uint16(np.uint32(bits + np.uint32(0x7FFF + ((bits >> 16) & 1))) >> 16)


def add_mul_add_float32(x1, x2, mul, add, out):
    y = out.reshape(x1.shape)
    for i in prange(len(x1)):
        for j in range(len(mul)):
            y[i, j] = max((x1[i, j] + x2[i, j]) * mul[j] + add[j], ZERO)


def add_mul_add_float16(x1, x2, mul, add, out):
    y = out.reshape(x1.shape)
    for i in prange(len(x1)):
        for j in range(len(mul)):
            s = from_float16(x1[i, j]) + from_float16(x2[i, j])
            y[i, j] = to_float16(max(s * mul[j] + add[j], ZERO))


def add_mul_add_bfloat16(x1, x2, mul, add, out):
    y = out.reshape(x1.shape)
    for i in prange(len(x1)):
        for j in range(len(mul)):
            s = from_bfloat16(x1[i, j]) + from_bfloat16(x2[i, j])
            y[i, j] = to_bfloat16(max(s * mul[j] + add[j], ZERO))


def add_mul_add_planes(x1, x2, mul, add, out):
    y = out.reshape(x1.shape)
    for i in prange(len(x1)):
        channel = np.int64(i) % len(mul)
        m, a = mul[channel], add[channel]
        for j in range(x1.shape[1]):
            y[i, j] = max((x1[i, j] + x2[i, j]) * m + a, ZERO)


def add_mul_add_codes(x1, x2, k1, k2, k0, low, high, out):
    y = out.reshape(x1.shape)
    for i in prange(len(x1)):
        for j in range(len(k0)):
            t = np.float32(x1[i, j]) * k1[j] + np.float32(x2[i, j]) * k2[j] + k0[j]
            y[i, j] = np.int32(np.rint(min(max(t, low), high)))


def astype_float16(x, out):
    for i in prange(len(x)):
        out[i] = to_float16(x[i])


def astype_bfloat16(x, out):
    for i in prange(len(x)):
        out[i] = to_bfloat16(x[i])


def select(cond, x, y, out):
    for i in prange(len(out)):
        a, b = x[i], y[i]  # Loading both first makes the choice a blend instead of a branch.
        out[i] = a if cond[i] else b


def masked_fill(cond, x, fill, out):
    y = out.reshape(x.shape)
    for i in prange(len(x)):
        for j in range(len(cond)):
            a = x[i, j]
            y[i, j] = a if cond[j] else fill


def transpose(x, tile, out):
    rows, columns = x.shape
    y = out.reshape(columns, rows)
    for band in prange((columns + tile - 1) // tile):
        left = np.int64(band) * tile
        for top in range(0, rows, tile):
            for j in range(left, min(left + tile, columns)):
                target = y[j, top : top + tile]
                for i in range(len(target)):
                    target[i] = x[np.uint64(top + i), np.uint64(j)]


def transpose_strips(x, out):
    """Sixteen rows at a time, so that the unrolled inner loop writes a whole cache line."""
    rows, columns = x.shape
    y = out.reshape(columns, rows)
    for strip in prange(rows // 16):
        top = np.uint64(strip) * np.uint64(16)
        for j in range(columns):
            for i in range(16):
                y[j, top + np.uint64(i)] = x[top + np.uint64(i), j]
    for i in range(rows - rows % 16, rows):
        for j in range(columns):
            y[j, i] = x[i, j]


def split_three_channels(x, out):
    height, width = len(x), x.shape[1] // 3
    y = out.reshape(3, height, width)
    for i in prange(height):
        pixels, red, green, blue = x[i], y[0, i], y[1, i], y[2, i]
        for j in range(width):
            red[j] = pixels[np.uint64(3 * j)]
            green[j] = pixels[np.uint64(3 * j + 1)]
            blue[j] = pixels[np.uint64(3 * j + 2)]


def merge_heads(x, out):
    batch, heads, tokens, features = x.shape
    y = out.reshape(batch, tokens, heads, features)
    for b in prange(batch):
        for t in range(tokens):
            for h in range(heads):
                for f in range(features):
                    y[b, t, h, f] = x[b, h, t, f]


def copy_columns(x, start, stop, out):
    y = out.reshape(len(x), stop - start)
    for i in prange(len(x)):
        source = x[i, start:stop]
        for j in range(len(source)):
            y[i, j] = source[j]
