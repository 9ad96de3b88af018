"""The numeric rules, written with NumPy alone."""

import numpy as np

import lanewise as lw


def along(vector, axis, rank):
    """Shape `vector` to broadcast along `axis`. With no axis it is a scalar."""
    vector = np.asarray(vector)
    return vector if axis is None else vector.reshape((-1,) + (1,) * (rank - 1 - axis % rank))


def _parameters(q, rank):
    return along(np.float32(q.scale), q.axis, rank), along(q.zero_point, q.axis, rank)


def quantize(x, q):
    scale, zero_point = _parameters(q, x.ndim)
    with np.errstate(all="ignore"):
        steps = np.rint(x.astype(np.float32) / scale).astype(np.float64)
    codes = np.iinfo(q.dtype)
    steps = np.where(np.isnan(steps), 0, steps)
    return np.asarray(np.clip(steps + zero_point, codes.min, codes.max)).astype(q.dtype)


def dequantize(qx):
    scale, zero_point = _parameters(qx.quantization, len(qx.shape))
    with np.errstate(over="ignore"):
        return np.asarray((qx.values.astype(np.int32) - zero_point).astype(np.float32) * scale)


def _with_ordered_zeros(pick, pick_sign, a, b):
    result = np.asarray(pick(a, b))
    if result.dtype.kind != "f":
        return result
    zero = np.where(pick_sign(np.signbit(a), np.signbit(b)), -0.0, 0.0).astype(result.dtype)
    return np.where((a == 0) & (b == 0), zero, result)


def minimum(a, b):
    """NumPy's, except that -0 is below +0."""
    return _with_ordered_zeros(np.minimum, np.logical_or, a, b)


def maximum(a, b):
    """NumPy's, except that -0 is below +0."""
    return _with_ordered_zeros(np.maximum, np.logical_and, a, b)


def add_mul_add(x1, x2, mul, add, axis=-1, bounds=(-np.inf, np.inf)):
    """Return the result and the sum in the type that is computed in, before they are stored."""
    arrays = [dequantize(x) if isinstance(x, lw.QuantizedArray) else x for x in (x1, x2, mul, add)]
    kind = np.float64 if arrays[0].dtype == np.float64 else np.float32
    with np.errstate(all="ignore"):
        x1, x2, mul, add = (array.astype(kind) for array in arrays)
        total = x1 + x2
        result = total * along(mul, axis, x1.ndim) + along(add, axis, x1.ndim)
        return minimum(maximum(result, kind(bounds[0])), kind(bounds[1])), total
