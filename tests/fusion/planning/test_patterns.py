"""Softmax and layer norm, written out in NumPy, which plans run as single loops."""

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import strict


def by_var(x, weight, bias):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(
        x.var(-1, keepdims=True) + 1e-5
    ) * weight + bias


def by_squares(x, weight, bias):
    centred = x - np.mean(x, axis=-1)[..., None]
    return bias + weight * (centred / np.sqrt(0.25 + (centred**2).mean(-1, keepdims=True)))


def without_weight(x, _, bias):
    centred = x - x.mean(-1, keepdims=True)
    return np.abs(centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + 1) + bias)


def with_ddof(x, weight, _):
    spread = np.sqrt(x.var(-1, keepdims=True, ddof=1) + 1e-5)
    return (x - x.mean(-1, keepdims=True)) / spread * weight


def over_columns(x, weight, _):
    return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * weight


def exact_rows(shape, dtype):
    """Small integers whose last two axes have whole means, so that no sum rounds."""
    rng = np.random.default_rng(0)
    x = rng.integers(-9, 10, shape)
    x = x - x[..., ::-1]
    x = x - x[..., ::-1, :] + rng.integers(-3, 4, (shape[0], 1, 1))
    return x.astype(dtype), *rng.standard_normal((2, shape[-1])).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(1, 2, 64), (3, 70, 771), (2, 5, 37)])
@pytest.mark.parametrize("norm", [by_var, by_squares, without_weight, with_ddof, over_columns])
def test_a_written_layer_norm_has_the_bits_of_numpy(isa, norm, shape, dtype):
    x, weight, bias = exact_rows(shape, dtype)
    fused = strict(norm)
    has_loop = shape[-1] >= 64 and norm not in (with_ddof, over_columns)
    assert ("standardize" in fused.explain(x, weight, bias)) == has_loop
    for rows in x, x[::-1, ::-1], np.asfortranarray(x):
        np.testing.assert_array_equal(fused(rows, weight, bias), norm(rows, weight, bias))
    out = np.empty(shape[::-1], dtype).T
    fused(x, weight[::-1], bias, out=out)
    np.testing.assert_array_equal(out, norm(x, weight[::-1], bias))


def softmax(x, max_axis, sum_axis, with_exponentials=False):
    e = np.exp(x - x.max(max_axis, keepdims=True))
    result = e / e.sum(sum_axis, keepdims=True)
    return result + e if with_exponentials else result


@pytest.mark.parametrize("options", [(0, 0), (1, 1), (0, 1), (1, 1, True)])
def test_only_a_softmax_becomes_the_built_in(options):
    x = np.random.default_rng(1).standard_normal((9, 200)).astype(np.float32)
    x[2, 3], x[4], x[6, 7], x[7, 9] = -np.inf, -np.inf, np.inf, np.nan
    fused = strict(softmax)
    assert ("softmax" in fused.explain(x, *options).partition("\n")[2]) == (
        options in [(0, 0), (1, 1)]
    )
    with np.errstate(invalid="ignore"):
        expected = softmax(x.astype(np.float64), *options)
    np.testing.assert_allclose(fused(x, *options), expected, rtol=2e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(1, 160), (5, 67, 259), (70, 1024), (40, 2048), (3, 2049)])
def test_a_softmax_after_other_steps_has_the_bits_of_the_built_in(isa, shape, dtype):
    rng = np.random.default_rng(2)
    x, mask = rng.standard_normal(shape).astype(dtype), rng.random(shape[-1]) < 0.5
    fused = strict(lambda x, mask: lw.softmax(np.where(mask, x, -np.inf)))
    expected = lw.softmax(np.where(mask, x, -np.inf))
    np.testing.assert_array_equal(fused(x, mask), expected)
    np.testing.assert_allclose(fused(x, mask, out=np.empty(shape[::-1], dtype).T), expected, 1e-5)
