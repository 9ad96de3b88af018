"""Exact values of the maths functions, and distances from them in units in the last place."""

import math

import ml_dtypes
import numpy as np
import pytest

LONG_DOUBLE_IS_WIDE = np.finfo(np.longdouble).nmant >= 63


def widened(x, dtype):
    """Convert `x` to a type whose rounding errors are nothing beside those of `dtype`."""
    x = np.asarray(x)
    if np.dtype(dtype).itemsize == 8 and not LONG_DOUBLE_IS_WIDE:
        pytest.skip("needs a long double that is wider than a double")
    with np.errstate(invalid="ignore"):
        x = x if x.dtype.kind in "iuf" else x.astype(np.float32)
        return x.astype(np.longdouble if np.dtype(dtype).itemsize == 8 else np.float64)


def ulp(exact, dtype):
    """The spacing of `dtype` at each value."""
    info = ml_dtypes.finfo(dtype)
    size = np.clip(np.abs(exact), float(info.tiny), float(info.max))
    return np.ldexp(np.ones_like(exact), np.frexp(size)[1] - 1 - info.nmant)


def rounded(exact, dtype):
    """Round once, to nearest and ties to even. NumPy and ml_dtypes may round twice."""
    with np.errstate(all="ignore"):
        spacing = ulp(exact, dtype)
        return np.asarray(np.rint(exact / spacing) * spacing).astype(np.float64).astype(dtype)


def assert_close(actual, exact, ulps, absolute=0.0, note=""):
    """Within `ulps` or `absolute` of `exact`, with its NaNs and infinities."""
    assert actual.shape == exact.shape, note
    with np.errstate(all="ignore"):
        got = widened(actual, actual.dtype).astype(exact.dtype, copy=False)
        # Infinity counts as the value after the largest, and as anything beyond.
        beyond = np.ldexp(exact.dtype.type(1), ml_dtypes.finfo(actual.dtype).maxexp)
        error = np.abs(np.clip(got, -beyond, beyond) - np.clip(exact, -beyond, beyond))
        error_in_ulps = error / ulp(exact, actual.dtype)
    is_close = np.where(
        np.isinf(exact), got == exact, (error_in_ulps <= ulps) | (error <= absolute)
    )
    is_wrong = ~(is_close | (np.isnan(got) & np.isnan(exact)))
    if is_wrong.any():
        first = tuple(map(int, np.argwhere(is_wrong)[0]))
        raise AssertionError(
            f"{is_wrong.sum()} of {is_wrong.size} are over {ulps} ULP out, first at {first} by "
            f"{error_in_ulps[first]:.3g}: got {got[first]!r}, expected {exact[first]!r} {note}"
        )


def erf(x):
    if x.dtype == np.float64:
        return np.asarray(np.frompyfunc(math.erf, 1, 1)(x), np.float64)
    # The series 2 exp(-x^2) / sqrt(pi) * sum(2^n x^(2n+1) / (2n+1)!!) has no cancellation.
    result, is_small = np.array(np.sign(x)), np.abs(x) < 7
    small = np.asarray(x)[is_small]
    term, total, factor = small.copy(), small.copy(), 2 * small * small
    for n in range(1, 140):
        term *= factor / (2 * n + 1)
        total += term
        term[np.abs(term) < np.abs(total) * 2.0**-70] = 0  # Before it becomes slowly subnormal.
    result[is_small] = total * np.exp(-small * small) / np.sqrt(np.arctan(np.longdouble(1)))
    return result


def ndtr(x):
    real = x.dtype.type
    result = (1 + erf(x / np.sqrt(real(2)))) / 2
    # That cancels in the lower tail, which takes Laplace's continued fraction instead.
    is_low = x < -1
    a = np.minimum(-x[is_low], 50)
    fraction = a
    for k in range(600, 0, -1):
        fraction = a + k / fraction
    leading = a.astype(np.float32).astype(real)  # Its square is exact.
    decay = np.exp(-leading * leading / 2) * np.exp((leading - a) * (leading + a) / 2)
    result[is_low] = decay / (fraction * np.sqrt(8 * np.arctan(real(1))))
    return result


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def _gated(x, gate):
    """x * gate, which tends to 0 where the gate does."""
    return np.where(gate == 0, 0, x * gate)


def swish(x, beta=1):
    return _gated(x, sigmoid(beta * x))


def hard_swish(x):
    return _gated(x, np.clip(x + 3, 0, 6) / 6)


def gelu(x):
    return _gated(x, (1 + erf(x / np.sqrt(x.dtype.type(2)))) / 2)


def gelu_tanh(x):
    real = x.dtype.type
    inner = (x + real("0.044715") * x**3) / np.sqrt(2 * np.arctan(real(1)))
    return _gated(x, sigmoid(2 * inner))


def elu(x, alpha=1):
    return np.where(x > 0, x, alpha * np.expm1(x))


def softplus(x):
    return np.logaddexp(0, x)


def rsqrt(x):
    return 1 / np.sqrt(x)
