"""Quantize a weight matrix to int8, with one scale and with a scale a row, and measure the error.

The weights are the filters that best describe the 16 x 16 patches of a photograph: its principal
components, each scaled by its spread. Needs scikit-image, for the photograph.
"""

import numpy as np
from skimage import data

import lanewise as lw


def quantize(weights, axis):
    scale = np.abs(weights).max(axis=axis, keepdims=True) / 127
    scale[scale == 0] = 1
    return np.rint(weights / scale).astype(np.int8), scale


def row_errors(weights, codes, scale):
    """Each row's error, relative to its length."""
    return np.linalg.norm(codes * scale - weights, axis=1) / np.linalg.norm(weights, axis=1)


patches = data.camera().reshape(32, 16, 32, 16).swapaxes(1, 2).reshape(-1, 256) / np.float32(255)
_, spread, components = np.linalg.svd(patches - patches.mean(axis=0), full_matrices=False)
weights = spread[:, None] * components

fused_quantize, fused_row_errors = lw.fuse(quantize), lw.fuse(row_errors)
for name, axis in (("One scale", None), ("A scale a row", 1)):
    codes, scale = fused_quantize(weights, axis)
    errors = fused_row_errors(weights, codes, scale)
    np.testing.assert_array_equal(codes, quantize(weights, axis)[0])
    np.testing.assert_allclose(errors, row_errors(weights, codes, scale), rtol=1e-5)
    print(f"{name}: median error of a row {np.median(errors):.2%}, worst {errors.max():.2%}")

# The same codes from Lanewise's own quantizer, which also handles zero points and saturation.
stored = lw.quantize(weights, lw.Quantization(scale.ravel(), axis=0))
np.testing.assert_array_equal(stored.values, codes)
print(f"{weights.nbytes} bytes as {codes.nbytes + scale.nbytes}, with codes equal to NumPy's.")
