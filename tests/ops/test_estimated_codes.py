"""8-bit codes are estimated, and must still be the defined ones right beside a tie."""

import numpy as np
import pytest

import lanewise as lw
from support import assert_same_bits, references


def random_quantization(rng, dtype, scale):
    limits = np.iinfo(dtype)
    return lw.Quantization(scale, rng.integers(limits.min, limits.max + 1), dtype=dtype)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_quantize_beside_ties(isa, dtype):
    rng = np.random.default_rng(1)
    ties = np.arange(-260, 260) + 0.5
    for scale in [*10 ** rng.uniform(-6, 6, 20), 2.0**-61, 2.0**61]:
        q = random_quantization(rng, dtype, scale)
        near = (ties * q.scale).astype(np.float32).view(np.int32)[:, None] + np.arange(-3, 4)
        # Far apart among zeros, so that each is judged by the estimate and not by a neighbour.
        x = np.zeros((near.size, 193), np.float32)
        x[:, 0] = near.astype(np.int32).view(np.float32).ravel()
        assert_same_bits(lw.quantize(x, q).values, references.quantize(x, q))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("axis", [0, 1])
def test_add_mul_add_on_every_pair_of_codes(isa, dtype, axis):
    rng = np.random.default_rng(2)
    codes = np.indices((256, 256), np.uint8).view(dtype)
    for _ in range(60):
        scales = 10 ** rng.uniform(-3, 3) * rng.uniform(0.3, 1, 3) * [1, 1, 2]
        q1, q2, q = (random_quantization(rng, dtype, scale) for scale in scales)
        mul = rng.uniform(-2, 2, 256).astype(np.float32)
        add = (rng.uniform(-50, 50, 256) * q.scale).astype(np.float32)
        inputs = lw.QuantizedArray(codes[0], q1), lw.QuantizedArray(codes[1], q2)
        real, _ = references.add_mul_add(*inputs, mul, add, axis)
        result = lw.add_mul_add(*inputs, mul, add, axis=axis, out_quant=q)
        assert_same_bits(result.values, references.quantize(real, q))


# Ratios that 15-bit weights give exactly, nearly, badly, and not at all.
@pytest.mark.parametrize("ratio", [1, 17 / 13, 1 + 2e-6, 1 + 3e-5, 0.5 - 1e-5, 4e-5, 2e-5, 1e9])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_add_mul_add_with_any_ratio_of_scales(isa, dtype, ratio):
    rng = np.random.default_rng(3)
    scales = 0.02 * np.array([ratio, 1, 1 + ratio])
    # Rows that overlap their last step, that are joined, and that are taken in strips.
    for shape in [(500, 77), (9000, 3), (11, 2048 + 45), (7, 4096 + 5)]:
        q1, q2, q = (random_quantization(rng, dtype, scale) for scale in scales)
        codes = rng.integers(0, 256, (2, *shape), np.uint8).view(dtype)
        mul = rng.uniform(-1, 1, shape[1]).astype(np.float32)
        add = (rng.uniform(-50, 50, shape[1]) * q.scale).astype(np.float32)
        inputs = lw.QuantizedArray(codes[0], q1), lw.QuantizedArray(codes[1], q2)
        real, _ = references.add_mul_add(*inputs, mul, add, 1)
        result = lw.add_mul_add(*inputs, mul, add, out_quant=q)
        assert_same_bits(result.values, references.quantize(real, q))
