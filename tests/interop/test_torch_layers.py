"""The functions that follow PyTorch's agree with them."""

import numpy as np
import pytest

import lanewise as lw
from support.optional import library
from support.products import normal

X = normal((2, 4, 13, 17), "f8")


def assert_agree(ours, name, *arrays, **options):
    torch = library("torch")
    theirs = getattr(torch.nn.functional, name)(*map(torch.from_numpy, arrays), **options)
    np.testing.assert_allclose(ours, theirs.numpy(), rtol=0, atol=1e-10, strict=True)


@pytest.mark.parametrize("size", [(5, 40), (29, 3), (2, 17)])
@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("align_corners", [False, True])
def test_resize(size, mode, antialias, align_corners):
    options = {"size": size, "antialias": antialias, "align_corners": align_corners}
    ours = lw.resize(X, axes=(2, 3), mode=mode, **options)
    assert_agree(ours, "interpolate", X, mode=f"bi{mode}", **options)


def test_nearest():
    ours = lw.resize(X, (5, 40), axes=(2, 3), mode="nearest")
    assert_agree(ours, "interpolate", X, size=(5, 40), mode="nearest-exact")


@pytest.mark.parametrize("ceil_mode", [False, True])
@pytest.mark.parametrize("stride", [1, 2, 4])
def test_pools(ceil_mode, stride):
    options = {"stride": stride, "padding": (1, 0), "ceil_mode": ceil_mode}
    assert_agree(lw.max_pool(X, 2, **options), "max_pool2d", X, kernel_size=2, **options)
    assert_agree(lw.avg_pool(X, 3, **options), "avg_pool2d", X, kernel_size=3, **options)


def test_convolutions():
    weight = normal((4, 2, 3, 2), "f8", 1)
    options = {"stride": (2, 3), "padding": (1, 2), "dilation": (2, 1), "groups": 2}
    assert_agree(lw.conv(X, weight, **options), "conv2d", X, weight, **options)
    options["output_padding"] = 1
    assert_agree(lw.conv_transpose(X, weight, **options), "conv_transpose2d", X, weight, **options)


def test_attention_with_grouped_heads():
    k = X[:, :2].copy()
    ours = lw.attention(X, k, k, causal=True)
    assert_agree(ours, "scaled_dot_product_attention", X, k, k, is_causal=True, enable_gqa=True)
