"""8-bit images, whose planes are each a function of one byte."""

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import strict


def image_of(shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8).view(dtype)


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("code", [np.uint8, np.int8])
@pytest.mark.parametrize("shape", [(67, 131, 2), (67, 131, 3), (2, 64, 64, 3), (67, 131, 4)])
def test_normalised_planes_have_the_bits_of_numpy(isa, shape, code, real):
    mean, std = np.random.default_rng(1).uniform(0.1, 0.9, (2, shape[-1])).astype(real)

    def normalise(image):
        return np.moveaxis((image[..., ::-1].astype(real) / 255 - mean) / std, -1, -3)

    image, fused = image_of(shape, code), strict(normalise)
    assert f"deinterleave {shape[-1]}" in fused.explain(image)
    for view in image, image[..., ::-1, :], image[..., 3:, :], np.asfortranarray(image):
        np.testing.assert_array_equal(fused(view), normalise(view), strict=True)


def test_each_channel_gets_a_table(isa):
    gamma = np.float32([0.45, 1.0, 2.2])

    def correct(image):
        return lw.power(image.astype(np.float32) / 255, gamma).transpose(2, 0, 1)

    image, fused = image_of((190, 210, 3)), strict(correct)
    assert fused.explain(image).count("lookup table") == 3
    np.testing.assert_allclose(fused(image), correct(image), rtol=3e-7)


def test_captured_statistics_may_change_between_calls(isa):
    mean, std = np.zeros((2, 3), np.float32)

    def normalise(image):
        return ((image.astype(np.float32) / 255 - mean) / std).transpose(2, 0, 1)

    image, fused, rng = image_of((190, 210, 3)), strict(normalise), np.random.default_rng(1)
    for _ in range(4):
        mean[:], std[:] = rng.uniform(0.1, 0.9, (2, 3))
        np.testing.assert_array_equal(fused(image), normalise(image), strict=True)


@pytest.mark.parametrize(
    ("gain", "bias"), [(1.2371, 10.3), (-0.7193, 240.0), (0.5, 0.0), (30, -99)]
)
def test_brightness_and_contrast(isa, gain, bias):
    def adjust(image):
        return np.clip(np.rint(image * gain + np.float32(bias)), 0, 255).astype(np.uint8)

    image = image_of((201, 131, 3))
    np.testing.assert_array_equal(strict(adjust)(image), adjust(image), strict=True)


def test_a_choice_between_functions_of_a_byte_is_divided_exactly(isa):
    def divide(codes):
        x = codes.astype(np.float32)
        return np.where(codes == 5, x * np.float32(1e-38), x) / np.float32(3)

    codes = np.arange(256, dtype=np.uint8)
    np.testing.assert_array_equal(strict(divide)(codes), divide(codes), strict=True)
