# mypy: ignore-errors
"""The Numba loops of table B. `peers.numba` compiles a copy of this file, so it stands alone."""

import math

import numpy as np
from numba import njit, prange

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
ROOT_HALF = np.float32(math.sqrt(0.5))
# Work down axis 0 is cut into this many bands of rows, to share among threads.
BANDS = 8


@njit(fastmath=True)
def band_of(x, band):
    first = len(x) * np.int64(band) // BANDS
    return first, x[first : len(x) * (np.int64(band) + 1) // BANDS]


@njit(fastmath=True)
def largest(row):
    top = row[0]
    for j in range(len(row)):
        top = row[j] if row[j] > top else top
    return top


@njit(fastmath=True)
def column_maxima(x, top):
    """Two buffers take turns: in place, LLVM emits masked stores, which are slow on AMD."""
    tops = np.empty((2, len(top)), np.float32)
    for j in range(len(top)):
        tops[0, j] = x[0, j]
    for i in range(len(x)):
        old, new = np.uint64(i & 1), np.uint64(1 - (i & 1))
        for j in range(len(top)):
            tops[new, j] = max(tops[old, j], x[i, j])
    for j in range(len(top)):
        top[j] = tops[len(x) & 1, j]


@njit(fastmath=True)
def column_argmax(x, first, top, index):
    """Two buffers take turns, as in `column_maxima`."""
    tops, indices = np.empty((2, len(top)), np.float32), np.empty((2, len(top)), np.int32)
    for j in range(len(top)):
        tops[0, j], indices[0, j] = x[0, j], first
    for i in range(len(x)):
        old, new, row = np.uint64(i & 1), np.uint64(1 - (i & 1)), np.int32(first + i)
        for j in range(len(top)):
            value, best, at = x[i, j], tops[old, j], indices[old, j]
            tops[new, j] = max(value, best)
            indices[new, j] = row if value > best else at
    for j in range(len(top)):
        top[j], index[j] = tops[len(x) & 1, j], indices[len(x) & 1, j]


def softmax_axis1(x, out):
    y = out.reshape(x.shape)
    for i in prange(len(x)):
        top, total = largest(x[i]), ZERO
        for j in range(x.shape[1]):
            y[i, j] = np.exp(x[i, j] - top)
            total += y[i, j]
        scale = ONE / total
        for j in range(x.shape[1]):
            y[i, j] *= scale


def softmax_axis0(x, out):
    rows, columns = x.shape
    y = out.reshape(x.shape)
    top = np.empty(columns, np.float32)
    column_maxima(x, top)
    for i in prange(rows):
        for j in range(columns):
            y[i, j] = np.exp(x[i, j] - top[j])
    total = np.zeros(columns, np.float32)
    for i in range(rows):
        for j in range(columns):
            total[j] += y[i, j]
    scale = ONE / total
    for i in prange(rows):
        for j in range(columns):
            y[i, j] *= scale[j]


def layer_norm(x, weight, bias, eps, out):
    y, n = out.reshape(x.shape), len(weight)
    for i in prange(len(x)):
        total = ZERO
        for j in range(n):
            total += x[i, j]
        mean, squares = total / np.float32(n), ZERO
        for j in range(n):
            squares += (x[i, j] - mean) * (x[i, j] - mean)
        scale = ONE / np.sqrt(squares / np.float32(n) + eps)
        for j in range(n):
            y[i, j] = (x[i, j] - mean) * scale * weight[j] + bias[j]


def rms_norm(x, weight, eps, out):
    y, n = out.reshape(x.shape), len(weight)
    for i in prange(len(x)):
        squares = ZERO
        for j in range(n):
            squares += x[i, j] * x[i, j]
        scale = ONE / np.sqrt(squares / np.float32(n) + eps)
        for j in range(n):
            y[i, j] = x[i, j] * scale * weight[j]


def gelu(x, out):
    for i in prange(len(x)):
        out[i] = HALF * x[i] * (ONE + math.erf(x[i] * ROOT_HALF))


def exp(x, out):
    for i in prange(len(x)):
        out[i] = np.exp(x[i])


def tanh(x, out):
    for i in prange(len(x)):
        out[i] = np.tanh(x[i])


def sigmoid(x, out):
    for i in prange(len(x)):
        out[i] = ONE / (ONE + np.exp(-x[i]))


def add(x, y, out):
    for i in prange(len(x)):
        out[i] = x[i] + y[i]


def quantize(x, inverse_scale, zero_point, out):
    for i in prange(len(x)):
        code = np.rint(x[i] * inverse_scale) + zero_point
        out[i] = np.int32(min(max(code, np.float32(-128)), np.float32(127)))


def dequantize(q, scale, zero_point, out):
    for i in prange(len(q)):
        out[i] = (np.float32(q[i]) - zero_point) * scale


def sum_axis1(x, scale, out):
    for i in prange(len(x)):
        total = ZERO
        for j in range(x.shape[1]):
            total += x[i, j]
        out[i] = total * scale


def max_axis1(x, scale, out):
    for i in prange(len(x)):
        out[i] = largest(x[i])


def argmax_axis1(x, out):
    """Two passes that vectorise, instead of one that does not."""
    for i in prange(len(x)):
        top, first = largest(x[i]), np.int32(x.shape[1])
        for j in range(x.shape[1]):
            at = np.int32(j) if x[i, j] == top else np.int32(x.shape[1])
            first = min(first, at)
        out[i] = first


def sum_axis0(x, scale, out):
    """Column j of `x` belongs to result j % len(out), so that short rows can come folded."""
    totals = np.empty((BANDS, x.shape[1]), np.float32)
    for band in prange(BANDS):
        rows, total = band_of(x, band)[1], totals[band]
        for j in range(len(total)):
            total[j] = ZERO
        for i in range(len(rows)):
            for j in range(len(total)):
                total[j] += rows[i, j]
    parts = totals.reshape(-1, len(out))
    for j in range(len(out)):
        out[j] = ZERO
    for i in range(len(parts)):
        for j in range(len(out)):
            out[j] += parts[i, j] * scale


def max_axis0(x, scale, out):
    """Takes folded rows as `sum_axis0` does."""
    tops = np.empty((BANDS, x.shape[1]), np.float32)
    for band in prange(BANDS):
        column_maxima(band_of(x, band)[1], tops[band])
    column_maxima(tops.reshape(-1, len(out)), out)


def argmax_axis0(x, out):
    """Takes folded rows as `sum_axis0` does."""
    width, columns = x.shape[1], len(out)
    tops, indices = np.empty((BANDS, width), np.float32), np.empty((BANDS, width), np.int32)
    for band in prange(BANDS):
        first, rows = band_of(x, band)
        column_argmax(rows, first, tops[band], indices[band])
    fold = width // columns
    for j in range(columns):
        best, at = tops[0, j], indices[0, j] * fold
        for band in range(BANDS):
            for k in range(fold):
                value = tops[band, k * columns + j]
                row = indices[band, k * columns + j] * fold + k
                if value > best or (value == best and row < at):
                    best, at = value, row
        out[j] = at


@njit(inline="always")
def three(x, i):
    at = np.uint64(3) * np.uint64(i)
    return x[at], x[at + np.uint64(1)], x[at + np.uint64(2)]


def sum_axis1_of_three(x, scale, out):
    for i in prange(len(out)):
        a, b, c = three(x, i)
        out[i] = (a + b + c) * scale


def max_axis1_of_three(x, scale, out):
    for i in prange(len(out)):
        a, b, c = three(x, i)
        out[i] = max(a, b, c)


def argmax_axis1_of_three(x, out):
    for i in prange(len(out)):
        a, b, c = three(x, i)
        out[i] = 2 if c > max(a, b) else np.int64(b > a)
