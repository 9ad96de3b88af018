# mypy: ignore-errors
"""The Numba loops of table C. `peers.numba` compiles a copy of this file, so it stands alone."""

import math

import numpy as np
from numba import prange

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
LOWEST = np.finfo(np.float32).min
ROOT_HALF = np.float32(math.sqrt(0.5))


def four_ops(x, y, a, b, out):
    for i in prange(len(x)):
        out[i] = ((x[i] - y[i]) * a + b) * x[i]


def twelve_ops(x, y, a, b, c, d, out):
    for i in prange(len(x)):
        u = x[i] * y[i] - b
        t = (x[i] * a + y[i]) * u + c
        out[i] = (t * x[i] - y[i]) * d + u * u - x[i]


def normalise(image, scale, shift, out):
    height, width, _ = image.shape
    pixels, planes = image.reshape(height, 3 * width), out.reshape(3, height, width)
    s0, s1, s2, t0, t1, t2 = scale[0], scale[1], scale[2], shift[0], shift[1], shift[2]
    for i in prange(height):
        row, red, green, blue = pixels[i], planes[0, i], planes[1, i], planes[2, i]
        for j in range(width):
            at = np.uint64(3) * np.uint64(j)
            red[j] = np.float32(row[at + np.uint64(2)]) * s0 + t0
            green[j] = np.float32(row[at + np.uint64(1)]) * s1 + t1
            blue[j] = np.float32(row[at]) * s2 + t2


def bias_gelu_residual(x, bias, residual, out):
    y = out.reshape(x.shape)
    for i in prange(len(x)):
        for j in range(len(bias)):
            s = x[i, j] + bias[j]
            y[i, j] = HALF * s * (ONE + math.erf(s * ROOT_HALF)) + residual[i, j]


def swiglu(gate, up, out):
    for i in prange(len(gate)):
        out[i] = gate[i] / (ONE + np.exp(-gate[i])) * up[i]


def requantize(codes, factor, offset, low, high, out):
    for i in prange(len(codes)):
        out[i] = np.int32(np.rint(min(max(np.float32(codes[i]) * factor + offset, low), high)))


def look_up(codes, table, out):
    for i in prange(len(codes)):
        out[i] = table[codes[i]]


def masked_softmax(x, mask, out):
    y = out.reshape(x.shape)
    for batch in prange(len(x)):
        keep = mask[batch, 0]
        for i in range(x.shape[1]):
            row, result, top, total = x[batch, i], y[batch, i], LOWEST, ZERO
            for j in range(len(row)):
                value = row[j] if keep[j] else LOWEST
                top = value if value > top else top
            for j in range(len(row)):
                result[j] = np.exp(row[j] - top) if keep[j] else ZERO
                total += result[j]
            scale = ONE / total
            for j in range(len(row)):
                result[j] *= scale


def squared_distance(x, y, out):
    total = ZERO
    for i in prange(len(x)):
        total += (x[i] - y[i]) * (x[i] - y[i])
    out[0] = total
