"""Norms of groups whose squares overflow or underflow, against NumPy on a rescaled copy."""

import ml_dtypes
import numpy as np
import pytest

import lanewise as lw
from support import BFLOAT16, assert_same_bits

each_norm = pytest.mark.parametrize("op", ["layer_norm", "rms_norm"])
each_type = pytest.mark.parametrize("dtype", [np.dtype("f4"), np.dtype("f8"), BFLOAT16], ids=str)
#: Groups and their length: short, along rows, overlapped, in pieces, and shared by threads.
SHAPES = [(45, 3), (45, 40), (45, 200), (700, 515), (19, 9001), (3, 140_001)]
LAYOUTS = {
    "rows": np.copy,
    "columns": np.asfortranarray,
    "stepped": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
}


def reference(op, x, eps):
    x = x.astype(np.float64)
    exponent = np.frexp(np.maximum(abs(x).max(-1, keepdims=True), np.sqrt(eps)))[1]
    x = np.ascontiguousarray(np.ldexp(x, -exponent))
    for _ in range(2 * (op == "layer_norm")):
        x = x - x.mean(-1, keepdims=True)
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + np.ldexp(eps, -2 * exponent))


def assert_close(result, expected):
    error = (1 if result.itemsize == 2 else 8) * float(ml_dtypes.finfo(result.dtype).eps)
    np.testing.assert_allclose(result.astype(np.float64), expected, rtol=error, atol=error)


def groups_of_every_size(shape, dtype):
    """Return ordinary groups, the same with two in three rescaled, and which are not."""
    rng = np.random.default_rng(0)
    info = ml_dtypes.finfo(dtype)
    top, bottom = info.maxexp, info.minexp
    powers = [top, 0, bottom - 2, top // 2 + 2, 0, bottom // 2 - 9, top // 2 - 2, 0, bottom // 2]
    powers = np.resize(powers, shape[0])[:, None]
    ordinary = rng.uniform(-0.3, 0.9, shape)
    ordinary[:, :2] = [0.9, -0.9]
    return ordinary.astype(dtype), np.ldexp(ordinary, powers).astype(dtype), powers[:, 0] == 0


def test_small_examples(isa):
    assert_close(lw.rms_norm(np.float32([2e19, 1])), [2**0.5, 0])
    assert_close(lw.rms_norm(np.float32([1e-25, 1e-25]), eps=0), [1, 1])
    assert_close(lw.layer_norm(np.float32([4e19, 1])), [1, -1])
    assert_close(lw.layer_norm(np.float32([1e-25, 3e-25]), eps=0), [-1, 1])
    assert lw.rms_norm(np.float32([2e19, 1]))[1] == pytest.approx(2**0.5 / 2e19, rel=1e-6, abs=0)


@each_norm
@each_type
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_magnitude_in_every_layout(isa, op, dtype, layout):
    norm, lay_out = getattr(lw, op), LAYOUTS[layout]
    for shape in SHAPES:
        ordinary, x, is_ordinary = groups_of_every_size(shape, dtype)
        for eps in (0, 1e-5):
            lw.set_num_threads(1)
            result = norm(lay_out(x), eps=eps)
            assert_close(result, reference(op, x, eps))
            # Neither threads nor the groups beside it change a group's bits.
            assert_same_bits(result[is_ordinary], norm(lay_out(ordinary), eps=eps)[is_ordinary])
            lw.set_num_threads(3)
            assert_same_bits(norm(lay_out(x), eps=eps), result)
        in_place = lay_out(x)
        assert_close(norm(in_place, out=in_place), reference(op, x, 1e-5))


@each_norm
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_with_a_weight_as_a_primitive_and_fused(isa, op, shape):
    x = groups_of_every_size(shape, np.float32)[1]
    weight = np.linspace(-1, 1, shape[1], dtype=np.float32)
    primitive = lw.Primitive({"layer_norm": "LayerNorm", "rms_norm": "RmsNorm"}[op])
    norm = getattr(lw, op)
    for call in (norm, primitive, lw.fuse(lambda a, b: norm(a, b))):
        assert_close(call(x, weight), reference(op, x, 1e-5) * weight)


@each_norm
@pytest.mark.parametrize("length", [4, 40, 200])
@pytest.mark.parametrize(("size", "eps"), [(1e-30, 1e-60), (1e25, 1e50), (1e-44, 1e-88)])
def test_an_eps_that_float32_cannot_hold(isa, op, length, size, eps):
    x = np.resize(np.float32([size, -size, 2 * size, 0]), (3, length))
    assert_close(getattr(lw, op)(x, eps=eps), reference(op, x, eps))


@pytest.mark.parametrize("length", [4, 40, 200])
@pytest.mark.parametrize("eps", [1e-5, 1e-60])
def test_a_constant_group_gives_zeros(isa, length, eps):
    x = np.repeat(np.float32([[3e38], [1.5], [0], [1e-40]]), length, axis=1)
    assert not lw.layer_norm(x, eps=eps).any()


@each_norm
@pytest.mark.parametrize("length", [4, 40, 200])
def test_what_has_no_norm_is_still_nan(isa, op, length):
    x = np.zeros((4, length), np.float32)
    x[:3, 1] = [np.nan, np.inf, 3e38]
    with np.errstate(invalid="ignore"):
        assert_close(getattr(lw, op)(x, eps=0), reference(op, x, 0))
